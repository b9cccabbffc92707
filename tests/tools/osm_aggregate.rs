//! `osm-aggregate` on a history small enough to count by eye.

use serde_json::{Value, json};

use crate::support::{RUN, Sandbox, osm, town};

const HISTORY: &str = "n1 v1 c1 t0 @8,49; n1 v2 c3 t70 @8,49 note=x; n2 v1 c1 t0 @8.01,49.01; n2 v2 c2 t60 @8.02,49.02; n2 v3 c2 t65 @8.03,49.03;
    n3 v1 c1 t0 @0,0 lanes=2 name=@a; -n3 v2 c4 t120; n4 v1 c1 t0 @1,1; n5 v1 c1 t0 @2,2 lanes=4; w1 v1 c1 t0 [n1,n2] highway=path";
const MINUTES: &str = "--time 2024-05-01/2024-05-01T00:02/PT1M";

fn sandbox() -> Sandbox {
    with_history(HISTORY)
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
    let near_the_start =
        "--filter highway=* --bbox 7,48,8.005,50 --by changeset --by contribution --no-empty";
    assert_eq!(
        rows(&sandbox, &format!("{question} {near_the_start}")),
        "1,creation,1 2,other,1 3,other,1"
    );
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
        "column 11, expected =, !=, ~, !~ or in: a=b and (c>>>",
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

fn with_history(history: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("osh", osm::snapshot(&osm::parse(history)));
    sandbox
}

fn features(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    sandbox
        .ok(&format!("osm-aggregate {arguments}"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Boxes as (name, west, east), from the equator to 1° north.
fn write_regions(sandbox: &Sandbox, boxes: &[(&str, f64, f64)]) {
    let feature = |&(name, west, east): &(&str, f64, f64)| {
        let ring = json!([[west, 0], [east, 0], [east, 1], [west, 1], [west, 0]]);
        json!({"properties": {"NAME_1": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
    };
    sandbox.write(
        "regions",
        json!({"features": boxes.iter().map(feature).collect::<Value>()}).to_string(),
    );
}

#[test]
fn items_have_their_tags_groups_measures_and_validity() {
    let sandbox = sandbox();
    let changes =
        features(&sandbox, "osh --view contribution --filter type:way --by user-name --items");
    let summary = |feature: &Value| {
        ["contribution", "valid_from", "valid_to"]
            .map(|name| {
                feature["properties"][name].as_str().unwrap_or("-").replace("2024-05-01T00:", "")
            })
            .join(" ")
    };
    assert_eq!(
        Vec::from_iter(changes.iter().map(summary)),
        ["creation 00:00Z 01:05Z", "geometry_change 01:05Z 01:10Z", "other 01:10Z -"]
    );
    assert_eq!(changes[1]["properties"]["groups"], json!({"user-name": "u2"}));
    assert_eq!(
        changes[1]["geometry"],
        json!({"type": "LineString", "coordinates": [[8.0, 49.0], [8.03, 49.03]]})
    );
    let snapshots = features(&sandbox, &format!("osh {MINUTES} --filter id:way/1 --items"));
    let first = &snapshots[0]["properties"];
    assert_eq!(
        (snapshots.len(), &first["tags"], &first["timestamp"]),
        (3, &json!({"highway": "path"}), &json!(osm::time(0)))
    );
    assert_eq!(first["length"].as_f64().map(f64::floor), Some(1331.0));
}

#[test]
fn named_filters_give_what_separate_questions_would() {
    let sandbox = sandbox();
    let question = "osh --view contribution --by contribution --no-empty";
    let filters = [
        ("a", "note=*"),
        ("b", "type:node and contributor:u1"),
        ("c", "contribution:deletion or highway=*"),
    ];
    let together = filters.map(|(name, filter)| format!("--by 'filter:{name}={filter}'")).join(" ");
    let apart = filters.map(|(name, filter)| {
        let rows = rows(&sandbox, &format!("{question} --filter '{filter}'"));
        rows.split(' ').map(|row| format!("{name},{row}")).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(apart[0], "a,creation,1");
    assert_eq!(rows(&sandbox, &format!("{together} {question}")), apart.join(" "));
}

#[test]
fn shares_densities_extremes_ages_and_versions() {
    let sandbox = sandbox();
    let reducers = "--reduce 'share:count,lanes in (2, 4)' --reduce min:tag:lanes --reduce max:version --reduce max:age --reduce min:area";
    assert_eq!(
        rows(&sandbox, &format!("osh --time 2024-05-01,2024-05-03 --by timestamp {reducers}")),
        "00:00Z,0.4,2,1,0,0 2024-05-03T00:00:00Z,0.25,4,2,2,0"
    );
    // 0.01° squared at the equator is 1.2309 km².
    assert_eq!(
        rows(&sandbox, "osh --time 2024-05 --bbox 0,0,0.01,0.01 --reduce density:count"),
        "0.812409"
    );
    sandbox.refuses("osm-aggregate osh --reduce density:count", 2, "a density needs");
}

#[test]
fn a_grid_counts_nothing_twice_and_draws_a_map() {
    let sandbox = with_history(
        "n1 v1 @0,0; n2 v1 @2,0; n3 v1 @2,1; n4 v1 @0,1; n5 v1 @1,0.5 a=b; n6 v1 @-0.5,-0.5 a=b;
         w1 v1 [n1,n2,n3,n4,n1] landuse=farm; w2 v1 [n1,n2] highway=path",
    );
    assert_eq!(
        rows(&sandbox, "osh --by grid:1 --reduce uniq:id"),
        r#""-1,-1,0,0",node/6 "0,0,1,1",way/1|way/2 "1,0,2,1",node/5|way/1|way/2"#
    );
    assert_eq!(
        rows(&sandbox, "osh --by grid:1 --filter a=b --bbox 0,0,2,1"),
        r#""0,0,1,1",0 "1,0,2,1",1"#
    );
    let cells = sandbox.ok(
        "osm-aggregate osh --by grid:0.25 --filter type:way --reduce sum:length --format geojson",
    );
    let cells =
        serde_json::from_str::<Value>(&cells).unwrap()["features"].as_array().unwrap().clone();
    let metres: f64 =
        cells.iter().map(|cell| cell["properties"]["sum:length"].as_f64().unwrap()).sum();
    assert_eq!((cells.len(), metres.round()), (32, 222_639.0));
    assert_eq!(cells[0]["geometry"]["type"], "Polygon");
    let map = sandbox.ok("osm-aggregate osh --by grid:1 --format svg");
    assert!(map.contains("<title>1,0,2,1: 3</title>") && map.contains(">3</text>"), "{map}");
    sandbox.refuses("osm-aggregate osh --by grid:0.0001", 1, "limit of 5000000 cells");
}

#[test]
fn regions_of_one_name_stay_apart_and_are_checked_before_the_input_is_read() {
    let sandbox = with_history("n1 v1 @0.5,0.5; n2 v1 @1.5,0.5; n3 v1 @1.6,0.5");
    write_regions(&sandbox, &[("<x>", 0.0, 1.0), ("<x>", 1.0, 2.0), ("y", 5.0, 6.0)]);
    let question = "osh --by region:regions --region-key NAME_1";
    assert_eq!(rows(&sandbox, question), "<x>,1 <x> (2),2 y,0");
    assert_eq!(rows(&sandbox, &format!("{question} --no-empty")), "<x>,1 <x> (2),2");
    assert!(
        sandbox.ok(&format!("osm-aggregate {question} --format svg")).contains("&lt;x&gt; (2): 2")
    );
    sandbox.refuses(
        "osm-aggregate absent --by region:regions --region-key NAME",
        1,
        "give one of: NAME_1",
    );
    sandbox.refuses("osm-aggregate absent --format geojson", 2, "needs --by region");
}

#[test]
fn plausible_but_misleading_answers_get_a_warning() {
    let sandbox = sandbox();
    sandbox.write("osm", osm::snapshot(&osm::parse("n1 v7 c1 t99 @1,1")));
    write_regions(&sandbox, &[("far", 50.0, 51.0)]);
    for line in ["osm-aggregate osm --time 2020", "osh-replay osm replay --from 2020"] {
        sandbox.fails(line, "a snapshot without old versions");
    }
    for (line, warning) in [
        ("osm-aggregate osh --time 2030", "the data ends at 2024-05-01T00:02:00Z"),
        ("osm-aggregate osh --bbox 49,8,50,9", "the area meets no data"),
        ("osm-aggregate osh --by region:regions", "no region got an item"),
        ("osm-aggregate osh --time 2023,2024", "each row sums 2 snapshots"),
    ] {
        sandbox.refuses(line, 0, warning);
    }
    assert_eq!(
        sandbox
            .run("osm-aggregate osm; osm-aggregate osh --view contribution --bbox 8,49,9,50")
            .stderr,
        ""
    );
}

#[test]
fn a_reversed_ring_is_a_change_and_a_member_stays_a_polygon() {
    let sandbox = with_history(
        "n1 v1 @0,0; n2 v1 @0.01,0; n3 v1 @0.01,0.01; n4 v1 @0,0.01; w1 v1 [n1,n2,n3,n4,n1] place=island;
         w1 v2 c2 t9 [n1,n4,n3,n2,n1] place=island; r1 v1 [w1] type=site",
    );
    for area in ["", "--bbox -1,-1,0.005,1"] {
        let line = format!("osh --view contribution --filter type:way --by contribution {area}");
        assert_eq!(rows(&sandbox, &line), "creation,1 geometry_change,1");
    }
    let measures = rows(&sandbox, "osh --filter type=site --reduce sum:length --reduce sum:area");
    assert!(measures.starts_with("0,1230907."), "{measures}");
}

/// Moves far from the box need no geometry, but a ring that breaks anywhere loses its area.
#[test]
fn a_box_inside_a_boundary_follows_its_far_edits() {
    let sandbox = with_history(
        "n1 v1 @0,0; n2 v1 @5,-1; n2 v2 c2 t10 @5,-2; n3 v1 @10,0; n4 v1 @10,10; n5 v1 @0,10; n5 v2 c3 t20 @9,1;
         n5 v3 c4 t30 @0,10; n6 v1 @50,50 far=yes; w1 v1 [n1,n2,n3]; w1 v2 c5 t40 [n1,n2]; w2 v1 [n3,n4,n5,n1];
         r1 v1 [w1,w2] type=boundary",
    );
    assert_eq!(
        rows(
            &sandbox,
            "osh --view contribution --bbox 4,4,5,5 --by changeset --by contribution --no-empty"
        ),
        "-1,creation,1 2,other,1 3,deletion,1 4,creation,1 5,deletion,1"
    );
}

#[test]
fn only_the_members_that_a_question_needs_go_to_tmpdir() {
    let far: String = (10..5000).map(|id| format!("n{id} v1 @50,50;")).collect();
    let ways: String =
        (5..2500).map(|id| format!("w{id} v1 [n{},n{}] a=b;", 2 * id, 2 * id + 1)).collect();
    let sandbox = with_history(&format!("n1 v1 @0,0; n2 v1 @2,2; {far} w1 v1 [n1,n2] a=b; {ways}"));
    let capped =
        |question: &str| sandbox.run(&format!("prlimit --fsize=1000 osm-aggregate osh {question}"));
    assert_eq!(capped("--filter type:node").stdout, "count\n0\n");
    assert_eq!(capped("--bbox 0.9,0.9,1.1,1.1").stdout, "count\n1\n");
    assert!(capped("").stderr.contains("TMPDIR"));
}

#[test]
fn a_scribble_counts_as_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let nodes: String = (1..=2000)
        .map(|id| format!("n{id} v1 @{:.5},{:.5};", random.f64(), random.f64()))
        .collect();
    let ring: String = (1..=2000).map(|id| format!("n{id},")).collect();
    let outcome = with_history(&format!("{nodes} w1 v1 [{ring}n1] natural=water"))
        .run("osm-aggregate osh --reduce sum:area");
    assert!(
        outcome.stdout == "sum:area\n0\n"
            && outcome.stderr.contains("way 1 crosses itself too often")
    );
}

#[test]
fn the_value_no_never_makes_a_polygon_and_a_bare_member_is_no_object() {
    let sandbox = Sandbox::new();
    let map = "n1 v1 @0,0; n2 v1 @1,0; n3 v1 @1,1; n4 v1 @9,9;
        w1 v1 [n1,n2,n3,n1] building=yes; w2 v1 [n1,n2,n3,n1] building=no; w3 v1 [] building=yes";
    sandbox.write("osh", osm::snapshot(&osm::parse(map)));
    let ids = |filter: &str| {
        sandbox.ok(&format!(
            "osm-aggregate osh --filter '{filter}' --items | grep -oP '\"id\":\\d+(?=,\"version)'"
        ))
    };
    assert_eq!(ids("geometry:polygon"), "\"id\":1\n");
    assert_eq!(ids("type:way"), "\"id\":1\n\"id\":2\n");
    assert_eq!(ids("type:node"), "\"id\":4\n");
    sandbox.write("none", "<osm version=\"0.6\"/>");
    for term in ["contributor:u1", "hashtag:a", "editor:iD", "contribution:creation"] {
        let line = format!("osm-aggregate osh --changesets none --filter {term}");
        sandbox.refuses(&line, 2, "--view contribution");
    }
}
