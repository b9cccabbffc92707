//! Which changesets are wanted and from where, by the settings of this run. What is owed follows
//! from that, so a setting that is put right leaves nothing behind.
//!
//! | A change to | Has this effect |
//! |---|---|
//! | An earlier `FROM`, or a wider `AREA` | What is lacking is filled in |
//! | A later `FROM`, or a smaller `AREA` | What lies outside is no longer asked for. Pages stay. `FROM` takes back only the time before the folder first caught up |
//! | An `AREA` that has moved | Each adiff is fetched and clipped again, and leaves the site if it misses the new area |
//! | Another `ADIFFS` | All that is not here whole is asked for afresh |
//!
//! A changeset whose box is over 2 degrees wide is *worldwide*. It waits for the others, since it may be
//! huge and seldom meets a town.

use anyhow::Result;

use super::missing;
use crate::base::format::changesets::Listing;
use crate::base::format::state::State;
use crate::base::format::zone;
use crate::base::geometry::{Region, Zone};
use crate::base::model::Time;
use crate::base::sys::{checksum, publish};
use crate::feed::Published;
use crate::review::memory::followed::{Followed, Following};
use crate::review::memory::owed::Owed;
use crate::review::memory::{self, Memory};
use crate::run::settings::Settings;
use crate::run::stage::Stage;

pub struct Scope {
    zone: Option<Zone>,
    pub from: Time,
    /// As in `Following`.
    pub source: Option<u32>,
    pub run: u32,
}

impl Scope {
    /// Stores it, and brings the list of what is owed in line. `newest` is the feed's top state.
    pub fn take(
        settings: &Settings,
        stage: &Stage,
        published: &Published,
        newest: Option<State>,
        is_new_run: bool,
    ) -> Result<Scope> {
        let zone = settings.zone()?;
        let zone_text = zone.as_ref().map(zone::to_text);
        let is_other_zone = zone_text != stage.zone_text()?;
        let is_wider = stage
            .zone()?
            .is_some_and(|before| zone.as_ref().is_none_or(|zone| !before.includes(zone)));
        let scope = memory::change(stage, |memory| {
            let known = memory.state()?.following;
            let now = newest.map_or(memory.state()?.feed_time.now(), |newest| newest.timestamp);
            let from = first_time(settings, known.as_ref(), now.min(Time::now()));
            let mut following = known.unwrap_or_default();
            following.run += u32::from(is_new_run);
            let source = Some(checksum(published.address()));
            let scope = Scope { zone, from, source, run: following.run };

            if source != following.source {
                following.quiet_until = None;
                following.says_not_found = false;
                memory.start_afresh(|owed| !owed.is_of_feed())?;
            }
            // Less of an adiff may now meet the area than was too much.
            if is_other_zone {
                memory.start_afresh(|owed| matches!(owed, Owed::Adiff(_)))?;
            }
            if is_wider {
                following.start = None;
            }
            if source != following.source || from != following.from || is_other_zone {
                scope.settle_all(memory, is_wider)?;
            }
            let has_given_from = settings.from.is_some();
            let following = Following { from, has_given_from, source, ..following };
            memory.update_following(|stored| *stored = following)?;
            Ok(scope)
        })?;
        match zone_text {
            _ if !is_other_zone => {}
            Some(text) => stage.set_zone_text(&text)?,
            None => publish::remove(&stage.zone_path())?,
        }
        Ok(scope)
    }

    pub fn area(&self) -> Option<&Region> {
        self.zone.as_ref().map(|zone| &zone.area)
    }

    /// Whether a changeset's box meets the area.
    pub fn meets(&self, listing: &Listing) -> bool {
        listing.bbox.is_some_and(|[west, south, east, north]| {
            self.area()
                .is_none_or(|area| area.meets_box(geo::Rect::new((west, south), (east, north))))
        })
    }

    /// Stores what is known of a changeset, and whether its adiff is owed. One that is published
    /// stays wanted, so that its page does not stay a part.
    pub fn settle(&self, memory: &mut Memory, changeset: u32, followed: &Followed) -> Result<()> {
        memory.set_followed(changeset, followed)?;
        let is_wanted = followed.is_published()
            || followed.comment.created_at >= Some(self.from) && self.meets(&followed.listing);
        if !is_wanted || !missing::is_unknown(followed) {
            missing::unlist(memory, changeset, followed)?;
        }
        let owed = Owed::Adiff(changeset);
        match memory.debt(owed)? {
            _ if !is_wanted || followed.is_whole(self.source) => memory.settle_debt(owed),
            Some(_) => Ok(()),
            None => memory.owe(owed),
        }
    }

    /// For an area that `is_wider`, each adiff must be clipped again.
    fn settle_all(&self, memory: &mut Memory, is_wider: bool) -> Result<()> {
        for changeset in memory.followed_changesets()? {
            let Some(mut followed) = memory.followed(changeset)? else { continue };
            if is_wider {
                followed.fetched.take_if(|fetched| !fetched.is_published);
                if let Some(fetched) = &mut followed.fetched {
                    fetched.is_outdated = true;
                    fetched.validator = None;
                }
            }
            self.settle(memory, changeset, &followed)?;
        }
        Ok(())
    }
}

/// A later time takes back the past, but never the time since the folder first caught up.
fn first_time(settings: &Settings, known: Option<&Following>, now: Time) -> Time {
    let wanted = settings.from.unwrap_or(now.plus(-i64::from(settings.review.days) * 86_400));
    match known {
        None => wanted,
        Some(known) if settings.from.is_none() && !known.has_given_from => known.from,
        Some(known) => known.caught_up.map_or(wanted, |limit| wanted.min(limit.max(known.from))),
    }
}
