//! The one `main` wrapper: help, version, arguments, messages and exit codes.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::num::NonZeroU32;
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use crate::area::Area;
use crate::fetch::Access;
use crate::ops::folder::upload::Rclone;
use crate::picture::Tiles;
use crate::sys::log::{self, note};
use crate::sys::output::{self, StdoutClosed};
use crate::sys::usage::Usage;
pub use crate::sys::usage::usage;

/// Runs a tool. `help` starts with `Usage: NAME`, and is also the tool's manual page.
/// The exit code is 0 when done, 1 for bad data or I/O, and 2 for bad usage.
pub fn run(help: &'static str, tool: impl FnOnce(Args) -> Result<()>) -> ExitCode {
    run_with_codes(help, 1, 2, |args| tool(args).map(|()| ExitCode::SUCCESS))
}

/// The same for a tool that passes on another program's exit code.
#[doc(hidden)]
pub fn run_for_code(help: &'static str, tool: impl FnOnce(Args) -> Result<u8>) -> ExitCode {
    run_with_codes(help, 1, 2, |args| tool(args).map(ExitCode::from))
}

/// Runs one of the osmdbt commands, which keep the original's flags and exit codes: 2 for a
/// failure and 3 for bad usage. `parse` takes the tool's own options and returns the work.
#[cfg(feature = "postgres")]
pub fn run_osmdbt<W: FnOnce(crate::osmdbt::Osmdbt) -> Result<T>, T: std::process::Termination>(
    help: &'static str,
    parse: impl FnOnce(&mut Args) -> Result<W>,
) -> ExitCode {
    const COMMON_OPTIONS: &str = "Options:
  -c, --config FILE   The config (default: ./osmdbt-config.yaml, then
                      /etc/replication/osmdbt-config.yaml)
  -q, --quiet         No progress messages
";
    let help = help.replace("Options:\n", COMMON_OPTIONS).leak();
    run_with_codes(help, 2, 3, |mut args| {
        args.part_short_flags(help);
        args.alias("-c", "--config").alias("-q", "--quiet");
        let (config, quiet) = (args.value::<PathBuf>("--config")?, args.flag("--quiet"));
        let work = parse(&mut args)?;
        args.named([])?;
        work(crate::osmdbt::Osmdbt::new(config.as_deref(), quiet)?).map(T::report)
    })
}

fn run_with_codes(
    help: &'static str,
    failure_code: u8,
    usage_code: u8,
    tool: impl FnOnce(Args) -> Result<ExitCode>,
) -> ExitCode {
    let name = help.split_whitespace().nth(1).unwrap_or_default();
    log::set_tool(name);
    panic::set_hook(Box::new(record_panic));
    // SAFETY: ignoring a signal installs no handler. A file size limit then fails the write.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };

    let mut args = Args::from_env();
    let result = if args.flag("--help") || args.flag("-h") {
        output::print(help).map(|()| ExitCode::SUCCESS)
    } else if args.flag("--version") || args.flag("-V") {
        output::print(format!("{name} (osm-adiff) {}\n", crate::VERSION))
            .map(|()| ExitCode::SUCCESS)
    } else {
        let result = panic::catch_unwind(AssertUnwindSafe(|| tool(args)));
        match (result, FIRST_PANIC.get()) {
            (Ok(result), None) => result,
            (_, panic) => Err(anyhow!(
                "internal error at {}; please report this with the input",
                panic.map_or("an unknown place", String::as_str)
            )),
        }
    };
    match result {
        Ok(code) => code,
        Err(error) if error.is::<StdoutClosed>() => ExitCode::SUCCESS,
        Err(error) if error.is::<Usage>() => {
            note!("{error:#}; see {name} --help");
            usage_code.into()
        }
        Err(error) => {
            note!("{error:#}");
            failure_code.into()
        }
    }
}

/// Where it happened and what it said. A panic on a worker thread causes further ones.
static FIRST_PANIC: OnceLock<String> = OnceLock::new();

fn record_panic(panic: &PanicHookInfo) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    let text = panic.payload_as_str().unwrap_or("no detail");
    // Captured only if RUST_BACKTRACE asks for it.
    let backtrace = Backtrace::capture();
    if FIRST_PANIC.set(format!("{place} ({text})")).is_ok()
        && backtrace.status() == BacktraceStatus::Captured
    {
        let _ = write!(std::io::stderr(), "{backtrace}");
    }
}

/// The command line. Take the options first, then the operands.
pub struct Args {
    options: pico_args::Arguments,
    /// What follows `--`, and so is no option whatever it looks like.
    literal: Vec<OsString>,
}

impl Args {
    fn from_env() -> Args {
        let mut words = std::env::args_os().skip(1);
        let options = words.by_ref().take_while(|word| word != "--").collect();
        Args { options: pico_args::Arguments::from_vec(options), literal: words.collect() }
    }

    fn rewrite(&mut self, replace: impl Fn(OsString) -> Vec<OsString>) {
        let words = std::mem::replace(&mut self.options, pico_args::Arguments::from_vec(vec![]));
        self.options =
            pico_args::Arguments::from_vec(words.finish().into_iter().flat_map(replace).collect());
    }

    /// Turns `-qc` into `-q -c`. `help` tells which short options take no value.
    #[cfg(feature = "postgres")]
    fn part_short_flags(&mut self, help: &str) {
        let flag = |line: &str| {
            let (letter, rest) = line.strip_prefix("  -")?.split_once(", --")?;
            (!rest.split("  ").next()?.contains(' ')).then(|| letter.to_owned())
        };
        let letters: String = help.lines().filter_map(flag).collect();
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

    /// The options of every tool that reads a feed.
    pub fn feed_access(&mut self) -> Result<Access> {
        let mut access = Access::default();
        let patience = &mut access.patience;
        patience.retries = self.value("--retries")?.unwrap_or(patience.retries);
        patience.timeout_seconds =
            self.value("--timeout")?.map_or(patience.timeout_seconds, NonZeroU32::get);
        access.headers = self.values("--header")?;
        access.mended = self.value("--mended")?;
        Ok(access)
    }

    /// `--area` or `--bbox`.
    pub fn area(&mut self) -> Result<Option<Area>> {
        Area::new(self.value("--bbox")?, self.value("--area")?)
    }

    /// The same, and `--margin`.
    pub fn area_with_margin(&mut self) -> Result<Option<Area>> {
        match (self.area()?, self.value("--margin")?) {
            (None, Some(_)) => Err(usage("--margin needs --area or --bbox")),
            (Some(mut area), Some(metres)) => {
                area.margin_metres = metres;
                Ok(Some(area))
            }
            (area, None) => Ok(area),
        }
    }

    /// `--to` and `--rclone`.
    #[doc(hidden)]
    pub fn remote(&mut self) -> Result<Option<Rclone>> {
        let flags = self.values("--rclone")?;
        Ok(self.value("--to")?.map(|remote| Rclone { remote, flags }))
    }

    /// `--tiles` and `--credit`.
    pub fn tiles(&mut self) -> Result<Option<Tiles>> {
        let (mut tiles, credit) = (self.value::<Tiles>("--tiles")?, self.value("--credit")?);
        if let Some((tiles, credit)) = tiles.as_mut().zip(credit) {
            tiles.credit = credit;
        }
        Ok(tiles)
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
        let operands = self.operands()?;
        Ok(if operands.is_empty() { vec!["-".into()] } else { operands })
    }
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
