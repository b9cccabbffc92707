//! Messages on stderr, each one line that starts with the tool's name.

use std::io::Write;
use std::sync::OnceLock;

static TOOL: OnceLock<&'static str> = OnceLock::new();

pub fn set_tool(name: &'static str) {
    TOOL.get_or_init(|| name);
}

pub fn tool() -> &'static str {
    TOOL.get().copied().unwrap_or("osm-adiff")
}

/// Control characters become spaces, so that a file's text cannot forge a line of the log.
pub fn line(message: std::fmt::Arguments) {
    let message = message.to_string().replace(char::is_control, " ");
    // A full or closed log must not stop the work.
    let _ = std::io::stderr().write_all(format!("{}: {message}\n", tool()).as_bytes());
}

macro_rules! note {
    ($($argument:tt)*) => { $crate::sys::log::line(format_args!($($argument)*)) };
}
pub(crate) use note;
