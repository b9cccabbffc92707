//! A backup on an rclone remote. Object stores cannot rename a folder, so there are two, and the
//! label names the whole one. Each has the database, and all else in one archive.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::DATABASE;
use super::label::{self, Label};
use crate::base::sys::AtPath;
use crate::base::sys::copy::{Links, for_each_child};
use crate::run::bucket::{Place, Rclone};

const GENERATIONS: [&str; 2] = ["a", "b"];
const FAILED: &str = "BACKUP cannot be reached, denies access or has not got all files; check the remote and run again, an earlier backup there is untouched";
const ARCHIVE: &str = "folder.tar";

pub struct RemoteBackup(pub Rclone);

impl RemoteBackup {
    /// None unless the address begins with a remote that rclone knows.
    pub fn configured(rclone: Rclone) -> Result<Option<RemoteBackup>> {
        let is_known = !Rclone::is_local(&rclone.remote) && Place::of(&rclone)?.is_some();
        Ok(is_known.then_some(RemoteBackup(rclone)))
    }

    /// `write` makes the backup in the folder that it is given.
    pub fn put(
        &self,
        scratch: &Path,
        earlier: Label,
        label: Label,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        self.0.check_flags()?;
        let names = ask(&self.0, &["lsf"])?;
        let is_ours = |name: &str| {
            name.starts_with(label::FILE) || GENERATIONS.contains(&name.trim_end_matches('/'))
        };
        ensure!(
            names.lines().all(is_ours),
            "BACKUP holds files that are no backup on a remote; give an empty folder there"
        );
        let old = generation(earlier);
        let new = GENERATIONS[usize::from(old.as_deref() == Some(GENERATIONS[0]))];

        let folder = scratch.join("folder");
        let packed = scratch.join("packed");
        write(&folder)?;
        fs::create_dir(&packed)
            .and_then(|()| fs::rename(folder.join(DATABASE), packed.join(DATABASE)))
            .at(&packed)?;
        pack(&folder, &packed.join(ARCHIVE))?;
        send(&packed, &self.generation_folder(new), &[DATABASE, ARCHIVE])?;
        Label { generation: Some(new.into()), ..label }.write(scratch)?;
        send(scratch, &self.0, &[label::FILE])?;
        // Not `purge`, which asks for rights on the bucket itself.
        old.map_or(Ok(()), |old| ask(&self.generation_folder(&old), &["delete"]).map(drop))
    }

    /// Returns the backup as a folder in `scratch`.
    pub fn get(&self, scratch: &Path) -> Result<PathBuf> {
        let generation = generation(self.label()?)
            .context("BACKUP holds no whole backup; give one that `make backup` wrote")?;
        let folder = scratch.join("folder");
        let scratch = std::path::absolute(scratch).at(scratch)?;
        let source = self.generation_folder(&generation);
        let copy = scratch.join("folder");
        source
            .ask(&["copy"], &[source.remote.as_ref(), copy.as_ref()], None)?
            .ok()
            .context(FAILED)?;
        let archive = folder.join(ARCHIVE);
        File::open(&archive)
            .and_then(|file| tar::Archive::new(file).unpack(&folder))
            .at(&archive)?;
        Ok(folder)
    }

    /// Blank if there is none.
    pub fn label(&self) -> Result<Label> {
        let only = format!("--include=/{}", label::FILE);
        Ok(Label::parse(&ask(&self.0, &["cat", &only])?))
    }

    fn generation_folder(&self, name: &str) -> Rclone {
        Rclone { remote: Rclone::join(&self.0.remote, name), ..self.0.clone() }
    }
}

fn generation(label: Label) -> Option<String> {
    label.generation.filter(|name| GENERATIONS.contains(&name.as_str()))
}

fn ask(rclone: &Rclone, words: &[&str]) -> Result<String> {
    rclone.ask(words, &[rclone.remote.as_ref()], None)?.ok().context(FAILED)
}

fn send(folder: &Path, rclone: &Rclone, names: &[&str]) -> Result<()> {
    let paths = Vec::from_iter(names.iter().map(ToString::to_string));
    ensure!(!rclone.send(folder, &[], &paths)?.contains(&false), FAILED);
    Ok(())
}

/// The archive holds passwords, so it is its owner's alone where the remote is a folder.
fn pack(folder: &Path, path: &Path) -> Result<()> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path).at(path)?;
    let mut archive = tar::Builder::new(BufWriter::new(file));
    append(&mut archive, &mut Links::default(), folder, Path::new("."))?;
    archive.into_inner().and_then(|mut file| file.flush()).at(path)
}

/// `append_dir_all` would store each link to a file as a file of its own.
fn append(
    archive: &mut tar::Builder<impl Write>,
    links: &mut Links,
    path: &Path,
    name: &Path,
) -> Result<()> {
    let metadata = path.metadata().at(path)?;
    if metadata.is_dir() {
        archive.append_dir(name, path).at(path)?;
        return for_each_child(path, name, |path, name| append(archive, links, path, name));
    }
    let Some(first) = links.earlier(&metadata, name) else {
        return archive.append_path_with_name(path, name).at(path);
    };
    let mut header = tar::Header::new_gnu();
    header.set_metadata(&metadata);
    header.set_entry_type(tar::EntryType::Link);
    header.set_size(0);
    archive.append_link(&mut header, name, first).at(path)
}
