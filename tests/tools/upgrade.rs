//! What each release stored opens, and what the last one documented is still there.
//!
//! `tests/released/<commit>.tar.gz` is a working folder as that release wrote it from the demo town,
//! stopped in the middle of changeset 101. The later ones have the review on, and a backup.
//! `documented.txt` lists the flags, targets, settings and fields that users rely on.

use crate::support::Sandbox;

const TO_THE_END: &str = "cp feed/000/001/001.state.txt feed/state.txt; command make -C w run";
const RESTORE: &str = "rm -r w; adiff-init w; command make -C w restore BACKUP=../saved";

#[test]
fn a_folder_that_cannot_refresh_itself_stops_unharmed_and_names_the_remedy() {
    for release in ["ba9419c", "e967f46"] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("tar -xzf \"$ROOT/tests/released/{release}.tar.gz\""));
        let before = (sandbox.tree("w/bucket-data"), sandbox.tree("w/stage-data/split-adiffs"));
        let outcome = sandbox.run(TO_THE_END);
        // The second of them first calls a helper that is no longer a program.
        let is_ours = |line: &&str| {
            !line.starts_with("make") && !line.ends_with("stage-check: command not found")
        };
        let lines = Vec::from_iter(outcome.stderr.lines().filter(is_ours));
        assert!(
            outcome.code != 0 && matches!(lines[..], [line] if line.contains("run adiff-init")),
            "{lines:?}"
        );
        assert!(
            before == (sandbox.tree("w/bucket-data"), sandbox.tree("w/stage-data/split-adiffs"))
        );
    }
}

#[test]
fn the_first_releases_folder_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!(
        "tar -xzf \"$ROOT/tests/released/ba9419c.tar.gz\"; adiff-init w; {TO_THE_END}"
    ));
    sandbox.ok("adiff-init new; cp w/config.mk new; command make -C new run");
    for folder in ["changesets", "replication", "onramp"] {
        let texts = |work: &str| {
            let folder = format!("{work}/bucket-data/{folder}");
            let names = sandbox.names(&folder).into_iter();
            Vec::from_iter(names.map(|name| (sandbox.read(&format!("{folder}/{name}")), name)))
        };
        assert!(texts("w").len() > 2 && texts("w") == texts("new"), "{folder}");
    }
}

/// It was run with REVIEW, SUMMARY and ONRAMP on its command line, which these runs leave off.
#[test]
#[ignore = "needs rclone"]
fn the_third_releases_folder_refreshes_itself_and_its_backup_is_restored() {
    for steps in [":", RESTORE] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("tar -xzf \"$ROOT/tests/released/74dc7b5.tar.gz\"; cp w/config.mk w/watches .; {steps}; {TO_THE_END}"));
        sandbox.ok("adiff-init new; cp config.mk watches new; command make -C new run REVIEW=yes SUMMARY=yes ONRAMP=yes BUCKET= IMPORT_FLAGS=--express");
        let (ours, fresh) = (sandbox.tree("remote"), sandbox.tree("new/bucket-data"));
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(fresh.keys()), "{steps}");
        for name in
            ours.keys().filter(|name| !name.starts_with("review") && !name.starts_with("summaries"))
        {
            assert!(ours[name] == fresh[name], "{name} {steps}");
        }
        assert!(sandbox.read("remote/review/watch/roads.atom").contains("small fixes"));
        assert!(!sandbox.path("w/scripts/run.sh").exists());
    }
}

#[test]
#[ignore = "needs rclone"]
fn the_third_releases_folder_owns_its_remote_after_an_upload_with_nothing_to_send() {
    let sandbox = Sandbox::new();
    sandbox.ok("tar -xzf \"$ROOT/tests/released/74dc7b5.tar.gz\"");
    sandbox.ok("command make -C w upload; cp -r w copy");
    sandbox.fails("command make -C copy upload", "belongs to the working folder");
}

#[test]
fn the_changelogs_make_config_works_before_the_scripts_are_refreshed() {
    for release in ["74dc7b5", "51507a9"] {
        let shown = Sandbox::new().ok(&format!(
            "tar -xzf \"$ROOT/tests/released/{release}.tar.gz\"; command make -C w config BATCH=2"
        ));
        assert!(shown.contains("BUCKET = ../remote") && shown.contains("BATCH = 2"), "{shown}");
    }
}

/// It remembers its area, its hook and its review, and has moved since, together with its remote.
#[test]
#[ignore = "needs rclone"]
fn the_fourth_releases_folder_and_backup_go_on_with_all_that_they_remember() {
    for steps in [":", &format!("cp -p w/hook .; {RESTORE}; cp -p hook w")] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!(
            "tar -xzf \"$ROOT/tests/released/51507a9.tar.gz\"; rm w/hooked; {steps}; {TO_THE_END}"
        ));
        sandbox.ok("adiff-init new; cp w/{config.mk,watches} new; command make -C new run REVIEW=yes SUMMARY=yes ONRAMP=yes BUCKET= WATCHES=watches AREA=-30.01,-20.01,-29.99,-19.99");
        let (ours, fresh) = (sandbox.tree("remote"), sandbox.tree("new/bucket-data"));
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(fresh.keys()), "{steps}");
        for name in ours.keys().filter(|name| !name.starts_with("review")) {
            assert!(ours[name] == fresh[name], "{name} {steps}");
        }
        assert!(sandbox.read("remote/review/watch/roads.atom").contains("small fixes"));
        assert_eq!(sandbox.read("w/hooked"), "1000\n1001\n");
        assert!(!sandbox.read("w/stage-data/remotes").contains("\"owner\": null"));
    }
}

