//! The line of what a changeset did, made fit to show.

use crate::model::Action;

/// Keeps each of the `actions`' names in `what` to itself, if it may run from right to left.
/// Otherwise two of them would change places, and a count after one would seem a part of it.
pub fn isolated(what: &str, actions: &[Action]) -> String {
    // No script before Hebrew runs that way, and the characters that override a direction come after it.
    let may_turn = |text: &&str| text.chars().any(|letter| letter >= '\u{590}');
    if !may_turn(&what) {
        return what.into();
    }
    let sides = actions.iter().flat_map(Action::visible_sides);
    let names =
        Vec::from_iter(sides.filter_map(|side| side.element.tags.get("name")).filter(may_turn));
    let (mut text, mut rest) = (String::new(), what);
    while let Some(letter) = rest.chars().next() {
        match names.iter().filter_map(|name| length_at_start(name, rest)).max() {
            Some(length) => {
                text.extend(["\u{2068}", &rest[..length], "\u{2069}"]);
                rest = &rest[length..];
            }
            None => {
                text.push(letter);
                rest = &rest[letter.len_utf8()..];
            }
        }
    }
    text
}

/// How many bytes of `text` are `name`, whole or cut short with an ellipsis.
fn length_at_start(name: &str, text: &str) -> Option<usize> {
    let pairs = name.chars().zip(text.chars());
    let same =
        pairs.take_while(|(ours, shown)| ours == shown || ours.is_control() && *shown == ' ');
    let (count, length) =
        same.fold((0, 0), |(count, length), (_, shown)| (count + 1, length + shown.len_utf8()));
    match name.chars().nth(count) {
        None => Some(length),
        Some(_) => {
            (count > 0 && text[length..].starts_with('…')).then_some(length + '…'.len_utf8())
        }
    }
}
