//! The steps of a run, each of which is one of make's helpers.

mod authors;
mod check;
mod commit;
mod fetch;
mod fit;
mod gc;
mod hook;
mod import;
mod index;
mod lookback;
mod onramp;
mod zone;

pub use self::check::check;
pub use self::commit::{commit, commit_empty};
pub use self::fetch::fetch;
pub(crate) use self::fit::Header;
pub use self::fit::{check_area, check_feed, check_fit};
pub use self::gc::gc;
pub use self::hook::{check_hook, hook};
pub use self::import::{check_import, import, is_import_due};
pub use self::index::index;
