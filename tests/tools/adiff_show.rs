//! A changeset's changes, as `adiff-show`, `adiff-filter --whole` and the flags have them.

use serde_json::Value;

use crate::support::{RUN, Sandbox, osm};

/// A step of 0.001 degrees is 111 m.
const MAP: &str = "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.002,0; n4 v1 @0.003,0; n5 v1 @0.004,0; n6 v1 @0.002,0.001;
    n7 v1 @0.0101,0.0101 shop=bakery name=Crumb; n11 v1 @0.01,0.01; n12 v1 @0.0102,0.01; n13 v1 @0.0102,0.0102; n14 v1 @1,1; n15 v1 @1.001,1;
    n16 v1 @0.5,0.5; n17 v1 @0.501,0.5; n18 v1 @0.502,0.5;
    w1 v1 [n1,n2,n3] highway=road oneway=yes; w2 v1 [n3,n4,n5] highway=road oneway=yes; w3 v1 [n3,n6] highway=path;
    w4 v1 [n11,n12,n13,n11] building=yes; w5 v1 [n14,n15] highway=road; w6 v1 [n16,n17] natural=coastline; w7 v1 [n17,n18] natural=coastline;
    r1 v1 [w1,w2] type=route";

fn edited(edits: &str) -> Sandbox {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.osc("edit", &format!("{edits};").replace(';', " c10 t50;"));
    sandbox.ok("augment db edit --by changeset > adiff");
    sandbox
}

