//! Finds the adiffs in a folder. A shell's glob neither holds a planet's files nor puts 99 before 100.
//!
//! It goes into numbered folders within, and into no others. Where edits might count twice, it refuses:
//! a number that is there twice, or a file such as `latest.adiff` among numbered ones.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::base::sys::AtPath;
use crate::base::sys::input::is_stdin;
use crate::base::sys::order::Order;

/// `operands`, with each folder replaced by its adiffs in the order of their numbers.
pub fn with_folders_listed(operands: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut adiffs = Vec::new();
    for path in operands {
        if is_stdin(&path) || !path.is_dir() {
            adiffs.push(path);
            continue;
        }
        let before = adiffs.len();
        list(&path, &mut adiffs)?;
        ensure!(
            adiffs.len() > before,
            "{}: this folder holds no adiffs; give one that does, such as bucket-data/changesets",
            path.display()
        );
    }
    Ok(adiffs)
}

/// An adiff, or a folder of them, in the order in which they are read.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// If its name is a number and an ending.
    number: Option<u64>,
    /// All that its name holds, as in `minute-9.adiff`.
    numbers: Vec<u64>,
    path: PathBuf,
    is_folder: bool,
}

/// It goes only into folders that are numbered, as a feed's are. Others hold the same edits again.
fn list(folder: &Path, adiffs: &mut Vec<PathBuf>) -> Result<()> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).at(folder)? {
        let path = entry.at(folder)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (stem, endings) = name.split_once('.').unwrap_or((&name, ""));
        let number = stem.parse::<u64>().ok();
        let has_ending =
            |wanted: &str| endings.split('.').rev().find(|it| !is_packing(it)) == Some(wanted);
        let is_folder = number.is_some() && endings.is_empty() && path.is_dir();
        let is_adiff =
            !stem.is_empty() && has_ending("adiff") || number.is_some() && has_ending("xml");
        if is_folder || is_adiff && !is_stdout(&path) {
            let digits = name.split(|letter: char| !letter.is_ascii_digit());
            let numbers = digits.filter_map(|digits| digits.parse().ok()).collect();
            found.push(Entry { number, numbers, path, is_folder });
        }
    }
    found.order();
    for [first, second] in found.array_windows() {
        // Unnumbered ones sort first, and are as likely to be a copy as a number that is there twice.
        ensure!(
            second.number.is_none() || first.number.is_some() && first.number != second.number,
            "{}: it may hold the same edits as {} or another numbered file; move it out of the folder, \
             or name the files to read",
            first.path.display(),
            second.path.display()
        );
    }
    for Entry { path, is_folder, .. } in found {
        if is_folder { list(&path, adiffs)? } else { adiffs.push(path) }
    }
    Ok(())
}

fn is_packing(ending: &str) -> bool {
    matches!(ending, "gz" | "bz2" | "zst")
}

/// The shell has made it before we start, and reading it would never end.
fn is_stdout(path: &Path) -> bool {
    let files = rustix::fs::stat(path).ok().zip(rustix::fs::fstat(std::io::stdout()).ok());
    files.is_some_and(|(file, stdout)| (file.st_dev, file.st_ino) == (stdout.st_dev, stdout.st_ino))
}
