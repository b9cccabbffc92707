//! The one way to call rclone. Files are named one by one, so that an upload lists no folder.
//!
//! Its exit code is no evidence that it has done anything: a dry run ends well too. So files are
//! only ever moved, and rclone answers for each by removing it, which it does once it has arrived.
//! Unlike its log, that answer is the same in every version and with any options.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::{Address, Entry};
use crate::base::sys::log::note;
use crate::base::sys::{AtPath, place, publish};

/// Without `--s3-no-head`, rclone reads each object back, which write-only credentials and some
/// stores refuse. The store still checks each upload against the Content-MD5 that comes with it.
/// Without `--s3-no-check-bucket`, it first calls CreateBucket, which few credentials may.
const ALWAYS: &[&str] = &[
    "--retries=1",
    "--low-level-retries=3",
    "--contimeout=15s",
    "--timeout=60s",
    "--s3-no-head",
    "--s3-no-check-bucket",
];
const MOVE: [&str; 3] = ["move", "--transfers=16", "--no-check-dest"];
/// rclone's exit codes for a folder and a file that are not found.
const NOT_FOUND: [i32; 2] = [3, 4];
/// How S3, HTTP servers and file systems refuse, in rclone's log.
const REFUSALS: [&str; 5] =
    ["statuscode: 403", "status code: 403", "accessdenied", "forbidden", "permission denied"];

const FLAGS_REMEDY: &str =
    "take any dry run, filter or unknown option out of UPLOAD_FLAGS and the RCLONE_ variables";

/// An rclone remote, or a folder.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rclone {
    /// As rclone takes it. It may hold a password, which the log hides.
    pub remote: String,
    /// The operator's own, which win over ours.
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Denied,
    /// rclone's options would have made its answer worthless. The log has said why.
    NotTried,
    /// The log has said why.
    Other,
}

pub type Outcome<T> = Result<Result<T, Failure>>;

impl Rclone {
    /// A folder gets its whole path: rclone would take `link/..` for another place than we do.
    pub fn new(remote: &str, flags: Vec<String>) -> Result<Rclone> {
        let address = Address::parse(remote);
        ensure!(
            Address::all_parameters(remote).is_none()
                || address.as_ref().is_some_and(|address| !address.path.starts_with("//")),
            "put each parameter that has a colon in quotes, and end with a colon and the path; \
             for a folder, write ./ before it"
        );
        let remote = match address {
            Some(_) => remote.to_owned(),
            None => place::resolve(remote.as_ref())?.display().to_string(),
        };
        Ok(Rclone { remote, flags })
    }

    pub fn is_local(remote: &str) -> bool {
        Address::parse(remote).is_none()
    }

    /// The address of `path` on a remote.
    pub fn join(remote: &str, path: &str) -> String {
        format!("{remote}{}{path}", if remote.ends_with([':', '/']) { "" } else { "/" })
    }

