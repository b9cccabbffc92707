//! `make withdraw`, here and on folders that stand for remotes.

use serde_json::json;

use crate::adiff_summary::comment;
use crate::make_review::summary;
use crate::support::{RUN, Sandbox, osm, town};

const MAP: &str = "n1 v1 @0,0; n2 v1 @1,0; w1 v1 [n1,n2] highway=path name=Old; r1 v1 [w1,n1]";

#[test]
fn a_withdrawn_position_is_no_corner_of_another_changesets_way_or_relation() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(999, 60, "n1 v2 c10 t50 @7.654321,0; n2 v2 c10 t50 @1,0 a=b");
    sandbox.publish(1000, 120, "w1 v2 c11 t70 [n1,n2] highway=road");
    sandbox.ok(&format!(
        "{RUN} REVIEW=yes SUMMARY=yes ONRAMP=yes; make withdraw WORK=w CHANGESETS=10"
    ));
    sandbox.publish(1001, 180, "r1 v2 c12 t170 [w1,n1] a=b");
    sandbox.ok(&format!("{RUN}; absent 7.65432 w/{{bucket,stage}}-data"));
    // The node that was only tagged keeps its place, and the bounds are those of what is left.
    let way = sandbox.read("w/bucket-data/changesets/11.adiff");
    assert!(
        way.contains("<nd ref=\"1\"/>")
            && way.contains("minlon=\"1.0000000\" maxlat=\"0.0000000\" maxlon=\"1.0000000\""),
        "{way}"
    );
}

#[test]
#[ignore = "needs rclone"]
fn it_reaches_every_remote_goes_past_a_damaged_file_and_then_names_it() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(
        999,
        60,
        "w1 v2 c10 t50 [n1,n2] highway=path name=Secret; n9 v1 c12 t50 @5,5 name=Kept",
    );
    sandbox.write("watches", "names --changed name\n");
    sandbox.ok(&format!("{RUN} REVIEW=yes WATCHES=watches BUCKET=first"));
    sandbox.publish(
        1000,
        120,
        "w1 v3 c11 t70 [n1,n2] highway=path name=Old; n8 v1 c13 t70 @5,5 name=Other",
    );
    sandbox.ok(
        "make run WORK=w BUCKET=second; make run WORK=w BUCKET= REVIEW=no WATCHES=; rm watches",
    );
    sandbox.ok("head -c 99 first/changesets/12.adiff > first/changesets/7.adiff");
    sandbox.fails("make withdraw WORK=w CHANGESETS=10 BUCKET=second", "first/changesets/7.adiff");
    sandbox.ok("absent Secret first second w/{bucket,stage}-data; test -e first/review/12.html");
    assert!(sandbox.read("second/review/watch/names.atom").contains("Other"));
    sandbox.ok("rm first/changesets/7.adiff; make withdraw run WORK=w CHANGESETS=10");
    sandbox.fails("make backup WORK=w BACKUP=first/saved", "would be public");
}

#[test]
fn a_withdrawal_also_hides_a_node_whose_changeset_the_database_does_not_keep() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    let run = format!("{RUN} SUMMARY=yes REVIEW=yes ONRAMP=yes IMPORT_FLAGS=--express");
    sandbox.publish(999, 60, "n1 v2 c10 t50 @7.654321,0");
    sandbox.ok(&run);
    assert!(
        sandbox.ok("make withdraw WORK=w CHANGESETS=10 DRY_RUN=yes").contains("minute/999.adiff\n")
    );
    assert_eq!(sandbox.published(10).len(), 1);
    sandbox.ok("make withdraw WORK=w CHANGESETS=10");
    sandbox.publish(1000, 120, "n1 v3 c11 t70 @0,0; n2 v1 c10 t80 @7.654321,1");
    sandbox.write("osh", osm::snapshot(&osm::parse("n1 v1 c1 t-900000 @0,0; n1 v2 c10 t50 @7.654321,0; n1 v3 c11 t70 @0,0; n3 v1 c12 t900000 @0,0")));
    sandbox.ok(&format!("{run}; make backfill WORK=w HISTORY=osh FROM=2024"));
    assert!(
        sandbox
            .read("w/bucket-data/changesets/11.adiff")
            .contains("<node id=\"1\" version=\"2\"/>")
    );
    assert_eq!(sandbox.read("w/bucket-data/withdrawn.txt"), "10\n");
    sandbox.ok(
        "absent 7.654321 w/{bucket,stage}-data; find w/bucket-data -name '10.*' | cmp - /dev/null",
    );
}

