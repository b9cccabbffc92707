//! Kills and failing writes. The bucket must end byte for byte as in an undisturbed run.

use std::os::unix::process::CommandExt;

use crate::support::{LAYOUTS, RUN, Sandbox, is_long, town};

const PIPELINE: [&str; 10] = [
    "stage-import",
    "stage-check",
    "stage-fetch",
    "augment",
    "split-adiff",
    "stage-commit",
    "list-staged",
    "merge-adiffs",
    "stage-index",
    "stage-gc",
];

/// Two rounds, the Onramp layout, and last files late enough for gc to drop parts.
fn eventful_town() -> (Sandbox, String) {
    let sandbox = town();
    sandbox.publish(1002, 4 * 86_400, "n2 v2 c13 t345000 @1,1");
    sandbox.publish(1003, 4 * 86_400 + 60, "");
    (sandbox, format!("{RUN} ONRAMP=yes BATCH=3"))
}

/// Kills the whole run before and after calls of each tool, and then again while it recovers.
/// `tests/external` also kills inside the tools.
fn survive_kills(settings: &str, tools: &[&str], first_point: usize) {
    let (sandbox, run) = eventful_town();
    let run = format!("{run} {settings}");
    sandbox.ok(&run);
    let (undisturbed, mut kills) = (sandbox.tree("w/bucket-data"), 0);
    let is_killed = |tool: &str, point: usize| {
        let trap = format!("echo >> $calls; (( $(wc -l < $calls) != {point} )) || kill -KILL 0");
        let calls = sandbox.path("bin/calls");
        sandbox.ok("rm -rf bin");
        let calls = calls.display();
        sandbox.shim(tool, &format!("calls='{calls}'\n{trap}; real \"$@\" || exit; {trap}"));
        let mut command = sandbox.command(&format!("{run} BIN=bin 2> log"));
        let status = command.process_group(0).status().unwrap();
        let has_failed = status.code().is_some_and(|code| code != 0);
        assert!(!has_failed, "{tool} {point}: the run failed\n{}", sandbox.read("log"));
        sandbox.ok("flock w/stage-data/run.lock true");
        sandbox.ok("find w -path '*/bucket-data/*' -type f ! -name '*.txt' -exec gzip -t {} +");
        !status.success()
    };
    let (first, step) = if is_long() { (1, 1) } else { (first_point, 7) };
    for tool in tools {
        for point in (first..).step_by(step) {
            sandbox.ok("rm -r w");
            if !is_killed(tool, point) {
                break;
            }
            kills += 1 + usize::from(is_killed(tool, 2));
            sandbox.ok(&format!("{run}; make gc WORK=w"));
            assert!(sandbox.tree("w/bucket-data") == undisturbed, "{tool} {point}");
            let left = sandbox.ok("find w -name '*.tmp'; list-staged w/stage-data");
            assert_eq!(left, "13\n", "{tool} {point}");
        }
    }
    assert!(kills >= 2 * tools.len(), "{kills}");
}

#[test]
fn kills_between_the_tools_are_healed() {
    survive_kills(&format!("IMPORT_FLAGS={}", LAYOUTS[0]), &PIPELINE, 1);
}

#[test]
fn kills_between_the_tools_are_healed_on_a_packed_database() {
    survive_kills(&format!("IMPORT_FLAGS={}", LAYOUTS[1]), &PIPELINE, 2);
}

#[test]
fn kills_around_the_files_that_miss_an_area_are_healed() {
    survive_kills("ONRAMP=no AREA=-1,-1,3,3", &["osc-trim", "stage-commit", "osmx-apply"], 2);
}

#[test]
fn a_commit_that_stops_at_the_clock_does_not_delay_gc() {
    let (sandbox, run) = eventful_town();
    sandbox.shim(
"stage-commit",
r#"clock=w/stage-data/clock
        read -r file
        if [[ $file == '1003 '* ]]; then mv $clock kept; mkdir $clock; trap 'rmdir $clock; mv kept $clock' EXIT; fi
        real "$@" <<< $file"#,
    );
    assert_ne!(sandbox.run(&format!("{run} BIN=bin")).code, 0);
    sandbox.ok(&format!("{run}; make gc WORK=w"));
    assert_eq!(sandbox.ok("list-staged w/stage-data"), "13\n");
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

/// Bash loses about one in a thousand exit codes of a `<(command)`, and only while the cores are busy.
#[test]
fn a_good_round_never_fails_on_a_busy_machine() {
    let (sandbox, rounds) = (Sandbox::new(), if is_long() { 3000 } else { 50 });
    let failures = sandbox.ok(&format!(
        r#"mkdir bin; printf '#!/bin/sh\necho 1 time 7 url\n' > bin/adiff-helper; chmod +x bin/*
        source "$ROOT/scripts/update.sh"; PATH=bin:$PATH WORK=w sequence=0
        take_file() {{ env true; }}
        rounds() {{ for _ in $(seq {rounds}); do take_round && ((later == 7)) || echo failed; done; }}
        for _ in $(seq 6); do rounds & done; wait"#
    ));
    assert_eq!(failures, "");
}

#[test]
fn a_file_that_fails_does_not_wait_for_the_next_download() {
    let sandbox = town();
    sandbox.shim("stage-fetch", r#"real "$@"; mkfifo never; exec cat never"#);
    sandbox.shim("augment", "exit 1");
    let run = RUN.replacen("make", r#"timeout 60 make -f "$ROOT/Makefile""#, 1);
    assert_eq!(sandbox.run(&format!("{run} BIN=bin")).code, 2);
}
