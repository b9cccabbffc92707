//! What counts as harm, the flags that it raises, and the line that says what was done.

use serde_json::{Value, json};

use crate::make_review::summary;
use crate::support::{RUN, Sandbox};

/// A street's five nodes, 111 m apart; a house of 11 m; and two far nodes.
const MAP: &str = "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.002,0; n4 v1 @0.003,0; n5 v1 @0.004,0;
    n11 v1 @1,1; n12 v1 @1.0001,1; n13 v1 @1.0001,1.0001; n14 v1 @1,1.0001;
    n21 v1 @0.002,0.03; n22 v1 @0.003,0.03";
const LINE: &str = "[n1,n2,n3,n4,n5]";
const RING: &str = "[n11,n12,n13,n14,n11]";

fn summed_up(map: &str, edits: &str) -> Value {
    let sandbox = Sandbox::with_map(&format!("{MAP}; {map}"));
    sandbox.osc("edit", &format!("{edits};").replace(';', " c10 t50;"));
    sandbox.ok("augment db edit --by changeset | adiff-summary").parse().unwrap()
}

fn flags(map: &str, edits: &str) -> String {
    let summary = summed_up(map, edits);
    let flags = summary["flags"].as_array().unwrap().iter();
    let flags = flags.map(|flag| format!("{}: {}", flag["flag"], flag["detail"]).replace('"', ""));
    Vec::from_iter(flags).join(" | ")
}

#[track_caller]
fn retaggings(cases: &[(&str, &str, &str)]) {
    for (old, new, expected) in cases {
        let found = flags(&format!("w1 v1 {LINE} {old}"), &format!("w1 v2 {LINE} {new}"));
        assert_eq!(found, *expected, "{old} to {new}");
    }
}

#[test]
fn an_addition_or_a_small_correction_raises_nothing() {
    retaggings(&[
        ("highway=primary", "highway=primary name=Mill maxspeed=50 name:de=Mühle", ""),
        ("highway=primary name=Mian_St", "highway=primary name=Main_Street", ""),
        ("highway=primary ref=A1", "highway=primary ref=A-1", ""),
        ("highway=primary", "highway=secondary", ""),
        ("highway=road", "highway=footway", ""),
        (
            "highway=trunk maxspeed=48 surface=paved",
            "highway=trunk maxspeed=30mph surface=asphalt",
            "",
        ),
        ("highway=trunk access=no foot=no", "highway=trunk access=no", ""),
        ("amenity=school phone=123456", "amenity=school contact:phone=123456", ""),
        ("amenity=school name=Hill name:en=Hill source=x", "amenity=school name=Hill", ""),
        ("landuse=forest", "natural=wood", ""),
        ("tourism=hotel name=Hotel_Sol", "tourism=hotel name=Sol", ""),
        ("place=town is_in=Here wikipedia:fr=Ici", "place=town wikipedia=fr:Ici", ""),
        ("place=town website=http://www.town.test/", "place=town website=https://town.test", ""),
        ("highway=trunk junction=roundabout oneway=yes", "highway=trunk junction=roundabout", ""),
        ("building=yes", "building=house", ""),
    ]);
    let house = format!("w1 v1 {RING} building=yes");
    let nudged =
        "n11 v2 @1.00003,1; n12 v2 @1.00013,1; n13 v2 @1.00013,1.0001; n14 v2 @1.00003,1.0001";
    assert_eq!(flags(&house, nudged), "");
}

#[test]
fn a_name_counts_in_every_language_and_so_does_a_number() {
    retaggings(&[
        (
            "name=Mill name:dv=ހަވީރީ",
            "name=Mill name:dv=Spam",
            "lost-details: its name:dv “ހަވީރީ” became “Spam”",
        ),
        ("ref=A1", "ref=A7", "lost-details: its ref “A1” became “A7”"),
        ("highway=road ref=A1", "highway=road", "lost-details: it lost its ref “A1”"),
        ("name=Mill", "name=Mill_stinks", "renamed: “Mill” became “Mill_stinks”"),
    ]);
}

#[test]
fn a_thing_that_is_no_longer_what_it_was_is_flagged() {
    retaggings(&[
        (
            "highway=primary lanes=2",
            "",
            "changed-kind: it lost highway=primary, and no tag says what it is",
        ),
        ("highway=primary", "highway=track", "changed-kind: highway=primary became highway=track"),
        ("building=yes", "natural=water", "changed-kind: building=yes became natural=water"),
        ("amenity=school", "disused:amenity=school", "changed-kind: it lost amenity=school"),
        ("shop=bakery", "shop=vacant", "changed-kind: shop=bakery became shop=vacant"),
        ("railway=rail", "railway=rail disused=yes", "changed-kind: it is now disused"),
    ]);
}

