//! The snapshots and contributions of one object.
//!
//! Its life is cut at the times when it or its members change. Each stretch is built and measured at
//! most once, however many timestamps fall into it.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::OnceLock;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::members::{Members, StoredVersion};
use super::query::{Edit, Present, Query};
use crate::base::geometry::Shape;
use crate::base::model::{Author, Bounds, Element, Key, Kind, Placed, Time};
use crate::history::aggregate::View;
use crate::history::aggregate::item::{Place, Sink};

/// Of nodes and of ways.
pub type Stores = [OnceLock<Members>; 2];

/// From when each version is the newest with a time that is not later: never after its successor.
pub fn start_times(versions: &[Element]) -> Vec<Time> {
    let mut times: Vec<Time> = versions.iter().map(|version| version.author.timestamp).collect();
    (1..times.len()).rev().for_each(|index| times[index - 1] = times[index - 1].min(times[index]));
    times
}

/// What an event can do to the part of the object that is in the area of interest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// It moves an inner node of a member way that has always been outside.
    Nothing,
    /// The same for a way that has always been inside, so the object stays present or absent.
    Reshaping,
    Any,
}

/// A moment at which an object or one of its members got a new version.
#[derive(Clone, Copy)]
struct Event<'a> {
    time: Time,
    changeset: u32,
    member: Option<(Kind, StoredVersion<'a>)>,
    effect: Effect,
}

pub struct Life<'a> {
    versions: &'a [Element],
    times: Vec<Time>,
    stores: &'a Stores,
    query: &'a Query<'a>,
    /// Members are looked up once for all the object's states.
    found: RefCell<FxHashMap<Key, Rc<[StoredVersion<'a>]>>>,
    /// Of moves within a member way, by its id and the index of its version.
    effects: RefCell<FxHashMap<(u64, usize), Effect>>,
}

impl<'a> Life<'a> {
    pub fn new(versions: &'a [Element], stores: &'a Stores, query: &'a Query) -> Life<'a> {
        Life {
            versions,
            times: start_times(versions),
            stores,
            query,
            found: Default::default(),
            effects: Default::default(),
        }
    }

    pub fn emit(&self, sink: &mut Sink) -> Result<()> {
        match self.query.view {
            View::Snapshot => self.snapshots(self.events(), sink),
            View::Contribution => self.contributions(self.events(), sink),
        }
    }

    fn snapshots(&self, events: Vec<Event>, sink: &mut Sink) -> Result<()> {
        let times = self.query.times;
        let slot = |event: &Event| times.partition_point(|&time| time < event.time);
        let starts: Vec<usize> = events.iter().map(slot).chain([times.len()]).collect();
        let mut meets_area = None;
        for (event, pair) in events.iter().zip(starts.windows(2)) {
            meets_area = meets_area.filter(|_| event.effect != Effect::Any);
            if pair[0] < pair[1]
                && let Some(present) = self.present(times[pair[0]], &mut meets_area)
            {
                self.query.snapshot(&present, pair[0]..pair[1], sink)?;
            }
        }
        Ok(())
    }

    fn contributions(&self, mut events: Vec<Event>, sink: &mut Sink) -> Result<()> {
        // Consecutive events of one changeset collapse into the last.
        events.reverse();
        join(&mut events, |a, b| a.changeset == b.changeset && a.changeset != 0);
        events.reverse();
        let mut previous = None;
        let mut meets_area = None;
        let mut rows = 0;
        let mut minor_version = 0;
        let mut last_version = None;
        for (index, event) in events.iter().enumerate() {
            let version = self.element_at(event.time).map_or(0, |element| element.version);
            minor_version =
                if last_version.replace(version) == Some(version) && event.member.is_some() {
                    minor_version + 1
                } else {
                    0
                };
            let Some(slot) = self.query.interval(event.time) else {
                rows += 1;
                continue;
            };
            let before = previous.take().unwrap_or_else(|| {
                self.present(events[index.checked_sub(1)?].time, &mut meets_area)
            });
            meets_area = meets_area.filter(|_| event.effect != Effect::Any);
            let after = self.present(event.time, &mut meets_area);
            let edit = Edit {
                author: &self.author(event),
                time: event.time,
                place: Place {
                    previous: index.checked_sub(1).map(|before| events[before].time),
                    next: events.get(index + 1).map(|next| next.time),
                    number: Some(rows + 1),
                    minor_version: Some(minor_version),
                    version,
                },
                is_remote: event.effect == Effect::Nothing,
            };
            self.query.contribution(
                [before.as_ref(), after.as_ref()],
                slot,
                edit,
                &mut |item| {
                    rows += 1;
                    sink(item)
                },
            )?;
            previous = Some(after);
        }
        Ok(())
    }

    /// `meets_area` is worked out unless it is known.
    fn present(&self, time: Time, meets_area: &mut Option<bool>) -> Option<Present<'_>> {
        let element = self.element_at(time)?;
        let present = self.query.scope.present(element, move || self.shape(element, time))?;
        meets_area.get_or_insert_with(|| present.meets_area()).then_some(present)
    }

