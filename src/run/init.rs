//! Writes a working folder's make files and scripts, and keeps them those of the installed tools.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::settings::table;
use crate::base::sys::AtPath;
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::base::sys::publish::{self, Batch};

/// Each file's path in the folder, and its text.
pub type MakeFiles<'a> = &'a [(&'a str, &'a str)];

/// What earlier releases wrote into `scripts`, and this one does not.
const RETIRED: &str = "backup.sh common.sh gc.sh import.sh merge.sh process.sh review.sh run.sh \
    settings.txt status.sh tidy.sh upload.sh withdraw.sh";

/// Writes or refreshes the files. An existing `config.mk` and all data are kept.
pub fn run(files: MakeFiles, folder: &Path) -> Result<()> {
    let is_ours = fs::read_to_string(folder.join("Makefile"))
        .map_or(true, |text| text.contains("adiff-init"));
    ensure!(
        is_ours && !is_checkout(folder),
        "{}: holds a source tree or another program's Makefile; give an empty folder",
        folder.display()
    );
    write(files, folder)?;
    let folder = folder.display();
    note!("{folder} is ready; set BASE and FEED in its config.mk, and run: make -C {folder} run");
    Ok(())
}

/// Writes the files again if any is not ours, and returns whether it did.
pub(super) fn refresh(files: MakeFiles, folder: &Path) -> Result<bool> {
    let is_current = |(name, text): &&(&str, &str)| {
        fs::read(folder.join(name)).is_ok_and(|bytes| bytes == text.as_bytes())
    };
    let Some((name, _)) = files.iter().find(|file| !is_current(file)) else { return Ok(false) };
    let stale =
        format!("{} is not the one that these tools were built with", folder.join(name).display());
    ensure!(!is_checkout(folder), "{stale}; run `make build`, or leave BIN= out");
    write(files, folder).with_context(|| format!("{stale}, and adiff-init cannot replace it"))?;
    note!("{stale}, so the folder's scripts are refreshed");
    Ok(true)
}

/// Prints the manual's table of settings.
pub fn print_settings() -> Result<()> {
    print(table::markdown())
}

fn is_checkout(folder: &Path) -> bool {
    folder.join("Cargo.toml").exists()
}

fn write(files: MakeFiles, folder: &Path) -> Result<()> {
    let template = table::template();
    let mut batch = Batch::beside(&folder.join("adiff-init"))?;
    let config = (!folder.join("config.mk").exists()).then_some(("config.mk", &*template));
    for (name, text) in files.iter().copied().chain(config) {
        let draft = batch.draft(folder.join(name));
        fs::write(&draft, text).at(&draft)?;
        if text.starts_with("#!") {
            fs::set_permissions(&draft, Permissions::from_mode(0o755)).at(&draft)?;
        }
    }
    batch.commit()?;
    RETIRED.split(' ').try_for_each(|name| publish::remove(&folder.join("scripts").join(name)))
}