#[test]
fn a_way_that_cannot_be_travelled_as_before_is_flagged() {
    retaggings(&[
        (
            "highway=tertiary",
            "highway=tertiary access=no",
            "restricted: now closed to cars by access=no",
        ),
        (
            "highway=path foot=yes",
            "highway=path foot=private",
            "restricted: now closed to walkers by foot=private",
        ),
        ("highway=tertiary", "highway=tertiary oneway=-1", "restricted: now one-way"),
        (
            "highway=tertiary",
            "highway=tertiary maxheight=1",
            "restricted: now of no use to cars, with maxheight=1",
        ),
        (
            "highway=tertiary",
            "highway=tertiary access:conditional=no@winter",
            "restricted: now closed to cars at times: winter",
        ),
        ("highway=footway", "highway=footway motor_vehicle=no", ""),
    ]);
    let blocks = "n2 v2 @0.001,0 barrier=block; n4 v2 @0.003,0 barrier=block";
    assert_eq!(
        flags(&format!("w1 v1 {LINE} highway=primary"), blocks).matches("restricted").count(),
        2
    );
}

#[test]
fn lost_details_are_flagged_once_they_add_up() {
    let shops = |count: u32, version: u32, site: &str| {
        let shop = |id| format!("n{id} v{version} @2,2 shop=books name=Leaf website={site};");
        String::from_iter((31..31 + count).map(shop))
    };
    let overwritten = |count| {
        flags(
            &shops(count, 1, "leaf.example"),
            shops(count, 2, "leef.example").trim_end_matches(';'),
        )
    };
    assert_eq!(overwritten(1), "");
    assert_eq!(
        overwritten(3),
        ["lost-details: website=leaf.example became leef.example"; 3].join(" | ")
    );
    assert_eq!(
        flags(&format!("w1 v1 {LINE} waterway=river"), "w1 v2 [n5,n4,n3,n2,n1] waterway=river"),
        "lost-details: it was reversed, and with it what waterway=river says"
    );
    assert_eq!(
        flags("r1 v1 [n1,n2,n3,n4] type=route", "r1 v2 [n1] type=route"),
        "lost-details: it lost 3 of its 4 members"
    );
}

#[test]
fn an_implausible_shape_is_flagged_where_it_is_wrong() {
    let [road, house, lake] =
        [(LINE, "highway=primary"), (RING, "building=yes"), (RING, "natural=water")]
            .map(|(nodes, tag)| format!("w1 v1 {nodes} {tag}"));
    let route = "w1 v1 [n1,n2]; w2 v1 [n2,n3]; w3 v1 [n3,n4,n5]; r1 v1 [w1,w2,w3] type=route";
    let junction = format!("{road}; w2 v1 [n22,n21,n5] highway=service");
    for (map, edits, flag, detail, at) in [
        (
            &*road,
            "n3 v2 @0.002,0.0017",
            "distorted",
            "sharp corner, whose shorter side is 220 m",
            [0.002, 0.0017],
        ),
        (
            &road,
            "w1 v2 [n1,n2,n21,n4,n5] highway=primary; -n3 v2",
            "dragged",
            "its node 3 gave way to node 21, 3.3 km away",
            [0.002, 0.03],
        ),
        (
            &road,
            "w1 v2 [n1,n2] highway=primary",
            "lost-ground",
            "no longer part of it",
            [0.00265625, 0.0],
        ),
        (
            &house,
            "w1 v2 [n11,n13,n12,n14,n11] building=yes",
            "distorted",
            "it now crosses itself",
            [1.00005, 1.00005],
        ),
        (
            &house,
            "n12 v2 @1.0005,1; n13 v2 @1.0005,1.0001",
            "distorted",
            "it is 5 times as large",
            [1.0005, 1.0001],
        ),
        (
            &lake,
            "w1 v2 [n11,n12,n13,n14] natural=water",
            "broken-area",
            "its outline no longer closes",
            [1.0, 1.0001],
        ),
        (
            &road,
            "w1 v2 [n1,n4,n3,n2,n5] highway=primary",
            "distorted",
            "shorter side is 111 m",
            [0.001, 0.0],
        ),
        (route, "r1 v2 [w1,w3] type=route", "broken-route", "its ways form 2 pieces", [0.001, 0.0]),
        (
            &junction,
            "w1 v2 [n1,n2,n3,n4] highway=primary",
            "cut-off",
            "it was taken off node 5",
            [0.004, 0.0],
        ),
    ] {
        let summary = summed_up(map, edits);
        let mut flags = summary["flags"].as_array().unwrap().iter();
        let found = flags.find(|it| it["flag"] == flag).unwrap_or_else(|| panic!("{summary}"));
        assert!(found["detail"].as_str().unwrap().contains(detail), "{found}");
        let is_near = |axis: usize| (found["at"][axis].as_f64().unwrap() - at[axis]).abs() < 2e-5;
        assert!(is_near(0) && is_near(1), "{found}");
    }
}

