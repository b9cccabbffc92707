//! Up to stage format 3, a folder remembers no settings. Its last run has left traces of some.

use anyhow::Result;

use crate::base::sys::order::map_of;
use crate::review::memory::{self, Memory};
use crate::run::settings::{ConfigFile, ReviewOptions};
use crate::run::stage::{Remembered, Stage};

/// It changes nothing. The first run stores what it gives.
pub fn inherit(stage: &Stage) -> Result<Remembered> {
    let mut all = Vec::new();
    let progress = stage.progress().unwrap_or_default();
    all.push(("FEED", stage.text("feed")?.lines().next().map(String::from)));
    let is_onramp_current = stage
        .onramp_ledger()?
        .first()
        .is_some_and(|last| Some(*last) >= progress.staged_sequence());
    all.push(("ONRAMP", is_onramp_current.then(|| "yes".into())));
    if let Some(last) = options_of_last_review(stage)? {
        let (tiles, credit) = last.tiles.map(|tiles| (tiles.template, tiles.credit)).unzip();
        all.extend([
            ("SUMMARY", last.summaries.then(|| "yes".into())),
            ("REVIEW", last.pages.then(|| "yes".into())),
            ("REVIEW_DAYS", Some(last.days.to_string())),
            ("MEMORY_DAYS", Some(last.memory_days.to_string())),
            ("REVIEW_FILTER", Some(last.filter).filter(|filter| !filter.is_empty())),
            (
                "WATCHES",
                last.watches.filter(|path| path.exists()).map(|path| path.display().to_string()),
            ),
            ("SITE", last.address),
            ("SITE_TITLE", last.title),
            ("TILES", tiles),
            ("TILES_CREDIT", credit),
        ]);
    }
    // What config.mk said must end when its line is removed.
    let config = ConfigFile::read(&stage.work().join("config.mk"))?;
    let is_given = |name: &str| name == "FEED" || !config.sets(name);
    Ok(map_of(
        all.into_iter()
            .filter(|(name, _)| is_given(name))
            .filter_map(|(name, text)| Some((name.to_owned(), text?))),
    ))
}

fn options_of_last_review(stage: &Stage) -> Result<Option<ReviewOptions>> {
    if !stage.progress().is_ok_and(|progress| progress.review) || !stage.review().has_begun() {
        return Ok(None);
    }
    Ok(ReviewOptions::parse(&Memory::begin(&memory::open(stage)?)?.state()?.options))
}
