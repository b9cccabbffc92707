//! `osm-aggregate` on a history small enough to count by eye.

use crate::support::{RUN, Sandbox, osm, town};

const HISTORY: &str = "n1 v1 c1 t0 @8,49; n1 v2 c3 t70 @8,49 note=x; n2 v1 c1 t0 @8.01,49.01; n2 v2 c2 t60 @8.02,49.02; n2 v3 c2 t65 @8.03,49.03;
    n3 v1 c1 t0 @0,0 lanes=2 name=@a; -n3 v2 c4 t120; n4 v1 c1 t0 @1,1; n5 v1 c1 t0 @2,2 lanes=4; w1 v1 c1 t0 [n1,n2] highway=path";
const MINUTES: &str = "--time 2024-05-01/2024-05-01T00:02/PT1M";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("osh", osm::snapshot(&osm::parse(HISTORY)));
    sandbox
}

/// The rows, without the header and the date.
fn rows(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox
        .ok(&format!("osm-aggregate {arguments} | tail -n +2"))
        .replace("2024-05-01T00:", "")
        .trim()
        .replace('\n', " ")
}

#[test]
fn snapshots_include_their_instant_and_are_zero_filled() {
    let sandbox = sandbox();
    let expected = "00:00Z,node,3 00:00Z,relation,0 01:00Z,node,3 01:00Z,relation,0 02:00Z,node,3 02:00Z,relation,0";
    assert_eq!(
        rows(
            &sandbox,
            &format!(
                "osh {MINUTES} --filter 'not type:way and not (id:1 and note!=*)' --by=timestamp --by type=relation"
            )
        ),
        expected
    );
    assert_eq!(
        rows(&sandbox, "osh --time 2024-05 --filter 'geometry:line' --reduce sum:length")
            .split('.')
            .next(),
        Some("1331")
    );
    assert_eq!(rows(&sandbox, "--time 2024-05 --by tag:name < osh"), ",4 '@a,1");
    assert!(
        sandbox.run("osm-aggregate osh --time 2024/2025-06/P1Y").stderr.contains("off the grid")
    );
}

#[test]
fn contributions_collapse_by_changeset_and_leave_out_the_last_instant() {
    let sandbox = sandbox();
    let question = format!("osh {MINUTES} --view contribution");
    assert_eq!(
        rows(
            &sandbox,
            &format!("{question} --filter highway=* --by contribution --reduce collect:user")
        ),
        "creation,1 geometry_change,2 other,3"
    );
    assert_eq!(
        rows(&sandbox, &format!("{question} --filter 'note=* or lanes=2' --by timestamp")),
        "00:00Z,1 01:00Z,1"
    );
    assert_eq!(rows(&sandbox, &format!("{question} --filter highway=* --bbox 7,48,8.005,50 --by changeset --by contribution --reduce count")).matches(",1").count(), 3);
}

#[test]
fn filters_follow_the_grammar_and_errors_point_at_their_place() {
    let sandbox = sandbox();
    for (filter, ids) in [
        ("note=*", "node/1"),
        ("lanes in (4, \"9\") or type : way and id:(1..)", "node/5|way/1"),
        ("id:(node/4, way/9) or length:(3e3..5000.5)", "node/4|way/1"),
        ("geometry.vertices:2 and type:de!=x and not area:(1..)", "way/1"),
    ] {
        assert_eq!(
            rows(&sandbox, &format!("osh --filter '{filter}' --reduce uniq:id")),
            ids,
            "{filter}"
        );
    }
    sandbox.refuses(
        "osm-aggregate osh --filter 'a=b and (c'",
        2,
        "column 11, expected =, != or in: a=b and (c>>>",
    );
    sandbox.refuses(
        &format!("osm-aggregate osh --filter '{}a=b'", "(".repeat(500)),
        2,
        "limit of 100",
    );
    sandbox.refuses("osm-aggregate osh --filter changeset:1", 2, "--view contribution");
    sandbox.refuses("osm-aggregate osh --time 2000/2024/PT1S", 2, "limit of 1000000");
}

#[test]
fn reducers_and_formats() {
    let sandbox = sandbox();
    let reducers = [
        "sum:tag:lanes",
        "average:tag:lanes",
        "quantile:tag:lanes,0.25",
        "weighted-average:tag:lanes,tag:lanes",
        "count-uniq:user",
    ];
    let flags = reducers.map(|reducer| format!("--reduce {reducer}")).join(" ");
    assert_eq!(
        rows(&sandbox, &format!("osh --time 2024-05 --by type {flags}")),
        "node,6,3,2.5,3.333333,1 way,0,NaN,NaN,NaN,1"
    );
    let json = |flags: &str| {
        sandbox
            .ok(&format!("osm-aggregate osh --filter type:way --by type --by tag:highway {flags}"))
            .replace(['\n', ' '], "")
    };
    assert_eq!(json("--format json"), r#"[{"type":"way","tag:highway":"path","count":1}]"#);
    assert_eq!(json("--nest"), r#"{"way":{"path":1}}"#);
    assert!(
        sandbox
            .ok(&format!("osm-aggregate osh {MINUTES} --by timestamp --by type --format svg"))
            .contains(">way</text>")
    );
}

#[test]
fn adiffs_give_a_parent_the_author_of_its_moved_node() {
    let sandbox = town();
    sandbox.ok(RUN);
    let expected = "node/3,deletion,12 relation/1,geometry_change,10 way/1,geometry_change,10 way/1,tag_change,11";
    for input in ["w/bucket-data/changesets/*", "< <(cat w/bucket-data/changesets/*)"] {
        let all =
            rows(&sandbox, &format!("--by id --by contribution --reduce collect:user {input}"));
        assert_eq!(
            all.split(' ').filter(|row| !row.ends_with(',')).collect::<Vec<_>>().join(" "),
            expected
        );
    }
}
