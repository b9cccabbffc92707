//! Augmented diffs. `docs/adiff.md` describes the document.
//!
//! Processing instructions, which XML readers pass over, carry what actions cannot:
//!
//! | Instruction | Says | In |
//! |---|---|---|
//! | `<?changeset id osm_base?>` | A group begins, so a changeset whose edits cancel out still gets a file | `augment --by changeset` |
//! | `<?partial changeset late?>` | This changeset has edits that the document does not show. With `late`, they are over a day older than the file, and no other document shows them either | The same, with `--sequence`, and what `split-adiff` makes of that |
//! | `<?gone type id version …?>` | An element was undeleted and deleted again, so a merge must end on this deletion | The same, and parts |
//! | `<?history between start unsure left lost?>` | What the next action's sides cannot: see below | A changeset's adiff, where the two sides cannot tell |
//! | `<?author …?>` | Who reshaped these parents | An area's changeset whose own edits all lie outside |
//! | `<?by …?>` | Who caused the next action | Filtered and merged adiffs, where the actions left could not tell |
//! | `<?group generator file osm_base …?>` | What follows was a document of its own, with this `<meta>`, in a file of this number. Our tools read it as one | Filtered adiffs |
//! | `<?owner changeset?>`, `<?comment changeset text?>` | That document is this changeset's, whoever wrote its sides; and what the mapper said | The same, where it matters |
//! | `<?cancelled changeset?>` | This changeset's file has no action | The output of a filter without any test |
//! | `<?excerpt changeset?>` | A filter has dropped some of this changeset's edits, with no regard to its changes | Filtered adiffs |
//!
//! | In `<?history?>` | Says |
//! |---|---|
//! | `between="3-4"` | Other changesets made these versions |
//! | `start="created"` | This changeset made version 1 too |
//! | `start="entered"` | The element may have come in from outside the database's area |
//! | `start="unknown"`, `unsure` | The action is another program's, which does not say who made the versions before, or between |
//! | `left="3:12"` | This road was taken off node 3, and no longer meets road 12 |
//! | `lost` | Nothing took its place in the whole changeset, of which a filter has dropped some |
//!
//! A group ends only where the document says so: at its end, at `<?group?>`, or where the label of
//! the actions changes. With `MAP_SITE`, `<meta>` has `map_site` too. Tags keep their order, and a
//! repeated key stays repeated.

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
