//! Which changesets a change file touches.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::base::format::osm_xml::scan_change;
use crate::base::model::Time;
use crate::base::sys::input::Input;
use crate::base::sys::output::print;

/// Prints the ids of the changesets that have an edit in `change`, stamped no later than `until`.
pub fn run(change: &Path, until: Option<Time>) -> Result<()> {
    let mut ids = BTreeSet::new();
    scan_change(Input::open(change)?, |version| {
        if version.author.changeset != 0
            && until.is_none_or(|until| version.author.timestamp <= until)
        {
            ids.insert(version.author.changeset);
        }
    })?;
    print(ids.iter().map(|id| format!("{id}\n")).collect::<String>())
}
