//! The make targets.

use crate::support::summary::heads;
use crate::support::{RUN, Sandbox, osm, town};

const DAY: i64 = 86_400;
const MERGE: &str = "(cd w; command make -f merge.mk)";

#[test]
fn a_run_publishes_everything_and_a_second_changes_nothing() {
    let sandbox = town();
    assert_eq!(sandbox.run(RUN).stderr.matches("applied sequence").count(), 3);
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v3@0,2");
    assert_eq!(heads(sandbox.published(11)), ["modify w1"]);
    assert_eq!(
        sandbox.names("w/bucket-data/replication/minute"),
        ["1000.adiff", "1001.adiff", "999.adiff", "state.txt"]
    );
    assert_eq!(
        sandbox.read("w/bucket-data/replication/minute/state.txt"),
        sandbox.read("feed/state.txt")
    );
    let times = "find w -type f ! -name '*-lock' -printf '%p %T@\\n' | sort";
    let before = sandbox.ok(times);
    assert_eq!(sandbox.run(RUN).stderr, "");
    assert_eq!(sandbox.ok(times), before);
}

#[test]
fn only_changesets_with_a_part_newer_than_their_stamp_are_merged() {
    let sandbox = town();
    sandbox.ok(RUN);
    for (disturbance, merged) in [
        (":", &[][..]),
        ("touch stage-data/split-adiffs/10/999.adiff", &["10.adiff"]),
        ("rm stage-data/changesets/11.*", &["11.adiff"]),
        ("touch -d yesterday stage-data/changesets/12.*", &["12.adiff"]),
        ("touch stage-data/split-adiffs/10/metadata.xml", &[]),
    ] {
        sandbox.ok(&format!("(cd w; rm -r bucket-data; {disturbance}); {MERGE}"));
        assert_eq!(sandbox.names("w/bucket-data/changesets"), merged, "{disturbance}");
    }
}

#[test]
fn a_damaged_part_holds_up_only_its_own_changeset() {
    let sandbox = town();
    sandbox.ok("make import update WORK=w BASE=base.osm FEED=feed; truncate -s -3 w/stage-data/split-adiffs/11/1000.adiff");
    sandbox.fails("make merge WORK=w", "11/1000.adiff");
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["10.adiff", "12.adiff"]);
}

#[test]
fn gc_goes_by_the_feeds_clock_and_spares_what_is_unmerged() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN}; find w -exec touch -d '8 days ago' {{}} +; make gc WORK=w"));
    sandbox.publish(1002, 240, "n2 v2 c10 t200 @1,1");
    sandbox.ok(RUN);
    assert_eq!(heads(sandbox.published(10))[..2], ["modify n1", "modify n2"]);

    sandbox.publish(1003, 3 * DAY + 200, "n9 v1 c13 t259300 @1,1");
    sandbox.publish(1004, 3 * DAY + 210, "");
    sandbox
        .ok("make update WORK=w FEED=feed; touch w/stage-data/split-adiffs/12/*; make gc WORK=w");
    assert_eq!(sandbox.ok("list-staged w/stage-data"), "10\n12\n13\n");
    sandbox.ok(RUN);
    assert_eq!(sandbox.names("w/stage-data/changesets"), ["10.adiff.md5", "13.adiff.md5"]);
}

#[test]
fn a_dump_without_a_sequence_replays_the_overlap_unpublished() {
    let sandbox = Sandbox::new();
    let dump = osm::snapshot(&osm::parse("n1 v3 @0,2; n3 v1 @3,3"));
    sandbox.write(
        "base.osm",
        dump.replace(
            "osmosis_replication_sequence_number=\"998\"",
            &format!("osmosis_replication_base_url=\"{}\"", sandbox.path("feed").display()),
        ),
    );
    sandbox.publish(997, -4 * 3600, "n8 v1 c1 t-14400 @8,8");
    sandbox.publish(998, -7200, "n1 v2 c2 t-7200 @0,1; n2 v1 c2 t-7200 @2,2");
    sandbox.publish(999, -60, "n1 v3 c3 t-60 @0,2; -n2 v2 c3 t-60");
    sandbox.publish(1000, 30, "n3 v1 c4 t-5 @3,3; n4 v1 c4 t5 @4,4; n5 v1 c5 t9 @5,5");
    sandbox.publish(1001, 90, "n1 v4 c3 t80 @0,3");
    sandbox.ok("make run WORK=w BASE=base.osm BATCH=1");
    let published = [
        "changesets/5.adiff",
        "index/1000.txt",
        "index/1001.txt",
        "index/state.txt",
        "replication/minute/1000.adiff",
        "replication/minute/1001.adiff",
        "replication/minute/state.txt",
    ];
    assert_eq!(sandbox.names("w/bucket-data"), published);
    assert!(sandbox.ok("osmx-query w/db.osmx").starts_with("nodes: 4\n"));
}

