//! The review's memory, priorities, watches and lists.

use serde_json::{Value, json};

use crate::adiff_summary::comment;
use crate::support::{RUN, Sandbox, gzip, osm, town};

const DAY: i64 = 86_400;

pub fn summary(sandbox: &Sandbox, changeset: u32) -> Value {
    sandbox.read(&format!("w/bucket-data/summaries/{changeset}.json")).parse().unwrap()
}

fn page(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(&format!("w/bucket-data/review/{name}"))
}

#[test]
fn a_changeset_is_reverted_if_another_mapper_undoes_most_of_it_within_90_days() {
    let bad = "n1 v2 c10 t50 @0,1 a=x; n7 v1 c10 t50 @7,7; -n2 v2 c10 t50";
    for (undoing, days, is_reverted) in [
        ("n1 v3 @0,0 a=b c=d; -n7 v2", 89, true),
        ("n2 v3 @3,3; -n7 v2", 1, true),
        ("n1 v3 @0,0 a=b; -n7 v2", 91, false),
        ("n1 v3 @0,1 a=b; -n7 v2", 1, false),
    ] {
        let (sandbox, run) = (
            Sandbox::with_map("n1 v1 @0,0 a=b; n2 v1 @1,1"),
            format!("{RUN} SUMMARY=yes REVIEW=yes"),
        );
        sandbox.publish(999, 60, bad);
        sandbox.publish(1000, days * DAY - 60, "");
        sandbox.publish(1001, days * DAY - 30, "");
        sandbox.ok(&run);
        sandbox.publish(
            1002,
            days * DAY,
            &format!("{undoing};").replace(';', &format!(" c11 t{};", days * DAY)),
        );
        sandbox.ok(&run);
        let links = if is_reverted { [json!([11]), json!([10])] } else { [json!([]), json!([])] };
        assert_eq!(
            [
                summary(&sandbox, 10)["reverted_by"].clone(),
                summary(&sandbox, 11)["reverts"].clone()
            ],
            links,
            "{undoing}"
        );
        assert_eq!(page(&sandbox, "10.html").contains("by <a href=\"11.html\">"), is_reverted);
        assert!(page(&sandbox, "11.html").contains("earlier <a href=\"10.html#node-7\">"));
    }
}

#[test]
fn a_newcomer_is_new_since_a_date_or_by_their_editors_count() {
    for map in ["n1 v1 c2 t-900 @0,0 name=A", "n1 v1 @0,0 name=A"] {
        let sandbox = Sandbox::with_map(map);
        sandbox.publish(999, 60, "n1 v2 c10 t50 @0,0 name=B; n2 v1 c11 t50 @1,1");
        sandbox.ok(&format!("{RUN} SUMMARY=yes"));
        let reasons = summary(&sandbox, 10)["reasons"].to_string();
        assert!(reasons.contains("their first changeset here since 2024-05-01"), "{reasons}");
        assert!(
            summary(&sandbox, 10)["priority"].as_f64() > summary(&sandbox, 11)["priority"].as_f64()
        );

        comment(
            &sandbox,
            5,
            11,
            "Hi\"/><tag k=\"changesets_count\" v=\"1\"/><tag k=\"review_requested\" v=\"yes",
        );
        sandbox.ok(&format!("{RUN} SUMMARY=yes REVIEW=yes CHANGESET_FEED=said"));
        assert_eq!(summary(&sandbox, 11)["reasons"], json!(["their first changeset"]));
        assert_eq!(summary(&sandbox, 11)["tags"]["review_requested"], "yes");
        assert!(page(&sandbox, "11.html").contains("asks for a review"));
    }
}

