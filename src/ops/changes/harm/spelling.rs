//! How far one text is from another, where a corrected spelling is no distance at all.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A word may have one slip in so many letters.
const LETTERS_PER_SLIP: usize = 4;
const MAX_ABBREVIATION_LETTERS: usize = 4;
/// Such as `de` and `la`, which come and go without making another name.
const MAX_PARTICLE_LETTERS: usize = 2;

/// The shares of the old text's letters that went, and of the new one's that came.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Difference {
    pub lost: f64,
    pub added: f64,
}

impl Difference {
    /// Capitals, accents, punctuation, the order of words, abbreviations and slips make none.
    /// Another number always does.
    pub fn between(old: &str, new: &str) -> Difference {
        let [old, new] = [old, new].map(words);
        let (lost, added) = (unmatched(&old, &new), unmatched(&new, &old));
        let are_particles = |words: &[&str]| {
            words.iter().all(|word| letters(word) <= MAX_PARTICLE_LETTERS && !is_number(word))
        };
        let is_slip = || {
            let [old, new] = [&old, &new].map(|words| words.concat());
            let digits = |text: &str| String::from_iter(text.chars().filter(|it| it.is_numeric()));
            // `Avenue A` is not a slip for `Avenue B`.
            let is_other_letter = lost.iter().chain(&added).all(|word| letters(word) == 1);
            old == new
                || !is_other_letter
                    && digits(&old) == digits(&new)
                    && letters(&old).max(letters(&new)) >= LETTERS_PER_SLIP
                    && strsim::osa_distance(&old, &new) == 1
        };
        let has_kept_a_word = lost.len() < old.len();
        let is_one_sided = lost.is_empty() || added.is_empty();
        if has_kept_a_word && is_one_sided && are_particles(&lost) && are_particles(&added)
            || is_slip()
        {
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

/// In small letters, without accents. A number is a word of its own.
fn words(text: &str) -> Vec<String> {
    let plain = text.nfkd().filter(|it| !is_combining_mark(*it) && !matches!(it, '\'' | '’'));
    let plain = Vec::from_iter(plain.flat_map(char::to_lowercase));
    let class = |letter: &char| (letter.is_alphanumeric(), letter.is_numeric());
    let runs = plain.chunk_by(|a, b| class(a) == class(b));
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}

fn letters(word: &str) -> usize {
    word.chars().count()
}

fn is_number(word: &str) -> bool {
    word.starts_with(char::is_numeric)
}

fn unmatched<'a>(ours: &'a [String], theirs: &[String]) -> Vec<&'a str> {
    // A word that both have is no other word's abbreviation.
    let free = Vec::from_iter(theirs.iter().filter(|word| !ours.contains(word)));
    let is_matched = |word: &String| {
        theirs.contains(word)
            || !is_number(word) && free.iter().any(|it| are_alike(word, it, ours.len() > 1))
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
            ("中山路", "中正路"),
        ] {
            assert!(!Difference::between(old, new).is_none(), "{old} and {new}");
        }
    }
}
