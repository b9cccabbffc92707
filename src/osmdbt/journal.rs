//! Publishing a change file and marking its logs done, as one step that survives a kill.
//!
//! osmdbt's lock file serves as the journal. It is written when the drafts are synced, and names
//! the sequence and the logs. Whoever finds it finishes the renames, in the same order.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::format::config::Config;
use crate::base::format::state::sequence_path;
use crate::base::sys::input::read_text;
use crate::base::sys::{AtPath, publish};

const LOCK_NAME: &str = "osmdbt-create-diff.lock";
const MAX_LOCK_BYTES: u64 = 1 << 30;

pub struct Journal {
    pub sequence: u64,
    pub logs: Vec<String>,
}

/// The change file, its state file, and the copy that becomes `state.txt`.
pub fn drafts(config: &Config) -> [PathBuf; 3] {
    ["new-change.osc.gz", "new-state.txt", "new-state.txt.copy"]
        .map(|name| config.tmp_dir.join(name))
}

impl Journal {
    /// What a killed run left unfinished.
    pub fn find(config: &Config) -> Result<Option<Journal>> {
        let path = config.tmp_dir.join(LOCK_NAME);
        if !path.exists() {
            return Ok(None);
        }
        let text = read_text(&path, MAX_LOCK_BYTES)?;
        let parsed = text.split_once("\nlog-files:\n").and_then(|(head, logs)| {
            let sequence =
                head.lines().find_map(|line| line.strip_prefix("new-state=")?.parse().ok())?;
            Some(Journal { sequence, logs: logs.lines().map(str::to_owned).collect() })
        });
        let problem = || {
            format!(
                "{}: this lock file names no sequence and logs; find out who wrote it, and remove it",
                path.display()
            )
        };
        parsed.with_context(problem).map(Some)
    }

    /// From here on, the drafts will be published.
    pub fn begin(&self, config: &Config) -> Result<()> {
        let device = |folder: &PathBuf| folder.metadata().at(folder).map(|metadata| metadata.dev());
        ensure!(
            device(&config.tmp_dir)? == device(&config.changes_dir)?,
            "tmp_dir and changes_dir are on different file systems; move one of them"
        );
        drafts(config).iter().try_for_each(|draft| publish::sync(draft))?;
        let text = format!(
            "# osmdbt-create-diff is publishing, or was killed while it did.\n\
             # Leave this file: the next run finishes the work.\n\
             osmdbt-create-diff-pid={}\nnew-state={}\nlog-files:\n{}\n",
            std::process::id(),
            self.sequence,
            self.logs.join("\n")
        );
        publish::write(&config.tmp_dir.join(LOCK_NAME), text.as_bytes())
    }

    pub fn finish(&self, config: &Config) -> Result<()> {
        let lock = config.tmp_dir.join(LOCK_NAME);
        let names = [
            sequence_path(self.sequence, ".osc.gz"),
            sequence_path(self.sequence, ".state.txt"),
            "state.txt".into(),
        ];
        for (draft, path) in
            drafts(config).iter().zip(names.map(|name| config.changes_dir.join(name)))
        {
            if draft.exists() {
                publish::rename(draft, &path)?;
            }
            ensure!(
                path.exists(),
                "{}: its draft {} is gone; remove the lock file to start again",
                lock.display(),
                draft.display()
            );
        }
        for log in self.logs.iter().filter(|log| config.log_dir.join(log).exists()) {
            publish::rename(
                &config.log_dir.join(log),
                &config.log_dir.join(format!("{log}.done")),
            )?;
        }
        // Taking over the lock's scratch folder clears what a kill left there.
        drop(publish::Batch::beside(&lock)?);
        publish::remove(&lock)?;
        publish::sync(&config.tmp_dir)
    }
}
