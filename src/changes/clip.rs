//! Cuts adiffs down to an area, and decides whether a changeset concerns it at all.
//!
//! An area's adiff holds the actions that meet it, before or after. A changeset is published only if
//! one of its changes lies there, or it edited a node or way that lies all inside. That is decided on
//! the whole changeset, so it does not depend on how the feed was cut.

use std::path::Path;

use anyhow::{Result, anyhow};
use rustc_hash::{FxHashMap, FxHashSet};

use super::copier::Copier;
use super::{Change, Changes, Gathering, Thing};
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::adiff::{Item, Maker, Meta, Reader, Verbatim};
use crate::base::geometry::Region;
use crate::base::model::{Action, Key, Kind, Placed, Tally};
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;

/// What meets the area is held in memory, here and by the review, at 32 bytes for each point.
const MAX_POINTS: usize = 10_000_000;

/// Writes the actions that meet `area`.
pub fn clip(adiff: &Path, area: &Region, output: Output) -> Result<()> {
    let mut copier = Copier::new(output);
    copier.copy(Input::open(adiff)?, |action| area.meets_action(action))?;
    copier.finish()
}

/// The same for a changeset that we have merged. Returns whether it concerns the area.
pub fn clip_merged(adiff: &Path, area: &Region, output: Output) -> Result<bool> {
    let mut copier = Copier::of_changeset(output, None);
    let mut concern = Concern::new(area);
    copier.copy(Input::open(adiff)?, |action| concern.see(action))?;
    copier.finish()?;
    Ok(concern.is_found())
}

/// A first reading of a changeset's adiff that another has published. It may span the world, so
/// memory holds one action, and the ids of what meets the area.
pub struct Scan<'a> {
    changeset: u32,
    area: Option<&'a Region>,
    pub tally: Tally,
    /// The elements that meet the area in any of their actions, each with its most points.
    near: FxHashMap<Key, usize>,
    /// Their nodes and members, whose edits tell what happened to them.
    members: FxHashSet<Key>,
}

impl<'a> Scan<'a> {
    /// Without an `area`, all is kept. An error is the adiff's own fault.
    pub fn of(adiff: Input, changeset: u32, area: Option<&'a Region>) -> Result<Scan<'a>> {
        let mut scan = Scan {
            changeset,
            area,
            tally: Tally::default(),
            near: FxHashMap::default(),
            members: FxHashSet::default(),
        };
        let mut reader = Reader::new(adiff);
        let mut points = 0;
        while let Some((item, _)) = reader.next(Verbatim::Never)? {
            let Item::Parsed(action) = item else { continue };
            scan.tally.add(&action, changeset);
            if area.is_none_or(|area| area.meets_action(&action)) {
                points += scan.add_near(&action);
            }
            if points > MAX_POINTS {
                let cause = anyhow!(
                    "what meets the area is past the limit of {MAX_POINTS} points; a smaller AREA may help"
                );
                return Err(reader.locate(cause));
            }
        }
        if reader.maker() == Maker::OsmAdiff {
            scan.tally.merged_until = reader.meta().osm_base;
        }
        Ok(scan)
    }

    /// Returns how many more points that makes.
    fn add_near(&mut self, action: &Action) -> usize {
        self.members.extend(action.visible_sides().flat_map(Placed::descendants));
        let points = action.visible_sides().flat_map(Placed::locations).count();
        let known = self.near.entry(action.key()).or_default();
        let more = points.saturating_sub(*known);
        *known += more;
        more
    }

    pub fn misses_area(&self) -> bool {
        self.area.is_some() && self.near.is_empty()
    }

    /// Reads the adiff again, and writes one action for each element that meets the area.
    /// Returns whether the changeset concerns the area.
    pub fn clip(&self, adiff: Input, output: Output, map_site: Option<String>) -> Result<bool> {
        let mut reader = Reader::new(adiff);
        let mut attribution = Attribution::default();
        let mut gathering = Gathering::default();
        while let Some(action) = reader.next_action()? {
            let author = attribution.author(&action, &reader);
            if self.needs(&action) {
                gathering.add(action, author, &reader);
            } else {
                gathering.pass_over(&action, &author, &reader);
                attribution.forget(action.key());
            }
        }
        let changeset = gathering.finish(self.changeset);
        let osm_base = reader.meta().osm_base.or(changeset.times().max());
        let meta = Meta { osm_base, ..reader.meta().clone() };
        let mut copier = Copier::of_changeset(output, map_site);
        let mut concern = self.area.map(Concern::new);
        copier.write_changeset(changeset, &meta, |action| {
            concern.as_mut().is_none_or(|concern| concern.see(action))
        })?;
        copier.finish()?;
        Ok(concern.is_none_or(|concern| concern.is_found()))
    }

    /// A way that shares a node with a near one may be a piece of it.
    fn needs(&self, action: &Action) -> bool {
        let key = action.key();
        let is_member = |key: Key| self.members.contains(&key);
        let mut children = action.visible_sides().flat_map(|side| side.element.children());
        self.near.contains_key(&key)
            || key.kind != Kind::Relation && (is_member(key) || children.any(is_member))
    }
}

/// Whether a changeset changed something in an area, or edited a node or way that lies all inside.
struct Concern<'a> {
    area: &'a Region,
    any_meets: bool,
    is_inside: bool,
    /// Until one is inside.
    actions: Vec<Action>,
}

impl<'a> Concern<'a> {
    fn new(area: &'a Region) -> Concern<'a> {
        Concern { area, any_meets: false, is_inside: false, actions: Vec::new() }
    }

    /// Takes each element's one action, and returns whether it meets the area.
    fn see(&mut self, action: &Action) -> bool {
        let meets = self.area.meets_action(action);
        let is_local = action.key().kind != Kind::Relation
            && (!action.is_parent() || action.geometry_changed());
        let mut locations = action.visible_sides().flat_map(Placed::locations);
        self.any_meets |= meets;
        self.is_inside |=
            meets && is_local && locations.all(|at| self.area.contains(at.degrees().into()));
        if !self.is_inside && (is_local || !action.is_parent()) {
            self.actions.push(action.clone());
        }
        meets
    }

    fn is_found(&self) -> bool {
        // A member that is a relation may lie anywhere. Others without a position lie outside the zone.
        let may_be_here = |thing: &Thing| {
            (thing.action.has_hidden_side()
                || thing.changed_members().keys().any(|member| member.kind == Kind::Relation))
                && self.area.meets_action(thing.action)
        };
        let is_here = |change: &Change| {
            change.place.meets(self.area) || change.things.iter().any(may_be_here)
        };
        self.is_inside || self.any_meets && Changes::of(&self.actions).all.iter().any(is_here)
    }
}