#[test]
fn an_overlapping_run_leaves_at_once() {
    let sandbox = town();
    sandbox.write("w/stage-data/run.lock", "");
    let lock = std::fs::File::open(sandbox.path("w/stage-data/run.lock")).unwrap();
    lock.lock().unwrap();
    let outcome = sandbox.run(RUN);
    assert!(
        outcome.code == 0
            && outcome.stderr.contains("another run")
            && !sandbox.path("w/db.osmx").exists()
    );
}

#[test]
fn odd_paths_and_a_config_file_work() {
    let sandbox = town();
    sandbox.ok(r#"w='my $(work) "x" #1'; mkdir "$w"; mv feed "it's a feed"
        printf "FEED = it's a feed\nCONTEXT = none  # few\nDB = db\n" > "$w/config.mk"; make run WORK="$w"; mv "$w" w"#);
    assert_eq!(heads(sandbox.published(10)), ["modify n1"]);
    sandbox.fails("make run WORK=v", "set BASE=");
    sandbox.fails("make run WORK=v BASE=base.osm", "set FEED=");
}

#[test]
fn status_keeps_our_lag_apart_from_the_feeds() {
    let sandbox = town();
    sandbox.ok(RUN);
    sandbox.publish(1002, 480, "");
    let status: serde_json::Value =
        serde_json::from_str(&sandbox.ok("make status WORK=w FORMAT=json")).unwrap();
    let figures = ["sequence", "lag_seconds", "files_behind", "changesets_staged", "files_waiting"]
        .map(|name| status[name].as_i64());
    assert_eq!(figures, [1001, 300, 1, 3, 11].map(Some));
    assert!(status["feed_lag_seconds"].as_i64() > Some(DAY));
    sandbox.ok("make status WORK=w FEED=gone FORMAT=prometheus OUTPUT=prom");
    assert!(
        sandbox.read("prom").contains("\nosm_adiff_feed_up 0\n")
            && sandbox.read("prom").contains("\nosm_adiff_sequence 1001\n")
    );
}

#[test]
fn an_osmx_adiff_builder_folder_is_taken_over() {
    let sandbox = town();
    let part = r#"<osm><action type="create"><node id="7" version="1" changeset="10" lat="7" lon="7"/></action></osm>"#;
    for changeset in [9, 10] {
        sandbox.write(&format!("w/stage-data/split-adiffs/{changeset}/998.adiff"), part);
        sandbox.write(
            &format!("w/stage-data/split-adiffs/{changeset}/metadata.xml"),
            "<osm><changeset id=\"1\"/></osm>",
        );
        sandbox.write(&format!("w/stage-data/changesets/{changeset}.adiff.md5"), "0123  -\n");
    }
    sandbox.ok("mkdir 'w/stage-data/split-adiffs/*'; make run WORK=w DB=db FEED=feed");
    assert_eq!(heads(sandbox.published(10)), ["modify n1", "create n7", "modify w1", "modify r1"]);
    assert!(!sandbox.path("w/bucket-data/changesets/9.adiff").exists());
    sandbox.publish(1002, 4 * DAY, "");
    sandbox.publish(1003, 4 * DAY + 60, "");
    assert_eq!(
        sandbox.ok(
            "make run WORK=w DB=db FEED=feed; find w/stage-data/{split-adiffs,changesets} -type f"
        ),
        ""
    );
}

#[test]
fn the_demo_makes_what_it_says_and_the_readmes_picture() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .ok("make demo WORK=. > /dev/null; make demo WORK=.")
            .contains("103.adiff  2 actions")
    );
    sandbox.ok("cmp demo/101.svg \"$ROOT/docs/demo/101.svg\"");
}

#[test]
fn the_lists_of_changesets_hold_only_what_their_options_name() {
    let sandbox = town();
    let ids = |line: &str| sandbox.ok(&format!("{line} | xargs"));
    let changesets = "osc-changesets feed/000/001/000.osc.gz";
    assert_eq!(ids(changesets), "10 11\n");
    assert_eq!(ids(&format!("{changesets} --until {}", osm::time(70))), "10\n");
    sandbox.ok(&format!("{RUN}; rm w/stage-data/changesets/11.*"));
    for (option, expected) in [("--unmerged", "11\n"), ("--pending", "\n")] {
        assert_eq!(ids(&format!("list-staged w/stage-data {option}")), expected, "{option}");
    }
    sandbox.ok("rm w/bucket-data/changesets/*; make merge WORK=w");
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["11.adiff"]);
}

#[test]
fn options_that_only_print_or_record_leave_the_bucket_alone() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN} SUMMARY=yes; rm w/bucket-data/summaries/10.json"));
    let before = sandbox.tree("w/bucket-data");
    assert!(sandbox.ok("adiff-helper stage-review w --signs").lines().count() >= 3);
    sandbox.refuses(
        "mkdir remote; BUCKET=remote adiff-helper stage-upload w",
        1,
        "only make can tell the settings",
    );
    sandbox.ok("make withdraw WORK=w CHANGESETS=11 DRY_RUN=yes");
    assert!(sandbox.tree("w/bucket-data") == before);
}
