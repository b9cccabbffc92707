//! `osc-trim`, `adiff-filter` and the pipeline with `AREA=`.

use crate::support::summary::heads;
use crate::support::{RUN, Sandbox, osm, town};

/// The square from 0 to 4, with a hole from 1 to 2, as Osmosis writes it.
const POLY: &str = "town\r\n1\r\n  0.0E+00 0.0E+00\r\n\t4 0\r\n 4 4\r\n 0 4\r\nEND\r\n!hole\r\n1 1\r\n2 1\r\n2 2\r\n1 2\r\nEND\r\nEND\r\n";

#[test]
fn a_change_file_is_trimmed_to_the_database_and_the_zone() {
    let sandbox = Sandbox::with_map("n1 v1 @3,3; n2 v1 @50,50; w1 v1 [n1]; w2 v1 [n2]");
    sandbox.write("town.poly", POLY);
    sandbox.osc(
        "osc",
        "n2 v2 @51,51; n3 v1 @60,60; n3 v2 @3,3; n4 v1 @1.5,1.5; n5 v1 @4.005,3; n6 v1 @4.02,3; n7 v1 @70,70; -n8 v2;
         w3 v1 [n1,n7]; w4 v1 [n2,n6]; r1 v1 [w1]; r2 v1 [w2]; r3 v1 [r1]; r4 v1 [w3]; r5 v1 [n5]",
    );
    let kept = |flags: &str| {
        sandbox.ok(&format!("osc-trim db osc {flags} | grep -o '<[a-z]* id=\"[0-9]*' | cut -c 2,5- | tr -dc 'nwr0-9\\n' | sed 's/^\\(.\\)[a-z]*/\\1/' | xargs"))
    };
    assert_eq!(kept("--area town.poly"), "n2 n3 n3 n5 n7 w3 r1 r4 r5\n");
    assert_eq!(kept("--bbox 0,0,4,4 --margin 0"), "n2 n3 n3 n4 n7 w3 r1 r4\n");
    let square = r#"{"type":"Polygon","coordinates":[[[0,0],[4,0],[4,4],[0,4],[0,0]]]}"#;
    sandbox.write("pasted", format!("```json\n{square}\n```\n"));
    sandbox.refuses("osc-trim db osc --area pasted", 1, "pasted:2: the GeoJSON begins here");
    sandbox.ok("sed -i '/```/d' pasted; osc-trim db osc --area pasted");
    sandbox.refuses(": > empty; osc-trim db osc --area empty", 1, "empty: is empty");
    sandbox.refuses("sed s/4.0/4,0/ town.poly > bad; osc-trim db osc --area bad", 1, "bad:4: ");
    sandbox.refuses(
        "head -n -1 town.poly > cut; osc-trim db osc --area cut",
        1,
        "before its last END",
    );
    assert_eq!(
        sandbox.ok("osm-aggregate base.osm --by region:town.poly"),
        "region,count\ntown,1\n"
    );
}

#[test]
fn each_test_of_the_filter_picks_its_actions_and_leaves_their_bytes() {
    let sandbox = town();
    sandbox.osc("osc", "n2 v2 c5 t1 @2,0; -n3 v2 c6 t2; n4 v1 c6 t3 @9,9 name=x");
    sandbox.ok("augment db osc > in; augment db osc | adiff-filter --action create > other; adiff-filter in | cmp - in");
    for (flags, expected) in [
        ("--bbox 1.5,-1,1.6,1", "modify w1,modify r1"),
        ("--filter 'a=b or length:(200000..)'", "delete n3,modify w1,modify r1"),
        ("--filter 'contribution:deletion and contributor:u6'", "delete n3"),
        ("--action create --action delete", "delete n3,create n4"),
        ("--changed name", "create n4"),
        ("--user u5", "modify n2,modify w1,modify r1"),
        ("--user u5 --direct", "modify n2"),
        ("--direct --invert", "modify w1,modify r1"),
    ] {
        assert_eq!(
            heads(sandbox.actions(&format!("adiff-filter in {flags}"))).join(","),
            expected,
            "{flags}"
        );
    }
    assert_eq!(sandbox.ok("adiff-filter -l --action delete other in"), "in\n");
    let odd = "\t<action  type='create'><!-- é --><node lon='1' lat='.5' id='1'/>\r\n</action >";
    sandbox.write(
        "odd",
        format!("<osm>{odd}<action type='create'><node id='2' lat='9' lon='9'/></action></osm>"),
    );
    assert!(
        sandbox
            .ok("adiff-filter odd --bbox 0,0,2,2")
            .ends_with(&format!(">\n{odd}\n  <?excerpt changeset=\"0\"?>\n</osm>\n"))
    );
    sandbox.ok("augment db osc --by changeset | adiff-filter --user u6 | split-adiff out");
    assert_eq!(sandbox.names("out"), ["6.adiff"]);
}

