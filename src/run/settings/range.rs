//! The settings of a backfill's range, which has a working folder of its own.

use std::path::Path;

use anyhow::Result;

use super::Settings;
use crate::base::format::id_list::read_ids;
use crate::database::import;
use crate::run::stage::Mode;

/// In a range's folder: the snapshot and the feed that its history is cut into.
pub(crate) const REPLAY: &str = "replay";

/// The settings of a range's `folder`, from those of the live one.
pub(super) fn for_range(live: Settings, folder: &Path) -> Result<Settings> {
    let replay = |name: &str| folder.join(REPLAY).join(name);
    let longest = replay("longest-days.txt");
    let longest_days = if longest.exists() { read_ids(&longest)?.pop() } else { None };
    Ok(Settings {
        work: folder.to_owned(),
        mode: Mode::Backfill,
        database: folder.join("db.osmx"),
        base: Some(replay("base.osm.pbf").display().to_string()),
        feed: Some(replay("replication").display().to_string()),
        access: Default::default(),
        // The packed layout's node metadata makes an adiff the same wherever the range is cut. Of
        // the live import's options, only the memory is about the machine and not its snapshot.
        import: import::Options {
            packed: true,
            express: false,
            node_metadata: false,
            sequence: None,
            timestamp: None,
            area: None,
            ..live.import
        },
        batch: live.batch.or(Some(1)),
        keep_days: longest_days.unwrap_or(0) + 2,
        onramp_gap: None,
        bucket: None,
        review: Default::default(),
        ..live
    })
}
