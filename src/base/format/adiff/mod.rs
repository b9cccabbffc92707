//! Augmented diffs. `docs/adiff.md` describes the document.

pub(crate) mod attribution;
mod document;
mod folder;
mod maker;
mod meta;
mod read;
mod side;
mod verbatim;
mod write;

pub use document::{Document, GroupId};
pub use folder::with_folders_listed;
pub use maker::Maker;
pub use meta::Meta;
pub use read::{Item, Reader, Verbatim, for_each_action, is_adiff};
pub use side::{Extent, Locator, push_bounds, push_line};
pub use verbatim::ActionText;
pub use write::{Label, Partial, Writer};
