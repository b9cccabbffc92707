//! Writes a working folder from copies of the make files and scripts that are built in.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::sys::AtPath;
use crate::sys::log::note;
use crate::sys::publish::Batch;

macro_rules! built_in {
    ($($path:literal),+ $(,)?) => { [$(($path, include_str!(concat!("../../../", $path)))),+] };
}

const FILES: [(&str, &str); 19] = built_in![
    "Makefile",
    "merge.mk",
    "scripts/backfill.sh",
    "scripts/backup.sh",
    "scripts/common.sh",
    "scripts/feed.sh",
    "scripts/gc.sh",
    "scripts/import.sh",
    "scripts/merge.sh",
    "scripts/process.sh",
    "scripts/review.sh",
    "scripts/run.sh",
    "scripts/settings.mk",
    "scripts/settings.txt",
    "scripts/status.sh",
    "scripts/tidy.sh",
    "scripts/update.sh",
    "scripts/upload.sh",
    "scripts/withdraw.sh",
];

/// Writes or refreshes the files. An existing `config.mk` and all data are kept.
pub fn run(folder: &Path) -> Result<()> {
    let is_ours = fs::read_to_string(folder.join("Makefile"))
        .map_or(true, |text| text.contains("adiff-init"));
    ensure!(
        is_ours && !folder.join("Cargo.toml").exists(),
        "{}: holds a source tree or another program's Makefile; give an empty folder",
        folder.display()
    );
    write_scripts(folder)?;
    let folder = folder.display();
    note!("{folder} is ready; set BASE and FEED in its config.mk, and run: make -C {folder} run");
    Ok(())
}

pub(super) fn write_scripts(folder: &Path) -> Result<()> {
    let template = super::settings::table::template();
    let mut batch = Batch::beside(&folder.join("adiff-init"))?;
    let config = (!folder.join("config.mk").exists()).then_some(("config.mk", &*template));
    for (name, text) in FILES.into_iter().chain(config) {
        let draft = batch.draft(folder.join(name));
        fs::write(&draft, text).at(&draft)?;
        if text.starts_with("#!") {
            fs::set_permissions(&draft, Permissions::from_mode(0o755)).at(&draft)?;
        }
    }
    batch.commit()
}
