//! `split-adiff` and `merge-adiffs`, on our files and other people's.

use serde_json::Value;

use crate::support::summary::heads;
use crate::support::{RUN, Sandbox, osm, town};

const FOREIGN: &str = r#"<osm generator="other"><changeset id="7"><tag k="comment" v="x"/></changeset>
<action type="modify"><old><relation id="1" version="1"><member type="way" ref="1" role=""><nd lat="0" lon="0"/></member></relation></old>
  <new><relation id="1" version="1"><member type="way" ref="1" role=""><nd lat="1" lon="0"/></member></relation></new></action>
<action type="modify"><old><way id="1" version="1"><nd ref="1" lat="0" lon="0"/></way></old>
  <new><way id="1" version="1" changeset="2"><nd ref="1" lat="1" lon="0"/></way></new></action>
<action type="modify"><old><node lon="0" lat="0" version="1" id="1" uid=""/></old>
  <new><node id="1" version="2" changeset="7" lat="1" lon="0"/></new></action>
<action type="create"><new><node id="2" version="1" changeset="8" lat=".5" lon="2"/></new></action>
<action type="modify"><old><node id="2" version="1" lat=".5" lon="2"/></old><new><node id="2" version="2" changeset="8" lat="3" lon="2"/></new></action>
<action type="delete"><old><node id="3" version="1" lat="1" lon="1"/></old><new><node id="3" version="2" lat="1" lon="1"><tag k="a" v="b"/></node></new></action>
</osm>"#;

#[test]
fn foreign_actions_find_their_changesets_and_none_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("in", FOREIGN);
    assert_eq!(sandbox.ok("split-adiff in out"), "out/0.adiff\nout/7.adiff\nout/8.adiff\n");
    assert_eq!(heads(sandbox.actions("cat out/7.adiff")), ["modify n1", "modify w1", "modify r1"]);
    assert_eq!(sandbox.actions("cat out/8.adiff"), ["create n2: v2@2,3"]);
    assert_eq!(sandbox.actions("cat out/0.adiff"), ["delete n3: v1@1,1 -> v2 gone"]);
    let merged = sandbox.ok("merge-adiffs in");
    assert!(!merged.contains("uid=\"\"") && !merged.contains("comment"), "{merged}");
}

#[test]
fn every_grouping_splits_and_merges_to_the_same_bytes() {
    let sandbox = town();
    sandbox.osc(
        "osc",
        "n1 v2 c1 t1 @0,1; n2 v2 c2 t2 @2,2; n1 v3 c1 t3 @0,3; w2 v1 c1 t4 [n1]; w2 v2 c1 t5 [n2]",
    );
    sandbox.ok("for by in changeset version; do augment db osc --by $by | split-adiff $by; done; diff -r changeset version");
    sandbox.ok("augment db osc > whole; augment db osc --by version | merge-adiffs | cmp - whole");
    sandbox
        .ok("sed 's/$/\\r/; s/^ *//' changeset/1.adiff | merge-adiffs | cmp - changeset/1.adiff");
}

#[test]
fn a_cut_or_damaged_adiff_publishes_nothing() {
    let sandbox = town();
    sandbox.ok("augment db feed/000/001/000.osc.gz --by changeset > whole; head -n -1 whole > cut");
    sandbox.refuses("split-adiff cut out", 1, "ends before its last closing tag");
    sandbox.refuses("sed '8s/lat=\"0/lat=\"\\&x;/' whole | split-adiff out", 1, "stdin:8:");
    sandbox.refuses("merge-adiffs whole cut", 1, "cut:");
    assert!(sandbox.names("out").is_empty());
}

#[test]
fn a_merge_larger_than_its_memory_spool_is_whole() {
    let sandbox = Sandbox::with_map(&format!(
        "n1 v1 @0,0; w1 v1 [{}]; r1 v1 [{}]",
        ["n1"; 500].join(","),
        ["w1"; 400].join(",")
    ));
    sandbox.osc("osc", "n1 v2 c1 @1,1");
    sandbox.ok(
        "augment db osc > big; [ $(wc -c < big) -gt 20000000 ]; merge-adiffs big big | cmp - big",
    );
}

