//! Settings, and setting up, stopping and watching a working folder.

use crate::support::server::{Fault, Server};
use crate::support::{RUN, town};

#[test]
fn a_bad_value_is_refused_before_anything_changes() {
    let sandbox = town();
    sandbox.write("watches", "# Mine\nroads --filter highway=*\nshops --fliter shop=*\n");
    for (setting, words) in [
        ("REVIEW=maybe", "give yes or no"),
        ("KEEP_DAYS=1", "at least 2"),
        ("CONTEXT=all", "one of geometry, any, none"),
        ("AREA=1,2,3", "WEST,SOUTH,EAST,NORTH"),
        ("AREA=nowhere.geojson", "nowhere.geojson"),
        ("TILES=https://host/tiles", "{z}"),
        ("SITE=example.org", "https://"),
        ("WATCHES=watches", "watches:3:"),
    ] {
        sandbox.fails(&format!("{RUN} {setting}"), words);
        assert!(!sandbox.path("w").exists(), "{setting}");
    }
    sandbox.fails(
        &format!("mkdir few; ln -s $(type -P make bash) few; PATH=$PWD/few; {RUN}"),
        "flock is not on PATH; install util-linux",
    );
}

#[test]
fn a_mistyped_name_is_named_with_the_nearest_and_a_folders_own_are_not() {
    let sandbox = town();
    sandbox.write("w/config.mk", "area = 5,5,6,6\nREVIEW: yes\nBATCH\u{a0}= 1\nHERE = .\nFEED = $(HERE)/feed\nexport RCLONE_CONFIG = x\nSUMMARY = On\n");
    let log = sandbox.run("make run WORK=w BASE=base.osm").stderr;
    let warnings = Vec::from_iter(log.lines().filter(|line| line.contains("config.mk:")));
    assert_eq!(warnings.len(), 3, "{log}");
    assert!(
        warnings
            .iter()
            .zip(["is AREA", "REVIEW =", "is BATCH"])
            .all(|(line, words)| line.contains(words)),
        "{log}"
    );
    assert!(sandbox.path("w/bucket-data/summaries/10.json").exists());
}

#[test]
fn a_folder_remembers_its_feed_and_area_and_keeps_a_password_to_its_owner() {
    let sandbox = town();
    let server = Server::new(sandbox.path("feed"));
    let feed = server.url.replace("://", "://me:secret@");
    sandbox.ok("make import WORK=w BASE=base.osm AREA=4,4,6,6 AREA_MARGIN=50");
    sandbox.ok(&format!("make run WORK=w FEED={feed}"));
    sandbox.publish(1002, 240, "n7 v1 c13 t200 @5,5; n8 v1 c14 t200 @9,9");
    assert_eq!(
        sandbox.ok("make run WORK=w; grep -rl secret w | xargs stat -c '%n %a'"),
        "w/stage-data/settings 600\n"
    );
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["12.adiff", "13.adiff"]);
    sandbox.write("w/config.mk", format!("CHANGESET_FEED = {feed}\nFETCH_FLAGS = --header 'Cookie: secret'\nBUCKET = :s3,key=secret:adiffs\n"));
    let shown = sandbox.ok("make config WORK=w BATCH=2");
    assert!(!shown.contains("secret"), "{shown}");
    for (start, origin) in [
        ("FEED = http", "remembered"),
        ("AREA_MARGIN = 50", "remembered"),
        ("BATCH = 2", "command line"),
        ("BUCKET", "config.mk"),
        ("KEEP_DAYS = 3", "default"),
    ] {
        assert!(
            shown.lines().any(|line| line.starts_with(start) && line.ends_with(origin)),
            "{start}\n{shown}"
        );
    }
}

#[test]
fn a_snapshot_is_downloaded_and_checked() {
    let sandbox = town();
    let server = Server::new(sandbox.path(""));
    let run =
        format!("make run WORK=w FEED=feed BASE={}/base.osm FETCH_FLAGS='--retries 0'", server.url);
    sandbox.fails(&format!("md5sum < db > base.osm.md5; {run}"), "differs from its .md5");
    server.fail("base.osm", Fault::Status(503), 1);
    sandbox.fails(&format!("md5sum base.osm > base.osm.md5; {run}"), "run again");
    sandbox.ok(&run);
    assert!(
        sandbox.published(12).len() == 1 && !sandbox.path("w/stage-data/tmp/snapshot").exists()
    );
}

