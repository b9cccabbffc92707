//! Turns logs into the feed's next change file.

use std::num::NonZeroU64;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rustc_hash::FxHashSet;

use super::Osmdbt;
use super::format::log::{self, Entry, Lsn};
use super::journal::{Journal, drafts};
use super::pid_file::PidFile;
use crate::base::format::osm_xml::{ChangeWriter, Section};
use crate::base::format::state::{MAX_STATE_BYTES, State, sequence_path};
use crate::base::model::{Element, Time};
use crate::base::sys::input::read_text;
use crate::base::sys::log::note;
use crate::base::sys::order::Order;
use crate::base::sys::output::Output;
use crate::base::sys::parallel::map_in_order_with;

/// Bounds memory, and lets one batch be written while the next is read.
const VERSIONS_PER_BATCH: [usize; 3] = [20_000, 5_000, 500];

/// How to make a change file.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    /// The logs to use, relative to `log_dir`; by default all.
    pub logs: Vec<String>,
    /// Stop after the log that takes the count of versions above this.
    pub max_changes: Option<NonZeroU64>,
    /// Leave the result in `tmp_dir`.
    pub dry_run: bool,
    /// Use this sequence in place of the next.
    pub sequence: Option<NonZeroU64>,
    /// Start the state file with the current time.
    pub with_comment: bool,
}

impl Osmdbt {
    /// Publishes one change file, after finishing any that a killed run had begun to publish.
    pub fn create_diff(&self, options: &DiffOptions) -> Result<()> {
        let config = &self.config;
        let _pid = PidFile::claim(&config.run_dir, "osmdbt-create-diff.pid")?;
        let mut asked = options.logs.clone();
        if let Some(journal) = Journal::find(config)? {
            ensure!(
                !options.dry_run,
                "a killed run left sequence {} unfinished; run without --dry-run first",
                journal.sequence
            );
            journal.finish(config)?;
            self.say(format_args!(
                "Finished sequence {}, which a killed run had begun.",
                journal.sequence
            ));
            asked.retain(|name| !journal.logs.contains(name));
            if options.sequence.map(NonZeroU64::get) == Some(journal.sequence) {
                return Ok(());
            }
        }
        let mut names = if options.logs.is_empty() { self.log_names(".log")? } else { asked };
        log::sort_names(&mut names);
        names.dedup();
        let mut logs = Vec::new();
        let mut logged = Vec::new();
        for name in names {
            logged.extend(log::read(&config.log_dir.join(&name))?);
            logs.push(name);
            if options.max_changes.is_some_and(|limit| logged.len() as u64 > limit.get()) {
                break;
            }
        }
        if logged.is_empty() {
            self.say("No log holds a new version.");
            return Ok(());
        }
        let sequence =
            options.sequence.map_or_else(|| self.next_sequence(), |given| Ok(given.get()))?;
        let entries = self.unpublished(logged, &logs)?;
        if entries.is_empty() {
            self.say("All these versions are published already.");
            let done = |name| {
                crate::base::sys::publish::rename(
                    &config.log_dir.join(name),
                    &config.log_dir.join(format!("{name}.done")),
                )
            };
            return logs.iter().filter(|_| !options.dry_run).try_for_each(done);
        }

        let [change, state_files @ ..] = drafts(config);
        let state = State { sequence, timestamp: self.write_change(&entries, &change)? };
        let comment = options
            .with_comment
            .then(|| Time::now().civil().strftime("#%a %b %d %H:%M:%S UTC %Y\n").to_string());
        let text = comment.unwrap_or_default() + &state.to_text();
        state_files
            .iter()
            .try_for_each(|path| Output::create(path, false)?.finish(text.as_bytes()))?;
        if options.dry_run {
            self.say(format_args!(
                "Dry run: sequence {sequence} is in {}.",
                config.tmp_dir.display()
            ));
            return Ok(());
        }
        let journal = Journal { sequence, logs };
        journal.begin(config)?;
        journal.finish(config)?;
        self.say(format_args!("Published sequence {sequence} with {} versions.", entries.len()));
        Ok(())
    }

    fn next_sequence(&self) -> Result<u64> {
        const REMEDY: &str = "copy the newest of the feed's *.state.txt files to it, or start a \
                              new feed with --sequence-number";
        let path = self.config.changes_dir.join("state.txt");
        ensure!(path.exists(), "{}: not found; {REMEDY}", path.display());
        let state = State::parse(&read_text(&path, MAX_STATE_BYTES)?);
        let sequence =
            state.map_err(|error| anyhow!("{}: {error:#}; {REMEDY}", path.display()))?.sequence;
        ensure!(sequence > 0, "{}: sequence 0 counts as none; {REMEDY}", path.display());
        let next = self.config.changes_dir.join(sequence_path(sequence + 1, ".state.txt"));
        ensure!(
            !next.exists(),
            "{}: is older than {}, whose edits would be overwritten; {REMEDY}",
            path.display(),
            next.display()
        );
        Ok(sequence + 1)
    }

    /// Sorted, and each once. The slot gives a transaction again if it was not moved on, or if a
    /// crash of the server moved it back, so finished logs that reach this far are checked too.
    fn unpublished(&self, mut logged: Vec<(Lsn, Entry)>, logs: &[String]) -> Result<Vec<Entry>> {
        let lsns = logged.iter().map(|(lsn, _)| *lsn).filter(|lsn| lsn.0 != 0);
        if let Some(earliest) =
            lsns.chain(logs.iter().filter_map(|name| log::lsn_of_name(name))).min()
        {
            for name in self.log_names(".log.done")? {
                if log::lsn_of_name(&name) >= Some(earliest) {
                    let published = log::read(&self.config.log_dir.join(name))?;
                    let published: FxHashSet<_> =
                        published.into_iter().map(|(_, entry)| entry).collect();
                    logged.retain(|(_, entry)| !published.contains(entry));
                }
            }
        }
        let mut entries: Vec<Entry> = logged.into_iter().map(|(_, entry)| entry).collect();
        entries.order();
        entries.dedup_by_key(|entry| (entry.key, entry.version));
        Ok(entries)
    }

    /// Returns the greatest timestamp, that of redacted versions included.
    fn write_change(&self, entries: &[Entry], path: &Path) -> Result<Time> {
        let mut database = self.connect()?;
        let mut history = database.history()?;
        let mut writer = ChangeWriter::new(Output::create(path, true)?, "osmdbt-create-diff");
        let same_type = entries.chunk_by(|a, b| a.key.kind == b.key.kind);
        let batches =
            same_type.flat_map(|same| same.chunks(VERSIONS_PER_BATCH[same[0].key.kind as usize]));
        let write = |writer: &mut &mut ChangeWriter, versions: Vec<(Element, bool)>| {
            for (element, redacted) in &versions {
                if *redacted {
                    note!(
                        "warning: {} version {} is redacted, and is left out",
                        element.key(),
                        element.version
                    );
                } else {
                    writer.element(Section::of(element), element)?;
                }
            }
            Ok(versions.iter().map(|(element, _)| element.author.timestamp).max())
        };
        let mut newest = None;
        map_in_order_with(
            vec![&mut writer],
            batches.map(|batch| history.versions(batch)),
            write,
            |time| {
                newest = newest.max(time);
                Ok(())
            },
        )?;
        writer.finish()?;
        newest.context("no version was written")
    }
}
