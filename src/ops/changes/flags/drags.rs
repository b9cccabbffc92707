//! Nodes that moved far.

use rustc_hash::FxHashMap;

use crate::format::svg::distance_text;
use crate::model::{Action, Key};
use crate::ops::changes::Edits;
use crate::ops::changes::ground::Segments;
use crate::ops::changes::words::moved_metres;

const DRAGGED_METRES: f64 = 200.0;
/// A node went along a way if it left the way's line by under this share of its move.
const ALONG_SHARE: f64 = 0.2;

pub fn dragged(edits: &Edits) -> Vec<(Key, String)> {
    let mut lines = FxHashMap::<(Key, usize), Segments>::default();
    let mut detail = |node: &Action| {
        let metres = moved_metres(node).filter(|&metres| metres > DRAGGED_METRES)?;
        let places = [node.side(0)?.element.location()?, node.side(1)?.element.location()?];
        let mut is_along = |way: &Action, side: usize| {
            let line = lines.entry((way.key(), side)).or_insert_with(|| Segments::of([way], side));
            line.pass(places[1 - side], ALONG_SHARE * metres)
        };
        let ways = edits.ways_on(node.key().id, 1);
        let has_slid = !ways.is_empty() && ways.iter().all(|it| is_along(it, 0) && is_along(it, 1));
        let along = if has_slid { ", along its way" } else { "" };
        Some(format!("moved {}{along}", distance_text(metres)))
    };
    let shown = edits.actions.iter().filter(|action| !action.has_hidden_side());
    shown.filter_map(|node| Some((node.key(), detail(node)?))).collect()
}
