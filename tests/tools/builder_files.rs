//! osmx-adiff-builder's files, which have a changeset's minutes one after another.

use crate::support::Sandbox;
use crate::support::following::{by, create, delete, listed, modify, node};
use crate::support::summary::heads;

/// What `adiff-show` says was done to each thing.
fn what_was_done(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let deed = |line: &str| {
        let change: serde_json::Value = line.parse().unwrap();
        format!("{} {} {}", change["changeset"], change["objects"][0], change["did"])
            .replace('"', "")
    };
    let mut all =
        Vec::from_iter(sandbox.ok(&format!("{line} | adiff-show --json")).lines().map(deed));
    all.sort();
    all
}

fn follow(sandbox: &Sandbox, edits: u32) {
    sandbox.list(1, -9000, &[]);
    sandbox.list(2, 9000, &[listed(10, 60, edits)]);
    sandbox.ok("make run WORK=t ADIFFS=src CHANGESET_FEED=cs AREA=0,0,2,2 FROM=2024-05 REVIEW=yes SUMMARY=yes");
}

#[test]
fn every_reader_of_changesets_sees_all_minutes_in_any_order() {
    let minutes = [
        [
            modify(node(1, 1, 1, 1.0, "Cafe"), node(1, 2, 10, 1.0, "Teapot")),
            create(node(7, 1, 10, 1.0, "Bin")),
        ],
        [
            delete(node(1, 2, 10, 1.0, "Teapot"), 1, 3, 10),
            modify(node(2, 1, 1, 1.0, "A"), node(2, 2, 10, 1.0, "B")),
        ],
        [
            modify(node(2, 2, 10, 1.0, "B"), node(2, 3, 10, 1.0, "C")),
            delete(node(7, 1, 10, 1.0, "Bin"), 7, 2, 10),
        ],
    ];
    for order in [[0, 1, 2], [2, 0, 1]] {
        let sandbox = Sandbox::with_map("n2 v3 c10 t3 @1,1 name=C");
        sandbox.build(10, &order.map(|minute| minutes[minute].clone()).concat());
        follow(&sandbox, 6);
        let published = sandbox.actions("cat t/bucket-data/changesets/10.adiff | gzip -d");
        assert_eq!(heads(published), ["delete n1", "modify n2"]);
        sandbox.ok("absent incomplete t/bucket-data/review/10.html");
        for file in ["src/changesets/10.adiff", "t/bucket-data/changesets/10.adiff"] {
            for line in ["cat", "adiff-filter --whole", "merge-adiffs"] {
                let deeds = what_was_done(&sandbox, &format!("{line} {file}"));
                assert_eq!(deeds, ["10 node/1 [deleted]", "10 node/2 [retagged]"], "{line} {file}");
            }
            let summary = sandbox.ok(&format!("adiff-summary {file}"));
            assert!(summary.contains(r#""created":0,"modified":1,"deleted":1"#), "{summary}");
            let revert = sandbox.ok(&format!("adiff-to-osc --revert db {file}"));
            assert!(revert.contains("\"Cafe\"") && revert.contains("\"A\""), "{revert}");
        }
    }
}

#[test]
fn minutes_are_merged_before_they_are_clipped() {
    let sandbox = Sandbox::new();
    let moves = |id, lons: [f64; 3]| {
        let at = |step: usize| {
            node(id, step as u32 + 1, if step == 0 { 1 } else { 10 }, lons[step], "N")
        };
        [modify(at(0), at(1)), modify(at(1), at(2))]
    };
    let [comes, passes, goes] =
        [moves(1, [9.0, 8.0, 1.0]), moves(2, [9.0, 1.0, 8.0]), moves(3, [1.0, 8.0, 9.0])];
    sandbox.build(
        10,
        &[0, 1].map(|minute| [&comes, &passes, &goes].map(|one| one[minute].clone())).concat(),
    );
    follow(&sandbox, 6);
    let sides = sandbox.ok(
        "gzip -d < t/bucket-data/changesets/10.adiff | grep -oE ' (id|lon)=\"[0-9]' | tr -dc '0-9'",
    );
    assert_eq!(sides, "19113139");
}

#[test]
fn what_first_shows_at_a_later_version_is_called_restored_only_if_it_was() {
    let sandbox = Sandbox::new();
    let old = modify(node(50, 1, 1, 1.0, "A"), node(50, 2, 10, 1.0, "B"));
    let first_shown = |id, version| create(node(id, version, 10, 1.0, "N"));
    sandbox.build(
        10,
        &[first_shown(20, 3), old, first_shown(60, 3), first_shown(70, 2), first_shown(80, 4)],
    );
    follow(&sandbox, 9);
    for file in ["src/changesets/10.adiff", "t/bucket-data/changesets/10.adiff"] {
        assert_eq!(
            what_was_done(&sandbox, &format!("cat {file}")),
            [
                "10 node/20 [restored]",
                "10 node/50 [retagged]",
                "10 node/60 [added]",
                "10 node/70 [created]",
                "10 node/80 [created]"
            ]
        );
    }
}

#[test]
fn the_revert_leaves_what_another_changeset_may_have_edited_in_between() {
    let sandbox = Sandbox::with_map(
        "n1 v3 c10 t3 @1,1 name=C; n2 v4 c10 t4 @1,1 name=C; n3 v2 c11 t2 @1,1 name=C; n4 v2 c10 t2 @1,1 name=C",
    );
    sandbox.build(
        10,
        &[
            // Two versions within one minute; a gap between two minutes; another's side.
            modify(node(1, 1, 1, 1.0, "A"), node(1, 3, 10, 1.0, "C")),
            modify(node(2, 1, 1, 1.0, "A"), node(2, 2, 10, 1.0, "B")),
            modify(node(3, 1, 1, 1.0, "A"), node(3, 2, 11, 1.0, "C")),
            modify(node(2, 3, 11, 1.0, "X"), node(2, 4, 10, 1.0, "C")),
            modify(node(4, 1, 1, 1.0, "A"), node(4, 2, 10, 1.0, "C")),
        ],
    );
    follow(&sandbox, 5);
    for file in ["src/changesets/10.adiff", "t/bucket-data/changesets/10.adiff"] {
        let revert = sandbox.ok(&format!("adiff-to-osc --revert db < {file}"));
        assert!(revert.matches("<node").count() == 1 && revert.contains("id=\"4\""), "{revert}");
        assert_eq!(sandbox.ok(&format!("adiff-summary < {file} | wc -l")), "1\n");
    }
}

#[test]
fn the_builders_older_files_are_read() {
    let sandbox = Sandbox::new();
    let new = node(5, 1, 10, 1.0, "Twice");
    sandbox.build(
        10,
        &[
            "<changeset id='10'><tag k='comment' v='x'/></changeset>".into(),
            create(format!("{new}<new>{new}</new>")),
            delete("<node id='6'/>".into(), 6, 2, 10),
            format!("<action type='delete'><old><way id='7' version='9'/></old><new><way id='7' {} visible='false'/></new></action>", by(2, 10)),
        ],
    );
    follow(&sandbox, 5);
    assert_eq!(what_was_done(&sandbox, "cat src/changesets/10.adiff"), ["10 node/5 [created]"]);
    sandbox.ok("absent incomplete t/bucket-data/review/10.html; absent withdrawn t/bucket-data/review/10.html");
}

#[test]
fn a_changeset_whose_sides_are_all_anothers_has_the_feeds_time_and_mapper() {
    let sandbox = Sandbox::new();
    sandbox.build(10, &[modify(node(1, 1, 1, 1.0, "A"), node(1, 3, 11, 1.0, "C"))]);
    follow(&sandbox, 1);
    assert_eq!(sandbox.rows("t"), "10");
    assert!(sandbox.read("t/bucket-data/review/mapper/10.html").contains("10.html"));
}
