//! A change says what happened on the ground, and no more than the adiff shows.

use serde_json::Value;

use crate::adiff_show::{brief, changes};
use crate::support::Sandbox;

/// Five nodes in a row, 111 m apart; one that is 11 m before the third; and one beside it.
const ROW: &str = "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.002,0; n4 v1 @0.003,0; n5 v1 @0.004,0;
    n6 v1 @0.0019,0; n7 v1 @0.002,0.001";
/// The corners of a square, anticlockwise.
const SQUARE: &str = "n11 v1 @1,1; n12 v1 @1.001,1; n13 v1 @1.001,1.001; n14 v1 @1,1.001";
const RING: &str = "[n11,n12,n13,n14,n11]";
const HIGH: &str = "highway=road name=High";
const LOW: &str = "highway=road name=Low";
const ONE_WAY: &str = "highway=road oneway=yes";

/// What `edits` of a `map` are told as.
struct Told {
    changes: String,
    flags: String,
    text: String,
}

fn told(map: &str, edits: &str) -> Told {
    let sandbox = Sandbox::with_map(&format!("{ROW}; {SQUARE}; {map}"));
    sandbox.osc("edit", &format!("{edits};").replace(';', " c10 t50;"));
    sandbox.ok("augment db edit --by changeset > adiff");
    let summary: Value = sandbox.ok("adiff-summary adiff").parse().unwrap();
    let flags = summary["flags"].as_array().unwrap().iter();
    let flags = flags.map(|flag| format!("{}: {}", flag["flag"], flag["detail"]).replace('"', ""));
    Told {
        changes: Vec::from_iter(changes(&sandbox, "cat adiff").iter().map(brief)).join(" | "),
        flags: Vec::from_iter(flags).join(" | "),
        text: sandbox.ok("adiff-show adiff"),
    }
}

