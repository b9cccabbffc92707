//! Every version, the Onramp layout, node metadata and backfill.

use crate::support::summary::{actions, heads};
use crate::support::{RUN, Sandbox, osm, town};

#[test]
fn an_adiff_steps_forwards_and_backwards() {
    let sandbox = town();
    sandbox.osc("osc", "n1 v2 c2 t1 @0,1; n1 v3 c1 t2 @0,2; n1 v4 c2 t3 @0,3; -n3 v2 c1 t3; n3 v3 c2 t4 @4,4; w2 v1 c1 t5 [n1]; -r1 v2 c1 t6");
    let content = |db: &str| {
        sandbox.ok(&format!("osmx-export {db} {db}.csv --untagged --overwrite; cat {db}.csv/*; osmx-query {db} | head -9"))
    };
    sandbox.ok("cp db direct; osmx-apply direct osc 999 2024-05-02");
    let base = content("db");
    for by in ["version", "changeset", "file"] {
        sandbox.ok(&format!(
            "augment db osc --by {by} > adiff; adiff-to-osc adiff | osmx-apply db 999 2024-05-02"
        ));
        assert_eq!(content("db"), content("direct"), "{by}");
        sandbox.ok("adiff-to-osc --reverse adiff | osmx-apply --force db 998 2024");
        assert_eq!(content("db"), base, "{by}");
    }
}

#[test]
fn onramp_ids_follow_the_minutes_and_are_never_given_twice() {
    let sandbox = town();
    sandbox.publish(1002, 190, "");
    sandbox.publish(1003, 420, "n2 v2 c13 t400 @1,1");
    sandbox.publish(1004, 6000, "");
    sandbox.ok(&format!("{RUN} ONRAMP=yes ONRAMP_GAP=5"));
    let names =
        ["145", "146", "147", "148", "149", "150", "151", "244"].map(|id| format!("{id}.xml.gz"));
    assert_eq!(sandbox.names("w/bucket-data/onramp/006/118"), names);
    assert_eq!(sandbox.read("w/bucket-data/onramp/status.txt"), "6118244");
    let file = |id: u32| sandbox.read(&format!("w/bucket-data/onramp/006/118/{id}.xml.gz"));
    assert!(
        file(148).contains("replication_id=\"1002\" replication_url=\"feed/000/001/002.osc.gz\"")
    );
    assert!(actions(&file(150)).is_empty() && file(151).contains("uid=\"0\" user=\"\""));
    assert_eq!(heads(actions(&file(151)))[0], "c13 s1 modify n2");
}

#[test]
fn node_metadata_follows_updates() {
    let sandbox = Sandbox::with_map("n1 v1 c5 t1 @0,0; n2 v1 c6 t2 @0,0; n70 v1 c6 t2 @0,0");
    sandbox.osc("osc", "n1 v2 c7 t3 @1,1; -n70 v2 c7");
    sandbox.ok("osmx-import base.osm full --node-metadata; osmx-apply full osc 999 2024-05-02");
    let nodes = sandbox.ok(
        "osmx-query full node 1; osmx-query full node 2; osmx-query full; osmx-query db node 2",
    );
    assert!(
        nodes.contains("00:00:03Z\" uid=\"7\" user=\"u7\"") && nodes.contains("node_metadata: 1\n")
    );
    assert_eq!(nodes.matches("user=\"u6\"").count(), 1);
}

#[test]
fn a_backfill_publishes_whole_the_changesets_that_begin_in_its_range() {
    let sandbox = Sandbox::new();
    let history = "n1 v1 c1 t-50 @0,0; n1 v2 c1 t20 @0,1; n1 v3 c2 t30 @0,2; n1 v4 c3 t86500 @0,3; n2 v1 c2 t900000 @2,2; w1 v1 c1 t-50 [n1]";
    sandbox.write("osh", osm::snapshot(&osm::parse(history)));
    sandbox.ok("make backfill WORK=w HISTORY=osh FROM=2024-05-01 TO=2024-05-02");
    assert_eq!(sandbox.names("w/bucket-data"), ["changesets/2.adiff"]);
    assert_eq!(
        sandbox.published(2),
        ["modify n1: v2@0,1 -> v3@0,2", "create n2: v1@2,2", "modify w1: v1 n1@0,1 -> v1 n1@0,2"]
    );
    sandbox.ok("make backfill WORK=w HISTORY=osh FROM=2024-05-02; make backfill WORK=one HISTORY=osh FROM=2024-05; diff -r {w,one}/bucket-data");

    sandbox.ok("osh-replay osh lists --from 2024-05-01 --whole-changesets");
    assert_eq!(sandbox.ok("cat lists/replication/000/000/*.whole.txt"), "3\n");
    sandbox.ok("make backfill WORK=cut-up HISTORY=osh FROM=2024-05 REPLAY_FLAGS='--edits 1'; diff -r {cut-up,one}/bucket-data");

    sandbox.ok("osh-replay osh cut --from 2024-05-01 --to 2024-05-03");
    let times = sandbox.ok("osc-fetch cut/replication --after 1 | cut -d ' ' -f 2");
    assert_eq!(times, "2024-05-01T00:00:30Z\n2024-05-02T00:01:40Z\n");
}
