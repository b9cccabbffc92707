//! Who wrote an adiff, and what its actions therefore leave open.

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
