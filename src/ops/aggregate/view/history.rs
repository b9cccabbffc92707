//! Snapshots and contributions from a full history, in one pass.
//!
//! An object's life is cut at the times when it or its members change. Each stretch is built and
//! measured once, however many timestamps fall into it.

use std::cell::RefCell;
use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Query;
use super::members::{MemberWriter, Members, Version};
use crate::format::osm_file::OsmFile;
use crate::geometry::Shape;
use crate::model::{Author, Body, Element, Key, Kind, Placed, Time};
use crate::ops::aggregate::View;
use crate::ops::aggregate::item::Sink;

pub fn read(file: OsmFile, query: &Query, sink: &mut Sink) -> Result<()> {
    // The nodes, and then the ways too, as each type comes to its end.
    let (mut stores, mut writer) = (Vec::<Members>::new(), MemberWriter::new()?);
    let close_types = |stores: &mut Vec<Members>, writer: &mut MemberWriter, before: Kind| {
        while stores.len() < before as usize {
            stores.push(std::mem::replace(writer, MemberWriter::new()?).finish()?);
        }
        anyhow::Ok(())
    };
    let mut any_lone = false;
    file.read_history(|versions| {
        let (kind, times) = (versions[0].kind(), start_times(versions));
        close_types(&mut stores, &mut writer, kind)?;
        let admitted = versions.iter().any(|version| query.admits(version));
        // A node that never had a tag is an object only if it never has a parent either.
        let lone = admitted
            && kind == Kind::Node
            && versions.iter().all(|version| version.tags.is_empty());
        any_lone |= lone;
        if kind != Kind::Relation {
            writer.push(versions, &times, lone)?;
        }
        if any_lone && kind != Kind::Node {
            let children = versions.iter().flat_map(Element::children);
            children
                .filter(|child| child.kind == Kind::Node)
                .for_each(|node| stores[0].note_parent(node.id));
        }
        if admitted && !lone {
            Life::new(versions, &times, &stores).emit(query, sink)
        } else {
            Ok(())
        }
    })?;
    close_types(&mut stores, &mut writer, Kind::Way)?;
    if any_lone { emit_lone_nodes(&stores[0], query, sink) } else { Ok(()) }
}

fn emit_lone_nodes(nodes: &Members, query: &Query, sink: &mut Sink) -> Result<()> {
    let mut previous = None;
    for first in
        nodes.all_from(0).filter(|version| previous.replace(version.id()) != Some(version.id()))
    {
        if first.is_lone() {
            let element = |version: Version| Element {
                visible: version.location().is_some(),
                body: Body::Node(version.location()),
                ..Element::tombstone(Kind::Node.key(version.id()), 0, nodes.author(version))
            };
            let versions: Vec<Element> = nodes.versions(first.id()).map(element).collect();
            Life::new(&versions, &start_times(&versions), &[]).emit(query, sink)?;
        }
    }
    Ok(())
}

/// From when each version is the newest with a time that is not later: never after its successor.
fn start_times(versions: &[Element]) -> Vec<Time> {
    let mut times: Vec<Time> = versions.iter().map(|version| version.author.timestamp).collect();
    (1..times.len()).rev().for_each(|index| times[index - 1] = times[index - 1].min(times[index]));
    times
}

/// A moment at which an object or one of its members got a new version.
#[derive(Clone, Copy)]
struct Event<'a> {
    time: Time,
    changeset: u32,
    member: Option<(Kind, Version<'a>)>,
}

struct Life<'a> {
    versions: &'a [Element],
    times: &'a [Time],
    stores: &'a [Members],
    /// Members are looked up once for all the object's states.
    found: RefCell<FxHashMap<Key, std::rc::Rc<[Version<'a>]>>>,
}

