//! What `ba9419c` released keeps working.
//!
//! `tests/released/ba9419c.tar.gz` is a working folder as that release wrote it from the demo town,
//! with node metadata and Onramp on, stopped in the middle of changeset 101.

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
fn every_released_flag_target_and_variable_is_accepted() {
    let sandbox = Sandbox::new();
    for line in include_str!("../released/ba9419c.txt").lines().skip(1) {
        let (subject, words) = line.split_once(':').unwrap();
        let words = words.split_whitespace();
        match subject {
            "targets" => words.for_each(|target| drop(sandbox.ok(&format!("make -n {target}")))),
            "variables" => words.for_each(|name| reaches_a_script(&sandbox, name)),
            tool if tool.starts_with("osmdbt-") && !cfg!(feature = "postgres") => {}
            tool => {
                let help = sandbox.ok(&format!("{tool} --help"));
                let is_unknown = |flag: &str| {
                    let message = sandbox.run(&format!("{tool} {flag} 1")).stderr;
                    message.contains(&format!("unknown option {flag}"))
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
