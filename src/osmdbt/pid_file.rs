//! osmdbt's pid files. Operators write one to pause replication, so any content blocks, except
//! the pid of a process that is dead.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use crate::base::sys::{AtPath, publish};

pub struct PidFile(PathBuf);

impl PidFile {
    pub fn claim(folder: &Path, name: &str) -> Result<PidFile> {
        // Two runs must not both replace the same stale file.
        let turn = File::open(folder).at(folder)?;
        turn.lock().at(folder)?;
        let path = folder.join(name);
        ensure!(
            !path.exists() || is_stale(&path),
            "{}: this pid file exists, so another run is busy or replication is paused; wait, or remove it",
            path.display()
        );
        publish::write(&path, format!("{}\n", std::process::id()).as_bytes())?;
        Ok(PidFile(path))
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // If this fails, the next run finds the file stale.
        let _ = fs::remove_file(&self.0);
    }
}

fn is_stale(path: &Path) -> bool {
    let pid = fs::read_to_string(path).ok().and_then(|text| text.trim().parse::<u32>().ok());
    let Some(pid) = pid.and_then(|pid| rustix::process::Pid::from_raw(pid.try_into().ok()?)) else {
        return false;
    };
    let is_zombie = || {
        let stat =
            fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with('Z'))
    };
    pid == rustix::process::getpid()
        || rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH)
        || is_zombie()
        || is_from_before_boot(path).unwrap_or(false)
}

/// After a power cut, the pid may belong to another program.
fn is_from_before_boot(path: &Path) -> Option<bool> {
    let uptime_seconds =
        fs::read_to_string("/proc/uptime").ok()?.split('.').next()?.parse::<u64>().ok()?;
    let age = SystemTime::now().duration_since(path.metadata().ok()?.modified().ok()?).ok()?;
    Some(age > Duration::from_secs(uptime_seconds + 1))
}
