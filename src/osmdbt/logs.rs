//! The commands that write log files and move the slot.

use std::io::Write;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::Osmdbt;
use super::apidb::ApiDatabase;
use super::format::log::{self, Lsn};
use super::format::pgoutput::Message;
use super::pid_file::PidFile;
use crate::base::model::Time;
use crate::base::sys::output::Output;
use crate::base::sys::publish::Batch;

impl Osmdbt {
    /// Writes what is pending in the slot to a log file; with `catchup`, then moves the slot on.
    pub fn get_log(&self, catchup: bool, max_changes: Option<NonZeroU32>) -> Result<()> {
        let (_pid, mut batch) = self.begin_logging()?;
        let mut database = self.connect()?;
        let flushed = database.flushed()?;
        let draft = batch.scratch().join("log");
        let mut output = Output::create(&draft, false)?;
        let mut buffer = Vec::new();
        let mut versions = 0;
        let mut redactions = 0;
        let mut uncommitted = false;
        let mut last_commit = None;
        let limit = max_changes.map(|limit| limit.get().try_into().unwrap_or(i32::MAX));
        database.peek(limit, |lsn, transaction, message| {
            match message {
                Message::Insert(entry) => {
                    versions += 1;
                    uncommitted = true;
                    writeln!(buffer, "{lsn} {transaction} N {entry}")?;
                }
                Message::Update(entry, redaction) => {
                    redactions += 1;
                    uncommitted = true;
                    let redaction = redaction.map_or("NULL".to_owned(), |id| id.to_string());
                    writeln!(buffer, "{lsn} {transaction} R {entry} {redaction}")?;
                }
                Message::Commit => {
                    last_commit = Some(lsn);
                    if std::mem::take(&mut uncommitted) {
                        writeln!(buffer, "{lsn} {transaction} C")?;
                    }
                }
                Message::Other => {}
            }
            output.drain_if_full(&mut buffer)
        })?;
        output.finish(&buffer)?;

        let reached = last_commit.unwrap_or(flushed);
        if versions > 0 {
            let name = log::name_for_lsn(Time::now(), reached);
            batch.add(draft, self.config.log_dir.join(&name));
            batch.commit()?;
            self.say(format_args!("Wrote {versions} versions to {name}."));
        } else {
            self.say("The slot holds no new version.");
        }
        // With nothing to lose, the slot moves anyway, or other tables' WAL would pile up.
        if catchup || versions + redactions == 0 {
            self.advance_unless_past(&mut database, reached)
        } else {
            Ok(())
        }
    }

    /// Moves the slot to `lsn`, by default the largest in the names of the logs.
    pub fn catchup(&self, lsn: Option<&str>) -> Result<()> {
        let given = lsn.map(str::parse::<Lsn>).transpose()?;
        let _held = self.begin_logging()?;
        let logged = self.log_names(".log")?.iter().filter_map(|name| log::lsn_of_name(name)).max();
        match given.or(logged).filter(|lsn| lsn.0 != 0) {
            Some(lsn) if given.is_some() => {
                self.connect()?.advance(lsn).map(|()| self.say(format_args!("Caught up to {lsn}.")))
            }
            Some(lsn) => self.advance_unless_past(&mut self.connect()?, lsn),
            None => {
                self.say("No log has an LSN to catch up to.");
                Ok(())
            }
        }
    }

    /// Writes a log for each minute from `timestamp` on, from the tables, leaving out the versions
    /// in the logs `known`. Returns whether there was any.
    pub fn fake_log(&self, timestamp: &str, known: &[PathBuf]) -> Result<bool> {
        let since = Time::parse_full(timestamp)?;
        let (_pid, mut batch) = self.begin_logging()?;
        let mut logged = FxHashSet::default();
        for name in known {
            logged.extend(
                log::read(&self.config.log_dir.join(name))?
                    .iter()
                    .map(|(_, entry)| (entry.key, entry.version)),
            );
        }
        let now = Time::now();
        let mut buffer = Vec::new();
        let mut count = 0;
        let mut open = None::<(Time, Output)>;
        self.connect()?.history()?.since(since, |minute, entry| {
            if logged.contains(&(entry.key, entry.version)) {
                return Ok(());
            }
            if let Some((_, output)) = open.take_if(|(open, _)| *open != minute) {
                output.finish(&std::mem::take(&mut buffer))?;
            }
            let (_, output) = match &mut open {
                Some(open) => open,
                none => {
                    let draft =
                        batch.draft(self.config.log_dir.join(log::name_for_minute(now, minute)));
                    none.insert((minute, Output::create(&draft, false)?))
                }
            };
            count += 1;
            writeln!(buffer, "0/0 0 N {entry}")?;
            output.drain_if_full(&mut buffer)
        })?;
        open.map_or(Ok(()), |(_, output)| output.finish(&buffer))?;
        batch.commit()?;
        self.say(format_args!("Wrote {count} versions."));
        Ok(count > 0)
    }

    fn begin_logging(&self) -> Result<(PidFile, Batch)> {
        let pid = PidFile::claim(&self.config.run_dir, "osmdbt-log.pid")?;
        Ok((pid, Batch::beside(&self.config.log_dir.join("osmdbt-log"))?))
    }

    fn advance_unless_past(&self, database: &mut ApiDatabase, lsn: Lsn) -> Result<()> {
        if database.position()? < Some(lsn) {
            database.advance(lsn)?;
        }
        self.say(format_args!("Caught up to {lsn}."));
        Ok(())
    }
}