    /// The value that the operator gives to an option.
    pub(super) fn flag(&self, name: &str) -> Option<&str> {
        (0..self.flags.len()).rev().find_map(|index| {
            match self.flags[index].strip_prefix(name)? {
                "" => self.flags.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// The text of those of the files that are there, one after another.
    pub fn read(&self, entries: &[Entry]) -> Outcome<String> {
        let words = ["cat", "--low-level-retries=2"];
        self.ask(&words, &[self.remote.as_ref()], Some(&paths(entries)))
    }

    /// Copies those of the files that are there into `folder`.
    pub fn download(&self, entries: &[Entry], folder: &Path) -> Outcome<String> {
        let words = ["copy", "--transfers=16", "--no-check-dest"];
        self.ask_in_earnest(&words, &[self.remote.as_ref(), folder.as_ref()], entries)
    }

    /// Those that are not there count as deleted.
    pub fn delete(&self, entries: &[Entry]) -> Outcome<String> {
        self.ask_in_earnest(&["delete"], &[self.remote.as_ref()], entries)
    }

    /// Those of the files that are there. With None that is all of ours, at a cost that grows with
    /// the bucket.
    pub fn list(&self, entries: Option<&[Entry]>) -> Outcome<Vec<Entry>> {
        let words = ["lsf", "--recursive", "--files-only"];
        let paths = entries.map(paths);
        let listed = self.ask(&words, &[self.remote.as_ref()], paths.as_deref())?;
        Ok(listed.map(|text| text.lines().filter_map(Entry::parse).collect()))
    }

    /// Whether it has a folder of changesets. This lists only its top.
    pub fn has_changesets(&self) -> Outcome<bool> {
        let listed = self.ask(&["lsf"], &[self.remote.as_ref()], None)?;
        Ok(listed.map(|text| text.lines().any(|name| name.starts_with("changesets/"))))
    }

    /// Moves files that share their headers out of `folder`, over any of the same name. Returns
    /// for each whether it has arrived, and logs why not.
    pub fn send(&self, folder: &Path, headers: &[&str], paths: &[String]) -> Result<Vec<bool>> {
        let mut words = MOVE.to_vec();
        words.extend(headers.iter().flat_map(|header| ["--header-upload", header]));
        let output = self.run(&words, &[folder.as_ref(), self.remote.as_ref()], Some(paths))?;
        log(&output.stderr);
        let has_left = |path| folder.join(path).try_exists().is_ok_and(|is_here| !is_here);
        let arrived = Vec::from_iter(paths.iter().map(has_left));
        if let Some(index) = arrived.iter().position(|arrived| !arrived)
            && output.status.success()
        {
            note!("rclone ended well, but has not sent {}; {FLAGS_REMEDY}", paths[index]);
        }
        Ok(arrived)
    }

    /// Refuses options with which rclone fails or only pretends, by having it move a file of our own.
    pub fn check_flags(&self) -> Result<()> {
        // Deeper than any published file.
        let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
        let name = "a/b/c/d/trial";
        let [from, to] = ["from", "to"].map(|folder| scratch.path().join(folder));
        let file = from.join(name);
        fs::create_dir_all(publish::parent(&file)).and_then(|()| fs::write(&file, "")).at(&file)?;
        let output = self.run(&MOVE, &[from.as_ref(), to.as_ref()], Some(&[name.into()]))?;
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it is silent");
        ensure!(
            to.join(name).exists() && !file.exists(),
            "with its options, rclone does not do as it is told ({cause}); {FLAGS_REMEDY}"
        );
        Ok(())
    }

    /// For a call to which a missing file is no failure, so that no file tells whether it was made.
    fn ask_in_earnest(
        &self,
        words: &[&str],
        places: &[&OsStr],
        entries: &[Entry],
    ) -> Outcome<String> {
        if let Err(error) = self.check_flags() {
            note!("{error:#}");
            return Ok(Err(Failure::NotTried));
        }
        self.ask(words, places, Some(&paths(entries)))
    }

    /// For a call to which "not found" and "denied" are answers.
    pub fn ask(
        &self,
        words: &[&str],
        places: &[&OsStr],
        paths: Option<&[String]>,
    ) -> Outcome<String> {
        let output = self.run(words, places, paths)?;
        let said = String::from_utf8_lossy(&output.stderr).to_lowercase();
        Ok(match output.status.code() {
            Some(code) if code == 0 || NOT_FOUND.contains(&code) => {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            }
            _ if REFUSALS.iter().any(|refusal| said.contains(refusal)) => Err(Failure::Denied),
            _ => {
                log(&output.stderr);
                Err(Failure::Other)
            }
        })
    }

    fn run(
        &self,
        words: &[&str],
        places: &[&OsStr],
        paths: Option<&[String]>,
    ) -> Result<std::process::Output> {
        let mut command = Command::new("rclone");
        command.args(&words[..1]).args(ALWAYS).args(&words[1..]);
        command.args(paths.iter().flat_map(|_| ["--no-traverse", "--files-from-raw=-"]));
        // Without a slash at its end, rclone first asks whether a place is a file, which S3 denies
        // to credentials that may not list.
        let folders = places.iter().map(|place| Rclone::join(&place.to_string_lossy(), ""));
        command.args(&self.flags).arg("--").args(folders);
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| {
            anyhow!("rclone: {error}; install it from rclone.org, and put it on PATH")
        })?;
        let list: String = paths.into_iter().flatten().map(|path| format!("{path}\n")).collect();
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If rclone ends before it has read the list, its exit code tells.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(list.as_bytes())));
            Ok(child.wait_with_output()?)
        })
    }
}

fn paths(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(Entry::path).collect()
}

/// Through our own log, which hides the passwords that rclone may repeat.
fn log(stderr: &[u8]) {
    String::from_utf8_lossy(stderr)
        .lines()
        .filter(|line| !line.trim().is_empty())
        .for_each(|line| note!("rclone: {line}"));
}
