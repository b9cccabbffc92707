//! Keeps `AREA=` within what the database and the stage can serve.
//!
//! Once change files are trimmed to a zone, the database is whole only there, and the staged parts
//! lack all else. So the zone may shrink, and never grow or move.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::base::format::zone;
use crate::base::geometry::Zone;
use crate::database::osmx::Database;
use crate::run::stage::Stage;

/// A zone that the database or the stage has yet to record.
pub struct Narrowing {
    text: String,
    /// The database has been kept for more than this so far.
    pub is_loss: bool,
    /// The stage has been kept for less, so its open changesets lack edits.
    pub is_wider: bool,
}

impl Narrowing {
    pub fn record(&self, stage: &Stage, database: &Path) -> Result<()> {
        if self.is_loss {
            Database::open_to_write(database)?.set_zone(&self.text)?;
        }
        stage.set_zone_text(&self.text)
    }
}

/// Refuses a zone that cannot be served. `stored` is the one that the database records.
pub fn check(
    stage: &Stage,
    database: &Path,
    stored: Option<String>,
    wanted: Option<&Zone>,
) -> Result<Option<Narrowing>> {
    let text = wanted.map(zone::to_text);
    let staged = stage.zone_text()?;
    let before = staged
        .as_deref()
        .map(zone::parse)
        .transpose()
        .with_context(|| stage.folder().display().to_string())?;
    // Only a new database can be kept for more than the stage was.
    let is_wider = stored == text
        && before.zip(wanted).is_some_and(|(before, wanted)| !before.includes(wanted));
    for (place, recorded) in
        [(database, &stored), (stage.folder(), if is_wider { &None } else { &staged })]
    {
        if let Some(recorded) =
            recorded.as_ref().filter(|recorded| Some(*recorded) != text.as_ref())
        {
            let recorded = zone::parse(recorded).with_context(|| place.display().to_string())?;
            ensure!(
                wanted.is_some_and(|wanted| recorded.includes(wanted)),
                "{}: is kept for one area and {} m around it, and cannot serve {}; go back to that \
                 AREA= and AREA_MARGIN=, which {} records, give one that contains it together with \
                 BASE=, or start a new WORK= folder",
                place.display(),
                recorded.margin_metres,
                if wanted.is_some() {
                    "this AREA= and AREA_MARGIN="
                } else {
                    "a run without AREA="
                },
                stage.zone_path().display()
            );
        }
    }
    let is_news = |text: &String| stored.as_ref() != Some(text) || staged.as_ref() != Some(text);
    Ok(text.filter(is_news).map(|text| Narrowing {
        is_loss: stored.as_ref() != Some(&text),
        is_wider,
        text,
    }))
}