#[test]
fn the_line_says_what_was_done_the_weightiest_first() {
    let map = "n31 v1 @2,2 amenity=cafe name=Gull; w1 v1 [n1,n2] highway=residential name=Mill;
        w2 v1 [n2,n3] highway=residential name=Mill; w3 v1 [n3,n4] highway=residential name=High";
    let renamed =
        "w1 v2 [n1,n2] highway=residential name=Spam; w2 v2 [n2,n3] highway=residential name=Spam";
    let benches = "n41 v1 @3,3 amenity=bench; n42 v1 @3,4 amenity=bench";
    let all = format!("{benches}; -n31 v2; {renamed}; w3 v2 [n3,n4] highway=residential name=Spam");
    for (edits, what) in [
        (&*all, "renamed 2 streets; deleted Gull; added 2 benches"),
        (renamed, "renamed Mill to Spam"),
        (
            "w3 v2 [n3,n4] highway=residential name=High source=x",
            "changed the notes or sources of High",
        ),
        ("n1 v2 @0,0 natural=peak", "added a peak"),
        ("n31 v2 @2,2 amenity=cafe name=Gull phone=1", "added tags to Gull"),
        ("n31 v2 @2,2 amenity=cafe name=Gull", "changed nothing on Gull"),
        ("n41 v1 @3,3 amenity=<b>; n42 v1 @3,4 amenity=ice_cream", "added an ice cream and a node"),
    ] {
        assert_eq!(summed_up(map, edits)["what"], what);
    }
    let sandbox = Sandbox::with_map(&format!("{MAP}; {map}"));
    sandbox.publish(999, 60, &format!("{renamed};").replace(';', " c10 t50;"));
    sandbox.ok(&format!("{RUN} SUMMARY=yes REVIEW=yes"));
    assert_eq!(summary(&sandbox, 10)["reasons"][0], json!("renamed Mill to Spam"));
    assert!(
        sandbox
            .ok("adiff-show w/bucket-data/changesets")
            .contains("Did:    renamed Mill to Spam\n")
    );
}

#[test]
fn a_mappers_run_of_small_changesets_adds_up_however_the_feed_is_batched() {
    let shop = |id: u32, version, name| format!("n{id} v{version} @2,2 shop=books name={name}");
    let map = Vec::from_iter((10..80).map(|id| shop(id, 1, "Leaf"))).join(";");
    // Forty changesets that add a tag make a regular of the mapper, and six then rename a shop each.
    let edit = |id: u32| {
        let new = if id < 50 { "Leaf level=1" } else { "Spam" };
        format!("{} c{id} u7 t{};", shop(id, 2, new), 86_400 * id.min(50) + id)
    };
    let (each, once) = (Sandbox::with_map(&map), Sandbox::with_map(&map));
    let run = format!("{RUN} SUMMARY=yes");
    // The run's first changeset comes last.
    for (sequence, ids) in (999..).zip([10..50, 51..56, 50..51]) {
        for sandbox in [&each, &once] {
            sandbox.publish(
                sequence,
                86_400 * 50 + sequence as i64,
                &String::from_iter(ids.clone().map(edit)),
            );
        }
        each.ok(&run);
    }
    once.ok(&run);
    let is_marked = |id| summary(&each, id)["priority"].as_f64() >= Some(0.5);
    assert_eq!(Vec::from_iter((50..56).map(is_marked)), [false, false, false, true, true, true]);
    assert_eq!(
        summary(&each, 55)["reasons"].as_array().unwrap()[..2],
        [
            "renamed Leaf to Spam",
            "it follows 5 small changesets of theirs that changed or removed things"
        ]
    );
    assert!(each.tree("w/bucket-data/summaries") == once.tree("w/bucket-data/summaries"));
}