#[test]
fn a_page_names_what_no_map_shows() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @1,0; n3 v1 @1,1; n4 v1 @4,4 a=b; n5 v1 @5,5 a=b; n6 v1 @6,6 a=b; n7 v1 @7,7 a=b; n8 v1 @8,8 name=A;
        w1 v1 [n1,n2] oneway=yes; w2 v1 [n1,n2,n3,n1]; r1 v1 [w1,w2,n3]; r2 v1 [w1]",
    );
    let edits = "n3 v2 @1,1.000001; -n4 v2; -n5 v2; n6 v2 @6,6; n7 v2 @7,7; n8 v2 @8,8 name=A_; w1 v2 [n2,n1] oneway=yes;
        w2 v2 [n1,n3,n2,n1]; r1 v2 [w1,n3,w2]; r2 v2 [w1];";
    let change = osm::change(&osm::parse(&edits.replace(';', " c10 t50;"))).replace("A_", "A ");
    let (before, after) = change.rsplit_once("role=\"\"").unwrap();
    sandbox.write("feed/000/000/999.osc.gz", gzip(format!("{before}role=\"stop\"{after}")));
    sandbox.state(999, 60);
    sandbox.ok(&format!("{RUN} REVIEW=yes"));
    let page = page(&sandbox, "10.html");
    for words in [
        "moved 11 cm",
        "opposite direction",
        "<b>reversed</b>",
        "members in a new order",
        "1 member with a changed role",
        "only white space changed",
        "A<mark>␣</mark>",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("The same on"));
    for object in ["way-2", "node-4", "node-6", "way-1", "relation-1", "relation-2"] {
        assert!(
            page.contains(&format!("<path data-object=\"{object}\""))
                && page.contains(&format!(" id=\"{object}\"")),
            "{object}"
        );
    }
}

#[test]
fn the_site_is_the_same_however_the_feed_was_cut_and_its_feeds_hold_every_changeset() {
    let (whole, cut) = (Sandbox::with_map("n1 v1 @0,0"), Sandbox::with_map("n1 v1 @0,0"));
    let run = format!("{RUN} SUMMARY=yes REVIEW=yes SITE=https://example.org/r WATCHES=watches");
    for (sequence, day) in [(999, 0), (1000, 0), (1001, 1), (1002, 9)] {
        let second = day * DAY + sequence;
        let node = |id| format!("n{id} v1 c{id} t{second} @0,0 odd={};", id % 2);
        let edits: String = (10..700)
            .filter(|id| id % 4 == sequence % 4 || id % 4 == 2 && sequence == 999)
            .filter(|id| id % 4 != 2 || sequence == 999)
            .map(node)
            .collect();
        for sandbox in [&whole, &cut] {
            sandbox.write("watches", "odd --filter odd=1\n");
            sandbox.publish(sequence as u64, second, &edits);
        }
        cut.ok(&format!("{run} REVIEW_DAYS=10"));
    }
    whole.ok(&format!("{run} REVIEW_DAYS=10"));
    let (ours, theirs) = (whole.tree("w/bucket-data"), cut.tree("w/bucket-data"));
    assert_eq!(
        Vec::from_iter(
            ours.keys().chain(theirs.keys()).filter(|name| ours.get(*name) != theirs.get(*name))
        ),
        [""; 0]
    );
    for (feed, count) in [("feed.atom", 690), ("watch/odd.atom", 345)] {
        let (mut next, mut ids) = (Some(feed.to_owned()), std::collections::BTreeSet::new());
        while let Some(text) = next.map(|name| page(&whole, &name)) {
            assert!(text.matches("<entry>").count() <= 500);
            ids.extend(text.lines().filter(|line| line.ends_with(".html</id>")).map(String::from));
            next = text
                .split_once("prev-archive\" href=\"https://example.org/r/")
                .and_then(|(_, rest)| Some(rest.split_once('"')?.0.into()));
        }
        assert_eq!(ids.len(), count);
    }
    cut.ok(&format!(": > watches; {run}; find w/bucket-data -name '*odd*' | cmp - /dev/null"));
}

#[test]
fn a_feed_that_counts_as_osm_seed_does_is_followed() {
    let sandbox = town();
    comment(&sandbox, 5, 10, "First");
    comment(&sandbox, 6, 11, "Second");
    sandbox.ok("sed -i 's/e: 5/e: 6/; s/e: 4/e: 5/' said/state.yaml said/000/000/*.txt");
    let log = sandbox.run(&format!("{RUN} SUMMARY=yes CHANGESET_FEED=said")).stderr;
    assert!(!log.contains("stage-review"), "{log}");
    assert_eq!([10, 11].map(|id| summary(&sandbox, id)["comment"].clone()), ["First", "Second"]);
}

#[test]
fn a_late_revert_reaches_the_summary_and_the_page_of_any_size() {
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
    for changeset in [10, 11] {
        let summary: serde_json::Value =
            sandbox.read(&format!("w/bucket-data/summaries/{changeset}.json")).parse().unwrap();
        assert_eq!(summary["reverted_by"][0], 12);
        let page = sandbox.read(&format!("w/bucket-data/review/{changeset}.html"));
        assert!(page.contains("12.html"), "{changeset}");
    }
}

