//! Odd values inside an element. Each costs that value and a warning, and never the file: one
//! element that the API accepted must not stop a feed.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::sys::log::note;

const MAX_WARNINGS: usize = 10;
/// The API allows 255 characters. Two texts of this length still fit one XML tag when escaped.
pub const MAX_TEXT_BYTES: usize = 256 << 10;

pub const NO_POSITION: &str = "its position is missing or off the globe, and is left out";
pub const ODD_TEXT: &str = "a text has a character that XML forbids, which becomes U+FFFD, or is \
                            cut at 256 KiB";

/// How many warnings have come out, or would have.
static COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local!(static HELD: RefCell<Option<Warnings>> = const { RefCell::new(None) });

/// `place` is asked only for the warnings that may be shown.
pub fn warn<P: Display>(place: impl FnOnce() -> P, message: impl Display) {
    HELD.with_borrow_mut(|held| {
        let earlier = COUNT.load(Relaxed) + held.as_ref().map_or(0, |held| held.0.len());
        if earlier <= MAX_WARNINGS {
            let warning = (place().to_string(), message.to_string());
            match held {
                Some(held) => held.0.push(warning),
                None => Warnings(vec![warning]).tell(),
            }
        }
    })
}

/// Each with its place.
#[derive(Default)]
pub struct Warnings(Vec<(String, String)>);

impl Warnings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn tell(self) {
        for (place, message) in self.0 {
            match COUNT.fetch_add(1, Relaxed) {
                ..MAX_WARNINGS => note!("{place}: warning: {message}"),
                MAX_WARNINGS => note!("{place}: warning: further odd values are not named"),
                _ => {}
            }
        }
    }
}

/// While it lives, this thread's warnings wait to be taken.
pub struct Held(());

impl Held {
    pub fn begin() -> Held {
        HELD.set(Some(Warnings::default()));
        Held(())
    }

    pub fn take(&self) -> Warnings {
        HELD.with_borrow_mut(|held| held.as_mut().map(std::mem::take)).unwrap_or_default()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.set(None);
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