#[test]
fn a_second_deletion_replaces_the_tombstone_of_an_earlier_part() {
    let sandbox = town();
    sandbox.osc("999", "-n3 v2 c1 t1");
    sandbox.osc("1000", "n3 v3 c1 t2 @1,1; -n3 v4 c1 t3");
    sandbox.ok("for n in 999 1000; do augment db $n --by changeset | split-adiff p$n; osmx-apply db $n $n 2024-05-02; done");
    assert!(sandbox.actions("cat p1000/1.adiff").is_empty());
    assert_eq!(
        sandbox.actions("merge-adiffs p999/* p1000/*"),
        ["delete n3: v1@5,5 a=b -> v4 gone"]
    );
}

#[test]
fn a_checkpoint_spares_the_first_parts_and_changes_no_byte() {
    const PARTS: &str = "w/stage-data/split-adiffs/20";
    let sandbox = town();
    // Node 9 comes and goes before the checkpoint, and another changeset brings it back.
    sandbox.publish(1002, 240, "n9 v1 c20 t230 @9,9");
    sandbox.publish(1003, 300, "-n9 v2 c20 t290");
    for step in 4..12 {
        let second = 120 + 60 * step;
        sandbox.publish(1000 + step as u64, second, &format!("n1 v{step} c20 t{second} @0,{step}"));
    }
    sandbox.ok(RUN);
    sandbox.publish(1012, 900, "n9 v3 c21 t880 @8,8; n9 v4 c20 t890 @7,7");
    sandbox.ok("make update WORK=w FEED=feed");
    let whole = sandbox.ok(&format!("merge-adiffs {PARTS}/*"));
    let merge_again = format!("merge-adiffs --publish w/bucket-data/changesets {PARTS}/*");
    let spoil =
        |file: &str| format!("cp -p {file} saved; echo junk > {file}; touch -r saved {file}");
    let first = format!("{PARTS}/1002.adiff");

    sandbox.ok(&format!("{}; {merge_again}", spoil(&first)));
    assert_eq!(sandbox.read("w/bucket-data/changesets/20.adiff"), whole);
    assert!(sandbox.published(20).contains(&"create n9: v4@7,7".to_owned()));
    sandbox.fails(&format!("touch {first}; {merge_again}"), "1002.adiff");
    sandbox.ok(&format!("cp -p saved {first}; truncate -s 200 {PARTS}/.merged-*; {merge_again}"));
    assert_eq!(sandbox.read("w/bucket-data/changesets/20.adiff"), whole);
}

#[test]
fn merge_adiffs_publishes_the_parts_that_it_is_given_unless_that_goes_back() {
    let sandbox = town();
    sandbox.ok("make import update WORK=w BASE=base.osm FEED=feed");
    let merge = |parts| {
        format!(
            "merge-adiffs --publish w/bucket-data/changesets w/stage-data/split-adiffs/10/{parts}.adiff"
        )
    };
    sandbox.refuses(&merge("1000"), 1, "would publish a fragment");
    sandbox.ok(&merge("999"));
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v2@0,1");
    sandbox.ok(RUN);
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v3@0,2");
    sandbox.refuses(&merge("999"), 1, "would publish a fragment");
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

#[test]
fn a_split_replaces_no_file_of_other_content_unless_told_to() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.osc("first", "n2 v1 c10 t1 @1,1");
    sandbox.osc("second", "n3 v1 c9 t2 @1,1; n4 v1 c10 t2 @1,1");
    let split = |osc: &str| format!("augment db {osc} --by changeset | split-adiff out");
    sandbox.ok(&split("first"));
    sandbox.ok(&format!("{} --gzip", split("first")));
    let before = sandbox.tree("out");
    sandbox.fails(&split("second"), "out/10.adiff: it exists with other content");
    assert_eq!(sandbox.tree("out"), before);
    sandbox.ok(&format!("{} --overwrite; grep -q 'id=\"4\"' out/10.adiff", split("second")));
    let minutes = "<(augment db first --by changeset) <(augment db second --by changeset)";
    sandbox.ok(&format!("split-adiff {minutes} out --overwrite"));
    assert_eq!(sandbox.read("out/10.adiff").matches("<action").count(), 2);
    sandbox.refuses("split-adiff out/9.adiff -", 2, "DIR cannot be -");
    sandbox.refuses("split-adiff out/9.adiff", 2, "with a folder last");
    sandbox.refuses("split-adiff out/9.adiff ''", 2, "with a folder last");
}
