//! Areas, files and servers as they really come.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{RUN, Sandbox, osm, seeds, town};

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

#[test]
fn who_caused_an_action_survives_any_pipe() {
    let credits = |sandbox: &Sandbox, line: &str| {
        let features = sandbox.ok(&format!("{line} | adiff-geojson"));
        let facts =
            features.lines().map(|line| line.parse::<Value>().unwrap()["properties"].clone());
        let credit = |facts: Value| {
            (
                format!("{}{}", facts["type"], facts["id"]),
                format!("{} {}", facts["by_changeset"], facts["by_user"]),
            )
        };
        Vec::from_iter(
            facts.filter(|facts| facts["side"] == "new" && facts["indirect"] == true).map(credit),
        )
    };
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let sandbox = Sandbox::with_map(
            "n1 v1 @1,0; n2 v1 @2,0; n3 v1 @3,0; n4 v1 @4,0; n5 v1 @5,0; w1 v1 [n1,n2]; w2 v1 [n3,n4]; r1 v1 [w1,w2]",
        );
        for (changeset, node) in (10..13).zip(random.choose_multiple(1..=5, 3)) {
            let edit = if random.bool() { format!("@{node},1") } else { format!("@{node},1 a=b") };
            sandbox.publish(
                989 + changeset,
                60 * changeset as i64,
                &format!("n{node} v2 c{changeset} t{changeset} {edit}"),
            );
        }
        sandbox.ok(RUN);
        let all = credits(&sandbox, "cat w/bucket-data/changesets/*");
        let last = BTreeMap::from_iter(all.iter().cloned());
        let mut line = String::from("cat w/bucket-data/changesets/*");
        for _ in 0..3 {
            let steps = [
                "adiff-filter --filter 'not type:node'",
                "adiff-filter --filter 'not id:way/1'",
                "adiff-filter",
                "merge-adiffs",
                "{ s=$(mktemp -dp .); split-adiff $s > /dev/null; cat $s/*; }",
            ];
            line = format!("{line} | {}", random.choice(steps).unwrap());
            let seen = credits(&sandbox, &line);
            assert!(
                !seen.is_empty() && seen.iter().all(|credit| all.contains(credit)),
                "{seed}: {line}: {seen:?}"
            );
            assert_eq!(
                seen.iter()
                    .rfind(|(object, _)| object.contains("relation"))
                    .map(|credit| &credit.1),
                last.get("\"relation\"1"),
                "{seed}: {line}"
            );
        }
    }
}

#[test]
fn adiffs_merge_in_any_order_and_missing_versions_are_named() {
    let sandbox = town();
    sandbox.publish(1002, 240, "n1 v4 c13 t200 @0,3");
    sandbox.ok(RUN);
    let merge = |names: &str| {
        sandbox.run(&format!("cd w/bucket-data/replication/minute; merge-adiffs {names}"))
    };
    let (sorted, shuffled) =
        (merge("{999,1000,1001,1002}.adiff"), merge("{1002,999,1001,1000}.adiff"));
    assert_eq!((&sorted.stdout, &*sorted.stderr), (&shuffled.stdout, ""));
    assert!(
        merge("{999,1002}.adiff")
            .stderr
            .contains("versions are missing between two actions on node 1")
    );
    let items = sandbox
        .ok("osm-aggregate w/bucket-data/replication/minute/*.adiff --filter type:way --items");
    let ends =
        items.lines().map(|line| line.parse::<Value>().unwrap()["properties"]["valid_to"].clone());
    assert_eq!(Vec::from_iter(ends), [osm::time(200).into(), Value::Null, osm::time(80).into()]);
}