#[test]
fn the_status_is_a_health_check() {
    let sandbox = town();
    sandbox.ok(RUN);
    sandbox.fails("make status WORK=w MAX_LAG=600", "the feed itself is late");
    let now: i64 =
        sandbox.ok("echo $(( $(date +%s) - $(date -ud 2024-05-01 +%s) ))").trim().parse().unwrap();
    sandbox.publish(1002, now, "");
    sandbox.fails("make status WORK=w MAX_LAG=6000", "we are behind the feed");
    sandbox.fails("make update status WORK=w MAX_LAG=6000", "the merge or the upload is late");
    sandbox.ok("make run status WORK=w MAX_LAG=6000");
    sandbox.fails(
        "make status WORK=w MAX_LAG=6000 SUMMARY=yes CHANGESET_FEED=none",
        "the comments are late",
    );
}

#[test]
fn a_signal_to_make_alone_ends_its_children_and_frees_the_locks() {
    for signal in ["TERM", "INT", "KILL"] {
        let sandbox = town();
        // The feed's state is a pipe that nobody writes to. A job in the background may ignore SIGINT.
        sandbox.ok(&format!(
            "make import WORK=w BASE=base.osm; mv feed/state.txt state; mkfifo feed/state.txt; set -m
            (exec env --default-signal=INT make -f \"$ROOT/Makefile\" run WORK=w FEED=feed) & exec 3> feed/state.txt; kill -{signal} $!
            flock -w 60 w/stage-data/run.lock true; mv state feed/state.txt; {RUN}"
        ));
        assert_eq!(sandbox.published(12).len(), 1);
    }
}

#[test]
fn a_restored_folder_has_its_settings_and_files_and_spares_the_originals_database() {
    let sandbox = town();
    sandbox.write("far/town.poly", "town\n1\n-1 -1\n9 -1\n9 9\n-1 9\nEND\nEND\n");
    sandbox.write("far/watches", "all --area town.poly\n");
    sandbox.ok("adiff-init w; mkdir w/mended; printf '%s\\n' {AREA=$PWD/far/town.poly,WATCHES=$PWD/far/watches,DB=$PWD/far/db,REVIEW=yes} >> w/config.mk");
    sandbox.ok(&format!(
        "{RUN}; make backup WORK=w BACKUP=saved; make restore WORK=moved BACKUP=saved DB=far/db"
    ));
    sandbox.publish(1002, 240, "n2 v2 c10 t200 @1,1");
    sandbox.ok("mv far/town.poly far/watches .; command make -C moved run; make run WORK=moved DB=far/db; test -d moved/mended");
    assert_eq!(sandbox.ok("osmx-query far/db seqnum"), "1001\n");
    sandbox.ok(&format!("mv town.poly watches far; {RUN}"));
    assert!(sandbox.tree("w/bucket-data") == sandbox.tree("moved/bucket-data"));
    sandbox.ok("echo BUCKET = far:away >> w/config.mk; make backup WORK=w BACKUP=saved");
    assert!(
        sandbox
            .run("make restore WORK=third BACKUP=saved")
            .stderr
            .contains("the original's BUCKET")
    );
}

#[test]
fn the_order_is_command_line_then_config_then_remembered_and_turning_off_takes_saying_so() {
    let sandbox = town();
    let days =
        |more: &str| sandbox.ok(&format!("make config WORK=w {more} | grep ^REVIEW_DAYS | xargs"));
    sandbox.ok(&format!("{RUN} REVIEW=yes REVIEW_DAYS=5"));
    assert_eq!(days(""), "REVIEW_DAYS = 5 # remembered\n");
    sandbox.write("w/config.mk", "REVIEW_DAYS = 6\n");
    assert_eq!(days(""), "REVIEW_DAYS = 6 # config.mk\n");
    assert_eq!(days("REVIEW_DAYS=8"), "REVIEW_DAYS = 8 # command line\n");
    for (changeset, setting, has_page) in
        [(13, "", true), (14, "REVIEW=no", false), (15, "", false)]
    {
        sandbox.publish(989 + changeset, 240, &format!("n{changeset} v1 c{changeset} t200 @1,1"));
        // From another folder, so that a remembered path must hold there too.
        sandbox.ok(&format!("cd w; make run WORK=. {setting}"));
        assert_eq!(
            sandbox.path(&format!("w/bucket-data/review/{changeset}.html")).exists(),
            has_page
        );
    }
}

#[test]
fn a_slip_on_the_command_line_stops_the_command_and_the_environment_sets_nothing() {
    let sandbox = town();
    for (slip, words) in [
        ("REVEIW=yes", "the nearest is REVIEW"),
        ("dry-run=yes", "is no setting"),
        ("SIMULATE=1", "is no setting"),
        ("DRY_RUN=yes", "has no dry run"),
    ] {
        sandbox.fails(&format!("{RUN} {slip}"), words);
        assert!(!sandbox.path("w").exists(), "{slip}");
    }
    let log = sandbox.run(&format!("mkdir remote; BUCKET=remote {RUN} RCLONE_CONFIG=none")).stderr;
    assert!(
        log.contains("BUCKET is in the environment")
            && sandbox.names("remote").is_empty()
            && sandbox.published(12).len() == 1,
        "{log}"
    );
    sandbox.ok(
        "DRY_RUN=yes make withdraw WORK=w CHANGESETS=12; test -e w/bucket-data/changesets/12.adiff",
    );
    sandbox.write("w/config.mk", "BATCH ?= 3\n");
    assert!(sandbox.ok("BATCH=4 make config WORK=w").contains("BATCH = 4 "));
}

#[test]
fn what_was_given_for_one_snapshot_feed_or_run_does_not_outlast_it() {
    let sandbox = town();
    let shown =
        |name: &str| sandbox.ok(&format!("make config WORK=w | grep -c '^{name} = [^ ]' || :"));
    sandbox.ok(&format!("{RUN} IMPORT_FLAGS='--sequence 998 --timestamp=2024-05' CHANGESET_FEED=said; {RUN} CHANGESET_FEED="));
    assert_eq!([shown("IMPORT_FLAGS"), shown("CHANGESET_FEED")], ["0\n", "1\n"]);
    let (first, second) = (Server::new(sandbox.path("feed")), Server::new(sandbox.path("feed")));
    sandbox.ok(&format!("make run WORK=w FEED={} FETCH_FLAGS='--header Cookie:secret'", first.url));
    assert_eq!(shown("FETCH_FLAGS"), "1\n");
    sandbox.ok(&format!("make run WORK=w FEED={}", second.url));
    assert_eq!(shown("FETCH_FLAGS"), "0\n");
    sandbox.fails("make run WORK=w FEED=nowhere", "not found");
    sandbox.ok("make run WORK=w");
}

#[test]
fn make_imports_a_packed_database_unless_it_is_asked_for_the_other_layout() {
    let sandbox = town();
    let is_packed = |path: &str| sandbox.run(&format!("grep -q packed_nodes {path}")).code == 0;
    for (flags, expected) in
        [("", true), ("--memory=8", true), ("--express", false), ("--node-metadata", false)]
    {
        sandbox.ok(&format!("rm -rf w; make import WORK=w BASE=base.osm IMPORT_FLAGS={flags}"));
        assert_eq!(is_packed("w/db.osmx"), expected, "{flags}");
    }
    assert!(!is_packed("db"));
}

#[test]
fn minutes_that_onramp_was_off_for_are_not_given_as_empty() {
    let sandbox = town();
    for (state, switch) in [("000/999", "yes"), ("001/000", "no"), ("001/001", "yes")] {
        sandbox.ok(&format!("cp feed/000/{state}.state.txt feed/state.txt; {RUN} ONRAMP={switch}"));
    }
    assert_eq!(
        sandbox.names("w/bucket-data/onramp"),
        ["006/118/145.xml.gz", "006/118/147.xml.gz", "status.txt"]
    );
}
