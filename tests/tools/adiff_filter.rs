//! `adiff-filter`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::following::{self, create, modify};
use crate::support::{RUN, Sandbox, gzip, seeds};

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

/// Each reads adiffs from `"$@"`.
const READERS: [&str; 10] = [
    "adiff-show",
    "adiff-show --json",
    "adiff-summary",
    "adiff-geojson",
    "adiff-svg",
    "adiff-to-osc",
    "adiff-to-osc --revert w/db.osmx",
    "osm-aggregate --items",
    "merge-adiffs",
    "parts",
];
const PARTS: &str =
    r#"parts() { s=$(mktemp -dp .); split-adiff "$@" $s > /dev/null; cat $s/*; rm -r $s; }"#;

/// Three minutes in which three changesets edit the same street, its nodes and its route.
fn collisions(seed: u64) -> Sandbox {
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.002,0 name=Inn; w1 v1 [n1,n2] highway=road; w2 v1 [n2,n3] highway=road; r1 v1 [w1,w2] type=route",
    );
    let mut versions = BTreeMap::<&str, u32>::new();
    for minute in 0..3 {
        let edit = |turn: i64| {
            let second = 60 * minute + turn + 1;
            let by = format!("c{} t{second}", random.u32(99..102));
            let key = random.choice(["n1", "n2", "n3", "w1", "r1"]).unwrap();
            let version = versions.entry(key).and_modify(|it| *it += 1).or_insert(2);
            match key {
                "w1" => format!(
                    "n1{second} v1 {by} @0.0005,0.0{second}; w1 v{version} {by} [n1,n1{second},n2] highway=road name={second}"
                ),
                "r1" => format!(
                    "r1 v{version} {by} [{}] type=route",
                    random.choice(["w1", "w2,w1"]).unwrap()
                ),
                _ => format!("{key} v{version} {by} @0.00{},0.00{second}", &key[1..]),
            }
        };
        let edits = Vec::from_iter((0..4).map(edit)).join(";");
        sandbox.publish(999 + minute as u64, 60 * (minute + 1), &edits);
    }
    sandbox
}

#[test]
fn a_filter_that_passes_all_changes_nothing_for_any_reader() {
    for seed in seeds(3) {
        let sandbox = collisions(seed);
        sandbox.ok(&format!("{RUN} ONRAMP=yes"));
        let name =
            |id, version, changeset, name| following::node(id, version, changeset, 1.0, name);
        let renamed = |version, changeset| {
            modify(name(50, version, 1, "Old"), name(50, version + 1, changeset, "New"))
        };
        sandbox.build(
            7,
            &[renamed(1, 7), create(name(60, 3, 7, "Back")), renamed(3, 8), renamed(4, 8)],
        );
        sandbox.build(8, &[renamed(3, 8)]);
        sandbox.ok("adiff-filter src/changesets/7.adiff --action modify --filter name=New --since 2024-05-01T00:00:04Z | adiff-filter | adiff-summary | grep -q '^{.changeset.:7,'");
        let folders = [
            "w/bucket-data/changesets",
            "w/bucket-data/replication/minute",
            "w/bucket-data/onramp",
            "src/changesets",
        ];
        let filters = ["", "--whole", "--bbox -180,-90,180,90 | adiff-filter --whole"];
        for (index, folder) in folders.into_iter().enumerate() {
            let filter = filters[(seed as usize + index) % filters.len()];
            sandbox.ok(&format!("adiff-filter {folder} {filter} > passed"));
            for reader in READERS {
                let said = |input: &str| sandbox.run(&format!("{PARTS}; {reader} {input}")).stdout;
                assert_eq!(said("< passed"), said(folder), "{seed}: {folder} {filter} | {reader}");
                assert!(
                    reader.contains("--revert") || !said(folder).is_empty(),
                    "{reader} {folder}"
                );
            }
        }
    }
}

fn street() -> Sandbox {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.002,0; n4 v1 @0.003,0; n5 v1 @1,1 shop=yes;
        w1 v1 [n1,n2] name=High; w2 v1 [n2,n3,n4]; r1 v1 [w1,w2] type=route",
    );
    sandbox.publish(999, 60, "w1 v2 c99 t50 [n1,n2] name=Low; n9 v1 c99 t50 @2,2 a=b");
    sandbox.publish(1000, 86_460, "w2 v2 c100 t86400 [n3,n4]; -n5 v2 c100 t86400");
    sandbox.publish(
        1001,
        86_520,
        "n1 v2 c101 t86500 @0.1,0; n8 v1 c102 t86501 @3,3; -n8 v2 c102 t86502",
    );
    sandbox.ok(RUN);
    sandbox.ok("ln -s w/bucket-data/changesets .");
    sandbox
}

