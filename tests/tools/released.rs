//! What each release promised keeps working.
//!
//! `tests/released/<commit>.tar.gz` is a working folder as that release wrote it from the demo town,
//! stopped in the middle of changeset 101. The second has the review on, and a backup. `<commit>.txt`
//! lists its flags, targets, variables and fields.

use crate::support::Sandbox;

#[test]
fn a_released_working_folder_goes_on_with_its_own_scripts_and_with_refreshed_ones() {
    const NEXT: &str = "cp feed/000/001/000.state.txt feed/state.txt; command make -C w run";
    const LAST: &str = "cp feed/000/001/001.state.txt feed/state.txt; command make -C w run";
    for steps in [
        format!("{NEXT}; {LAST}"),
        format!("adiff-init w; {NEXT}; {LAST}"),
        format!("{NEXT}; adiff-init w; {LAST}"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("tar -xzf \"$ROOT/tests/released/ba9419c.tar.gz\"; {steps}"));
        sandbox.ok("adiff-init new; cp w/config.mk new; command make -C new run");
        for folder in ["changesets", "replication", "onramp"] {
            let texts = |work: &str| {
                let folder = format!("{work}/bucket-data/{folder}");
                let names = sandbox.names(&folder).into_iter();
                names
                    .map(|name| (sandbox.read(&format!("{folder}/{name}")), name))
                    .collect::<Vec<_>>()
            };
            assert!(texts("w").len() > 2 && texts("w") == texts("new"), "{steps}: {folder}");
        }
    }
}

#[test]
fn the_second_releases_folder_and_backup_go_on_with_their_comments_and_feed_id() {
    const RUN: &str = "cp feed/000/001/001.state.txt feed/state.txt; command make -C w run";
    for (steps, is_uploaded) in [
        (RUN.into(), false),
        (format!("adiff-init w; {RUN}"), false),
        (format!("rm -r w; adiff-init w; command make -C w restore BACKUP=../saved; {RUN}"), false),
        (format!("{RUN} BUCKET=../remote"), true),
        (format!("adiff-init w; {RUN} BUCKET=../remote"), true),
    ] {
        let sandbox = Sandbox::new();
        if is_uploaded && sandbox.run("command -v rclone").code != 0 {
            assert!(std::env::var_os("NO_SKIP").is_none(), "needs rclone");
            continue;
        }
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
fn every_released_flag_target_variable_and_field_is_there() {
    let sandbox = Sandbox::new();
    sandbox.ok("make demo WORK=.");
    let has_fields = |text: String, words: std::str::SplitWhitespace| {
        let object: serde_json::Value = text.parse().unwrap();
        words.for_each(|field| assert!(object.get(field).is_some(), "{field}"));
    };
    let lists = [include_str!("../released/ba9419c.txt"), include_str!("../released/e967f46.txt")];
    for line in lists.iter().flat_map(|list| list.lines().skip(1)) {
        let (subject, words) = line.split_once(':').unwrap();
        let words = words.split_whitespace();
        match subject {
            "targets" => words.for_each(|target| drop(sandbox.ok(&format!("make -n {target}")))),
            "summary" => has_fields(sandbox.read("demo/bucket-data/summaries/101.json"), words),
            "status" => has_fields(sandbox.ok("make status WORK=demo FORMAT=json"), words),
            "variables" => words.for_each(|name| reaches_a_script(&sandbox, name)),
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

fn reaches_a_script(sandbox: &Sandbox, variable: &str) {
    sandbox.write("work/config.mk", format!("{variable} = given"));
    let seen = sandbox.ok(&format!("make --eval 'show: ; @printenv {variable}' show"));
    assert_eq!(seen, "given\n", "{variable}");
    sandbox.ok(&format!("grep -qw {variable} \"$ROOT\"/scripts/*.sh"));
}
