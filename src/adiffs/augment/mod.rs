//! Turns a change file into an augmented diff. One engine serves every grouping.
//!
//! Memory grows with the change file and the distinct elements around it, not with the output.

mod affected;
mod credits;
mod groups;
mod junctions;
mod shapes;
mod timeline;

use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use self::affected::Span;
use self::groups::Groups;
use self::junctions::Left;
use self::shapes::{Map, Shapes};
use self::timeline::{Position, Timeline};
use crate::base::format::adiff::{Meta, Writer};
use crate::base::format::osm_xml::read_change;
use crate::base::model::{Action, Element, History, Key, Kind, Start, Time, Versions};
use crate::base::sys::choice::choice;
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::output::Output;
use crate::database::osmx::{Database, Snapshot};

/// What one group of actions stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum By {
    /// The whole file.
    #[default]
    File,
    /// One changeset.
    Changeset,
    /// A step in which no element changes twice.
    Version,
}
choice!(By { "file" => By::File, "changeset" => By::Changeset, "version" => By::Version });

/// Which edits bring an element's parents into the diff.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Context {
    /// Those that change a position or a node list, create or delete.
    #[default]
    Geometry,
    /// All.
    Any,
    /// None.
    None,
}
choice!(Context { "geometry" => Context::Geometry, "any" => Context::Any, "none" => Context::None });

/// How to augment. `augment --help` explains each.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The grouping.
    pub by: By,
    /// Which parents to show.
    pub context: Context,
    /// Write libosmium's defaults for unknown metadata.
    pub fill_metadata: bool,
    /// Gzip the output.
    pub gzip: bool,
    /// Leave out the summary line.
    pub quiet: bool,
    /// The file's sequence, which must be the database's next.
    pub sequence: Option<u64>,
    /// The file's timestamp; by default that of its newest edit.
    pub timestamp: Option<Time>,
    /// Where the file came from.
    pub url: Option<String>,
    /// The website of a map other than OpenStreetMap.
    pub map_site: Option<String>,
    /// By changeset: accept a file in which no edit names its changeset.
    pub allow_anonymous: bool,
    /// By changeset: a list of the only changesets to write.
    pub only_changesets: Option<PathBuf>,
    /// Also write the adiff by file there, gzipped.
    pub per_file: Option<PathBuf>,
}

