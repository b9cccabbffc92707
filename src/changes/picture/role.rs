//! What happened to an element, and how that is drawn.

use crate::base::model::Action;

/// In the order of drawing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Parent,
    Modified,
    Deleted,
    Created,
}

impl Role {
    pub const LEGEND: [Role; 4] = [Role::Created, Role::Modified, Role::Deleted, Role::Parent];

    pub fn of(action: &Action) -> Role {
        match action.sides() {
            (_, None) => Role::Deleted,
            (None, _) if action.is_creation() => Role::Created,
            _ if !action.is_edit() => Role::Parent,
            _ => Role::Modified,
        }
    }

    pub fn label(self) -> &'static str {
        ["changed by its members", "modified", "deleted", "created"][self as usize]
    }

    /// In a page's style.
    pub fn class(self) -> &'static str {
        ["parent", "modified", "deleted", "created"][self as usize]
    }

    /// From Okabe and Ito's palette, which colour-blind readers can tell apart.
    pub fn colour(self) -> &'static str {
        ["#7d7d7d", "#0072b2", "#d55e00", "#009e73"][self as usize]
    }

    pub fn stroke(self) -> String {
        format!("stroke=\"{}\" stroke-width=\"2.2\"", self.colour())
    }
}
