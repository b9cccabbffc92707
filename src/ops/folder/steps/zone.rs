//! Keeps `AREA=` within what the database and the stage can serve.
//!
//! Once change files are trimmed to a zone, the database is whole only there, and the staged parts
//! lack all else. So the zone may shrink, and never grow or move.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::format::zone;
use crate::geometry::Zone;
use crate::store::osmx::Database;
use crate::store::stage::Stage;

/// Records `wanted`, or refuses it. `stored` is the zone that the database records.
pub fn settle(
    stage: &Stage,
    database: &Path,
    stored: Option<String>,
    wanted: Option<&Zone>,
) -> Result<()> {
    let (text, staged) = (wanted.map(zone::to_text), stage.zone_text()?);
    for (place, recorded) in [(database, &stored), (stage.folder(), &staged)] {
        if let Some(recorded) =
            recorded.as_ref().filter(|recorded| Some(*recorded) != text.as_ref())
        {
            let recorded = zone::parse(recorded).with_context(|| place.display().to_string())?;
            ensure!(
                wanted.is_some_and(|wanted| recorded.includes(wanted)),
                "{}: is kept for one area and {} m around it, and cannot serve {}; go back to that \
                 AREA=, or start a new WORK= folder with a fresh BASE=",
                place.display(),
                recorded.margin_metres,
                if wanted.is_some() {
                    "this AREA= and AREA_MARGIN="
                } else {
                    "a run without AREA="
                }
            );
        }
    }
    let Some(text) = text else { return Ok(()) };
    if stored.as_ref() != Some(&text) {
        Database::open_to_write(database)?.set_zone(&text)?;
    }
    if staged.as_ref() != Some(&text) { stage.set_zone_text(&text) } else { Ok(()) }
}