#[test]
fn a_folder_is_asked_in_order_by_time_mapper_and_flag() {
    let sandbox = street();
    let asked = |options: &str| {
        let lines = sandbox.ok(&format!("adiff-filter changesets {options} | adiff-show --json"));
        let brief = |change: Value| {
            let flags =
                change["flags"].as_array().unwrap().iter().map(|it| format!(" {}", it["flag"]));
            format!("{} {}{}", change["changeset"], change["objects"][0], String::from_iter(flags))
        };
        Vec::from_iter(lines.lines().map(|line| brief(line.parse().unwrap())))
            .join(", ")
            .replace('"', "")
    };
    assert_eq!(asked("--whole --filter id:way/1"), "99 way/1 renamed, 101 way/1 dragged");
    assert_eq!(asked("--until 2024-05-02"), "99 node/9, 99 way/1 renamed");
    assert_eq!(
        asked("--since 2024-05-02 --until 2024-05-02T00:00:01Z --filter shop=*"),
        "100 node/5 deleted-feature"
    );
    assert_eq!(asked("--user 101"), asked("--user u101"));
    assert_eq!(asked("--user 0101"), "");
    assert_eq!(asked("--flag dragged --flag renamed"), "99 way/1 renamed, 101 way/1 dragged");
    assert_eq!(asked("--flag any --user 99"), "99 way/1 renamed");
    assert_eq!(asked("--flag broken-route"), "100 way/2, 100 relation/1 broken-route");
    assert_eq!(
        asked("--flag renamed --invert --until 2024-05-02 --filter type:way").matches("99").count(),
        1
    );
    assert_eq!(sandbox.ok("adiff-filter changesets --flag dragged -l"), "changesets/101.adiff\n");
    assert!(
        sandbox.ok("adiff-show changesets").contains("    ! dragged (node 1): moved 11.1 km\n")
    );
    assert_eq!(
        sandbox.ok("adiff-filter changesets | adiff-summary"),
        sandbox.ok("adiff-summary changesets")
    );
    sandbox.refuses("adiff-filter changesets --flag rename", 2, "use one of renamed, dragged");
    sandbox.refuses("adiff-filter changesets --since 2025 --until 2025", 2, "exclusive");
    sandbox.ok("cp -rL changesets copy; adiff-filter copy > copy/all.adiff; test $(wc -c < copy/all.adiff) -lt 99999");
    sandbox.fails("adiff-show w/bucket-data", "holds no adiffs");
    assert_eq!(sandbox.ok("osmx-query w/db.osmx way/1"), sandbox.ok("osmx-query w/db.osmx way 1"));
}

#[test]
fn a_comment_comes_from_the_adiff_or_from_changesets() {
    let sandbox = street();
    let changeset = |id: u32, text: &str| {
        format!("<changeset id=\"{id}\"><tag k=\"comment\" v=\"{text}\"/></changeset>")
    };
    sandbox
        .write("said.osm.gz", gzip(format!("<osm>{}</osm>", changeset(100, "Closed&#10;?&gt;"))));
    let own = sandbox.read("changesets/99.adiff");
    sandbox.write(
        "own",
        own.replacen("<action", &format!("{}<action", changeset(99, "&quot;?&gt;")), 1),
    );
    let text =
        sandbox.ok("adiff-filter changesets/100.adiff own | adiff-show --changesets said.osm.gz");
    assert!(text.contains("Comment: Closed\\n?>\n") && text.contains("Comment: \"?>\n"), "{text}");
    sandbox.ok("mkdir ./-; adiff-show changesets --changesets - < said.osm.gz | grep Closed");
    let first: Value = sandbox.ok("adiff-show --json own | sed -n 1p").parse().unwrap();
    assert_eq!(first["comment"], "\"?>");
}

#[test]
fn a_road_is_not_cut_off_by_dropping_the_one_that_went_with_it() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.002,0; n4 v1 @0.001,0.001; w1 v1 [n1,n2,n3] highway=road; w2 v1 [n4,n2] highway=path",
    );
    sandbox.osc("edit", "n5 v1 c9 t1 @0.0011,0; w1 v2 c9 t2 [n1,n2,n5,n3] highway=road; w2 v2 c9 t1 [n4,n5] highway=path");
    sandbox.ok("augment db edit --by changeset > adiff; grep -q 'left=' adiff");
    sandbox.ok("adiff-filter adiff --whole --filter highway=path | adiff-show > text; absent cut-off text; grep -q 'way 2' text");
}

#[test]
fn a_deletion_gets_no_successor_by_dropping_the_rival_one() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0 amenity=cafe");
    let rivals = "n2 v1 c9 t1 @0.00005,0 amenity=cafe; n3 v1 c9 t1 @0,0.00005 amenity=cafe";
    sandbox.osc("edit", &format!("-n1 v2 c9 t1; {rivals}"));
    sandbox.ok("augment db edit --by changeset > adiff");
    let pipe = "adiff-filter adiff --whole --filter 'id:(1,2)' | adiff-filter --flag any";
    let text = sandbox.ok(&format!("{pipe} | adiff-show"));
    assert!(text.contains("! deleted-feature: amenity=cafe"), "{text}");
}

#[test]
fn a_folder_that_may_hold_edits_twice_is_refused() {
    let sandbox = street();
    for copy in ["99.adiff.gz", "99 (1).adiff", "latest.adiff"] {
        sandbox.ok(&format!("rm -rf copy; cp -rL changesets copy; cp copy/99.adiff 'copy/{copy}'"));
        sandbox.fails("adiff-summary copy", "may hold the same edits");
        sandbox.ok(&format!("mv 'copy/{copy}' .; adiff-summary copy"));
    }
    sandbox.ok("mkdir named; for n in 99 100; do cp changesets/$n.adiff named/day-$n.adiff; done");
    assert_eq!(sandbox.ok("adiff-filter named -l"), "named/day-99.adiff\nnamed/day-100.adiff\n");
}
