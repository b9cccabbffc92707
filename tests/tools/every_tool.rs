//! What holds for every tool, and for the files made from their help.

use crate::support::{ROOT, Sandbox, town};

fn tools() -> Vec<String> {
    let sources = std::fs::read_dir(format!("{ROOT}/src/bin")).unwrap();
    let names = sources
        .map(|entry| entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned());
    names.filter(|name| cfg!(feature = "postgres") || !name.starts_with("osmdbt-")).collect()
}

fn is_helper(tool: &str) -> bool {
    tool == "adiff-helper" || tool == "list-staged"
}

#[test]
fn every_tool_has_help_and_a_version_and_refuses_a_mistyped_flag() {
    let sandbox = Sandbox::new();
    for tool in tools() {
        let help = sandbox.ok(&format!("{tool} --help"));
        assert!(
            help.starts_with(&format!("Usage: {tool} "))
                && (is_helper(&tool) || help.contains("\nExample:\n")),
            "{help}"
        );
        assert!(sandbox.ok(&format!("{tool} --version")).contains(env!("CARGO_PKG_VERSION")));
        let code = if tool.starts_with("osmdbt-") { 3 } else { 2 };
        sandbox.refuses(&format!("{tool} --tpyo"), code, &format!("; see {tool} --help"));
    }
    sandbox.refuses("augment db --by changset", 2, "not one of file, changeset, version");
}

#[test]
fn each_helper_that_the_scripts_call_has_its_own_help_and_name() {
    let sandbox = Sandbox::new();
    let called =
        sandbox.ok("grep -oh 'adiff-helper stage-[a-z]*' \"$ROOT\"/scripts/*.sh | sort -u");
    assert_eq!(called.lines().count(), sandbox.ok("adiff-helper -h").matches("stage-").count());
    for command in called.lines() {
        assert!(sandbox.ok(&format!("{command} -h")).starts_with(&format!("Usage: {command} ")));
        let outcome = sandbox.run(&format!("{command} --tpyo"));
        let name = command.trim_start_matches("adiff-helper ");
        assert!(outcome.stderr.starts_with(&format!("{name}: ")), "{}", outcome.stderr);
        assert!(outcome.stderr.ends_with(&format!("; see {command} --help\n")));
    }
}

#[test]
fn a_closed_stdout_is_quiet_and_a_full_one_is_not() {
    let sandbox = town();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        sandbox.command("augment db feed/000/000/999.osc.gz").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    sandbox.refuses("augment db feed/000/000/999.osc.gz > /dev/full", 1, "stdout: No space left");
}

#[cfg(feature = "postgres")]
#[test]
fn the_reference_and_the_man_pages_come_from_the_help() {
    let sandbox = Sandbox::new();
    sandbox.ok("bash \"$ROOT/scripts/reference.sh\" markdown | diff - \"$ROOT/docs/tools.md\" >&2");
    sandbox.ok("make install DESTDIR=\"$PWD/a root\" PREFIX=/usr");
    assert_eq!(sandbox.names("a root/usr/bin").len(), tools().len());
    assert!(sandbox.read("a root/usr/share/man/man1/augment.1").contains("\\-\\-fill\\-metadata"));
    assert!(sandbox.path("a root/usr/share/osm-adiff/merge.mk").exists());
    assert_eq!(
        sandbox.names("a root/usr/share/man").len(),
        tools().iter().filter(|tool| !is_helper(tool)).count()
    );
    sandbox
        .ok("bash \"$ROOT/scripts/reference.sh\" settings | diff - \"$ROOT/docs/settings.md\" >&2");
}

#[test]
fn a_working_folder_runs_alone_and_refreshes_its_own_scripts() {
    let sandbox = town();
    sandbox.ok(
        "adiff-init w; echo 'FEED = ../feed' >> w/config.mk; echo exit 1 > w/scripts/update.sh",
    );
    sandbox.ok("unset BIN; command make -C w run BASE=../base.osm");
    assert_eq!(sandbox.published(12), ["delete n3: v1@5,5 a=b -> v2 gone"]);
    let help = sandbox.ok("command make -C w help");
    assert!(
        help.contains("make upload")
            && !help.contains("make demo")
            && sandbox.ok("make help").contains("make demo")
    );
    sandbox.refuses("echo all: > Makefile; adiff-init .", 1, "another program's Makefile");
}

/// The test runs itself again as a tool with a bug.
#[test]
fn a_bug_is_reported_with_its_place_and_on_request_with_a_backtrace() {
    if std::env::var_os("AS_A_TOOL").is_some() {
        let bug = || panic!("a bug");
        osm_adiff::cli::run("Usage: tool", |_| {
            std::thread::scope(|scope| scope.spawn(bug).join().unwrap())
        });
        return;
    }
    let sandbox = Sandbox::new();
    let tool =
        format!("'{}' a_bug_is_reported --nocapture", std::env::current_exe().unwrap().display());
    let outcome = sandbox.run(&format!("AS_A_TOOL=1 {tool}"));
    assert_eq!(outcome.code, 1);
    let plain = outcome.stderr;
    assert!(plain.starts_with("tool: internal error at tests/tools/every_tool.rs:"), "{plain}");
    assert!(plain.contains("(a bug)") && plain.lines().count() == 1, "{plain}");
    let traced = sandbox.run(&format!("AS_A_TOOL=1 RUST_BACKTRACE=1 {tool}")).stderr;
    assert!(traced.contains("   3: ") && traced.ends_with(&plain), "{traced}");
}
