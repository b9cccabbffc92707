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
    let script = format!("#!/bin/bash\n{before}\nPATH=${{PATH#*:}} exec {tool} \"$@\"\n");
    sandbox.write(&format!("bin/{tool}"), script);
    sandbox.ok("chmod +x bin/*");
}

#[test]
fn a_backlog_is_merged_beside_the_next_files_to_the_same_result() {
    let sandbox = busy_town();
    sandbox.ok("make import update WORK=plain BASE=base.osm FEED=feed");
    assert!(sandbox.names("plain/bucket-data/changesets").is_empty());
    sandbox.ok("make merge WORK=plain");
    // The last file is taken only once the first is merged, and gc has passed.
    let wait =
        "timeout 60 bash -c 'until [[ -e w/stage-data/scanned ]]; do sleep .02; done' || exit";
    shim(&sandbox, "augment", &format!("[[ $* != *'--sequence 1001'* ]] || {wait}"));
    sandbox.ok(&format!("{RUN} BIN=bin"));
    assert!(sandbox.tree("w/bucket-data") == sandbox.tree("plain/bucket-data"));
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