/// The memory is compressed, so the first search shows that the second could find the text.
#[test]
fn a_withdrawn_comment_leaves_the_memorys_free_pages_too() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(999, 60, "n8 v1 c10 t50 @5,5 name=Zqxjkv; n9 v1 c11 t50 @5,5 a=b");
    comment(&sandbox, 5, 10, "Wvkqzj");
    sandbox.ok(&format!("{RUN} SUMMARY=yes REVIEW=yes CHANGESET_FEED=said"));
    sandbox.ok("for text in Zqxjkv Wvkqzj; do grep -q $text w/stage-data/review/memory; done");
    sandbox.ok("make withdraw WORK=w CHANGESETS=10");
    sandbox.ok("for text in Zqxjkv Wvkqzj; do absent $text w/{bucket,stage}-data; done");
}

#[test]
fn the_check_for_leaks_can_fail() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir a b c d; echo secret > a/x; echo secret | gzip > b/x; touch c/secret d/x");
    for folder in ["a", "b", "c", "missing"] {
        assert!(sandbox.run(&format!("absent secret {folder}; echo passed")).stdout.is_empty());
    }
    sandbox.ok("absent secret d");
}

/// Changeset 11 shows the withdrawn position as a corner, so it is written again, and 12 is not.
#[test]
fn what_was_concluded_of_a_changeset_outlasts_its_edits_and_anothers_withdrawal() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(999, 60, "n1 v2 c10 t50 @0.5,0");
    sandbox.publish(1000, 120, "w1 v2 c11 t70 [n1,n2] highway=path name=Bad");
    sandbox.publish(1001, 180, "n1 v3 c13 t160 @0,0; w1 v3 c12 t170 [n1,n2] highway=path name=Old");
    let run = format!("{RUN} SUMMARY=yes REVIEW=yes REVIEW_DAYS=1 MEMORY_DAYS=1");
    sandbox.ok(&run);
    (1002..1004).for_each(|sequence| sandbox.publish(sequence, 900_000, ""));
    sandbox.ok(&format!(
        "{run}; test ! -e w/stage-data/review/adiffs/11; make withdraw run WORK=w CHANGESETS=10"
    ));
    assert!(sandbox.read("w/bucket-data/changesets/11.adiff").contains("<nd ref=\"1\"/>"));
    let (bad, good) = (summary(&sandbox, 11), summary(&sandbox, 12));
    assert_eq!(
        json!([bad["reverted_by"], bad["state"], good["reverts"]]),
        json!([[12], "undone", [11]])
    );
}

/// A page draws positions in its own units, in which no search for the text would find them.
#[test]
fn after_a_withdrawal_no_published_byte_depends_on_the_withdrawn_position() {
    let published = |position: &str| {
        let sandbox = Sandbox::with_map(
            "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0.001,0.001; w1 v1 [n1,n2,n3] highway=path; r1 v1 [w1,n1]",
        );
        sandbox.publish(999, 60, &format!("n1 v2 c10 t50 @{position}"));
        sandbox.publish(
            1000,
            120,
            "w1 v2 c11 t70 [n1,n2,n3] highway=road; r1 v2 c12 t80 [w1,n1] a=b",
        );
        sandbox.publish(1001, 180, "n1 v3 c13 t170 @0,0");
        sandbox.ok(&format!("{RUN} REVIEW=yes SUMMARY=yes ONRAMP=yes SITE=https://example.org"));
        let before = sandbox.tree("w/bucket-data");
        sandbox.ok("make withdraw WORK=w CHANGESETS=10");
        (before, sandbox.tree("w/bucket-data"))
    };
    let (one, other) = (published("0.0004,0.0007"), published("-0.0009,-0.0003"));
    assert!(one.0["review/11.html"] != other.0["review/11.html"]);
    assert!(one.1.keys().eq(other.1.keys()) && one.1.contains_key("review/11.html"));
    // That file has a checksum of 16 bits, which fits a place every few metres.
    for (name, bytes) in one.1.iter().filter(|(name, _)| *name != "withdrawn-nodes.txt") {
        assert!(*bytes == other.1[name], "{name}");
    }
}

#[test]
#[ignore = "needs rclone"]
fn a_folder_that_has_lost_its_files_gets_no_upload_and_ends_no_withdrawal() {
    let sandbox = town();
    let withdraw = "make withdraw WORK=w CHANGESETS=11";
    sandbox.ok(&format!("{RUN} BUCKET=remote; mv remote away"));
    sandbox.ok("mkdir remote; touch remote/.htaccess");
    [withdraw, RUN, withdraw]
        .iter()
        .for_each(|line| sandbox.fails(line, "mount it or put it back"));
    sandbox.ok("rm remote/.htaccess; rmdir remote");
    sandbox.ok(&format!("mv -T away remote; {withdraw}; test ! -e remote/changesets/11.adiff"));
    sandbox.ok(&format!("rm -r remote; {RUN} TAKE_OVER=BUCKET; {withdraw}"));
}
