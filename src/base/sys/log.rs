//! Messages on stderr, each one line that starts with the tool's name.

use std::io::Write;
use std::sync::{Mutex, OnceLock};

static TOOL: OnceLock<&'static str> = OnceLock::new();

static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps a text out of all later messages. A very short one is no password, and would garble them.
pub fn hide(secret: &str) {
    if let Some(mut secrets) = SECRETS.lock().ok().filter(|_| secret.len() > 3) {
        secrets.push(secret.to_owned());
    }
}

pub fn set_tool(name: &'static str) {
    TOOL.get_or_init(|| name);
}

pub fn tool() -> &'static str {
    TOOL.get().copied().unwrap_or("osm-adiff")
}

/// Control characters become spaces, so that a file's text cannot forge a line of the log.
pub fn line(message: std::fmt::Arguments) {
    let message = message.to_string().replace(char::is_control, " ");
    let secrets = SECRETS.lock().map(|secrets| secrets.clone()).unwrap_or_default();
    let message = secrets.iter().fold(message, |message, secret| message.replace(secret, "***"));
    // A full or closed log must not stop the work.
    let _ = std::io::stderr().write_all(format!("{}: {message}\n", tool()).as_bytes());
}

macro_rules! note {
    ($($argument:tt)*) => { $crate::base::sys::log::line(format_args!($($argument)*)) };
}
pub(crate) use note;
