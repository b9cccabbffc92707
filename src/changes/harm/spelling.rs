//! How far one text is from another, where a corrected spelling is no distance at all.
//!
//! That covers capitals, accents, punctuation, the order of words, an abbreviation, a short word such as
//! `de`, the word for the thing's kind, and one letter in four. Another number, first letter, symbol or
//! Chinese character is never a spelling, and neither is a letter in a web address.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A word may have one slip in so many letters.
const LETTERS_PER_SLIP: usize = 4;
const MAX_ABBREVIATION_LETTERS: usize = 4;
/// Such as `de` and `la`, which come and go before another word without making another name.
const MAX_PARTICLE_LETTERS: usize = 2;

/// The shares of the old text's letters that went, and of the new one's that came.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Difference {
    pub lost: f64,
    pub added: f64,
}

impl Difference {
    /// Capitals, accents, punctuation, the order of words, abbreviations and slips make none.
    /// Another number or sign always does, and so does another first letter.
    pub fn between(old: &str, new: &str) -> Difference {
        let [old, new] = [old, new].map(words);
        let lost = unmatched(&old, &new);
        let added = unmatched(&new, &old);
        let [before, now] = [&old, &new].map(|words| words.concat());
        if has_other_initial(&before, &now) {
            return Difference { lost: 1.0 / old.len() as f64, added: 1.0 / new.len() as f64 };
        }
        let are_particles = |some: &[&str], all: &[String]| {
            some.len() < all.len() && some.iter().all(|word| is_particle(word, all))
        };
        let has_other_particles = lost.is_empty() && are_particles(&added, &new)
            || added.is_empty() && are_particles(&lost, &old);
        let others = || lost.iter().chain(&added);
        // `Avenue A` is not a slip for `Avenue B`.
        let is_slip = others().any(|word| letters(word) > 1)
            && !others().any(|word| is_exact(word))
            && letters(&before).max(letters(&now)) >= LETTERS_PER_SLIP
            && strsim::osa_distance(&before, &now) == 1;
        if before == now || has_other_particles || is_slip {
            return Difference::default();
        }
        // One number or letter may be all that tells two names apart.
        let weight = |word: &str| letters(word).max(LETTERS_PER_SLIP) as f64;
        let share = |some: &[&str], all: &[String]| match all {
            [] => 1.0,
            _ => {
                some.iter().map(|it| weight(it)).sum::<f64>()
                    / all.iter().map(|it| weight(it)).sum::<f64>()
            }
        };
        Difference { lost: share(&lost, &old), added: share(&added, &new) }
    }

    pub fn is_none(self) -> bool {
        self == Difference::default()
    }
}

/// In small letters, without accents. A number is a word of its own, and so is each sign.
fn words(text: &str) -> Vec<String> {
    let plain = text.nfkd().filter(|it| !is_combining_mark(*it) && !matches!(it, '\'' | '’'));
    let plain = Vec::from_iter(plain.nfc().flat_map(char::to_lowercase));
    let class = |letter: &char| (letter.is_alphanumeric(), letter.is_numeric());
    let runs = plain.chunk_by(|a, b| class(a) == class(b) && !is_sign(*a) && !is_sign(*b));
    runs.filter(|run| run[0].is_alphanumeric() || is_sign(run[0])).map(String::from_iter).collect()
}

/// Whether it means something by itself: a symbol, an emoji, or a Chinese, Japanese or Korean character.
fn is_sign(letter: char) -> bool {
    matches!(letter, '\u{2190}'..='\u{2bff}' | '\u{3040}'..)
}

fn letters(word: &str) -> usize {
    word.chars().count()
}

/// Whether any change makes it another word, as with a number in Arabic or Roman figures.
fn is_exact(word: &str) -> bool {
    word.starts_with(|first: char| first.is_numeric() || is_sign(first))
        || word.chars().all(|letter| "ivx".contains(letter))
}

fn is_particle(word: &str, all: &[String]) -> bool {
    letters(word) <= MAX_PARTICLE_LETTERS
        && word.chars().all(|letter| letter.is_alphabetic() && !is_sign(letter))
        && all.last().is_some_and(|last| last != word)
}

/// Whether that is all that differs. It is seldom a slip, and often a joke.
fn has_other_initial(a: &str, b: &str) -> bool {
    let mut a = a.chars();
    let mut b = b.chars();
    a.next().zip(b.next()).is_some_and(|(a, b)| a != b) && a.as_str() == b.as_str()
}

fn unmatched<'a>(ours: &'a [String], theirs: &[String]) -> Vec<&'a str> {
    // A word that both have is no other word's abbreviation.
    let free = Vec::from_iter(theirs.iter().filter(|word| !ours.contains(word)));
    let is_matched = |word: &String| {
        theirs.contains(word)
            || !is_exact(word)
                && free.iter().any(|it| !is_exact(it) && are_alike(word, it, ours.len() > 1))
    };
    ours.iter().filter(|word| !is_matched(word)).map(String::as_str).collect()
}

fn are_alike(a: &str, b: &str, may_abbreviate: bool) -> bool {
    let (short, long) = if letters(a) < letters(b) { (a, b) } else { (b, a) };
    let mut rest = long.chars();
    // `Blvd` is one, and `Hill` before `side` is a word.
    let is_abbreviation = may_abbreviate
        && letters(short) + usize::from(long.starts_with(short)) <= MAX_ABBREVIATION_LETTERS
        && short.chars().next() == long.chars().next()
        && short.chars().all(|letter| rest.any(|other| other == letter));
    is_abbreviation || strsim::osa_distance(a, b) <= letters(long) / LETTERS_PER_SLIP
}

#[cfg(test)]
mod tests {
    use super::Difference;

    #[test]
    fn a_corrected_spelling_is_no_difference() {
        for (old, new) in [
            ("Mian Street", "Main Street"),
            ("N Main St", "North Main Street"),
            ("CARRER UNIO", "Carrer de la Unió"),
            ("Mc Donalds", "McDonald's"),
            ("Sol, Hotel", "Hotel Sol"),
            ("CG 2", "CG-2"),
            ("улица Ленена", "улица Ленина"),
        ] {
            assert!(Difference::between(old, new).is_none(), "{old} and {new}");
        }
    }

    #[test]
    fn another_word_number_or_letter_is_one() {
        for (old, new) in [
            ("East Washington Street", "West Washington Street"),
            ("Avenue A", "Avenue B"),
            ("12th Street", "13th Street"),
            ("A1", "B1"),
            ("Hill Road", "Hillside Road"),
            ("Sol", "Stool"),
            ("Mill Lane", "Mill Lane stinks"),
            ("Mill Lane", "💩"),
            ("Paris", "Paris 💩"),
            ("Paris", "Paris SS"),
            ("Henry V", "Henry VI"),
            ("Pitt Street", "Titt Street"),
            ("第一中学校", "第二中学校"),
            ("서울특별시", "서울특별똥"),
        ] {
            assert!(!Difference::between(old, new).is_none(), "{old} and {new}");
        }
    }
}
