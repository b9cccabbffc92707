//! A backup on an rclone remote. Object stores cannot rename a folder, so there are two, and the
//! label names the whole one. Each has the database, and all else in one archive.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::DATABASE;
use super::label::{self, Label};
use crate::sys::AtPath;

const GENERATIONS: [&str; 2] = ["a", "b"];
const ARCHIVE: &str = "folder.tar";
/// rclone's exit code for a folder that is not there.
const NOT_FOUND: i32 = 3;

pub struct RemoteBackup<'a> {
    address: String,
    flags: &'a [String],
}

impl<'a> RemoteBackup<'a> {
    pub fn at(address: &Path, flags: &'a [String]) -> RemoteBackup<'a> {
        RemoteBackup { address: address.display().to_string(), flags }
    }

    /// None unless `address` begins with a remote that rclone knows.
    pub fn configured(address: &Path, flags: &'a [String]) -> Option<RemoteBackup<'a>> {
        let remote = RemoteBackup::at(address, flags);
        let name = remote.address.split_once(':')?.0.split(',').next()?;
        let is_listed = |known: String| {
            known.lines().any(|line| line.trim().eq_ignore_ascii_case(&format!("{name}:")))
        };
        (name.is_empty() || remote.rclone("listremotes", &[]).is_ok_and(is_listed))
            .then_some(remote)
    }

    /// `write` makes the backup in the folder that it is given.
    pub fn put(&self, scratch: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let names = self.rclone("lsf", &[self.address.as_ref()])?;
        let is_ours = |name: &str| {
            name.starts_with(label::FILE) || GENERATIONS.contains(&name.trim_end_matches('/'))
        };
        ensure!(
            names.lines().all(is_ours),
            "BACKUP holds files that are no backup on a remote; give an empty folder there"
        );
        let old = self.generation()?;
        let new = GENERATIONS[usize::from(old.as_deref() == Some(GENERATIONS[0]))];

        let (folder, packed) = (scratch.join("folder"), scratch.join("packed"));
        write(&folder)?;
        fs::create_dir(&packed)
            .and_then(|()| fs::rename(folder.join(DATABASE), packed.join(DATABASE)))
            .at(&packed)?;
        let pack = || {
            let mut archive =
                tar::Builder::new(BufWriter::new(File::create(packed.join(ARCHIVE))?));
            archive.append_dir_all(".", &folder)?;
            archive.into_inner()?.into_inner().map_err(|error| error.into_error())
        };
        pack().at(&packed)?;
        self.rclone(
            "copy",
            &["--ignore-times".as_ref(), packed.as_ref(), self.path(new).as_ref()],
        )?;
        Label { generation: Some(new.into()), ..Label::default() }.write(scratch)?;
        let label = scratch.join(label::FILE);
        self.rclone(
            "copyto",
            &["--ignore-times".as_ref(), label.as_ref(), self.path(label::FILE).as_ref()],
        )?;
        old.map_or(Ok(()), |old| self.rclone("purge", &[self.path(&old).as_ref()]).map(drop))
    }

    /// Returns the backup as a folder in `scratch`.
    pub fn get(&self, scratch: &Path) -> Result<PathBuf> {
        let generation = self
            .generation()?
            .context("BACKUP holds no whole backup; give one that `make backup` wrote")?;
        let (folder, scratch) = (scratch.join("folder"), std::path::absolute(scratch).at(scratch)?);
        self.rclone("copy", &[self.path(&generation).as_ref(), scratch.join("folder").as_ref()])?;
        let archive = folder.join(ARCHIVE);
        File::open(&archive)
            .and_then(|file| tar::Archive::new(file).unpack(&folder))
            .at(&archive)?;
        Ok(folder)
    }

    fn generation(&self) -> Result<Option<String>> {
        let only = format!("--include=/{}", label::FILE);
        let label = Label::parse(&self.rclone("cat", &[only.as_ref(), self.address.as_ref()])?);
        Ok(label.generation.filter(|name| GENERATIONS.contains(&name.as_str())))
    }

    fn path(&self, name: &str) -> String {
        let root = self.address.trim_end_matches('/');
        format!("{root}{}{name}", if root.ends_with(':') { "" } else { "/" })
    }

    fn rclone(&self, verb: &str, arguments: &[&OsStr]) -> Result<String> {
        let mut command = Command::new("rclone");
        command
            .args([verb, "--retries=1", "--low-level-retries=3"])
            .args(self.flags)
            .args(arguments);
        let output = command
            .stdin(Stdio::null())
            .output()
            .context("rclone is not on PATH; install it from rclone.org")?;
        let is_empty = matches!(verb, "lsf" | "cat") && output.status.code() == Some(NOT_FOUND);
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success() || is_empty,
            "BACKUP: {}; check the remote and run again, an earlier backup there is untouched",
            log.lines().next_back().unwrap_or("rclone failed")
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