impl Told {
    #[track_caller]
    fn is(self, changes: &str, flags: &str) -> Told {
        assert_eq!((&*self.changes, &*self.flags), (changes, flags), "{}", self.text);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Told {
        assert!(self.text.contains(words), "{}", self.text);
        self
    }

    #[track_caller]
    fn never_says(self, words: &str) {
        assert!(!self.text.contains(words), "{}", self.text);
    }
}

#[test]
fn two_streets_whose_meeting_point_slides_are_only_reshaped() {
    let map = format!("w1 v1 [n1,n6,n3] {HIGH}; w2 v1 [n3,n5] {LOW}");
    told(&map, &format!("w1 v2 [n1,n6] {HIGH}; w2 v2 [n6,n3,n5] {LOW}"))
        .is("reshaped: w1 | reshaped: w2", "")
        .says("11 m shorter, now 212 m")
        .never_says("attached");
    told(&map, &format!("w1 v2 [n1,n6] {HIGH}; w2 v2 [n6,n5] {LOW}; -n3 v2"))
        .is("reshaped: w1 n3 | reshaped: w2 n3", "");
}

#[test]
fn ways_that_trade_a_few_metres_are_undone_together_or_not_at_all() {
    let sandbox =
        Sandbox::with_map(&format!("{ROW}; w1 v1 [n1,n6,n3] {HIGH}; w2 v1 [n3,n5] {LOW}"));
    sandbox.osc("edit", &format!("w1 v2 c10 t5 [n1,n6] {HIGH}; w2 v2 c10 t5 [n6,n3,n5] {LOW}"));
    sandbox.osc("later", &format!("w2 v3 c11 t6 [n6,n7,n5] {LOW}"));
    sandbox.ok("augment db edit --by changeset > adiff");
    assert_eq!(changes(&sandbox, "adiff-filter adiff --whole --filter id:way/1").len(), 2);
    sandbox.ok("osmx-apply db edit 999 2024-05-01T00:01:00Z; osmx-apply db later 1000 2024-05-01T00:02:00Z");
    sandbox.ok("adiff-to-osc --revert db adiff > osc 2> said || :; absent '<way' osc; grep -q 'one change with' said");
}

#[test]
fn a_real_length_between_two_streets_has_passed_with_its_tags() {
    let map = format!("w1 v1 [n1,n2,n3] {HIGH}; w2 v1 [n3,n5] {LOW}");
    told(&map, &format!("w1 v2 [n1,n2] {HIGH}; w2 v2 [n2,n3,n5] {LOW}"))
        .is("passed retagged: w1 w2", "renamed: “High” became “Low”, on 111 m of way 1")
        .says("111 m passed to way 2")
        .says("111 m passed from way 1");
}

#[test]
fn a_name_that_stays_on_its_ground_is_not_renamed() {
    told(
        &format!("w1 v1 [n1,n3] {HIGH}"),
        &format!("w9 v1 [n1,n3] {HIGH}; w1 v2 [n3,n7] highway=path"),
    )
    .is("replaced created: w1 w9", "")
    .says("its line is now way 9");
    let green = "landuse=grass name=Green";
    let pieces = "w1 v2 [n11,n12,n13]; w9 v1 [n13,n14,n11]";
    told(
        &format!("w1 v1 {RING} {green}"),
        &format!("{pieces}; r9 v1 [w1,w9] type=multipolygon {green}"),
    )
    .is("split replaced: w1 w9 r9", "");
    let halves = format!("w1 v1 [n11,n12,n13] {green}; w2 v1 [n13,n14,n11] {green}");
    let bare = "w1 v2 [n11,n12,n13]; w2 v2 [n13,n14,n11]";
    told(&halves, &format!("{bare}; r9 v1 [w1,w2] type=multipolygon {green}"))
        .is("replaced: w1 w2 r9", "");
}

#[test]
fn ways_that_only_share_nodes_are_no_kin() {
    let left = "n15 v1 @0.999,1; n16 v1 @0.999,1.001";
    let map =
        format!("{left}; w1 v1 {RING} building=yes; w2 v1 [n15,n11,n14,n16,n15] building=shed");
    told(&map, "-w1 v2; -w2 v2; w9 v1 [n15,n11,n14,n16,n15] building=shed")
        .is("deleted: w1 | replaced: w2 w9", "deleted-feature: building=yes");
    let twice = format!("w1 v1 [n1,n3,n5] {HIGH}; w2 v1 [n1,n3,n5] {LOW}");
    told(&twice, &format!("w1 v2 [n1,n3] {HIGH}; w9 v1 [n3,n5] {HIGH}; w2 v2 [n1,n3] {LOW}"))
        .is("split: w1 w9 | reshaped: w2", "");
}

#[test]
fn a_point_is_merged_into_the_area_that_has_its_name_or_kind() {
    let point = "n20 v1 @1.0005,1.0005 amenity=school name=Hill";
    let merge = |before: &str, after: &str| {
        told(&format!("{point}; w1 v1 {RING} {before}"), &format!("-n20 v2; w1 v2 {RING} {after}"))
    };
    let school = "amenity=school name=Hill";
    merge("amenity=school", school).is("replaced: w1 n20", "").says("merged into way 1");
    merge("name=Hill", school).is("replaced: w1 n20", "");
    merge(school, &format!("{school} fee=no")).is("replaced retagged: w1 n20", "");
    merge("building=yes", "building=yes amenity=school name=Hillside")
        .is("replaced retagged: w1 n20", "renamed: “Hill” became “Hillside”, in place of node 20");
    merge("amenity=school name=Dale", "amenity=school name=Dale fee=no")
        .is("deleted: n20 | retagged: w1", "deleted-feature: name=Hill, amenity=school");
    told(
        &format!("{point}; w1 v1 {RING} a=b"),
        &format!("n20 v2 @1.0005,1.0005; w1 v2 {RING} amenity=school name=HILL a=b"),
    )
    .is("replaced retagged: n20 w1", "");
    let stop = "n20 v1 @1.0005,1.0005 highway=bus_stop name=Hill";
    told(
        &format!("{stop}; w1 v1 {RING} {school}"),
        &format!("-n20 v2; w1 v2 {RING} {school} fee=no"),
    )
    .is("deleted: n20 | retagged: w1", "deleted-feature: name=Hill, highway=bus_stop");
}

#[test]
fn lines_are_drawn_again_in_any_number_and_a_footway_beside_them_is_new() {
    let beside = "n21 v1 @0,0.00002; n22 v1 @0.002,0.00002; n23 v1 @0.004,0.00002";
    let footway = "n24 v1 @0,0.00008; n25 v1 @0.004,0.00008; w7 v1 [n24,n25] highway=footway";
    let two = format!("w8 v1 [n21,n22] {HIGH}; w9 v1 [n22,n23] {HIGH}");
    told(&format!("w1 v1 [n1,n5] {HIGH}"), &format!("-w1 v2; {beside}; {two}; {footway}"))
        .is("replaced: w1 w8 w9 n21 n22 n23 | created: w7 n24 n25", "")
        .never_says("attached");
    let map = format!("w1 v1 [n1,n3] {ONE_WAY}; w2 v1 [n3,n5] {ONE_WAY}");
    told(&map, &format!("-w1 v2; -w2 v2; {beside}; w9 v1 [n21,n22,n23] {ONE_WAY}"))
        .is("replaced: w1 w2 w9 n21 n22 n23", "");
    told(&map, &format!("-w1 v2; -w2 v2; {beside}; w9 v1 [n23,n22,n21] {ONE_WAY}")).is(
        "replaced reversed: w1 w2 w9 n21 n22 n23",
        "reversed-oneway: traffic now runs the other way, on 223 m of way 1",
    );
    told(
        &format!("w1 v1 [n1,n5] {HIGH}"),
        &format!("-w1 v2; n21 v1 @0,0.00002; n22 v1 @0.001,0.00002; w9 v1 [n21,n22] {HIGH}"),
    )
    .is("replaced deleted: w1 w9 n21 n22", "deleted-feature: name=High, highway=road")
    .says("about 320 m of it are in none of these");
}

#[test]
fn a_join_is_reversed_where_direction_matters() {
    for (tags, expected) in [
        ("waterway=stream", "joined reversed: w1 w2"),
        ("barrier=guard_rail", "joined reversed: w1 w2"),
        ("highway=road sidewalk=left", "joined reversed: w1 w2"),
        ("highway=road", "joined: w1 w2"),
    ] {
        let map = format!("w1 v1 [n1,n3] {tags}; w2 v1 [n5,n3] {tags}");
        told(&map, &format!("w1 v2 [n1,n3,n5] {tags}; -w2 v2")).is(expected, "");
    }
}

#[test]
fn a_route_that_a_split_or_join_leaves_otherwise_is_a_change() {
    let ways = format!("w1 v1 [n1,n2] {HIGH}; w2 v1 [n2,n3,n4] {HIGH}; w3 v1 [n4,n5] {HIGH}");
    let split = format!("w2 v2 [n2,n3] {HIGH}; w9 v1 [n3,n4] {HIGH}");
    let map = format!("{ways}; r1 v1 [w1,w2,w3] type=route");
    told(&map, &format!("{split}; r1 v2 [w1,w2,w9,w3] type=route")).is("split: w2 w9 r1", "");
    told(&map, &format!("{split}; r1 v2 [w1,w9,w2,w3] type=route"))
        .is("split: w2 w9 r1 | members: r1", "")
        .says("out of order now: way 9");
    let map = format!("{ways}; r1 v1 [w1,w2] type=route");
    told(&map, &format!("w2 v2 [n2,n3,n4,n5] {HIGH}; -w3 v2"))
        .is("joined: w2 w3 | members: r1", "")
        .says("111 m longer at way 2");
    told(&map, &format!("w3 v2 [n2,n3,n4,n5] {HIGH}; -w2 v2; r1 v2 [w1,w3] type=route"))
        .is("joined: w3 w2 r1 | members: r1", "")
        .says("111 m longer at way 3");
}

#[test]
fn what_leaves_the_map_as_it_was_is_no_reshaping_or_retagging() {
    let map = format!("w1 v1 [n1,n3] {HIGH} created_by=x tiger:tlid=1");
    told(&map, &format!("w1 v2 [n1,n3] {HIGH}")).is("tidied: w1", "");
    told(&map, &format!("w1 v2 [n1,n2,n3] {HIGH}; w9 v1 [n2,n7] highway=path"))
        .is("nodes: w1 | created: w9", "")
        .says("it runs as before");
    told(&map, &format!("w1 v2 [n1,n1,n3] {HIGH}")).is("nodes: w1", "").says("only repeats");
    told(&map, &format!("w1 v2 [n1,n7,n3] {HIGH}"))
        .is("reshaped: w1", "distorted: it has a new sharp corner, whose shorter side is 111 m");
    let pieces = format!("w1 v2 [n1,n20] {HIGH}; w8 v1 [n20,n21] {HIGH}; w9 v1 [n21,n3] {HIGH}");
    told(&map, &format!("n20 v1 @0.0005,0; n21 v1 @0.0015,0; {pieces}"))
        .is("split: w1 w8 w9 n20 n21", "")
        .never_says("attached");
}

#[test]
fn a_coastline_that_is_set_right_is_not_broken() {
    let coast = "natural=coastline";
    let clockwise = "[n11,n14,n13,n12,n11]";
    told(&format!("w1 v1 {clockwise} {coast}"), &format!("w1 v2 {RING} {coast}"))
        .is("reversed: w1", "");
    told(&format!("w1 v1 {RING} {coast}"), &format!("w1 v2 {clockwise} {coast}"))
        .is("reversed: w1", "broken-coastline: it was reversed, so land and water change sides");
    let halves = format!("w1 v1 [n13,n12,n11] {coast}; w2 v1 [n11,n14,n13] {coast}");
    told(&halves, &format!("w1 v2 [n11,n12,n13] {coast}; w2 v2 [n13,n14,n11] {coast}"))
        .is("reversed: w1 | reversed: w2", "");
}

#[test]
fn a_road_is_cut_off_only_from_a_road_that_was_there() {
    let unglued = format!("n20 v1 @0.002,0.00002; w1 v2 [n7,n20] {LOW}");
    let with = |other: &str| told(&format!("w1 v1 [n7,n3] {LOW}; {other}"), &unglued);
    with(&format!("w2 v1 [n1,n3,n5] {HIGH}"))
        .is("reshaped: w1 n20", "cut-off: it was taken off node 3, where it met way 2")
        .says("taken off way 2");
    with("w2 v1 [n1,n3,n5] barrier=fence").is("reshaped: w1 n20", "");
    with("").is("reshaped: w1 n20", "");
}

#[test]
fn a_junction_that_both_roads_leave_cuts_off_the_one_that_ended_there() {
    let map = |side_road: &str| format!("w1 v1 [{side_road}] {LOW}; w2 v1 [n1,n3,n5] {HIGH}");
    let apart = |high: &str| {
        let nodes = "-n3 v2; n20 v1 @0.002,0; n21 v1 @0.002,0";
        told(&map("n7,n3"), &format!("{nodes}; w1 v2 [n7,n20] {LOW}; w2 v2 [n1,{high},n5] {HIGH}"))
    };
    assert_eq!(apart("n21").flags, "cut-off: it was taken off node 3, where it met way 2");
    assert_eq!(apart("n20").flags, "");
    let crossing = format!("n18 v1 @0.002,-0.001; {}", map("n7,n3,n18"));
    let bridged = format!("-n3 v2; w1 v2 [n7,n18] {LOW}; w2 v2 [n1,n5] {HIGH}");
    assert_eq!(told(&crossing, &bridged).flags, "");
}

#[test]
fn a_carriageway_that_is_drawn_again_is_not_taken_for_the_other() {
    let map = format!(
        "n18 v1 @0.004,0.0001; n19 v1 @0,0.0001; w1 v1 [n1,n5] {ONE_WAY}; w2 v1 [n18,n19] {ONE_WAY}"
    );
    let east = format!("n21 v1 @0,0.00008; n22 v1 @0.004,0.00008; w8 v1 [n21,n22] {ONE_WAY}");
    let west = format!("n23 v1 @0.004,0.00018; n24 v1 @0,0.00018; w9 v1 [n23,n24] {ONE_WAY}");
    told(&map, &format!("-w1 v2; -w2 v2; {east}; {west}"))
        .is("replaced: w1 w8 n21 n22 | replaced: w2 w9 n23 n24", "");
}

#[test]
fn a_road_across_a_roundabout_that_is_gone_was_never_a_part_of_it() {
    let ring = "n18 v1 @0.0025,0.0005; n19 v1 @0.0025,-0.0005";
    let map = format!("{ring}; w1 v1 [n1,n3] {ONE_WAY}; w2 v1 [n3,n19,n4,n18,n3] {ONE_WAY}");
    told(&map, &format!("w1 v2 [n1,n3,n4] {ONE_WAY}; -w2 v2; -n18 v2; -n19 v2"))
        .is("reshaped: w1 | deleted: w2 n18 n19", "deleted-feature: highway=road, oneway=yes");
}

#[test]
fn the_lengths_are_those_on_the_ground() {
    let road = format!("w1 v1 [n1,n3,n5] {HIGH}");
    let pieces = format!("w1 v2 [n1,n20] {HIGH}; w9 v1 [n20,n21] {HIGH}");
    told(&road, &format!("n20 v1 @0.0015,0.00001; n21 v1 @0.0035,0.00001; {pieces}"))
        .says("223 m split off to way 9")
        .says("all ways of this change together are 56 m shorter, now 390 m");
    told(&format!("w1 v1 [n1,n2,n3] {HIGH}"), &format!("w1 v2 [n2,n3,n4] {HIGH}"))
        .says("an end lies 111 m from where it did\n    an end lies 111 m");
    let double = format!("w1 v1 [n1,n2,n3,n4] {HIGH}; w2 v1 [n1,n2,n3,n4,n5] {HIGH}");
    told(&double, &format!("w1 v2 [n1,n2,n3,n4,n5] {HIGH}; -w2 v2")).is("joined: w1 w2", "");
    let slip = format!("{road}; w2 v1 [n7,n2,n3] {LOW}");
    told(&slip, &format!("w1 v2 [n1,n2,n3,n5] {HIGH}; w2 v2 [n7,n2] {LOW}"))
        .is("nodes: w1 | reshaped: w2", "");
}

#[test]
fn a_way_that_ran_both_ways_is_not_reversed_by_keeping_one() {
    told(
        &format!("w1 v1 [n1,n3,n5,n3,n1] {ONE_WAY}"),
        &format!("-w1 v2; w9 v1 [n5,n3,n1] {ONE_WAY}"),
    )
    .is("replaced: w1 w9", "");
}

#[test]
fn a_second_carriageway_is_new_and_the_first_is_the_old_road() {
    let both = format!("w8 v1 [n3,n20,n5] {ONE_WAY}; w9 v1 [n5,n21,n3] {ONE_WAY}");
    let nodes = "n20 v1 @0.003,0; n21 v1 @0.003,0.0003";
    told("w1 v1 [n1,n3,n5] highway=road", &format!("{nodes}; w1 v2 [n1,n3] highway=road; {both}"))
        .is(
            "split retagged: w1 w8 n20 | created: w9 n21",
            "restricted: now one-way, on 223 m of way 1",
        );
}

#[test]
fn an_area_that_is_drawn_again_tells_its_new_size() {
    let corners = "n21 v1 @1,1; n22 v1 @1.0005,1; n23 v1 @1.0005,1.001; n24 v1 @1,1.001";
    let green = "landuse=grass name=Green";
    told(
        &format!("w1 v1 {RING} {green}"),
        &format!("-w1 v2; {corners}; w9 v1 [n21,n22,n23,n24,n21] {green}"),
    )
    .says("it has 50% of the area of way 1");
}

#[test]
fn members_are_reversed_only_if_all_are() {
    let order = |members: &str| {
        let map = "r1 v1 [n1,n2,n3,n4,n5] type=site";
        told(map, &format!("r1 v2 [{members}] type=site"))
    };
    order("n5,n4,n3,n2,n1").says("members in reversed order");
    order("n1,n5,n4,n3,n2").says("members in a new order");
}

#[test]
fn ground_that_became_two_carriageways_is_not_counted_twice() {
    let nodes = "n1 v2 @0,0.00006; n20 v1 @0,-0.00002; n21 v1 @0.0009,0";
    let ways = format!("w8 v1 [n1,n21] {HIGH} oneway=yes; w9 v1 [n21,n20] {HIGH} oneway=yes");
    told(
        &format!("w1 v1 [n1,n2,n3] {HIGH}"),
        &format!("{nodes}; w1 v2 [n21,n2,n3] {HIGH}; {ways}"),
    )
    .says("a part split off to way 8, way 9");
}

#[test]
fn an_area_is_drawn_again_whatever_its_tag_or_under_its_name() {
    let corners = "n21 v1 @1,1; n22 v1 @1.001,1; n23 v1 @1.001,1.001; n24 v1 @1,1.001";
    let drawn = |corners: &str, old: &str, new: &str| {
        let edits = format!("-w1 v2; {corners}; w9 v1 [n21,n22,n23,n24,n21] {new}");
        told(&format!("w1 v1 {RING} {old}"), &edits)
    };
    drawn(corners, "sport=soccer", "leisure=pitch sport=soccer").says("replaced by way 9");
    drawn(corners, "sport=soccer", "leisure=pitch sport=tennis").never_says("replaced");
    let aside = "n21 v1 @1.0006,1; n22 v1 @1.002,1; n23 v1 @1.002,1.001; n24 v1 @1.0006,1.001";
    drawn(aside, "landuse=meadow name=Bush", "leisure=park name=Bush").says("replaced by way 9");
}

#[test]
fn a_part_is_not_renamed_while_the_whole_has_its_name() {
    let edits = "-w1 v2; w8 v1 [n11,n12,n13,n11] building=yes name=East; \
        w9 v1 [n11,n13,n14,n11] building=yes name=West; \
        r9 v1 [w8,w9] type=multipolygon amenity=hospital name=Mercy";
    told(&format!("w1 v1 {RING} amenity=hospital building=yes name=Mercy"), edits)
        .says("+ name = East")
        .never_says("renamed");
}

#[test]
fn a_reused_id_has_no_tags_in_common_with_its_past() {
    let map = "w1 v1 [n1,n2] highway=path; w2 v1 [n2,n3,n4] highway=path covered=yes";
    let edits = "w1 v2 [n2,n3,n4] highway=path covered=yes; -w2 v2; w9 v1 [n1,n2] highway=path";
    told(map, edits).says("its id went to another line").never_says("covered");
}

#[test]
fn a_few_metres_whose_end_has_moved_have_no_direction() {
    let cut = |at: &str| format!("w1 v2 [n1,{at}] {ONE_WAY}; w9 v1 [n3,{at}] {ONE_WAY}");
    told(&format!("w1 v1 [n1,n6,n3] {ONE_WAY}"), &cut("n6")).says("reversed-oneway");
    let rebuilt = format!("n3 v2 @0.00195,0.00009; n20 v1 @0.00192,0; {}", cut("n20"));
    told(&format!("w1 v1 [n1,n3] {ONE_WAY}"), &rebuilt).says("split off").never_says("reversed");
}

#[test]
fn a_road_that_loses_the_double_of_another_is_not_cut_off() {
    let map = format!("w1 v1 [n1,n2,n3] {HIGH}; w2 v1 [n3,n7] {LOW}");
    let shortened = format!("w1 v2 [n1,n2] {HIGH}");
    told(&map, &shortened).says("cut-off");
    let doubled = format!("{map}; w3 v1 [n2,n3,n4] highway=road");
    told(&doubled, &shortened).is("reshaped: w1", "");
    let all_shown =
        format!("{shortened}; w2 v2 [n3,n7] {LOW} lit=yes; w3 v2 [n2,n3,n4] highway=track");
    told(&doubled, &all_shown).never_says("cut-off");
}

#[test]
fn a_node_that_slides_far_is_said_to_go_along_its_way() {
    let map = format!("w1 v1 [n1,n2,n5] {HIGH}");
    told(&map, "n2 v2 @0.0035,0").is("reshaped: w1 n2", "dragged: moved 278 m, along its way");
    told(&map, "n2 v2 @0.001,0.0025").is("reshaped: w1 n2", "dragged: moved 276 m");
}

#[test]
fn a_rename_says_where_the_name_went_and_on_how_much() {
    let map = format!("w1 v1 [n1,n2,n5] {HIGH}");
    told(&map, "w1 v2 [n1,n2,n5] highway=road ref=High")
        .is("retagged: w1", "renamed: “High” went from name to ref");
    told(&map, &format!("w1 v2 [n1,n2] highway=road; w9 v1 [n2,n5] {HIGH}"))
        .is("split retagged: w1 w9", "renamed: “High” lost its name, on the 111 m that it now has");
}

#[test]
fn a_border_of_long_stretches_is_split_at_a_node_beside_it() {
    let border = "boundary=administrative";
    let map = format!("n20 v1 @10,10; n21 v1 @11,10; w1 v1 [n20,n21] {border}");
    let edits = format!("n22 v1 @10.4,10.004; w1 v2 [n20,n22] {border}; w9 v1 [n22,n21] {border}");
    told(&map, &edits).is("split reshaped: w1 w9 n22", "");
}
