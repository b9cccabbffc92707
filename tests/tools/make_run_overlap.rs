//! Steps of a run that work side by side.

use crate::support::{RUN, Sandbox, town};

/// Its first file has a backlog of changesets, and the later ones add to the first of those.
fn busy_town() -> Sandbox {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    let backlog = (10..220).map(|id| format!("n{id} v1 c{id} t50 @1,1"));
    sandbox.publish(999, 60, &Vec::from_iter(backlog).join("; "));
    sandbox.publish(1000, 120, "n10 v2 c10 t110 @1,2");
    sandbox.publish(1001, 180, "n10 v3 c10 t170 @1,3");
    sandbox
}

fn shim(sandbox: &Sandbox, tool: &str, before: &str) {
    sandbox.shim(tool, &format!("{before}\nreal \"$@\""));
}

/// No file is augmented before the `last` is downloaded, and that only once the `test` holds.
fn hold_back(sandbox: &Sandbox, last: u64, test: &str) {
    let wait = |test: &str| format!("timeout 60 bash -c 'until [[ {test} ]]; do sleep .02; done'");
    let downloaded = wait("-e w/stage-data/tmp/update/announced");
    let held = format!("[[ $* != *'--sequence {last}'* ]] || {}", wait(test));
    shim(sandbox, "augment", &format!("{downloaded} || exit\n{held} || exit"));
}

#[test]
fn a_backlog_is_merged_beside_the_next_files_to_the_same_result() {
    let sandbox = busy_town();
    sandbox.ok("make import update WORK=plain BASE=base.osm FEED=feed");
    assert!(sandbox.names("plain/bucket-data/changesets").is_empty());
    sandbox.ok("make merge WORK=plain");
    // The last file is taken only once the first is merged, and gc has passed.
    hold_back(&sandbox, 1001, "-e w/stage-data/scanned");
    sandbox.ok(&format!("{RUN} BIN=bin"));
    assert!(sandbox.tree("w/bucket-data") == sandbox.tree("plain/bucket-data"));
}

#[test]
fn gc_beside_a_round_keeps_a_changeset_that_a_later_file_adds_to() {
    let (sandbox, week) = (busy_town(), 7 * 86_400);
    sandbox.publish(1002, week, "");
    sandbox.publish(1003, week + 60, "");
    sandbox.ok("make import update merge WORK=w BASE=base.osm FEED=feed");
    let backlog = (300..510).map(|id| format!("n{id} v1 c{id} t{week} @1,1"));
    sandbox.publish(1004, week + 120, &Vec::from_iter(backlog).join("; "));
    sandbox.publish(1005, week + 180, "");
    sandbox.publish(1006, week + 240, &format!("n9 v1 c11 t{} @1,1", week + 200));
    hold_back(&sandbox, 1006, "! -e w/stage-data/split-adiffs/12");
    sandbox.ok(&format!("{RUN} BIN=bin"));
    assert_eq!(sandbox.published(11).len(), 2);
}

#[test]
fn a_merge_that_fails_beside_the_files_fails_the_run_and_stops_nothing() {
    let sandbox = busy_town();
    shim(&sandbox, "merge-adiffs", "! mkdir has-failed 2> /dev/null || exit 1");
    assert_ne!(sandbox.run(&format!("{RUN} BIN=bin")).code, 0);
    assert_eq!(sandbox.ok("osmx-query w/db.osmx seqnum"), "1001\n");
    assert_eq!(sandbox.names("w/bucket-data/changesets").len(), 210);
}

#[test]
fn the_database_does_not_commit_a_file_that_the_stage_could_not() {
    let sandbox = town();
    sandbox.ok("make import WORK=w BASE=base.osm");
    shim(&sandbox, "stage-commit", "touch w/stage-data/pending");
    assert_ne!(sandbox.run(&format!("{RUN} BIN=bin")).code, 0);
    assert_eq!(sandbox.ok("osmx-query w/db.osmx seqnum"), "998\n");
    sandbox.ok(&format!("rm w/stage-data/pending; {RUN}"));
    assert_eq!(sandbox.names("w/bucket-data/changesets").len(), 3);
}
