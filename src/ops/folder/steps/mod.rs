//! The steps of a run that change what the stage remembers: the check at its start, the commit of
//! each change file, the index, and gc.

mod check;
mod commit;
mod gc;
mod index;
mod lookback;
mod zone;

pub use self::check::{Settings, check};
pub use self::commit::{commit, commit_empty};
pub use self::gc::gc;
pub use self::index::index;