/// It follows `src`. It has dropped the second minute of 10, given up on 11, missed the feed's file
/// with 12, left what 13 wrote on its remote, and seen a state file from 2052.
#[test]
#[ignore = "needs rclone"]
fn the_fourth_releases_follower_gets_all_that_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.ok("tar -xzf \"$ROOT/tests/released/51507a9-follower.tar.gz\"; command make -C t run");
    assert_eq!(
        sandbox.names("remote/changesets"),
        ["10.adiff", "11.adiff", "12.adiff", "14.adiff"]
    );
    sandbox.ok("grep -q Third remote/review/10.html; absent Secret remote; absent 'could not be had' remote");
    sandbox.fails("command make -C t status MAX_LAG=600", "s old");
}

#[test]
#[ignore = "needs rclone"]
fn the_second_releases_folder_and_backup_go_on_with_their_comments_and_feed_id() {
    for (steps, is_uploaded) in [
        (format!("adiff-init w; {TO_THE_END}"), false),
        (format!("{RESTORE}; {TO_THE_END}"), false),
        (format!("adiff-init w; {TO_THE_END} BUCKET=../remote"), true),
    ] {
        let sandbox = Sandbox::new();
        sandbox.ok("tar -xzf \"$ROOT/tests/released/e967f46.tar.gz\"; mkdir remote; adiff-init new; cp w/config.mk new");
        let id = sandbox.ok("grep -m 1 '<id>' w/bucket-data/review/feed.atom");
        // The released folder has read all the comments, which the feed then no longer has.
        sandbox.ok(&format!("mv changeset-feed/000/000/001.osm.gz kept; {steps}"));
        sandbox.ok("mv kept changeset-feed/000/000/001.osm.gz; command make -C new run");
        let bucket = if is_uploaded { "remote" } else { "w/bucket-data" };
        let (ours, fresh) = (sandbox.tree(bucket), sandbox.tree("new/bucket-data"));
        assert!(ours.keys().eq(fresh.keys()), "{steps}");
        for name in
            ours.keys().filter(|name| !name.starts_with("review") && !name.starts_with("summaries"))
        {
            assert_eq!(
                sandbox.read(&format!("{bucket}/{name}")),
                sandbox.read(&format!("new/bucket-data/{name}")),
                "{steps}"
            );
        }
        assert!(sandbox.read(&format!("{bucket}/review/feed.atom")).contains(&id));
        for (name, words) in
            [("summaries/101.json", "#harbourwalk"), ("review/103.html", "small fixes")]
        {
            assert!(sandbox.read(&format!("{bucket}/{name}")).contains(words), "{steps}");
        }
    }
}

#[test]
fn every_documented_flag_target_variable_and_field_is_there() {
    let sandbox = Sandbox::new();
    sandbox.ok("make demo WORK=.");
    let has_fields = |text: String, words: std::str::SplitWhitespace| {
        let object: serde_json::Value = text.parse().unwrap();
        words.for_each(|field| assert!(object.get(field).is_some(), "{field}"));
    };
    for line in include_str!("../released/documented.txt").lines().skip(1) {
        let (subject, words) = line.split_once(':').unwrap();
        let words = words.split_whitespace();
        match subject {
            "targets" => words.for_each(|target| drop(sandbox.ok(&format!("make -n {target}")))),
            "summary" => has_fields(sandbox.read("demo/bucket-data/summaries/101.json"), words),
            "status" => has_fields(sandbox.ok("make status WORK=demo FORMAT=json"), words),
            "variables" => {
                words.for_each(|name| drop(sandbox.ok(&format!("make config WORK=none {name}="))))
            }
            tool if tool.starts_with("osmdbt-") && !cfg!(feature = "postgres") => {}
            tool => {
                let help = sandbox.ok(&format!("{tool} --help"));
                let is_unknown = |flag: &str| {
                    // Some options count only beside another.
                    let others: &[&str] = match tool {
                        "osc-fetch" => &["", "--after 1", "--at 2024"],
                        "osmdbt-fake-log" if flag == "--tpyo" => &["-t 2024-01-01T00:00:00Z"],
                        _ => &[""],
                    };
                    others.iter().all(|other| {
                        let message = sandbox.run(&format!("{tool} {flag} 1 {other}")).stderr;
                        message.contains(&format!("unknown option {flag}"))
                    })
                };
                assert!(is_unknown("--tpyo"), "{tool}");
                for flag in words {
                    assert!(help.contains(flag) && !is_unknown(flag), "{tool} {flag}");
                }
            }
        }
    }
}

/// No new edit comes.
#[test]
#[ignore = "needs rclone"]
fn the_fourth_releases_links_to_osm_revert_are_mended() {
    let sandbox = Sandbox::new();
    sandbox.ok("tar -xzf \"$ROOT/tests/released/51507a9.tar.gz\"");
    let pages = ["remote/review/101.html", "remote/review/mapper/2.html"];
    assert!(pages.iter().all(|page| sandbox.read(page).contains("?changesets=\"")));
    sandbox.ok("command make -C w run");
    assert!(pages.iter().all(|page| sandbox.read(page).contains("?changesets=101\"")));
}