    fn element_at(&self, time: Time) -> Option<&'a Element> {
        self.versions[..self.times.partition_point(|&start| start <= time)].last()
    }

    fn author(&self, event: &Event) -> Author {
        let author = match event.member {
            Some((kind, version)) => self.store(kind).map(|store| store.author(version)),
            None => self.element_at(event.time).map(|element| element.author.clone()),
        };
        author.unwrap_or_default()
    }

    /// One for each second, in order. The object's own edit wins over a member's.
    fn events(&self) -> Vec<Event<'a>> {
        let own = |(version, &time): (&Element, &Time)| Event {
            time,
            changeset: version.author.changeset,
            member: None,
            effect: Effect::Any,
        };
        let mut events: Vec<_> = self.versions.iter().zip(&self.times).rev().map(own).collect();
        for (member, first, last) in self.memberships() {
            let until = self.times.get(last + 1).copied().unwrap_or(Time::from_unix(i64::MAX));
            self.member_events(member, self.times[first]..until, Effect::Any, &mut events);
        }
        events.sort_by_key(|event| (event.time, event.member.is_some()));
        join(&mut events, |a, b| a.time == b.time);
        events
    }

    /// Each member with the first and last index of each unbroken run of versions that have it.
    fn memberships(&self) -> Vec<(Key, usize, usize)> {
        let mut ended = Vec::new();
        let mut latest = FxHashMap::default();
        for (index, version) in self.versions.iter().enumerate() {
            if self.query.view == View::Snapshot && !self.query.scope.admits(version) {
                continue;
            }
            for member in version.children() {
                let (first, last) = latest.entry(member).or_insert((index, index));
                if *last + 1 < index {
                    ended.push((member, *first, *last));
                    *first = index;
                }
                *last = index;
            }
        }
        ended.extend(latest.into_iter().map(|(member, (first, last))| (member, first, last)));
        ended.sort_unstable();
        ended
    }

    /// `of_move` is the effect of a node's move.
    fn member_events(
        &self,
        member: Key,
        during: Range<Time>,
        of_move: Effect,
        events: &mut Vec<Event<'a>>,
    ) {
        let versions = self.versions_of(member);
        for (index, &version) in
            versions.iter().enumerate().take_while(|(_, version)| version.time() < during.end)
        {
            let time = version.time();
            if time > during.start {
                let is_move =
                    index > 0 && versions[index - 1].location().and(version.location()).is_some();
                let effect = if is_move { of_move } else { Effect::Any };
                events.push(Event {
                    time,
                    changeset: version.changeset(),
                    member: Some((member.kind, version)),
                    effect,
                });
            }
            let until =
                versions.get(index + 1).map_or(during.end, |next| next.time().min(during.end));
            if member.kind == Kind::Way && until > during.start {
                let nodes = Vec::from_iter(version.nodes());
                let inner = *self
                    .effects
                    .borrow_mut()
                    .entry((member.id, index))
                    .or_insert_with(|| self.effect_of_moves(version));
                for (position, &node) in nodes.iter().enumerate() {
                    let of_move = if position == 0 || position + 1 == nodes.len() {
                        Effect::Any
                    } else {
                        inner
                    };
                    self.member_events(
                        Kind::Node.key(node),
                        time.max(during.start)..until,
                        of_move,
                        events,
                    );
                }
            }
        }
    }

    fn effect_of_moves(&self, way: StoredVersion) -> Effect {
        let Some(area) = self.query.scope.area else { return Effect::Any };
        let bounds_of = |node| {
            Bounds::around(
                self.versions_of(Kind::Node.key(node)).iter().filter_map(|node| node.location()),
            )
        };
        let bounds = way.nodes().filter_map(bounds_of).reduce(Bounds::union);
        match bounds.and_then(|Bounds { min, max }| {
            area.holds_all(geo::Rect::new(min.degrees(), max.degrees()))
        }) {
            Some(false) => Effect::Nothing,
            Some(true) => Effect::Reshaping,
            None => Effect::Any,
        }
    }

    fn store(&self, kind: Kind) -> Option<&'a Members> {
        self.stores.get(kind as usize)?.get()
    }

    fn versions_of(&self, member: Key) -> Rc<[StoredVersion<'a>]> {
        let look_up = || {
            self.store(member.kind)
                .into_iter()
                .flat_map(|store| store.versions(member.id))
                .collect()
        };
        self.found.borrow_mut().entry(member).or_insert_with(look_up).clone()
    }

    fn shape(&self, element: &Element, time: Time) -> Shape {
        let at =
            |key| self.versions_of(key).iter().rfind(|version| version.time() <= time).copied();
        let placed = Placed::locate(
            element.clone(),
            |node| at(Kind::Node.key(node)).and_then(StoredVersion::location),
            |way| at(Kind::Way.key(way)).into_iter().flat_map(StoredVersion::nodes).collect(),
        );
        Shape::with_area_members(&placed, |member| at(member).is_some_and(StoredVersion::is_area))
    }
}

/// Keeps the first of each run of events, with the largest effect of any.
fn join(events: &mut Vec<Event>, belong_together: impl Fn(&Event, &Event) -> bool) {
    events.dedup_by(|next, kept| {
        let is_joined = belong_together(next, kept);
        if is_joined {
            kept.effect = kept.effect.max(next.effect);
        }
        is_joined
    });
}
