//! An operator's bad days: no fragment is published, and nothing stays stuck.

use crate::support::summary::heads;
use crate::support::{LAYOUTS, RUN, Sandbox, gzip, osm, town};

const DAY: i64 = 86_400;
const YEAR: i64 = 365 * DAY;

fn status(sandbox: &Sandbox, name: &str) -> Option<i64> {
    let text = sandbox.ok("make status WORK=w FORMAT=json");
    serde_json::from_str::<serde_json::Value>(&text).unwrap()[name].as_i64()
}

#[test]
fn a_part_after_gc_or_after_its_folder_was_removed_is_left_out() {
    for removal in ["make gc WORK=w", "rm -r w/stage-data/split-adiffs/10"] {
        let sandbox = town();
        sandbox.publish(1002, 4 * DAY, "");
        sandbox.publish(1003, 4 * DAY + 60, "");
        sandbox.ok(&format!("make import update merge WORK=w BASE=base.osm FEED=feed; {removal}"));
        let whole = sandbox.published(10);
        sandbox.publish(1004, 4 * DAY + 120, "n2 v2 c10 t345700 @1,1; n8 v1 c14 t345700 @8,8");
        assert!(sandbox.run(RUN).stderr.contains("changeset 10 is left out"));
        assert_eq!(
            (sandbox.published(10), status(&sandbox, "changesets_left_out")),
            (whole, Some(1))
        );
        assert_eq!(sandbox.read("w/bucket-data/index/1004.txt"), "14\n");
    }
}

#[test]
fn changesets_that_are_open_where_coverage_begins_are_left_out() {
    for used_folder in [false, true] {
        let sandbox = town();
        if used_folder {
            sandbox.ok(&format!("{RUN}; rm w/db.osmx*"));
        }
        sandbox.publish(1002, 240, "n7 v1 c10 t200 @7,7; n8 v1 c13 t200 @8,8");
        sandbox.publish(
            1003,
            300,
            "n7 v2 c10 t250 @7,6; n8 v2 c13 t250 @8,7; n9 v1 c11 t250 @9,9; n5 v1 c14 t250 @5,5",
        );
        sandbox.write("base.osm", osm::snapshot(&osm::parse("n7 v1 @7,7; n8 v1 @8,8")));
        let log = sandbox
            .run(&format!("{RUN} IMPORT_FLAGS='--sequence 1002 --timestamp {}'", osm::time(240)))
            .stderr;
        assert_eq!(log.contains("1002 to 1002 get no adiffs"), used_folder, "{log}");
        assert_eq!(log.contains("the feed lacks the hours before"), !used_folder, "{log}");
        // The used folder has all of changeset 11, and the gap has none of it.
        assert_eq!(
            sandbox.read("w/bucket-data/index/1003.txt"),
            if used_folder { "11\n14\n" } else { "14\n" }
        );
        assert!(!sandbox.path("w/bucket-data/changesets/13.adiff").exists());
    }
}

#[test]
fn a_snapshot_that_is_ahead_of_its_sequence_makes_no_fragment() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.publish(999, 60, "n1 v1 c10 t50 @0,0");
    sandbox.publish(1000, 120, "n2 v1 c10 t70 @0,0; n3 v1 c11 t70 @0,0");
    sandbox.ok(RUN);
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["11.adiff"]);
}

#[test]
fn a_restored_database_catches_up_without_publishing_again() {
    let sandbox = town();
    sandbox.ok(&format!(
        "{RUN} ONRAMP=yes; cp -r w/bucket-data before; rm -r w/bucket-data/*; cp db w/db.osmx"
    ));
    sandbox.publish(1002, 240, "n2 v2 c10 t200 @1,1");
    sandbox.ok(&format!("{RUN} ONRAMP=yes BATCH=1"));
    assert_eq!(sandbox.names("w/bucket-data/onramp"), ["006/118/148.xml.gz", "status.txt"]);
    assert_eq!(sandbox.names("w/bucket-data/replication/minute"), ["1002.adiff", "state.txt"]);
    assert_eq!(heads(sandbox.published(10))[..2], ["modify n1", "modify n2"]);
}

