//! The manual's "never", "always" and "only", where no test of a feature holds them already.

use crate::support::{RUN, Sandbox, osm, town};

const DAY: i64 = 86_400;

#[test]
fn an_edit_never_comes_before_its_elements_previous_version() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.osc("osc", "n1 v3 c5 t10 @3,3; n1 v2 c6 t20 @2,2");
    assert_eq!(
        sandbox.actions("augment db osc --by version"),
        ["c6 s1 modify n1: v1@0,0 -> v2@2,2", "c5 s2 modify n1: v2@2,2 -> v3@3,3"]
    );
}

#[test]
fn augment_and_the_trim_only_read_the_database() {
    town().ok("cp db copy; osc=feed/000/000/999.osc.gz
         augment db $osc --by changeset; osc-trim db $osc --bbox 0,0,1,1 --nearby nearby; cmp db copy");
}

#[test]
fn the_value_no_never_makes_a_polygon_and_a_bare_member_is_no_object() {
    let sandbox = Sandbox::new();
    let map = "n1 v1 @0,0; n2 v1 @1,0; n3 v1 @1,1; n4 v1 @9,9;
        w1 v1 [n1,n2,n3,n1] building=yes; w2 v1 [n1,n2,n3,n1] building=no; w3 v1 [] building=yes";
    sandbox.write("osh", osm::snapshot(&osm::parse(map)));
    let ids = |filter: &str| {
        sandbox
            .ok(&format!("osm-aggregate osh --filter '{filter}' --items | grep -o '\"id\":[0-9]*'"))
    };
    assert_eq!(ids("geometry:polygon"), "\"id\":1\n");
    assert_eq!(ids("type:way"), "\"id\":1\n\"id\":2\n");
    assert_eq!(ids("type:node"), "\"id\":4\n");
    sandbox.write("none", "<osm version=\"0.6\"/>");
    for term in ["contributor:u1", "hashtag:a", "editor:iD", "contribution:creation"] {
        let line = format!("osm-aggregate osh --changesets none --filter {term}");
        sandbox.refuses(&line, 2, "--view contribution");
    }
}

#[test]
fn the_lists_of_changesets_hold_only_what_their_options_name() {
    let sandbox = town();
    let ids = |line: &str| sandbox.ok(&format!("{line} | xargs"));
    let changesets = "osc-changesets feed/000/001/000.osc.gz";
    assert_eq!(ids(changesets), "10 11\n");
    assert_eq!(ids(&format!("{changesets} --until {}", osm::time(70))), "10\n");
    sandbox.ok(&format!("{RUN}; rm w/stage-data/changesets/11.*; echo 9 10 > list"));
    for (option, expected) in [
        ("--merged-up-to 1000", "10\n"),
        ("--unmerged", "11\n"),
        ("--pending", "\n"),
        ("--unseen list", "9\n"),
    ] {
        assert_eq!(ids(&format!("list-staged w/stage-data {option}")), expected, "{option}");
    }
    sandbox.ok("rm w/bucket-data/changesets/*; make merge WORK=w");
    assert_eq!(sandbox.names("w/bucket-data/changesets"), ["11.adiff"]);
}

#[test]
fn options_that_only_print_or_record_leave_the_bucket_alone() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN} SUMMARY=yes; rm w/bucket-data/summaries/10.json"));
    let before = sandbox.tree("w/bucket-data");
    assert!(sandbox.ok("stage-review w --summaries --signs").lines().count() >= 3);
    assert_eq!(sandbox.ok("stage-remote w w/bucket-data/index/state.txt --arrived"), "");
    assert_eq!(sandbox.ok("stage-remote w feed/state.txt"), "upload\n");
    sandbox.ok("make withdraw WORK=w CHANGESETS=11 DRY_RUN=yes");
    assert!(sandbox.tree("w/bucket-data") == before);
}

#[test]
fn a_late_revert_reaches_every_summary_and_only_the_page_of_a_small_adiff() {
    let (sandbox, run) = (Sandbox::with_map("n1 v1 @0,0"), format!("{RUN} SUMMARY=yes REVIEW=yes"));
    let mut random = fastrand::Rng::with_seed(1);
    let noise = (0..1500).map(|key| format!("k{key}={:x}{:x} ", random.u128(..), random.u128(..)));
    let large = format!("n3 v1 c11 t50 @3,3 {}", noise.collect::<String>());
    sandbox.publish(
        999,
        60,
        &format!("n2 v1 c10 t50 @2,2 a=b; {large}; {}", large.replace("n3", "n4")),
    );
    sandbox.publish(1000, 30 * DAY, "");
    sandbox.publish(1001, 30 * DAY + 60, "");
    sandbox.ok(&run);
    let undoing = "-n2 v2; -n3 v2; -n4 v2;".replace(';', &format!(" c12 t{};", 30 * DAY + 90));
    sandbox.publish(1002, 30 * DAY + 120, &undoing);
    sandbox.ok(&run);
    for (changeset, is_on_page) in [(10, true), (11, false)] {
        let summary: serde_json::Value =
            sandbox.read(&format!("w/bucket-data/summaries/{changeset}.json")).parse().unwrap();
        assert_eq!(summary["reverted_by"][0], 12);
        let page = sandbox.read(&format!("w/bucket-data/review/{changeset}.html"));
        assert_eq!(page.contains("12.html"), is_on_page, "{changeset}");
    }
}
