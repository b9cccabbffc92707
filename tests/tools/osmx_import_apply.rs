//! `osmx-import`, `osmx-apply` and `osmx-query`.

use crate::support::{Sandbox, osm, town};

#[test]
fn unsorted_and_history_input_name_their_remedy_and_leave_no_file() {
    let sandbox = Sandbox::new();
    for (versions, remedy) in [
        ("n2 v1 @0,0; n1 v1 @0,0", "osmium sort"),
        ("w1 v1 [n1]; n1 v1 @0,0", "osmium sort"),
        ("n1 v1 @0,0; n1 v2 @0,0", "osmium time-filter"),
        ("-n1 v2", "osmium time-filter"),
    ] {
        sandbox.write("in/osm", osm::snapshot(&osm::parse(versions)));
        sandbox.refuses("osmx-import in/osm in/db", 1, remedy);
        assert_eq!(sandbox.names("in"), ["osm"]);
    }
    town().refuses("osmx-import base.osm db", 1, "exists already");
}

#[test]
fn only_the_next_sequence_is_applied_unless_forced() {
    let sandbox = town();
    sandbox.osc("old", "n1 v1 @7,7");
    sandbox.refuses("osmx-apply db old 1000 2024-05-02", 1, "at sequence 998");
    sandbox.ok("osmx-apply db old 999 2024-05-02");
    assert!(sandbox.ok("osmx-query db node 1").contains("lat=\"0\""));
    sandbox.ok("osmx-apply --force db 5 2024-05-03 < old");
    assert_eq!(
        sandbox.ok("osmx-query db node 1"),
        "<node id=\"1\" version=\"1\" lat=\"7\" lon=\"7\"/>\n"
    );
    assert_eq!(
        sandbox.ok("osmx-query db seqnum; osmx-query db timestamp"),
        "5\n2024-05-03T00:00:00Z\n"
    );
    sandbox.refuses("osmx-query db way 9", 1, "has no way 9");
    sandbox.refuses("augment db old --sequence 7", 1, "not the map before 7");
}

#[test]
fn a_relation_of_32000_members_survives_a_tiny_sort_budget() {
    let members: Vec<String> = (1..=32_000).rev().map(|id| format!("w{id}")).collect();
    let sandbox = Sandbox::new();
    sandbox.write(
        "osm",
        osm::snapshot(&osm::parse(&format!(
            "n1 v1 @0,0; w17 v1 [n1,n1]; r1 v1 [{}]",
            members.join(",")
        ))),
    );
    sandbox.osc("osc", "n1 v2 @1,1");
    assert!(
        sandbox
            .ok("osmx-import osm db --memory 1; osmx-query db")
            .contains("node_way: 1\nnode_relation: 0\nway_relation: 32000\n")
    );
    assert_eq!(sandbox.ok("augment db osc | grep -c '<member'"), "64000\n");
}

#[test]
fn what_is_no_whole_database_is_refused() {
    let sandbox = town();
    sandbox.ok("touch empty; head -c 12288 db > cut");
    sandbox.refuses("osmx-query base.osm", 1, "not an OSMExpress database");
    sandbox.refuses(
        "osmx-apply empty feed/000/000/999.osc.gz 999 2024-05-02",
        1,
        "not an OSMExpress database",
    );
    sandbox.refuses(
        "osmx-apply absent feed/000/000/999.osc.gz 999 2024-05-02",
        1,
        "absent: No such file",
    );
    sandbox.refuses("osmx-query cut node 1", 1, "cut short");
    assert_eq!(sandbox.ok("ls -d *-lock | grep -v '^db\\|^cut' || wc -c < empty"), "0\n");
}

#[test]
fn killed_readers_do_not_use_up_the_slots() {
    let sandbox = town();
    // The first reader stays, so that LMDB cannot simply reset its table. Each then hangs on its list.
    let script = "mkfifo fifo; hang() { augment db feed/000/000/999.osc.gz --by changeset --only fifo & exec 3> fifo; }
                  hang; first=$!; exec 4>&3
                  for i in $(seq 140); do rm fifo; mkfifo fifo; hang; kill -9 $!; wait $! || :; done 2> /dev/null
                  osmx-query db seqnum; kill $first";
    assert_eq!(sandbox.ok(&format!("timeout 60 bash -ec '{script}'")), "998\n");
}

#[test]
fn a_timestamp_long_before_the_databases_is_refused() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.osc("edit", "n1 v2 @1,1");
    sandbox.refuses("osmx-apply db edit 999 2009-05-01", 1, "over a day before");
    sandbox.refuses(
        "echo 999 2009-05-01T00:00:00Z | osmx-apply db --empty",
        1,
        "over a day before",
    );
    // The files that overlap a dump are a few hours older than it.
    sandbox
        .ok("osmx-apply db edit 999 2024-04-30T21:00:00Z; osmx-apply db edit 1000 2009 --any-time");
    assert!(sandbox.run("osmx-apply db edit 1001 2099").stderr.contains("in the future"));
    sandbox.ok("osmx-apply db edit 1002 2024-05-02");
}
