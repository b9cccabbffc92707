//! Runs one of the pipeline's scripts, once its settings are checked and its programs are there.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::settings::Settings;
use crate::sys::{family, parallel};

/// What the scripts call, beside our tools, and where it comes from.
const PROGRAMS: [(&str, &[&str]); 3] = [
    ("GNU make", &["make"]),
    ("util-linux", &["flock"]),
    ("coreutils", &["cat", "cp", "head", "mkdir", "rm", "sha256sum", "stat", "sync", "tail"]),
];

/// Returns the script's exit code.
pub fn run(script: &Path, arguments: &[PathBuf]) -> Result<u8> {
    let target = script.file_stem().and_then(|name| name.to_str()).unwrap_or_default();
    let mut settings = Settings::from_environment()?;
    settings
        .complete(["run", "import", "update", "process", "backfill", "review"].contains(&target))?;
    let uploads = ["run", "upload", "review", "backfill", "withdraw"].contains(&target)
        && !settings.get("BUCKET").is_empty();
    let rclone = uploads.then_some(("it from rclone.org", &["rclone"][..]));
    let path = env::var_os("PATH").unwrap_or_default();
    for (source, programs) in PROGRAMS.into_iter().chain(rclone) {
        for program in programs {
            let is_there = env::split_paths(&path).any(|folder| folder.join(program).is_file());
            ensure!(
                is_there,
                "{program} is not on PATH; install {source}, or add its folder to PATH"
            );
        }
    }
    let mut command = Command::new("bash");
    command.arg("--").arg(script).args(arguments).envs(settings.variables()?);
    command.env("OSM_ADIFF_CORES", parallel::workers().to_string());
    family::supervise(&mut command, env::var_os("MAKELEVEL").is_some())
}