#[test]
fn only_changesets_that_edit_or_reshape_something_in_the_area_are_published() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @1,1; n2 v1 @9,1; n3 v1 @9,9; n4 v1 @50,50; w1 v1 [n1,n2]; w2 v1 [n2,n3]; r1 v1 [w1,w2]",
    );
    sandbox.publish(
        999,
        60,
        "n2 v2 c10 t10 @9,2; n3 v2 c11 t20 @9,8; n4 v2 c12 t30 @51,51; n5 v1 c13 t40 @1,1",
    );
    let run = format!("{RUN} AREA=0,0,2,2 ONRAMP=yes SUMMARY=yes");
    sandbox.ok(&format!("{run} REVIEW=yes"));
    let is_explained =
        |id| sandbox.read(&format!("w/bucket-data/review/{id}.html")).contains("lie outside");
    assert!(is_explained(10) && !is_explained(13));
    assert_eq!(sandbox.read("w/bucket-data/index/999.txt"), "10\n13\n");
    assert_eq!(heads(sandbox.published(10)), ["modify w1", "modify r1"]);
    assert!(sandbox.read("w/bucket-data/summaries/10.json").contains("\"user\":\"u10\""));
    assert_eq!(
        heads(sandbox.actions("zcat < w/bucket-data/replication/minute/999.adiff")),
        ["create n5", "modify w1", "modify r1"]
    );
    assert!(sandbox.ok("osmx-query w/db.osmx").starts_with("nodes: 3\n"));

    // Merged, the new node never was in the area.
    sandbox.publish(1000, 120, "n5 v2 c13 t70 @30,30");
    sandbox.ok(&run);
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["10.adiff"]);
    assert_eq!(sandbox.names("w/bucket-data/summaries"), ["10.json"]);
}

#[test]
fn an_area_may_shrink_but_grows_only_from_a_snapshot() {
    let sandbox = town();
    assert!(sandbox.run(&format!("{RUN} AREA=0,0,9,9")).stderr.contains("does not cover the area"));
    for setting in [
        "AREA=0,0,9.1,9",
        "AREA=0,0,9,9 AREA_MARGIN=1100",
        "AREA=",
        "AREA=0,0,10,9 WORK=other DB=w/db.osmx",
    ] {
        sandbox.fails(&format!("{RUN} BASE= {setting}"), "BASE=");
    }
    sandbox.ok(&format!("{RUN} AREA=0,0,9,9; {RUN} AREA='0, 0, 9, 8'; {RUN} AREA=1,1,2,2 AREA_MARGIN=5000; {RUN} AREA=0,0,9,9 WORK=new"));
    sandbox.fails(&format!("{RUN} BASE= AREA=0,0,9,9"), "cannot serve");
}

#[test]
fn an_extract_with_another_feeds_sequence_starts_by_its_time() {
    for sequence in [5, 4600] {
        let sandbox = town();
        let run =
            format!("{RUN} IMPORT_FLAGS='--sequence {sequence} --timestamp {}'", osm::time(130));
        sandbox.fails(&run, "sequence");
        sandbox.ok(&format!("rm -r w; {run} AREA=0,0,9,9"));
        assert_eq!(sandbox.names("w/bucket-data/changesets"), ["12.adiff"]);
    }
}

#[test]
fn an_extract_on_a_far_wider_feed_is_told_of_area() {
    let sandbox = town();
    assert!(!sandbox.run(RUN).stderr.contains("AREA="));
    sandbox.publish(
        1002,
        240,
        &(10..40).map(|id| format!("n{id} v3 c20 t200 @70,70;")).collect::<String>(),
    );
    assert!(sandbox.run(RUN).stderr.contains("set AREA="));
}

#[test]
fn a_backfill_takes_an_area() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "osh",
        osm::snapshot(&osm::parse("n1 v1 c1 t-9 @1,1; n1 v2 c2 t9 @1,1.5; n2 v1 c3 t9 @5,5")),
    );
    sandbox.ok("make backfill WORK=w HISTORY=osh FROM=2024-05 AREA=0,0,2,2");
    assert_eq!(sandbox.names("w/bucket-data"), ["changesets/2.adiff"]);
    sandbox.ok("make backfill WORK=w HISTORY=osh FROM=2024-05 AREA=4,4,6,6");
    assert_eq!(sandbox.names("w/bucket-data").len(), 2);
}

#[test]
fn files_that_miss_the_area_are_taken_at_one_go_and_give_what_empty_ones_would() {
    let sandbox = town();
    sandbox.osc("far", "n9 v1 c5 t1 @70,70");
    assert_eq!(sandbox.ok("osc-trim db far --bbox 0,0,4,4 --or-nothing"), "");
    (999..1002).for_each(|sequence| sandbox.publish(sequence, sequence as i64 * 60, ""));
    sandbox.ok(&format!("{RUN} ONRAMP=yes; mv w single; {RUN} ONRAMP=yes AREA=-9,-9,9,9; diff -r {{w,single}}/bucket-data"));
    assert_eq!(sandbox.names("w/bucket-data/replication/minute").len(), 4);
    sandbox.refuses(
        "echo 1001 2030-01-01T00:00:00Z | osmx-apply w/db.osmx --empty",
        1,
        "is not the next",
    );
    sandbox.refuses(
        "printf '%s 2030-01-01T00:00:00Z\\n' 1002 1004 | osmx-apply w/db.osmx --empty",
        1,
        "stdin:2: ",
    );
}
