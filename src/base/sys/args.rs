//! Options and operands: of a command line, or of a setting that holds some.

use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;

use super::usage::usage;

/// The command line. Take the options first, then the operands.
pub struct Args {
    options: pico_args::Arguments,
    /// What follows `--`, and so is no option whatever it looks like.
    literal: Vec<OsString>,
}

impl Args {
    pub fn new(words: impl IntoIterator<Item: Into<OsString>>) -> Args {
        let mut words = words.into_iter().map(Into::into);
        let options = words.by_ref().take_while(|word| word != "--").collect();
        Args { options: pico_args::Arguments::from_vec(options), literal: words.collect() }
    }

    fn rewrite(&mut self, replace: impl Fn(OsString) -> Vec<OsString>) {
        let words = std::mem::replace(&mut self.options, pico_args::Arguments::from_vec(vec![]));
        self.options =
            pico_args::Arguments::from_vec(words.finish().into_iter().flat_map(replace).collect());
    }

    /// Turns `-qc` into `-q -c`. `letters` are the short options that take no value.
    pub fn part_short_flags(&mut self, letters: &str) {
        self.rewrite(|word| {
            let Some(joined) = word.to_str().and_then(|word| word.strip_prefix('-')) else {
                return vec![word];
            };
            let (flags, rest) = joined
                .split_at(joined.find(|letter| !letters.contains(letter)).unwrap_or(joined.len()));
            let rest = (!rest.is_empty() || flags.is_empty()).then(|| format!("-{rest}"));
            flags
                .chars()
                .map(|letter| format!("-{letter}"))
                .chain(rest)
                .map(OsString::from)
                .collect()
        });
    }

    /// Makes `short` another name for `long`. A value may follow it without a space.
    pub fn alias(&mut self, short: &str, long: &str) -> &mut Args {
        self.rewrite(|word| match word.to_str().and_then(|word| word.strip_prefix(short)) {
            Some("") => vec![long.into()],
            Some(value) => vec![long.into(), value.into()],
            None => vec![word],
        });
        self
    }

    /// Whether the flag is given.
    pub fn flag(&mut self, name: &'static str) -> bool {
        std::iter::from_fn(|| self.options.contains(name).then_some(())).count() > 0
    }

    /// The values of a repeatable option, in order.
    pub fn values<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Vec<T>> {
        // pico-args would take every `--name x` before any `--name=x`, which loses the order.
        self.rewrite(|word| match word.to_str().and_then(|word| word.split_once('=')) {
            Some((key, value)) if key == name => vec![key.into(), value.into()],
            _ => vec![word],
        });
        let texts: Vec<String> = self.options.values_from_str(name).map_err(usage)?;
        texts.iter().map(|text| parse(name, text)).collect()
    }

    /// The value of an option that may be given once.
    pub fn value<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        let mut values = self.values(name)?;
        if values.len() > 1 {
            return Err(usage(format_args!("{name} is given twice")));
        }
        Ok(values.pop())
    }

    /// All that is left, which must hold no option.
    pub fn operands(self) -> Result<Vec<PathBuf>> {
        let words = self.options.finish();
        if let Some(word) = words.iter().find(|word| word.len() > 1 && word.as_bytes()[0] == b'-') {
            return Err(usage(format_args!("unknown option {}", word.display())));
        }
        Ok(words.into_iter().chain(self.literal).map(PathBuf::from).collect())
    }

    /// Exactly the named operands. One name may be in brackets: an input that is stdin if missing.
    pub fn named<const N: usize>(self, names: [&str; N]) -> Result<[PathBuf; N]> {
        let mut operands = self.operands()?;
        if let Some(input) = names.iter().position(|name| name.starts_with('['))
            && operands.len() + 1 == N
        {
            operands.insert(input, "-".into());
        }
        operands.try_into().map_err(|operands: Vec<PathBuf>| match operands.get(N) {
            Some(extra) => usage(format_args!("unexpected argument {}", extra.display())),
            None => usage(format_args!("expected {}", names.join(" "))),
        })
    }

    /// Any number of input files; stdin if there is none.
    pub fn inputs(self) -> Result<Vec<PathBuf>> {
        self.operands().map(or_stdin)
    }
}

pub fn or_stdin(inputs: Vec<PathBuf>) -> Vec<PathBuf> {
    if inputs.is_empty() { vec!["-".into()] } else { inputs }
}

/// Parses the value of the option or operand called `name`.
pub fn parse<T: FromStr<Err: Display>>(name: &str, text: impl AsRef<std::ffi::OsStr>) -> Result<T> {
    let text = text.as_ref().to_string_lossy();
    text.parse().map_err(|error| {
        let cause = format!("{error:#}");
        let value = if cause.replace(">>>", "").contains(&*text) {
            String::new()
        } else {
            format!(" {text:?}")
        };
        usage(format_args!("bad {name}{value}: {cause}"))
    })
}
