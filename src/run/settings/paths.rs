//! The paths in a setting, also among options and in a command.
//!
//! One that is typed starts where make runs. One that is remembered means the same file from any
//! directory, and moves with the working folder if it lies inside.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::table::Kind;
use crate::base::sys::{place, publish};
use crate::database::area::Area;
use crate::run::bucket::Rclone;

/// Stands for the working folder among remembered options, where `./` may be older and mean another.
const WORK_MARK: &str = "$WORK/";

impl Kind {
    pub(super) fn is_path(self, text: &str) -> bool {
        !text.is_empty()
            && match self {
                Kind::Path => true,
                Kind::PathOrUrl => !text.contains("://"),
                Kind::PathOrBox => !Area::is_box(text),
                Kind::Remote => Rclone::is_local(text),
                Kind::Text | Kind::Options | Kind::Command => false,
            }
    }
}

/// A setting from the command line or `config.mk`, ready for use.
pub(super) fn typed(kind: Kind, text: &str, work: &Path) -> Result<String> {
    match kind {
        Kind::Command => anchored_command(text, work),
        Kind::Options => map_values(text, |before, value| {
            let is_path = before.ends_with('@')
                || before.trim_end_matches('=').ends_with("-file")
                || ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
                || Path::new(value).is_file();
            is_path.then(|| Ok(whole(&with_home(value)?)?.display().to_string())).transpose()
        }),
        _ if kind.is_path(text) => with_home(text),
        _ => Ok(text.to_owned()),
    }
}

/// A setting that is ready for use, as it is remembered.
pub(super) fn lasting(kind: Kind, text: &str, work: &Path) -> Result<String> {
    match kind {
        Kind::Options => map_values(text, |_, value| {
            let path = value.starts_with('/').then(|| anchored(value, work)).transpose()?;
            Ok(path.and_then(|path| Some(format!("{WORK_MARK}{}", path.strip_prefix("./")?))))
        }),
        _ if kind.is_path(text) => anchored(text, work),
        _ => Ok(text.to_owned()),
    }
}

/// A remembered setting, ready for use.
pub(super) fn recalled(kind: Kind, text: &str, work: &Path) -> Result<String> {
    let inside = |path: &str| work.join(path).display().to_string();
    match kind {
        Kind::Options => map_values(text, |_, value| Ok(value.strip_prefix(WORK_MARK).map(inside))),
        _ if kind.is_path(text) => Ok(inside(text.strip_prefix("./").unwrap_or(text))),
        _ => Ok(text.to_owned()),
    }
}

/// A link is kept, since it may be pointed elsewhere later.
fn whole(path: &str) -> Result<PathBuf> {
    let path = Path::new(path);
    match path.file_name() {
        Some(name) => Ok(place::resolve(publish::parent(path))?.join(name)),
        None => place::resolve(path),
    }
}

/// The whole path, or one that starts at the working folder.
fn anchored(path: &str, work: &Path) -> Result<String> {
    let whole = whole(path)?;
    let inside =
        whole.strip_prefix(place::resolve(work)?).map(|inside| Path::new(".").join(inside));
    Ok(inside.as_ref().unwrap_or(&whole).display().to_string())
}

/// A command runs in the working folder, so a word that is a file only where make runs is anchored.
fn anchored_command(text: &str, work: &Path) -> Result<String> {
    let quoted = |before: &str, path: &str| {
        Ok(shlex::try_quote(&format!("{before}{}", anchored(path, work)?))?.into_owned())
    };
    if Path::new(text).is_file() {
        return quoted("", text);
    }
    // A bare word may be a subcommand, though some file has its name.
    let is_only_here = |word: &str| {
        let path = Path::new(word);
        let is_program = path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0);
        (word.contains('/') && path.exists()
            || (word.contains('.') || is_program) && path.is_file())
            && !work.join(word).exists()
    };
    let mut done = Vec::new();
    let mut open = Vec::new();
    for piece in text.split(' ') {
        open.push(piece);
        // Within quotes, a word goes on past a space.
        let Some(words) = shlex::split(&open.join(" ")) else { continue };
        let written = std::mem::take(&mut open).join(" ");
        done.push(match &words[..] {
            [word] => match split_value(word).filter(|(_, value)| is_only_here(value)) {
                Some((before, value)) => quoted(before, value)?,
                None => written,
            },
            _ => written,
        });
    }
    done.extend(open.into_iter().map(String::from));
    Ok(done.join(" "))
}

/// Parts a word's value from any `--name=` and `@` before it. None for an option without a value.
fn split_value(word: &str) -> Option<(&str, &str)> {
    let start = if word.starts_with('-') { word.find('=')? + 1 } else { 0 };
    Some(word.split_at(start + usize::from(word[start..].starts_with('@'))))
}

/// Lets `replace` change each option's value. It also gets what stands before that: the option, and
/// the `@` of `--header @FILE`. A text with an open quote is left for its reader to refuse.
fn map_values(
    text: &str,
    replace: impl Fn(&str, &str) -> Result<Option<String>>,
) -> Result<String> {
    let Some(mut words) = shlex::split(text) else { return Ok(text.to_owned()) };
    let mut option = String::new();
    for word in &mut words {
        let Some((own, value)) = split_value(word) else {
            option.clone_from(word);
            continue;
        };
        let before = std::mem::take(&mut option) + own;
        if let Some(value) =
            (!value.is_empty()).then(|| replace(&before, value)).transpose()?.flatten()
        {
            *word = format!("{own}{value}");
        }
    }
    Ok(shlex::try_join(words.iter().map(String::as_str))?)
}

fn with_home(path: &str) -> Result<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = if user.is_empty() { env::home_dir() } else { home_of(user) };
    let home = home.with_context(|| {
        format!("{path}: no such home folder; write the whole path, or ./{path}")
    })?;
    Ok(format!("{}{rest}", home.display()))
}

fn home_of(user: &str) -> Option<PathBuf> {
    let name = std::ffi::CString::new(user).ok()?;
    // SAFETY: the name ends in NUL, and the entry is copied before any other look-up can replace it.
    let home = unsafe { std::ffi::CStr::from_ptr(libc::getpwnam(name.as_ptr()).as_ref()?.pw_dir) };
    home.to_str().ok().map(PathBuf::from)
}
