//! The withdrawn changesets. Each line of `withdrawn` has an id, and then the versions of nodes
//! that it wrote, such as `7v2`: a database may keep a node's version without its changeset.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::Stage;
use crate::format::adiff::{NodeVersion, Withdrawn};
use crate::sys::publish::Batch;

pub(super) const FILE: &str = "withdrawn";

pub type Withdrawals = BTreeMap<u32, BTreeSet<NodeVersion>>;

impl Stage {
    pub fn withdrawals(&self) -> Result<Withdrawals> {
        let version = |word: &str| {
            let (id, version) = word.split_once('v')?;
            Some((id.parse().ok()?, version.parse().ok()?))
        };
        let entry = |line: &str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.parse().ok()?, words.map(version).collect::<Option<_>>()?))
        };
        let remedy = "is damaged; remove the line, and run `make withdraw` for its changeset again";
        let text = self.text(FILE)?;
        let read = |(number, line)| {
            entry(line).with_context(|| format!("{}:{number}: {remedy}", self.path(FILE).display()))
        };
        (1..).zip(text.lines()).map(read).collect()
    }

    pub fn withdrawn(&self) -> Result<Withdrawn> {
        Ok(Withdrawn::from(&self.withdrawals()?))
    }

    /// Enrols the record with `more` added, and returns whether that is news. Hold the merge lock.
    pub fn add_withdrawals(&self, batch: &mut Batch, more: &Withdrawals) -> Result<bool> {
        let before = self.withdrawals()?;
        let mut all = before.clone();
        for (changeset, versions) in more {
            all.entry(*changeset).or_default().extend(versions);
        }
        let line = |(changeset, versions): (&u32, &BTreeSet<NodeVersion>)| {
            let words = versions.iter().map(|(id, version)| format!(" {id}v{version}"));
            format!("{changeset}{}\n", words.collect::<String>())
        };
        if all != before {
            batch.write(self.path(FILE), all.iter().map(line).collect::<String>().as_bytes())?;
        }
        Ok(all != before)
    }
}