impl<'a> Life<'a> {
    fn new(versions: &'a [Element], times: &'a [Time], stores: &'a [Members]) -> Life<'a> {
        Life { versions, times, stores, found: RefCell::default() }
    }

    fn emit(&self, query: &Query, sink: &mut Sink) -> Result<()> {
        let mut events = self.events(query);
        let present = |time: Time| {
            let element = self.element_at(time)?;
            query.present(element, move || self.shape(element, time))
        };
        if query.view == View::Snapshot {
            let slot = |event: &Event| query.times.partition_point(|&time| time < event.time);
            let starts: Vec<usize> = events.iter().map(slot).chain([query.times.len()]).collect();
            for slots in
                starts.windows(2).map(|pair| pair[0]..pair[1]).filter(|slots| !slots.is_empty())
            {
                if let Some(present) = present(query.times[slots.start]) {
                    query.snapshot(&present, slots, sink)?;
                }
            }
            return Ok(());
        }

        // Consecutive events of one changeset collapse into the last.
        events.reverse();
        events.dedup_by(|earlier, later| {
            earlier.changeset == later.changeset && later.changeset != 0
        });
        events.reverse();
        let mut previous = None;
        for (index, event) in events.iter().enumerate() {
            let Some(slot) = query.interval(event.time) else { continue };
            let before =
                previous.take().unwrap_or_else(|| present(events[index.checked_sub(1)?].time));
            let after = present(event.time);
            query.contribution(
                [before.as_ref(), after.as_ref()],
                slot,
                &self.author(event),
                sink,
            )?;
            previous = Some(after);
        }
        Ok(())
    }

    fn element_at(&self, time: Time) -> Option<&'a Element> {
        self.versions[..self.times.partition_point(|&start| start <= time)].last()
    }

    fn author(&self, event: &Event) -> Author {
        match event.member {
            Some((kind, version)) => self.stores[kind as usize].author(version),
            None => self
                .element_at(event.time)
                .map(|element| element.author.clone())
                .unwrap_or_default(),
        }
    }

    /// One for each second, in order. The object's own edit wins over a member's.
    fn events(&self, query: &Query) -> Vec<Event<'a>> {
        let mut events = Vec::new();
        for (index, (version, &time)) in self.versions.iter().zip(self.times).enumerate().rev() {
            events.push(Event { time, changeset: version.author.changeset, member: None });
            if query.view == View::Contribution || query.admits(version) {
                let until = self.times.get(index + 1).copied().unwrap_or(Time::from_unix(i64::MAX));
                version
                    .children()
                    .for_each(|child| self.member_events(child, time..until, &mut events));
            }
        }
        events.sort_by_key(|event| (event.time, event.member.is_some()));
        events.dedup_by_key(|event| event.time);
        events
    }

    fn member_events(&self, member: Key, during: Range<Time>, events: &mut Vec<Event<'a>>) {
        let versions = self.versions_of(member);
        for (index, &version) in
            versions.iter().enumerate().take_while(|(_, version)| version.time() < during.end)
        {
            let time = version.time();
            if time > during.start {
                events.push(Event {
                    time,
                    changeset: version.changeset(),
                    member: Some((member.kind, version)),
                });
            }
            let until =
                versions.get(index + 1).map_or(during.end, |next| next.time().min(during.end));
            if member.kind == Kind::Way && until > during.start {
                let overlap = time.max(during.start)..until;
                version.nodes().for_each(|node| {
                    self.member_events(Kind::Node.key(node), overlap.clone(), events)
                });
            }
        }
    }

    fn versions_of(&self, member: Key) -> std::rc::Rc<[Version<'a>]> {
        let store = self.stores.get(member.kind as usize);
        let look_up = || store.into_iter().flat_map(|store| store.versions(member.id)).collect();
        self.found.borrow_mut().entry(member).or_insert_with(look_up).clone()
    }

    fn shape(&self, element: &Element, time: Time) -> Shape {
        let at =
            |key| self.versions_of(key).iter().rfind(|version| version.time() <= time).copied();
        let placed = Placed::locate(
            element.clone(),
            |node| at(Kind::Node.key(node)).and_then(Version::location),
            |way| at(Kind::Way.key(way)).into_iter().flat_map(Version::nodes).collect(),
        );
        Shape::of(&placed)
    }
}
