//! What a changeset took over from other objects: within itself, or by drawing again what an
//! earlier one had deleted.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::geometry::{Nearby, widened};
use crate::model::{
    Action, Author, Body, Bounds, Element, Kind, Location, Placed, TagsBuilder, Time, Vertex,
};
use crate::ops::changes::tags::{MAIN_KEYS, is_main_key, main_tag};
use crate::ops::changes::{Changes, Did, heirs};
use crate::store::memory::heirs::Link;
use crate::store::memory::losses::Sketch;
use crate::store::memory::{Memory, Table, seconds};
use crate::sys::checksum;

/// A deletion that is reviewed late is held against so many of the changesets that ended after it.
const MAX_LATER_CHANGESETS: usize = 1000;

pub struct Succession {
    links: Vec<Link>,
    losses: Vec<Sketch>,
    /// The things that it made, or gave a kind.
    arrivals: Vec<Sketch>,
}

fn sketch(action: &Action, side: &Placed, (key, value): (&str, &str)) -> Option<Sketch> {
    let (new, points) = (&action.new.element, Vec::from_iter(side.locations()));
    let name = side.element.tags.get("name").map_or(0, |name| checksum(name.to_lowercase()).max(1));
    (new.kind() != Kind::Relation && !points.is_empty()).then(|| Sketch {
        key: new.key(),
        version: new.version,
        time: seconds(new.author.timestamp),
        words: [checksum(key), checksum(value), name],
        points,
    })
}

/// It has the kind, or one of the two says only `yes`, and any name that the lost one had.
fn is_same_thing(lost: &Sketch, found: &Sketch) -> bool {
    let ([key, value, name], yes) = (lost.words, checksum("yes"));
    found.words[0] == key
        && (found.words[1] == value || [found.words[1], value].contains(&yes))
        && [0, found.words[2]].contains(&name)
}

/// With checksums for its words, and a node for each position.
fn placed(sketch: &Sketch) -> Option<Placed> {
    let [key, value, name] = sketch.words;
    let mut tags = TagsBuilder::default();
    tags.push(MAIN_KEYS.iter().find(|main| checksum(main) == key)?, &value.to_string());
    if name != 0 {
        tags.push("name", &name.to_string());
    }
    let node = |at: &Location| u64::from(at.lon as u32) << 32 | u64::from(at.lat as u32);
    let vertex = |at: &Location| Vertex { node: Some(node(at)), location: Some(*at) };
    let (body, lines) = match sketch.key.kind {
        Kind::Node => (Body::Node(sketch.points.first().copied()), Vec::new()),
        _ => (
            Body::Way(sketch.points.iter().map(node).collect()),
            vec![sketch.points.iter().map(vertex).collect()],
        ),
    };
    let (id, author, tags) = (sketch.key.id, Author::default(), tags.take());
    Some(Placed { element: Element { id, version: 0, visible: true, author, tags, body }, lines })
}

impl Succession {
    pub fn of(changes: &Changes) -> Succession {
        let (mut links, mut losses, mut arrivals) = (Vec::new(), Vec::new(), Vec::new());
        for thing in changes.things().filter(|thing| !thing.action.has_hidden_side()) {
            let action = thing.action;
            let party = |action: &Action| (action.key(), action.new.element.version);
            let link = |heir| Link { origin: party(action), heir, is_redrawn: false };
            links.extend(thing.heirs.iter().map(|heir| link(party(heir.action))));
            match action.sides() {
                (Some(old), None) if thing.did.contains(&Did::Deleted) => {
                    losses.extend(main_tag(&old.element).and_then(|tag| sketch(action, old, tag)));
                }
                (old, Some(new)) if thing.origins.is_empty() && action.is_edit() => {
                    let is_new = |key| old.is_none_or(|old| old.element.tags.get(key).is_none());
                    let tags =
                        new.element.tags.iter().filter(|it| is_main_key(it.0) && is_new(it.0));
                    arrivals.extend(tags.filter_map(|tag| sketch(action, new, tag)));
                }
                _ => {}
            }
        }
        Succession { links, losses, arrivals }
    }

    pub fn remember_losses(&self, memory: &mut Memory, changeset: u32) -> Result<()> {
        match memory.set_losses(changeset, &self.losses)? {
            true => self.recall_later_ones(memory, changeset),
            false => Ok(()),
        }
    }

    /// Its own, and those from the losses that are remembered.
    pub fn take_links(&mut self, memory: &Memory, changeset: u32) -> Result<Vec<Link>> {
        let (mut links, mut nearby) = (std::mem::take(&mut self.links), None);
        for loser in memory.losers_near(&self.arrivals)?.into_iter().filter(|it| *it != changeset) {
            let nearby = nearby.get_or_insert_with(|| {
                Nearby::new(self.arrivals.iter().filter_map(Sketch::bounds))
            });
            links.extend(self.redrawings(&memory.losses(loser)?, nearby));
        }
        Ok(links)
    }

    /// Of one changeset's `losses`. `nearby` has the arrivals.
    fn redrawings(&self, losses: &[Sketch], nearby: &Nearby) -> Vec<Link> {
        let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
        for lost in losses {
            let near =
                lost.bounds().into_iter().flat_map(|it| nearby.around(it, heirs::FARTHEST_METRES));
            for found in near.map(|index| &self.arrivals[index]) {
                if is_same_thing(lost, found) && found.time >= lost.time && found.key != lost.key {
                    old.insert(lost.key, lost);
                    new.insert(found.key, found);
                }
            }
        }
        new.retain(|key, _| !old.contains_key(key));
        let gone = old.values().filter_map(|it| Action::between(placed(it), None));
        let come = new.values().filter_map(|it| Action::between(None, placed(it)));
        let mut links = Vec::new();
        for (key, estate) in heirs::find(gone.chain(come).collect()) {
            let Some(lost) = old.get(&key).filter(|_| !estate.is_mostly_lost) else { continue };
            for found in estate.heirs.iter().filter_map(|heir| heir.tie.and(new.get(&heir.key))) {
                let (origin, heir) = ((key, lost.version), (found.key, found.version));
                links.push(Link { origin, heir, is_redrawn: true });
            }
        }
        links
    }

    /// Changesets come in any order, so one that drew these losses again may be known already.
    fn recall_later_ones(&self, memory: &mut Memory, changeset: u32) -> Result<()> {
        let Some(first) = self.losses.iter().map(|lost| lost.time).min() else { return Ok(()) };
        let bounds = self.losses.iter().filter_map(Sketch::bounds).reduce(Bounds::union);
        let Some(area) = bounds.map(|it| widened(it, heirs::FARTHEST_METRES)) else {
            return Ok(());
        };
        let meets = |[west, south, east, north]: [f64; 4]| {
            geo::Intersects::intersects(&area, &geo::Rect::new([west, south], [east, north]))
        };
        for later in memory.ended_from(Time::from_unix(first.into()), MAX_LATER_CHANGESETS)? {
            if later != changeset
                && memory.bytes(&Table::Stale.of(later))?.is_none()
                && memory.record(later)?.is_some_and(|it| it.summary.bbox.is_some_and(meets))
            {
                memory.mark_stale(later)?;
            }
        }
        Ok(())
    }
}
