//! Shows the white space in a tag that would go unseen.

use crate::changes::tables::Row;

impl Row {
    pub fn is_only_white_space(&self) -> bool {
        let ink = |text: &str| String::from_iter(text.chars().filter(|letter| !is_blank(*letter)));
        matches!(&self.values, [Some(old), Some(new)] if ink(old) == ink(new))
    }

    /// A text in pieces, each with the sign to show for it if it is white space that would go unseen.
    pub fn pieces<'a>(&self, text: &'a str) -> Vec<(&'a str, Option<String>)> {
        let show_all = self.is_only_white_space();
        let mut pieces = Vec::new();
        let mut start = 0;
        for (at, blank) in text.match_indices(is_blank) {
            let end = at + blank.len();
            let is_usual = matches!(blank, " " | "\u{200c}" | "\u{200d}")
                && at > 0
                && end < text.len()
                && !text[end..].starts_with(' ')
                && !text[..at].ends_with(' ');
            if show_all || !is_usual {
                let code = blank.chars().map(|letter| format!("U+{:04X}", u32::from(letter)));
                pieces.extend([
                    (&text[start..at], None),
                    (blank, Some(if blank == " " { "␣".into() } else { code.collect() })),
                ]);
                start = end;
            }
        }
        pieces.push((&text[start..], None));
        pieces
    }
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace()
        || letter.is_control()
        || matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}
