//! Odd values inside an element. Each costs that value and a warning, and never the file: one
//! element that the API accepted must not stop a feed.

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::sys::log::note;

const MAX_WARNINGS: u32 = 10;
/// The API allows 255 characters. Two texts of this length still fit one XML tag when escaped.
pub const MAX_TEXT_BYTES: usize = 256 << 10;

pub const NO_POSITION: &str = "its position is missing or off the globe, and is left out";
pub const ODD_TEXT: &str = "a text has a character that XML forbids, which becomes U+FFFD, or is \
                            cut at 256 KiB";

/// `place` is asked only for the warnings that are shown.
pub fn warn<P: Display>(place: impl FnOnce() -> P, message: impl Display) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    match COUNT.fetch_add(1, Ordering::Relaxed) {
        ..MAX_WARNINGS => note!("{}: warning: {message}", place()),
        MAX_WARNINGS => note!("{}: warning: further odd values are not named", place()),
        _ => {}
    }
}

pub fn is_forbidden(character: char) -> bool {
    matches!(character, ..' ' | '\u{fffe}' | '\u{ffff}') && !matches!(character, '\t' | '\n' | '\r')
}

/// None if the text is fine as it is.
pub fn mended(text: &str) -> Option<String> {
    // 0xef begins U+FFFE and U+FFFF. No early exit: it vectorises.
    let suspect = text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == 0xef));
    (text.len() > MAX_TEXT_BYTES || suspect && text.contains(is_forbidden)).then(|| {
        let mut mended = text.replace(is_forbidden, "\u{fffd}");
        mended.truncate(mended.floor_char_boundary(MAX_TEXT_BYTES));
        mended
    })
}
