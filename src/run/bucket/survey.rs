//! What a remote says of itself, before anything is sent to it.

use anyhow::Result;

use super::{Entry, Failure, Outcome, Rclone};
use crate::base::model::Time;
use crate::run::stage::Withdrawn;

pub struct Survey<'a> {
    pub rclone: &'a Rclone,
    /// The newest that its state files name. None if it has none.
    pub sequence: Result<Option<u64>, Failure>,
    pub timestamp: Option<Time>,
    pub withdrawn: Withdrawn,
    /// Without the right to list, S3 denies the read of a file that is not there. So once one read
    /// is denied, each file is asked for by itself.
    pub denies_missing_files: bool,
}

impl<'a> Survey<'a> {
    /// In place of one that is not needed.
    pub fn blank(rclone: &'a Rclone) -> Survey<'a> {
        let withdrawn = Withdrawn::default();
        Survey {
            rclone,
            sequence: Ok(None),
            timestamp: None,
            withdrawn,
            denies_missing_files: false,
        }
    }

    pub fn of(rclone: &'a Rclone) -> Result<Survey<'a>> {
        let files = [Entry::IndexState, Entry::AdiffState, Entry::Withdrawn, Entry::WithdrawnNodes];
        let mut survey = Survey::blank(rclone);
        let mut read = rclone.read(&files)?;
        if read == Err(Failure::Denied) {
            survey.denies_missing_files = true;
            let each = survey.each(&files)?;
            read = each.map(|found| found.into_iter().map(|(_, text)| text + "\n").collect());
        }
        let lines = || read.iter().flat_map(|text| text.lines());
        lines().for_each(|line| _ = survey.withdrawn.add_line(line));
        let values = |key| lines().filter_map(move |line| Some(line.strip_prefix(key)?.trim()));
        let newest = values("sequenceNumber=").filter_map(|number| number.parse().ok()).max();
        let times = values("timestamp=").filter_map(|time| time.replace('\\', "").parse().ok());
        survey.timestamp = times.max();
        survey.sequence = match read {
            Ok(_) if survey.denies_missing_files && newest.is_none() => Err(Failure::Denied),
            read => read.map(|_| newest),
        };
        Ok(survey)
    }

    /// Those of the files that are there.
    pub fn present(&self, entries: &[Entry]) -> Outcome<Vec<Entry>> {
        Ok(match (entries, self.denies_missing_files) {
            ([], _) => Ok(Vec::new()),
            (_, true) => self.each(entries)?.map(|all| all.into_iter().map(|one| one.0).collect()),
            (_, false) => self.rclone.list(Some(entries))?,
        })
    }

    /// Those of the files that can be read, with their text.
    fn each(&self, entries: &[Entry]) -> Outcome<Vec<(Entry, String)>> {
        let mut found = Vec::new();
        for entry in entries {
            match self.rclone.read(std::slice::from_ref(entry))? {
                Ok(text) => found.push((entry.clone(), text)),
                Err(Failure::Denied) => {}
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(found))
    }
}