#[test]
fn a_stage_of_another_feed_or_a_newer_release_is_refused() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN}; rm -r feed w/db.osmx*"));
    sandbox.publish(998, 0, "");
    sandbox.fails(RUN, "give the new feed a new working folder");
    sandbox.ok("make run WORK=new BASE=base.osm FEED=feed");
    sandbox.refuses(
        "echo 5 > w/stage-data/version; list-staged w/stage-data",
        1,
        "install a newer",
    );
}

#[test]
fn one_wrong_time_or_torn_line_neither_drops_a_part_nor_stops_gc() {
    for (wrong, damage) in [
        (50 * YEAR, ":"),
        (30 * DAY, ":"),
        (-20 * YEAR, ":"),
        (240, "printf 10 >> clock"),
        (240, "truncate -s 9 clock scanned onramp-ledger"),
        (240, "touch -d '+9 years' changesets/* split-adiffs/10/*"),
    ] {
        let (sandbox, run) = (town(), format!("{RUN} ONRAMP=yes ONRAMP_GAP=2"));
        sandbox.publish(1002, wrong, "");
        sandbox.ok(&format!("{run}; make gc WORK=w; cd w/stage-data; {damage}"));
        // The feed corrects itself.
        sandbox.state(1002, 240);
        sandbox.publish(1003, 300, "n2 v2 c10 t250 @1,1");
        sandbox.ok(&format!("{run}; make gc WORK=w"));
        assert_eq!(
            heads(sandbox.published(10))[..2],
            ["modify n1", "modify n2"],
            "{wrong} {damage}"
        );
        assert!(
            wrong == 30 * DAY || sandbox.read("w/bucket-data/onramp/status.txt") == "6118149",
            "{wrong} {damage}"
        );
        for day in 1..6 {
            sandbox.publish(1003 + day as u64, day * DAY, "");
        }
        assert_eq!(sandbox.ok(&format!("{run}; list-staged w/stage-data")), "", "{wrong} {damage}");
    }
}

