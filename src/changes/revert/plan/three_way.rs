//! Takes one edit out of a position or a list, and keeps what others have done to it since.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::base::model::{Body, Member};
use crate::base::sys::order::{Order, set_of};
use crate::changes::stretches;

/// The API's limit.
const MAX_WAY_NODES: usize = 2000;

/// Undoes on `now` what turned `old` into `new`. None if it cannot be done.
pub fn body(now: &Body, new: &Body, old: &Body) -> Option<Body> {
    match (now, new, old) {
        _ if now == new => Some(old.clone()),
        _ if new == old || now == old => Some(now.clone()),
        (Body::Way(now), Body::Way(new), Body::Way(old)) => {
            let nodes = list(now, new, old)?;
            let is_ring = |nodes: &[u64]| nodes.first() == nodes.last();
            let added = &set_of(new) - &set_of(old);
            let rest = Vec::from_iter(now.iter().copied().filter(|node| !added.contains(node)));
            let drawn = set_of([&now[..], new, old, &rest].into_iter().flat_map(stretches));
            // Where another mapper has ended it, another way may go on.
            let keeps_end =
                |end: fn(&[u64]) -> Option<&u64>| end(now) == end(new) || end(now) == end(&nodes);
            let is_sound = stretches(&nodes).all(|stretch| drawn.contains(&stretch))
                && keeps_end(<[u64]>::first)
                && keeps_end(<[u64]>::last)
                && (2..=MAX_WAY_NODES).contains(&nodes.len())
                && nodes.windows(2).all(|pair| pair[0] != pair[1])
                && (!is_ring(now) || !is_ring(old) || is_ring(&nodes) && nodes.len() > 3);
            is_sound.then(|| Body::Way(nodes.into()))
        }
        (Body::Relation(now), Body::Relation(new), Body::Relation(old)) => {
            let [now, new, old] = [now, new, old].map(|members| {
                Vec::from_iter(members.iter().map(|member| (member.key(), member.role())))
            });
            let members = list(&now, &new, &old)?;
            // It may have been put back since in another role.
            let [merged, now, old] =
                [&members, &now, &old].map(|list| repeats(list.iter().map(|member| member.0)));
            let members = members.into_iter().map(|(key, role)| Member::new(key, role));
            (merged <= now.max(old)).then(|| Body::Relation(members.collect()))
        }
        _ => None,
    }
}

/// Applies to `base` what leads to either of the others. None where both change one stretch.
fn list<T: Clone + Ord + Hash>(now: &[T], base: &[T], old: &[T]) -> Option<Vec<T>> {
    fn hunks<'a, T: Ord + Hash>(base: &[T], other: &'a [T]) -> Vec<(Range<usize>, &'a [T])> {
        // The search compares up to the square of their number, and numbers compare fastest.
        let mut numbers = FxHashMap::default();
        let [ours, theirs] = [base, other].map(|list| {
            let number = |item| {
                let next = numbers.len() as u32;
                *numbers.entry(item).or_insert(next)
            };
            Vec::from_iter(list.iter().map(number))
        });
        let steps = capture_diff_slices(Algorithm::Myers, &ours, &theirs)
            .into_iter()
            .map(|step| step.as_tag_tuple());
        steps
            .filter(|step| step.0 != DiffTag::Equal)
            .map(|(_, from, to)| (from, &other[to]))
            .collect()
    }
    let mut all = [hunks(base, now), hunks(base, old)].concat();
    all.order_by_key(|(from, to)| (from.start, from.end, *to));
    all.dedup();
    let mut merged = Vec::new();
    let mut done = 0;
    let mut inserted_at = None;
    for (from, to) in all {
        // Two insertions at one place have no order.
        if from.start < done
            || from.is_empty() && inserted_at.replace(from.start) == Some(from.start)
        {
            return None;
        }
        merged.extend(base[done..from.start].iter().chain(to).cloned());
        done = from.end;
    }
    merged.extend_from_slice(&base[done..]);
    // Both may have put back the same member, at different places.
    (repeats(merged.iter()) <= repeats(now.iter()).max(repeats(old.iter()))).then_some(merged)
}

fn repeats<T: Eq + Hash>(list: impl ExactSizeIterator<Item = T>) -> usize {
    list.len() - FxHashSet::from_iter(list).len()
}