/// Writes the adiff of `change` to stdout. `database` holds the map before it, and is only read.
pub fn run(database: &Path, change: &Path, options: &Options) -> Result<()> {
    let database = Database::open(database)?;
    let versions = read_change(change)?;
    let name = Input::name_of(change);
    if options.by == By::Changeset {
        check_changeset_ids(&versions, &name, options.allow_anonymous)?;
    }
    let snapshot = database.snapshot()?;
    let meta = meta(&snapshot, &versions, options)?;
    let mut timeline = Timeline::new(versions, &snapshot)?;
    let left = match options.by {
        By::Changeset => junctions::left(&mut timeline, &snapshot)?,
        _ => Left::default(),
    };
    let plan = |by, left| {
        let options = Options { by, ..options.clone() };
        let mut groups = Groups::new(&timeline, &options, closed_by(&snapshot, &options)?)?;
        let spans =
            affected::spans(&timeline, &snapshot, &take(&mut groups.of_edits), options.context)?;
        anyhow::Ok(Document { options, groups, spans, left, is_extract: snapshot.is_extract()? })
    };
    let main = plan(options.by, left)?;
    let per_file =
        options.per_file.as_ref().map(|_| plan(By::File, Left::default())).transpose()?;
    let spans = main.spans.iter().chain(per_file.iter().flat_map(|document| &document.spans));
    let mut drawn: Vec<Key> =
        spans.map(|span| span.key).filter(|key| key.kind != Kind::Node).collect();
    drawn.sort_unstable();
    drawn.dedup();
    timeline.load(&snapshot, drawn.iter().copied())?;
    let map = Map::load(&timeline, &snapshot, &drawn)?;
    // A slow reader of our output must not pin old pages, nor keep the map in memory.
    drop(snapshot);
    drop(database);

    std::thread::scope(|scope| {
        let beside = per_file.as_ref().zip(options.per_file.as_ref()).map(|(document, path)| {
            scope.spawn(|| {
                document.write(&timeline, &map, Writer::new(Output::create(path, true)?, &meta))
            })
        });
        main.write(
            &timeline,
            &map,
            Writer::new(Output::stdout(options.gzip)?, &meta).in_background(),
        )?;
        beside.map_or(Ok(()), |thread| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })?;

    let skipped = timeline.skipped;
    let (nodes, ways) = map.missing;
    if skipped + nodes + ways > 0 && !options.quiet {
        note!(
            "{name}: {skipped} versions skipped as known; \
             {nodes} nodes and {ways} ways are missing from the database and have no coordinates"
        );
    }
    Ok(())
}

/// The adiff that one new version of each of some elements would make, in memory.
pub(crate) fn actions(versions: Vec<Element>, snapshot: &Snapshot) -> Result<Vec<Action>> {
    let end = versions.len() as Position;
    let groups = vec![Some(0); versions.len()];
    let mut timeline = Timeline::new(versions, snapshot)?;
    let left = junctions::left(&mut timeline, snapshot)?;
    let spans = affected::spans(&timeline, snapshot, &groups, Context::Geometry)?;
    let keys = || spans.iter().map(|span| span.key);
    let drawn = Vec::from_iter(keys().filter(|key| key.kind != Kind::Node));
    timeline.load(snapshot, drawn.iter().copied())?;
    let map = Map::load(&timeline, snapshot, &drawn)?;
    let action = |key: Key| {
        let old = timeline.live_at(key, 0).map(|old| map.place(old, 0));
        let new = timeline.at(key, end).0?;
        let mut action = Action::new(old, map.place(new, end));
        action.history.left = left.get(&(key, new.version)).cloned().unwrap_or_default();
        Some(action)
    };
    Ok(keys().filter_map(action).collect())
}

/// One adiff to write.
struct Document {
    options: Options,
    groups: Groups,
    spans: Vec<Span>,
    left: Left,
    is_extract: bool,
}

impl Document {
    fn write(&self, timeline: &Timeline, map: &Map, mut writer: Writer) -> Result<()> {
        let Document { options, groups, spans, left, .. } = self;
        let mut shapes = Shapes::new(map);
        if options.fill_metadata {
            writer.fill_metadata();
        }
        if options.by == By::Changeset && options.sequence.is_some() {
            groups.partial.iter().try_for_each(|&partial| writer.partial(partial))?;
        }
        for group in spans.chunk_by(|a, b| a.group == b.group) {
            let label = groups.labels[&group[0].group];
            if let Some(changeset) = label.changeset {
                writer.changeset(changeset, groups.newest[&changeset])?;
            }
            // These come first, so that the head of a part tells whether it has any.
            if options.by == By::Changeset {
                group
                    .iter()
                    .filter_map(|span| gone_again(timeline, span))
                    .try_for_each(|last| writer.gone(last))?;
            }
            for span in group {
                let before = span.first;
                let after = span.last + 1;
                let old = timeline.live_at(span.key, before).map(|old| (old, before));
                let (Some(new), _) = timeline.at(span.key, after) else { continue };
                let is_plain = span.first == span.last
                    && (old.is_some() || new.version <= 1)
                    && !left.contains_key(&(span.key, new.version));
                if let Some(changeset) = label.changeset.filter(|_| options.by == By::Changeset)
                    && !is_plain
                    && (old.is_some() || new.visible)
                {
                    writer.history(&self.history(timeline, span, changeset));
                }
                writer.action(label, &mut shapes, old, (new, after))?;
            }
        }
        writer.finish()
    }

    /// What a merge would find if each of the changeset's edits of the element were a part.
    fn history(&self, timeline: &Timeline, span: &Span, changeset: u32) -> History {
        let old = timeline.live_at(span.key, span.first).map(|old| old.version);
        let mut so_far = Versions { old, new: old.unwrap_or(0), visible: old.is_some() };
        let mut history = History::default();
        let mut before = old;
        for edit in timeline.edits_of(span.key, span.first..=span.last) {
            if edit.author.changeset == changeset {
                let next = Versions { old: before, new: edit.version, visible: edit.visible };
                let has_entered = self.is_extract && before.is_none() && edit.version > 1;
                let start = if has_entered { Start::Entered } else { Start::Unsaid };
                let left = self.left.get(&(span.key, edit.version)).cloned().unwrap_or_default();
                history.extend(so_far, next, &History { start, left, ..History::default() });
                so_far = Versions { old, ..next };
            }
            before = edit.visible.then_some(edit.version);
        }
        // The span may end on an edit of one of its members.
        if let Some(new) = before {
            history.extend(
                so_far,
                Versions { old: before, new, visible: true },
                &History::default(),
            );
        }
        history
    }
}

/// The tombstone of an element that was undeleted and deleted again.
fn gone_again<'a>(timeline: &'a Timeline, span: &Span) -> Option<&'a Element> {
    if span.first == span.last || timeline.live_at(span.key, span.first).is_some() {
        return None;
    }
    let is_undeleted = timeline.live_at(span.key, span.first + 1)?.version > 1;
    timeline.at(span.key, span.last + 1).0.filter(|last| is_undeleted && !last.visible)
}

/// A changeset stays open for a day at most. Known only for the next file of a feed, and taken from
/// the earliest of three times, any of which may be wrong.
fn closed_by(snapshot: &Snapshot, options: &Options) -> Result<Option<Time>> {
    let is_next = options.sequence.is_some() && options.by == By::Changeset;
    let times = snapshot.timestamp()?.zip(options.timestamp).filter(|_| is_next);
    Ok(times.map(|(before, after)| before.min(after).min(Time::now()).plus(-86_400)))
}

fn check_changeset_ids(versions: &[Element], name: &str, allow_anonymous: bool) -> Result<()> {
    const CAUSE: &str = "the file has no changeset ids, as in Geofabrik's public feeds";
    match versions.iter().filter(|version| version.author.changeset == 0).count() {
        0 => {}
        some if some < versions.len() => {
            note!("{name}: {some} edits name no changeset, so only the per-file adiff has them")
        }
        _ if allow_anonymous => note!("{name}: {CAUSE}, so it gives no changeset adiffs"),
        _ => bail!("{name}: {CAUSE}; use --by file"),
    }
    Ok(())
}

fn meta(snapshot: &Snapshot, versions: &[Element], options: &Options) -> Result<Meta> {
    if let (Some(sequence), Some(stored)) = (options.sequence, snapshot.sequence()?) {
        ensure!(
            stored.checked_add(1) == Some(sequence),
            "{}: at sequence {stored}, so it is not the map before {sequence}; give the next file",
            snapshot.path().display()
        );
    }
    let newest = versions.iter().filter_map(|version| version.author.timestamp.known()).max();
    Ok(Meta {
        osm_base: options.timestamp.or(newest).or(snapshot.timestamp()?),
        replication_id: options.url.as_ref().and(options.sequence),
        replication_url: options.url.clone(),
        map_site: options.map_site.clone(),
    })
}