#[test]
fn a_merge_beside_an_update_does_not_stamp_over_the_new_part() {
    let sandbox = town();
    sandbox.ok("make import update WORK=w BASE=base.osm FEED=feed");
    sandbox.publish(1002, 240, "n2 v2 c10 t200 @1,1");
    // The merge waits on a pipe in a part's place, while a part with an older time comes in.
    sandbox.ok(
        "parts=w/stage-data/split-adiffs/10; mv $parts/999.adiff real; mkfifo $parts/999.adiff
        merge-adiffs --publish w/bucket-data/changesets $parts/* & exec 3> $parts/999.adiff
        make update WORK=w FEED=feed 3>&-; touch -d yesterday $parts/1002.adiff
        cat real >&3; exec 3>&-; wait $!; mv real $parts/999.adiff",
    );
    sandbox.ok(RUN);
    assert_eq!(heads(sandbox.published(10))[..2], ["modify n1", "modify n2"]);
}

#[test]
fn edits_of_a_derived_diff_that_name_another_changeset_are_only_in_the_per_file_adiff() {
    let sandbox = town();
    sandbox.publish(
        1002,
        240,
        "-n1 v3 c10 t70; n7 v4 c5 t-9000000 @7,7; n8 v1 c13 t-9000000 @8,8; n9 v1 c13 t200 @9,9",
    );
    sandbox.ok(RUN);
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v3@0,2");
    assert_eq!(heads(sandbox.published(13)), ["create n8", "create n9"]);
    assert_eq!(sandbox.read("w/bucket-data/index/1002.txt"), "13\n");
    assert_eq!(
        heads(sandbox.actions("zcat < w/bucket-data/replication/minute/1002.adiff"))[..2],
        ["delete n1", "create n7"]
    );
}

#[test]
fn the_snapshot_tells_what_is_open_where_the_feed_has_no_earlier_files() {
    for layout in LAYOUTS {
        let sandbox = Sandbox::with_map("n1 v1 c9 t-20000 @0,0; n2 v1 c10 t-5 @1,0");
        sandbox.publish(999, 60, "n1 v2 c10 t50 @0,1; n3 v1 c11 t50 @3,3");
        let log = sandbox.run(&format!("{RUN} IMPORT_FLAGS={layout}")).stderr;
        assert!(log.contains("changeset 10 is left out"), "{log}");
        assert_eq!(sandbox.names("w/bucket-data/changesets"), ["11.adiff"]);
    }
}

#[test]
fn a_missing_sequence_stops_the_feed_until_its_files_are_supplied() {
    let sandbox = town();
    sandbox.ok("mkdir mirror; mv feed/000/001/000.* mirror");
    sandbox.refuses("osc-fetch feed 1000", 1, "DIR/1000.state.txt, and give --mended DIR");
    sandbox.fails(RUN, "w/mended/1000.osc.gz and ");
    sandbox.ok("mkdir -p w/mended; for kind in osc.gz state.txt; do cp mirror/000.$kind w/mended/1000.$kind; done");
    sandbox.ok(&format!("osc-fetch feed 1000 --mended w/mended | gzip -t; {RUN}"));
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v3@0,2");
}

#[test]
fn a_damaged_file_stops_the_feed_until_it_is_mended() {
    let sandbox = town();
    let whole = sandbox.read("feed/000/001/000.osc.gz");
    sandbox.write("feed/000/001/000.osc.gz", gzip(&whole[..60]));
    sandbox.write("feed/000/001/000.state.txt", "sequenceNumber=1000\n");
    sandbox.fails(RUN, "w/mended/1000.state.txt");
    sandbox.write(
        "w/mended/1000.state.txt",
        format!("sequenceNumber=1000\ntimestamp={}\n", osm::time(120)),
    );
    sandbox.fails(RUN, "w/mended/1000.osc.gz");
    sandbox.write("w/mended/1000.osc.gz", gzip(whole));
    sandbox.ok(RUN);
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v3@0,2");
}

#[test]
fn merge_mk_is_an_ordinary_makefile() {
    let sandbox = town();
    sandbox.ok("make import update WORK=w BASE=base.osm FEED=feed");
    let merge = |words: &str| {
        let shown = sandbox.ok(&format!(
            "cd w; rm -rf bucket-data/changesets; command make -f \"$ROOT/merge.mk\" {words}"
        ));
        (shown.matches("merge-adiffs").count(), sandbox.names("w/bucket-data/changesets").len())
    };
    assert_eq!(merge("-n"), (3, 0));
    assert_eq!(merge("stage-data/changesets/11.adiff.md5"), (1, 1));
    assert_eq!(merge("-j 4"), (2, 2));
    assert_eq!(merge(""), (0, 0));
    assert_eq!(merge("-B"), (3, 3));
}

#[test]
fn a_run_weighs_only_recent_changesets_until_an_hour_has_passed() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN}; rm w/stage-data/changesets/11.* w/bucket-data/changesets/*"));
    sandbox.publish(1002, 240, "n2 v2 c13 t200 @1,1");
    sandbox.ok(RUN);
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["13.adiff"]);
    sandbox.publish(1003, 4000, "");
    sandbox.publish(1004, 4060, "");
    sandbox.ok(RUN);
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["11.adiff", "13.adiff"]);
}

#[test]
fn the_index_and_the_status_wait_for_a_changeset_that_cannot_be_merged() {
    let sandbox = town();
    sandbox.fails("make status WORK=w", "run `make import");
    sandbox.publish(1002, 240, "n2 v5 c13 t200 @1,1");
    let log = sandbox.run("make import update WORK=w BASE=base.osm FEED=feed").stderr;
    assert_eq!(log.matches("1 jumps in versions").count(), 1);
    sandbox.fails(
        "truncate -s -3 w/stage-data/split-adiffs/11/1000.adiff; make merge WORK=w",
        "11/1000.adiff",
    );
    assert_eq!(sandbox.names("w/bucket-data/index"), ["999.txt", "state.txt"]);
    assert_eq!(
        ["published_sequence", "version_jumps"].map(|name| status(&sandbox, name)),
        [Some(999), Some(1)]
    );
    sandbox.ok(&format!("rm -r w/stage-data/split-adiffs/11; {RUN}"));
    assert_eq!(sandbox.read("w/bucket-data/index/1000.txt"), "10\n");
    assert_eq!(sandbox.read("w/bucket-data/index/state.txt"), sandbox.read("feed/state.txt"));
    assert!(
        status(&sandbox, "database_bytes") > Some(0)
            && status(&sandbox, "published_age_seconds") > Some(DAY)
    );
}

#[test]
fn a_backup_restored_elsewhere_publishes_the_same_bytes_and_compacting_changes_none() {
    let sandbox = town();
    sandbox.ok(&format!(
        "{RUN} ONRAMP=yes; make backup WORK=w BACKUP=saved; make backup WORK=w BACKUP=saved"
    ));
    assert!(status(&sandbox, "database_free_pages") > Some(0));
    sandbox.ok("make compact WORK=w");
    assert_eq!(status(&sandbox, "database_free_pages"), Some(0));
    sandbox.publish(1002, 240, "n2 v2 c10 t200 @1,1");
    sandbox.ok(&format!(
        "{RUN} ONRAMP=yes; make restore run WORK=moved BACKUP=saved FEED=feed ONRAMP=yes"
    ));
    assert!(sandbox.tree("w/bucket-data") == sandbox.tree("moved/bucket-data"));
    sandbox.fails("make backup WORK=w BACKUP=feed", "is no backup");
    sandbox.fails("make restore WORK=w BACKUP=feed", "is no backup");
    sandbox.fails(&format!("touch w/stage-data/restoring; {RUN}"), "run `make restore` again");
    sandbox.ok(&format!("make restore WORK=w BACKUP=saved; {RUN} ONRAMP=yes"));
    assert!(sandbox.tree("w/bucket-data") == sandbox.tree("moved/bucket-data"));
}

#[test]
fn a_backfill_tells_histories_apart_and_spares_what_may_be_open() {
    let sandbox = town();
    sandbox.ok(RUN);
    let whole = sandbox.published(10);
    for (folder, history) in [
        ("a", "n1 v1 c1 t-99000000 @0,0; n1 v2 c10 t50 @0,1; n7 v1 c7 t-900000 @7,7"),
        ("b", "n8 v1 c8 t9 @8,8"),
    ] {
        sandbox.write(&format!("{folder}/osh"), osm::snapshot(&osm::parse(history)));
        sandbox.ok(&format!("make backfill WORK=w HISTORY={folder}/osh FROM=2024"));
    }
    assert_eq!(
        (sandbox.published(10), sandbox.published(7).len(), sandbox.published(8).len()),
        (whole, 1, 1)
    );
    // As after an upload: the live folder still knows the changeset.
    sandbox.ok(
        "rm -r w/bucket-data/changesets w/backfill; make backfill WORK=w HISTORY=a/osh FROM=2024",
    );
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["7.adiff"]);
}

#[test]
fn tildes_quotes_and_colons_in_settings_mean_what_they_say() {
    let sandbox = town();
    sandbox.write("home/10:00/config.mk", "\u{feff}# Mine\r\nDB = ~/my db\r\nFEED = \"feed\" \r\nBASE = 'base.osm'\r\nIMPORT_FLAGS = '--memory 8'\r\n");
    sandbox.ok("export HOME=$PWD/home; make run 'WORK=~/10:00' FETCH_FLAGS='--retries \"1\"'");
    assert!(
        sandbox.path("home/my db").exists()
            && sandbox.path("home/10:00/bucket-data/changesets/10.adiff").exists()
    );
    sandbox.fails("make run WORK=w 'DB=~nobody-at-all/db'", "no such home folder");
    sandbox.fails("make run WORK=w BIN=a:b", "colon");
    sandbox.fails(&format!("{RUN} IMPORT_FLAGS=\"--memory '8\""), "unmatched quote");
}

#[test]
fn a_staged_changeset_whose_edits_come_days_late_is_named_and_left_out() {
    let sandbox = town();
    sandbox.publish(1002, 4 * DAY, "");
    sandbox.ok(RUN);
    let before = sandbox.published(10);
    sandbox.publish(1003, 4 * DAY + 60, "n7 v1 c10 t200 @7,7; n2 v2 c10 t200 @1,1");
    assert!(sandbox.run(RUN).stderr.contains("changeset 10 is left out"));
    assert_eq!((sandbox.published(10), status(&sandbox, "changesets_left_out")), (before, Some(1)));
}