pub fn changes(sandbox: &Sandbox, line: &str) -> Vec<Value> {
    sandbox
        .ok(&format!("{line} | adiff-show --json"))
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

/// Such as `split: w1 w9`.
pub fn brief(change: &Value) -> String {
    let texts = |field: &str| {
        change[field]
            .as_array()
            .unwrap()
            .iter()
            .map(|text| text.as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let objects = texts("objects")
        .into_iter()
        .map(|object| format!("{}{}", &object[..1], object.split('/').nth(1).unwrap()));
    format!("{}: {}", texts("did").join(" "), Vec::from_iter(objects).join(" "))
}

#[test]
fn each_kind_of_edit_is_one_change_with_its_flags() {
    let road = "highway=road oneway=yes";
    #[rustfmt::skip]
    let rows = [
        ("w1 v2 [n1,n2] ROAD; w9 v1 [n2,n3] ROAD; r1 v2 [w1,w9,w2] type=route", "split: w1 w9 r1", ""),
        ("w1 v2 [n1,n2] ROAD; w9 v1 [n2,n3] ROAD maxspeed=90", "split retagged: w1 w9 | members: r1", "broken-route"),
        ("n20 v1 @1.0003,1; n21 v1 @1.0006,1; w5 v2 [n14,n20] highway=road; w8 v1 [n20,n21] highway=road; w9 v1 [n21,n15] highway=road", "split: w5 w8 w9 n20 n21", ""),
        ("w1 v2 [n1,n2,n3,n4,n5] ROAD; -w2 v2; r1 v2 [w1] type=route", "joined: w1 w2 r1", ""),
        ("w2 v2 [n3,n4] ROAD; -n5 v2", "reshaped: w2 n5", ""),
        ("-n7 v2; w4 v2 [n11,n12,n13,n11] building=yes shop=bakery name=Crumb", "replaced: w4 n7", ""),
        ("-n7 v2; n20 v1 @0.0101,0.0101 shop=bakery name=Other", "deleted: n7 | created: n20", "deleted-feature"),
        ("-w5 v2; -n14 v2; -n15 v2; n20 v1 @1,1.00001; n21 v1 @1.001,1.00001; w9 v1 [n20,n21] highway=road", "replaced: w5 w9 n14 n15 n20 n21", ""),
        ("n14 v2 @1,1.0001; n15 v2 @1.001,1.0001", "moved: w5 n14 n15", ""),
        ("n12 v2 @0.0103,0.01", "reshaped: w4 n12", ""),
        ("w1 v2 [n3,n2,n1] ROAD", "reversed: w1", "reversed-oneway"),
        ("w1 v2 [n3,n2,n1] highway=road oneway=-1", "retagged reversed: w1", ""),
        ("n20 v1 @0.002,0.00001; w3 v2 [n20,n6] highway=path", "reshaped: w3 n20", "cut-off"),
        ("w3 v2 [n4,n6] highway=path", "reshaped: w3", ""),
        ("n20 v1 @0.501,0.50001; w6 v2 [n16,n20] natural=coastline", "reshaped: w6 n20", "broken-coastline"),
        ("n20 v1 @0.501,0.50001; w6 v2 [n16,n20] natural=coastline; w7 v2 [n20,n18] natural=coastline; -n17 v2", "reshaped: w6 n17 n20 | reshaped: w7 n17 n20", ""),
        ("r1 v2 [w2,w1] type=route", "members: r1", ""),
        ("n20 v1 @3,3; n21 v1 @3,3.001; n22 v1 @3.001,3; w9 v1 [n20,n21,n22,n20]; r9 v1 [w9] type=multipolygon landuse=grass", "created: r9 n20 n21 n22 w9", ""),
        ("n20 v3 @3,3 a=b; n21 v1 @3,3 a=b; n21 v2 @3,3 a=c; w5 v2 [n14,n15] highway=road", "restored: n20 | created: n21", ""),
        ("n20 v2 @3,3 a=b; n21 v1 @3,3 a=c; n22 v3 @3,3 a=d", "added: n20 | created: n21 | added: n22", ""),
    ];
    for (edits, expected, flags) in rows {
        let sandbox = edited(&edits.replace("ROAD", road));
        assert_eq!(
            Vec::from_iter(changes(&sandbox, "cat adiff").iter().map(brief)).join(" | "),
            expected,
            "{edits}"
        );
        let summary: Value = sandbox.ok("adiff-summary adiff").parse().unwrap();
        let raised =
            summary["flags"].as_array().unwrap().iter().map(|flag| flag["flag"].as_str().unwrap());
        assert_eq!(Vec::from_iter(raised).join(" "), flags, "{edits}");
    }
}

#[test]
fn a_split_that_forgets_its_turn_restriction_is_flagged() {
    let mut map = osm::parse(&format!("{MAP}; r2 v1 [w1,n3,w3] type=restriction"));
    map.last_mut().unwrap().roles = ["from", "via", "to"].map(String::from).into();
    let sandbox = Sandbox::new();
    sandbox.write("map", osm::snapshot(&map));
    sandbox.osc("edit", "w1 v2 c10 [n1,n2] highway=road; w9 v1 c10 [n2,n3] highway=road");
    assert!(
        sandbox
            .ok("osmx-import map db; augment db edit | adiff-summary")
            .contains("“from” way does not end at its “via”")
    );
}

#[test]
fn a_change_lies_where_it_changed_something() {
    let bbox = |edits| changes(&edited(edits), "cat adiff")[0]["bbox"].to_string();
    assert_eq!(bbox("r1 v2 [w1,w2,w5] type=route"), "[1.0,1.0,1.001,1.0]");
    assert_eq!(bbox("r1 v2 [w1,w2,r7] type=route"), "null");
    assert_eq!(bbox("n5 v2 @0.005,0"), "[0.004,0.0,0.005,0.0]");
    assert_eq!(
        bbox("n20 v1 @179.9,0; n21 v1 @-179.9,0; r9 v1 [n20,n21] a=b; n20 v2 @179.9,0"),
        "[179.9,0.0,179.9,0.0]"
    );
    let sandbox = edited("n20 v1 @179.9,0 a=b; n21 v1 @-179.9,0 a=b");
    assert!(sandbox.ok("adiff-summary adiff").contains("[179.9,0.0,-179.9,0.0]"));
}

#[test]
fn the_text_compares_a_piece_with_its_origin_and_cannot_drive_a_terminal() {
    let sandbox = edited(
        "w1 v2 [n1,n2] highway=road oneway=yes; w9 v1 [n2,n3] highway=road name=\u{9b}2J\u{202e}x; w3 v2 [n4,n6] highway=path",
    );
    let text = sandbox.ok("adiff-show adiff");
    for words in [
        "changeset 10\nMapper: u10\n",
        "split off way 1",
        "- oneway = yes",
        "+ name = \\u{9b}2J\\u{202e}x",
        "attached to node 4",
        "taken off way 1\n",
    ] {
        assert!(text.contains(words), "{words}\n{text}");
    }
    assert!(!sandbox.ok("adiff-show --json adiff").contains(['\u{9b}', '\u{202e}']));
    assert!(
        !text.contains('\x1b')
            && sandbox
                .ok("script -qec 'adiff-show adiff' /dev/null")
                .contains("\x1b[31m    - oneway")
    );
}

#[test]
fn a_whole_change_brings_what_it_needs_and_no_more() {
    let sandbox = edited("n20 v1 @2,2; n21 v1 @2,2.001 barrier=gate; n22 v1 @2,2.002; n23 v1 @2,3 amenity=bench;
        w8 v1 [n20,n21] highway=track; w9 v1 [n20,n22] barrier=fence; w1 v2 [n1,n2] highway=road; w10 v1 [n2,n3] highway=road bridge=yes");
    let whole = |filter| {
        Vec::from_iter(
            changes(&sandbox, &format!("adiff-filter adiff --whole --filter {filter}"))
                .iter()
                .map(brief),
        )
    };
    assert_eq!(whole("highway=track"), ["created: n21", "created: w8 n20"]);
    assert_eq!(whole("bridge=yes"), ["split retagged: w1 w10"]);
}

#[test]
fn ten_thousand_edits_and_a_relation_of_thirty_thousand_members_are_sorted_out() {
    let list = |kind: &str, ids: std::ops::Range<u32>| {
        Vec::from_iter(ids.map(|id| format!("{kind}{id}"))).join(",")
    };
    let nodes: String =
        (1..=30_001).map(|id| format!("n{id} v1 @{},0;", f64::from(id) / 1e4)).collect();
    let ways: String =
        (1..=30_000).map(|id| format!("w{id} v1 [n{id},n{}] highway=road;", id + 1)).collect();
    let sandbox =
        Sandbox::with_map(&format!("{nodes}{ways} r1 v1 [{}] type=route", list("w", 1..30_001)));
    let join = |id: u32| {
        format!("w{id} v2 c10 [n{id},n{},n{}] highway=road; -w{} v2 c10;", id + 1, id + 2, id + 1)
    };
    let (joins, kept) = ((1..10_000).step_by(2), (1..10_000).step_by(2).chain(10_001..30_001));
    let members = Vec::from_iter(kept.map(|id| format!("w{id}"))).join(",");
    sandbox.osc(
        "edit",
        &format!("{} r1 v2 c10 [{members}] type=route", String::from_iter(joins.map(join))),
    );
    let found = changes(&sandbox, "augment db edit");
    assert_eq!((found.len(), brief(&found[0])), (5000, "joined: w1 w2 r1".into()));
}

#[test]
fn a_routes_far_end_neither_rings_a_watch_nor_meets_an_area() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(
        999,
        60,
        "r1 v2 c10 t50 [w1,w2,w5] type=route; n30 v1 c11 t51 @0.001,0.001 a=b",
    );
    sandbox.write("watches", "town --bbox=-0.1,-0.1,0.1,0.1\nfar --bbox 0.9,0.9,1.1,1.1\n");
    sandbox.ok(&format!("{RUN} REVIEW=yes WATCHES=watches; cd w/bucket-data/review/watch; absent 10.html town.html; grep -q 'Matched: relation 1' far.html"));
    sandbox.ok(&format!("rm -r w; {RUN} AREA=-0.1,-0.1,0.1,0.1"));
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["11.adiff"]);
}
