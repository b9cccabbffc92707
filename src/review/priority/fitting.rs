//! What `scripts/fit-priority.py` needs to fit the weights, and to rate changesets with them.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::harm::TELLING_HOUSES;
use super::{
    COMPARED, EXCESS_WEIGHT, MARKED_SHARE, MAX_LIKELY_SCORE, PRIOR, TELLING_SCORE, inputs,
};
use crate::base::sys::output::print;
use crate::review::memory::{self, IDLE_SECONDS, Memory};
use crate::run::stage::Stage;

/// Prints lines of JSON: first the constants of the rating, and then each remembered changeset's inputs.
pub fn print_signs(work: &Path) -> Result<()> {
    let ledger = memory::open(&Stage::of_work(work)?)?;
    let memory = Memory::begin(&ledger)?;
    let constants = json!({
        "compared": COMPARED,
        "excess_weight": EXCESS_WEIGHT,
        "idle_seconds": IDLE_SECONDS,
        "marked_share": MARKED_SHARE,
        "max_likely_score": MAX_LIKELY_SCORE,
        "prior": PRIOR,
        "telling_houses": TELLING_HOUSES,
        "telling_score": TELLING_SCORE,
    });
    print(format!("{constants}\n"))?;
    for changeset in memory.changesets()? {
        let record = memory.record(changeset)?.unwrap_or_default();
        let row = json!({
            "changeset": changeset,
            "start": record.summary.start,
            "end": record.summary.end,
            "harm": record.signs.harm,
            "run": memory.run_before(changeset, &record)?.harm,
            "signs": inputs(&record.signs, None),
        });
        print(format!("{row}\n"))?;
    }
    Ok(())
}
