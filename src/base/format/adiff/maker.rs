//! Who wrote an adiff, and what its actions therefore leave open.
//!
//! osmx-adiff-builder shows an element that was made and edited within one minute as created at a
//! later version, just like one that was restored. Version 2 cannot be restored, and for others the
//! changeset's other ids mostly tell. Without `meta`, Overpass gives no versions. Our own adiffs from
//! before 0.3.0 do not mark interleaved edits, and cannot be told from later ones.

use crate::base::model::{Action, Start};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Maker {
    OsmAdiff,
    /// osmx-adiff-builder. A document is one changeset's, made from the whole map: the actions of
    /// each minute, one minute after another.
    Builder,
    #[default]
    Other,
}

impl Maker {
    pub(super) fn of_generator(name: &str) -> Maker {
        match name {
            "osmcha" => Maker::Builder,
            _ if name.contains("osm-adiff") => Maker::OsmAdiff,
            _ => Maker::Other,
        }
    }

    /// A name that stands for it.
    pub(super) fn generator(self) -> &'static str {
        match self {
            Maker::OsmAdiff => "osm-adiff",
            Maker::Builder => "osmcha",
            Maker::Other => "other",
        }
    }

    /// Notes in the action what ours would say in `<?history?>`, or that this cannot be known.
    pub(super) fn interpret(self, action: &mut Action) {
        if self == Maker::OsmAdiff || !action.history.is_empty() {
            return;
        }
        // For what came and went within one minute, the builder's older files have an empty old side.
        if self == Maker::Builder && !action.new.element.visible {
            action.old.take_if(|old| old.element.version == 0 || old.element.is_hidden());
        }
        let versions = action.versions();
        action.history.is_unsure = versions.new.saturating_sub(versions.old.unwrap_or(0)) > 1;
        action.history.start = match (versions.old, versions.new) {
            (Some(_), _) | (None, ..=1) => Start::Unsaid,
            // To be restored, it would need a version that deleted it.
            (None, 2) if self == Maker::Builder => Start::Created,
            (None, _) => Start::Unknown,
        };
    }
}
