//! The edges of an area: crossing ways, and boundaries as people export them.

use crate::support::{RUN, Sandbox};

#[test]
fn a_way_that_crosses_the_area_is_kept_at_import_and_later() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @-3,0.05; n2 v1 @3,0.05; n3 v1 @0.05,3; w1 v1 [n1,n2]; w2 v1 [n1,n3]; r1 v1 [w1]; r2 v1 [w2]",
    );
    sandbox.publish(
        999,
        60,
        "n4 v1 c10 t50 @0.05,-0.5; n5 v1 c10 t50 @0.05,0.5; n6 v1 c10 t50 @0.5,0.5",
    );
    sandbox.publish(1000, 120, "w3 v1 c10 t70 [n4,n5]; w4 v1 c10 t70 [n5,n6]");
    sandbox.ok(&format!("{RUN} AREA=0,0,0.1,0.1"));
    let kept = sandbox.ok("osmx-dump w/db.osmx | osm-aggregate --reduce collect:id | tail -n 1");
    assert_eq!(kept, "relation/1|way/1|way/3\n");
    assert_eq!(sandbox.published(10).len(), 1);
}

#[test]
fn an_areas_result_does_not_depend_on_how_the_feed_was_cut() {
    let edits = [
        "n4 v1 c10 t10 @0.05,0.05; n5 v1 c10 t10 @0.5,0.05; n6 v1 c9 t10 @0.6,0.05 a=b; n7 v1 c9 t10 @0.7,0.7 a=b",
        "n5 v2 c10 t70 @0.5,0.06",
        "w3 v1 c10 t130 [n4,n5,n6]; n7 v2 c11 t130 @0.01,0.01 a=b",
        "w3 v2 c12 t190 [n4,n5,n6] a=b",
    ];
    let published = |files: &[String]| {
        let sandbox = Sandbox::with_map("n1 v1 @0,0");
        (999..)
            .zip(files)
            .for_each(|(sequence, edits)| sandbox.publish(sequence, 200 + sequence as i64, edits));
        sandbox.ok(&format!("{RUN} AREA=0,0,0.1,0.1"));
        sandbox.tree("w/bucket-data/changesets")
    };
    let whole = published(&[edits.join(";")]);
    assert!(whole.len() == 3 && whole == published(&edits.map(String::from)));
}

#[test]
fn boundaries_are_read_as_people_export_them() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @1,1 n=1; n2 v1 @2.5,2.5 n=2; n3 v1 @7,7 n=3; n4 v1 @-179.5,1 n=4; n5 v1 @179.5,1 n=5",
    );
    let section = |name: &str, low: f64, high: f64| {
        format!("{name}\n{low} {low}\n{high} {low}\n{high} {high}\n{low} {high}\nEND\n")
    };
    let square = |west: f64, east: f64| {
        format!(
            r#"{{"type":"Polygon","coordinates":[[[{west},0],[{east},0],[{east},2],[{west},2]]]}}"#
        )
    };
    for (text, inside) in [
        (
            format!(
                "a\n{}{}{}END\n",
                section("1", 0.0, 3.0),
                section("2", 2.0, 8.0),
                section("!3", 6.0, 7.5)
            ),
            "1|2",
        ),
        (
            format!(
                "a\n{}{}END\n\nb\n{}END\n",
                section("1", 0.0, 3.0),
                section("!2", 2.0, 8.0),
                section("1", 6.0, 8.0)
            ),
            "1|3",
        ),
        (format!("\n{}{}END\n", section("1", 0.0, 8.0), section("2", 2.0, 3.0)), "1|2|3"),
        (square(-360.0, -358.0), "1"),
        (square(179.0, 181.0), "4|5"),
        (
            format!(
                r#"{{"features":[{{"geometry":null}},{{"geometry":{{"type":"LineString"}}}},{{"geometry":{}}}]}}"#,
                square(0.0, 2.0)
            ),
            "1",
        ),
    ] {
        sandbox.write("area", &text);
        assert_eq!(
            sandbox
                .ok("osm-aggregate base.osm --area area --reduce collect:tag:n | tail -n 1")
                .trim(),
            inside,
            "{text}"
        );
    }
    sandbox.write("area", r#"{"type":"Point","coordinates":[1,1]}"#);
    sandbox.refuses("osm-aggregate base.osm --area area", 1, "no feature that is an area");
}

#[test]
fn an_extract_that_ends_in_the_zone_is_told_from_a_lake() {
    for (is_empty, warns) in [
        ((|x, y| x > 20 && y > 20) as fn(i32, i32) -> bool, true),
        (|x, y| (17..33).contains(&x) && (17..33).contains(&y), false),
    ] {
        let points = (0..2500).map(|n| (n % 50, n / 50)).filter(|&(x, y)| !is_empty(x, y));
        let nodes: String = (1..)
            .zip(points)
            .map(|(id, (x, y))| {
                format!("n{id} v1 @{},{};", f64::from(x) / 100.0, f64::from(y) / 100.0)
            })
            .collect();
        let log = Sandbox::with_map(&nodes)
            .run("osmx-import base.osm town --bbox 0.15,0.15,0.35,0.35")
            .stderr;
        assert_eq!(
            (log.contains("ends within the area"), log.lines().count()),
            (warns, usize::from(warns)),
            "{log}"
        );
    }
}