#[test]
fn a_new_order_names_the_members_that_moved() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @1,1; n2 v1 @2,2; n3 v1 @3,3; n4 v1 @4,4; n5 v1 @5,5; r1 v1 [n1,n2,n3,n4,n1]; r2 v1 [n1,n2,n3]",
    );
    sandbox.publish(999, 60, "r1 v2 c10 t50 [n5,n1,n1,n2,n3,n4]; r2 v2 c10 t50 [n3,n2,n1]");
    sandbox.ok(&format!("{RUN} REVIEW=yes"));
    let text = sandbox.ok("adiff-show w/bucket-data/changesets/10.adiff");
    let moves = Vec::from_iter(text.lines().filter(|line| line.contains("~ member")));
    assert!(
        matches!(moves[..], [line] if line.contains("node 1") && line.contains("no. 5, after node 4 → no. ")),
        "{text}"
    );
    assert_eq!(page(&sandbox, "10.html").matches("no. 5, after node 4").count(), 1);
    sandbox.ok("adiff-svg w/bucket-data/changesets/10.adiff | grep 'node 1 moved in the list'");
}

#[test]
fn a_members_name_is_withdrawn_with_its_changeset_however_old_the_page_is() {
    for days in [0, 30] {
        let sandbox = Sandbox::with_map("n1 v1 @0,0 name=Pier; r1 v1 [] type=route");
        let run =
            format!("{RUN} REVIEW=yes REVIEW_DAYS=1 MEMORY_DAYS=1 TILES='t/{{z}}/{{x}}/{{y}}'");
        sandbox.publish(999, 60, "n2 v1 c10 t50 @1,1 name=Secret");
        sandbox.publish(1000, 120, "r1 v2 c11 t100 [n1,n2] type=route");
        sandbox.ok(&run);
        sandbox.publish(1001, days * DAY + 180, "");
        sandbox.publish(1002, days * DAY + 240, "");
        sandbox.ok(&run);
        assert!(page(&sandbox, "context/members-11.js").contains("Secret"));
        sandbox.ok("make withdraw WORK=w CHANGESETS=10; absent Secret w/bucket-data");
        assert!(days > 0 || page(&sandbox, "context/members-11.js").contains("Pier"));
        sandbox.ok("make withdraw WORK=w CHANGESETS=11");
        assert!(!sandbox.path("w/bucket-data/review/context/members-11.js").exists());
    }
}

#[test]
fn a_pictures_number_lies_at_the_flags_place() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @0,0.001; n3 v1 @0.002,0; n4 v1 @0.004,0; n5 v1 @0.006,0; n6 v1 @0,-0.001;
        w1 v1 [n6,n1,n2] highway=primary; w2 v1 [n1,n3,n4,n5] highway=primary",
    );
    // The new tag makes all of the road the place of the change.
    sandbox.publish(
        999,
        60,
        "n7 v1 c10 t50 @0.0001,0; w2 v2 c10 t50 [n7,n3,n4,n5] highway=primary lit=yes",
    );
    sandbox.ok(RUN);
    let picture = sandbox.ok("adiff-svg w/bucket-data/changesets/10.adiff");
    let marks = picture
        .split("<circle cx=\"")
        .filter(|rest| rest.split('>').next().unwrap().contains("r=\"10\""));
    let lefts =
        Vec::from_iter(marks.map(|rest| rest.split('"').next().unwrap().parse::<f64>().unwrap()));
    // The road runs through the whole map, 480 wide, and is cut at its west end.
    assert!(picture.contains("cut-off") && lefts.len() >= 2, "{picture}");
    assert!(lefts.iter().all(|left| *left < 100.0), "{lefts:?}");
}

#[test]
#[ignore = "needs rclone"]
fn a_released_row_says_what_was_done_if_its_adiff_is_kept_and_is_no_news_either_way() {
    for (steps, what) in [
        (":", "renamed The Gull"),
        ("rm w/stage-data/review/adiffs/*", "2 modified, 2 changed by members · name"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.ok("tar -xzf \"$ROOT/tests/released/51507a9.tar.gz\"");
        let times = "grep '<updated>' remote/review/feed.atom";
        let before = sandbox.ok(times);
        sandbox.ok(&format!("{steps}; command make -C w run REVIEW_DAYS=8"));
        for name in ["index.html", "feed.atom"] {
            assert!(sandbox.read(&format!("remote/review/{name}")).contains(what), "{name}");
        }
        assert_eq!(sandbox.ok(times), before);
    }
}
