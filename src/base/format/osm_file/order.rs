//! Checks that elements come sorted, and drops the repeats that do no harm.

use anyhow::{Result, bail, ensure};

use crate::base::model::Element;

pub const HISTORY_REMEDY: &str =
    "make a snapshot of it with `osmium time-filter`, under a name with .osm in place of .osh";

#[derive(Clone, Copy)]
pub struct Order {
    pub history: bool,
}

impl Order {
    /// Adds an element to sorted ones.
    pub fn push(self, elements: &mut Vec<Element>, element: Element) -> Result<()> {
        let key = element.key();
        ensure!(
            self.history || element.visible,
            "{key} is deleted, as in a history file; {HISTORY_REMEDY}"
        );
        match elements.last_mut() {
            Some(last) if last.key() > key => {
                bail!(
                    "{key} comes after {}, so the file is not sorted; run `osmium sort` on it",
                    last.key()
                )
            }
            Some(last) if last.key() < key => elements.push(element),
            Some(last) if says_no_more(&element, last) => {}
            Some(last) if says_no_more(last, &element) => *last = element,
            Some(last) if last.version == element.version => {
                bail!("{key} is there twice, and the two differ; remove one, or get the file again")
            }
            Some(_) if !self.history => {
                bail!("{key} has several versions, as in a history file; {HISTORY_REMEDY}")
            }
            Some(last) if last.version > element.version => {
                bail!("the versions of {key} are not sorted; run `osmium sort` on the file")
            }
            _ => elements.push(element),
        }
        Ok(())
    }

    pub fn sift(self, elements: Vec<Element>) -> Result<Vec<Element>> {
        let is_plain = elements.is_sorted_by(|a, b| a.key() < b.key());
        if is_plain && (self.history || elements.iter().all(|element| element.visible)) {
            return Ok(elements);
        }
        let mut sifted = Vec::with_capacity(elements.len());
        elements.into_iter().try_for_each(|element| self.push(&mut sifted, element))?;
        Ok(sifted)
    }
}

/// Whether `repeat` is `other` again, perhaps without tags or metadata as from Overpass's `out skel`.
fn says_no_more(repeat: &Element, other: &Element) -> bool {
    let is_bare = repeat.version == 0 && repeat.author == Default::default();
    (is_bare || (repeat.version, &repeat.author) == (other.version, &other.author))
        && (repeat.visible, &repeat.body) == (other.visible, &other.body)
        && (is_bare && repeat.tags.is_empty() || repeat.tags.same_set(&other.tags))
}
