//! Kills and failing writes. The bucket must end byte for byte as in an undisturbed run.

use std::os::unix::process::CommandExt;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{RUN, Sandbox, town};

/// Two rounds, the Onramp layout, and last files late enough for gc to drop parts.
fn eventful_town() -> (Sandbox, String) {
    let sandbox = town();
    sandbox.publish(1002, 4 * 86_400, "n2 v2 c13 t345000 @1,1");
    sandbox.publish(1003, 4 * 86_400 + 60, "");
    (sandbox, format!("{RUN} ONRAMP=yes BATCH=3"))
}

fn survive_kills(seed: u64, wanted: usize) {
    let (sandbox, run) = eventful_town();
    let start = Instant::now();
    sandbox.ok(&run);
    let (duration, undisturbed) = (start.elapsed(), sandbox.tree("w/bucket-data"));
    let (mut random, mut kills) = (fastrand::Rng::with_seed(seed), 0);
    while kills < wanted {
        sandbox.ok("rm -r w");
        for share in [1.0, 0.5] {
            let mut child =
                sandbox.command(&format!("{run} 2> /dev/null")).process_group(0).spawn().unwrap();
            std::thread::sleep(duration.mul_f64(random.f64() * share));
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            let status = child.wait().unwrap();
            assert!(status.code().is_none_or(|code| code == 0), "a run after a kill failed");
            kills += usize::from(!status.success());
            sandbox.ok("mkdir -p w/stage-data; flock w/stage-data/run.lock true");
            sandbox.ok("find w -path '*/bucket-data/*' -type f ! -name '*.txt' -exec gzip -t {} +");
        }
        sandbox.ok(&run);
        assert!(sandbox.tree("w/bucket-data") == undisturbed, "seed {seed}, after {kills} kills");
        assert_eq!(sandbox.ok("find w -name '*.tmp'; list-staged w/stage-data"), "13\n");
    }
}

#[test]
fn a_hundred_seeded_kills() {
    survive_kills(1, 100);
}

#[test]
fn a_hundred_more_seeded_kills() {
    survive_kills(2, 100);
}

#[test]
fn writes_that_fail_at_any_size_are_healed() {
    let (sandbox, run) = eventful_town();
    sandbox.ok(&run);
    let undisturbed = sandbox.tree("w/bucket-data");
    for (prepare, bytes) in [":", "make import WORK=w BASE=base.osm"]
        .into_iter()
        .flat_map(|step| [0, 30, 300, 450, 9000].map(|bytes| (step, bytes)))
    {
        sandbox.ok(&format!("rm -r w; {prepare}"));
        assert_ne!(
            sandbox.run(&format!("prlimit --fsize={bytes} --pid $$; {run}")).code,
            0,
            "{bytes}"
        );
        sandbox.ok(&run);
        assert!(sandbox.tree("w/bucket-data") == undisturbed, "{bytes}");
    }
}

#[test]
fn a_failure_early_in_a_pipe_stops_the_file_from_being_applied() {
    let sandbox = town();
    sandbox.ok(r#"mkdir bin
        printf '#!/bin/bash\n"%s/augment" "$@"; [[ $* != *changeset* ]]\n' "$BIN" > bin/augment; chmod +x bin/augment"#);
    assert_ne!(sandbox.run(&format!("{RUN} BIN=bin")).code, 0);
    assert_eq!(sandbox.ok("osmx-query w/db.osmx seqnum"), "998\n");
}
