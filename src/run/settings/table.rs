//! The table of settings, `table.txt`, and the texts that are written from it.

use anyhow::{Context, Result};

use crate::base::sys::choice::choice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Path,
    PathOrUrl,
    PathOrBox,
    /// An rclone remote, or a folder.
    Remote,
    /// Words, quoted as for a shell.
    Options,
    /// A line for a shell.
    Command,
}
choice!(Kind { "text" => Kind::Text, "path" => Kind::Path, "path or URL" => Kind::PathOrUrl, "path or box" => Kind::PathOrBox, "remote" => Kind::Remote, "options" => Kind::Options, "command" => Kind::Command });

/// The words of a `Kind::Options` or a `Kind::Command`. Quotes hold a word together.
pub(super) fn words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).context("it has an unmatched quote; close it")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    /// The targets that run the pipeline remember it.
    Lasting,
    /// This one target remembers it.
    LastingFrom(&'static str),
    /// It holds for one command.
    Command,
    /// The same, and the environment may give it.
    Environment,
}

impl Life {
    fn parse(text: &'static str) -> Option<Life> {
        match text {
            "lasting" => Some(Life::Lasting),
            "command" => Some(Life::Command),
            "environment" => Some(Life::Environment),
            _ => text.strip_prefix("make ").map(Life::LastingFrom),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub name: &'static str,
    pub kind: Kind,
    pub life: Life,
    default: &'static str,
    example: &'static str,
    help: &'static str,
}

pub(super) fn all() -> impl Iterator<Item = Setting> {
    include_str!("table.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let [name, kind, life, default, example, help] =
            Vec::from_iter(line.split('|').map(str::trim)).try_into().ok()?;
        Some(Setting {
            name,
            kind: kind.parse().ok()?,
            life: Life::parse(life)?,
            default,
            example,
            help,
        })
    })
}

impl Setting {
    /// Empty where it depends on the folder or the target.
    pub fn default(&self) -> &'static str {
        if self.default.starts_with('(') { "" } else { self.default }
    }
}

/// The nearest name, and whether `name` is likely a slip for it.
pub(super) fn nearest(name: &str) -> (&'static str, bool) {
    let name = name.trim().to_uppercase();
    let distances = all().map(|setting| (strsim::osa_distance(&name, setting.name), setting.name));
    let (distance, nearest) = distances.min().unwrap_or_default();
    (nearest, distance <= name.len().min(8) / 4)
}

/// A `config.mk` in which nothing is set.
pub(crate) fn template() -> String {
    let entry = |Setting { name, example, help, .. }| format!("\n# {help}.\n#{name} = {example}\n");
    "# Settings for this working folder. Remove the # before those you need.\n\
     # The command line wins over this file, and this file over what the folder remembers.\n\
     # Relative paths start where make runs.\n"
        .to_owned()
        + &all().filter(|setting| !setting.example.is_empty()).map(entry).collect::<String>()
}

/// The manual's table.
pub(crate) fn markdown() -> String {
    let row = |setting: Setting| {
        let default = match setting.default() {
            "" => setting.default.trim_matches(['(', ')']).to_owned(),
            literal => format!("`{literal}`"),
        };
        let lasts = match setting.life {
            Life::Lasting => "yes".to_owned(),
            Life::LastingFrom(target) => format!("by `make {target}`"),
            Life::Command | Life::Environment => String::new(),
        };
        format!("| `{}` | {default} | {lasts} | {} |\n", setting.name, setting.help)
    };
    format!(
        "| Setting | Default | Remembered | Meaning |\n|---|---|---|---|\n{}",
        all().map(row).collect::<String>()
    )
}
