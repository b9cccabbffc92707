//! The transport. Files are always named one by one, so that only `list` lists a folder.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow};

use super::{Entry, Wave};

const PATIENCE: &[&str] =
    &["--retries=1", "--low-level-retries=3", "--contimeout=15s", "--timeout=60s"];
/// rclone's exit codes for a folder and a file that are not found.
const NOT_FOUND: [i32; 2] = [3, 4];
/// How S3, HTTP servers and file systems refuse, in rclone's log.
const REFUSALS: [&str; 5] =
    ["statuscode: 403", "status code: 403", "accessdenied", "forbidden", "permission denied"];

/// An rclone remote, or a folder.
pub struct Rclone {
    /// As rclone takes it.
    pub remote: OsString,
    /// The operator's own, which win over ours.
    pub flags: Vec<String>,
}

pub enum Failure {
    Denied,
    /// rclone has said why on stderr.
    Other,
}

pub type Outcome<T> = Result<Result<T, Failure>>;

impl Rclone {
    /// The text of those of the files that are there, one after another.
    pub fn read(&self, entries: &[Entry]) -> Outcome<String> {
        self.ask("cat", &["--low-level-retries=2"], &[&self.remote], Some(entries))
    }

    /// Copies those of the files that are there into `folder`.
    pub fn download(&self, entries: &[Entry], folder: &Path) -> Outcome<String> {
        let flags = ["--transfers=16", "--no-check-dest"];
        self.ask("copy", &flags, &[&self.remote, folder.as_os_str()], Some(entries))
    }

    /// Those that are not there count as deleted.
    pub fn delete(&self, entries: &[Entry]) -> Outcome<String> {
        self.ask("delete", &[], &[&self.remote], Some(entries))
    }

    /// All of our files. Its cost grows with the bucket.
    pub fn list(&self) -> Outcome<Vec<Entry>> {
        let listed = self.ask("lsf", &["--recursive", "--files-only"], &[&self.remote], None)?;
        Ok(listed.map(|text| text.lines().filter_map(Entry::parse).collect()))
    }

    /// Moves files of one wave out of `folder`. Returns whether all have gone.
    pub fn send(
        &self,
        folder: &Path,
        wave: Wave,
        entries: &[Entry],
        replace: bool,
    ) -> Result<bool> {
        let mut flags =
            vec!["--transfers=16", if replace { "--no-check-dest" } else { "--ignore-existing" }];
        flags.extend(wave.headers().iter().flat_map(|header| ["--header-upload", header]));
        let mut command = self.command("move", &flags, &[folder.as_os_str(), &self.remote], true);
        Ok(run(command.stderr(Stdio::inherit()), entries)?.status.success())
    }

    fn ask(
        &self,
        verb: &str,
        flags: &[&str],
        places: &[&OsStr],
        entries: Option<&[Entry]>,
    ) -> Outcome<String> {
        let mut command = self.command(verb, flags, places, entries.is_some());
        let output = run(command.stderr(Stdio::piped()), entries.unwrap_or_default())?;
        let log = String::from_utf8_lossy(&output.stderr).to_lowercase();
        Ok(match output.status.code() {
            Some(code) if code == 0 || NOT_FOUND.contains(&code) => {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            }
            _ if REFUSALS.iter().any(|refusal| log.contains(refusal)) => Err(Failure::Denied),
            _ => {
                let _ = std::io::stderr().write_all(&output.stderr);
                Err(Failure::Other)
            }
        })
    }

    fn command(&self, verb: &str, flags: &[&str], places: &[&OsStr], named: bool) -> Command {
        let mut command = Command::new("rclone");
        command.arg(verb).args(PATIENCE).args(flags);
        if named {
            command.args(["--no-traverse", "--files-from-raw=-"]);
        }
        command.args(&self.flags).arg("--").args(places);
        command
    }
}

fn run(command: &mut Command, entries: &[Entry]) -> Result<std::process::Output> {
    let missing =
        |error| anyhow!("rclone: {error}; install it from rclone.org, and put it on PATH");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(missing)?;
    let list: String = entries.iter().map(|entry| entry.path() + "\n").collect();
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        // If rclone ends before it has read the list, its exit code tells.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(list.as_bytes())));
        Ok(child.wait_with_output()?)
    })
}
