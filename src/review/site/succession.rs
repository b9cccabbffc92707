//! What a changeset took over from other objects: within itself, or by drawing again what an
//! earlier one had deleted.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use anyhow::Result;

use crate::base::geometry::Nearby;
use crate::base::model::{
    Action, Author, Body, Element, Kind, Location, Placed, TagsBuilder, Vertex,
};
use crate::base::sys::checksum;
use crate::changes::tags::{MAIN_KEYS, is_main_key, main_tag};
use crate::changes::{Changes, Did, successors};
use crate::review::memory::Memory;
use crate::review::memory::sketches::{Event, Sketch};
use crate::review::memory::stored::seconds;
use crate::review::memory::successors::{Link, Links};

#[derive(Default)]
pub struct Succession {
    links: Vec<Link>,
    losses: Vec<Sketch>,
    arrivals: Vec<Sketch>,
}

fn sketch(action: &Action, side: &Placed, (key, value): (&str, &str)) -> Option<Sketch> {
    let new = &action.new.element;
    let points = Vec::from_iter(side.locations());
    let name = side.element.tags.get("name").map_or(0, |name| checksum(name.to_lowercase()).max(1));
    (new.kind() != Kind::Relation && !points.is_empty()).then(|| Sketch {
        key: new.key(),
        version: new.version,
        time: seconds(new.author.timestamp),
        tag_key: checksum(key),
        tag_value: checksum(value),
        name,
        points,
    })
}

/// It has the kind, or one of the two says only `yes`, and any name that the lost one had.
fn is_same_thing(lost: &Sketch, found: &Sketch) -> bool {
    let is_vague = [lost.tag_value, found.tag_value].contains(&checksum("yes"));
    found.tag_key == lost.tag_key
        && (found.tag_value == lost.tag_value || is_vague)
        && (lost.name == 0 || found.name == lost.name)
}

/// With checksums for its words, and a node for each position.
fn placed(sketch: &Sketch) -> Option<Placed> {
    let Sketch { tag_key, tag_value, name, .. } = *sketch;
    let mut tags = TagsBuilder::default();
    tags.push(MAIN_KEYS.iter().find(|main| checksum(main) == tag_key)?, &tag_value.to_string());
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
    let id = sketch.key.id;
    let author = Author::default();
    let tags = tags.take();
    Some(Placed { element: Element { id, version: 0, visible: true, author, tags, body }, lines })
}

impl Succession {
    pub fn of(changes: &Changes) -> Succession {
        let mut links = Vec::new();
        let mut losses = Vec::new();
        let mut arrivals = Vec::new();
        for thing in changes.things().filter(|thing| !thing.action.has_hidden_side()) {
            let action = thing.action;
            links.extend(thing.successors.iter().map(|successor| Link {
                origin: action.key(),
                given_with: action.new.element.version,
                successor: successor.action.key(),
                taken_with: successor.action.new.element.version,
            }));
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

    /// Remembers its sketches, and returns the links that may have changed.
    pub fn record(&mut self, memory: &mut Memory, changeset: u32) -> Result<Links> {
        let mut links = Links::new();
        if memory.set_sketches(Event::Arrival, changeset, &self.arrivals)? {
            links = memory.no_links(changeset)?;
            let nearby = LazyCell::new(|| nearby(&self.arrivals));
            for loser in memory.counterparts(Event::Arrival, &self.arrivals)? {
                let losses = memory.sketches(Event::Loss, loser)?;
                links.insert((changeset, loser), redrawings(&losses, &self.arrivals, &nearby));
            }
        }
        if memory.set_sketches(Event::Loss, changeset, &self.losses)? {
            for mender in memory.counterparts(Event::Loss, &self.losses)? {
                let arrivals = memory.sketches(Event::Arrival, mender)?;
                let found = redrawings(&self.losses, &arrivals, &nearby(&arrivals));
                links.insert((mender, changeset), found);
            }
        }
        links.insert((changeset, changeset), std::mem::take(&mut self.links));
        Ok(links)
    }
}

fn nearby(sketches: &[Sketch]) -> Nearby {
    Nearby::new(sketches.iter().filter_map(Sketch::bounds))
}

/// Of one changeset's `losses` among another's `arrivals`, which `nearby` finds.
fn redrawings(losses: &[Sketch], arrivals: &[Sketch], nearby: &Nearby) -> Vec<Link> {
    let mut old = BTreeMap::new();
    let mut new = BTreeMap::new();
    for lost in losses {
        let near =
            lost.bounds().into_iter().flat_map(|it| nearby.around(it, successors::FARTHEST_METRES));
        for found in near.map(|index| &arrivals[index]) {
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
    for (key, successors) in successors::find(gone.chain(come).collect()) {
        let Some(lost) = old.get(&key).filter(|_| !successors.is_mostly_lost) else { continue };
        let found = successors
            .all
            .iter()
            .filter_map(|successor| successor.tie.and(new.get(&successor.key)));
        for found in found.filter(|found| is_same_thing(lost, found)) {
            links.push(Link {
                origin: key,
                given_with: lost.version,
                successor: found.key,
                taken_with: found.version,
            });
        }
    }
    links
}
