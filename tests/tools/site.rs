//! The review's memory, priorities, watches and lists.

use serde_json::{Value, json};

use crate::review::comment;
use crate::support::{RUN, Sandbox, gzip, osm, town};

const DAY: i64 = 86_400;

fn summary(sandbox: &Sandbox, changeset: u32) -> Value {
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
fn a_mapper_is_new_only_on_evidence() {
    for (map, is_new) in [("n1 v1 c2 t-900 @0,0 name=A", true), ("n1 v1 @0,0 name=A", false)] {
        let sandbox = Sandbox::with_map(map);
        sandbox.publish(999, 60, "n1 v2 c10 t50 @0,0 name=B; n2 v1 c11 t50 @1,1");
        sandbox.ok(&format!("{RUN} SUMMARY=yes"));
        let reasons = summary(&sandbox, 10)["reasons"].to_string();
        assert_eq!(
            ["their first changeset here", "overwrote another mapper's name"]
                .map(|words| reasons.contains(words)),
            [is_new; 2]
        );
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
    for object in ["node-3", "node-4", "node-6", "way-1", "relation-1", "relation-2"] {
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
    cut.ok(&format!(": > watches; {run}; ! find w/bucket-data | grep odd"));
}

#[test]
fn a_feed_that_counts_as_osm_seed_does_is_followed() {
    let sandbox = town();
    comment(&sandbox, 5, 10, "First");
    comment(&sandbox, 6, 11, "Second");
    sandbox.ok("sed -i 's/e: 5/e: 6/; s/e: 4/e: 5/' said/state.yaml said/000/000/*.txt");
    let log = sandbox.run(&format!("{RUN} SUMMARY=yes CHANGESET_FEED=said")).stderr;
    assert!(!log.contains("stage-comments"), "{log}");
    assert_eq!([10, 11].map(|id| summary(&sandbox, id)["comment"].clone()), ["First", "Second"]);
}

#[test]
fn a_withdrawal_also_hides_a_node_whose_changeset_the_database_does_not_keep() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    let run = format!("{RUN} SUMMARY=yes REVIEW=yes ONRAMP=yes");
    sandbox.publish(999, 60, "n1 v2 c10 t50 @7.654321,0");
    sandbox.ok(&run);
    assert!(
        sandbox.ok("make withdraw WORK=w CHANGESETS=10 DRY_RUN=yes").contains("minute/999.adiff\n")
    );
    assert_eq!(sandbox.published(10).len(), 1);
    sandbox.ok("make withdraw WORK=w CHANGESETS=10");
    sandbox.publish(1000, 120, "n1 v3 c11 t70 @0,0; n2 v1 c10 t80 @7.654321,1");
    sandbox.write("osh", osm::snapshot(&osm::parse("n1 v1 c1 t-900000 @0,0; n1 v2 c10 t50 @7.654321,0; n1 v3 c11 t70 @0,0; n3 v1 c12 t900000 @0,0")));
    sandbox.ok(&format!("{run}; make backfill WORK=w HISTORY=osh FROM=2024"));
    assert!(
        sandbox
            .read("w/bucket-data/changesets/11.adiff")
            .contains("<node id=\"1\" version=\"2\"/>")
    );
    assert_eq!(sandbox.read("w/bucket-data/withdrawn.txt"), "10\n");
    sandbox.ok("! find w/{bucket,stage}-data -type f | xargs gzip -dcf | grep -ac 7.654321; ! find w/bucket-data | grep '/10\\.'");
}

#[test]
fn merge_adiffs_publishes_the_parts_that_it_is_given_unless_that_goes_back() {
    let sandbox = town();
    sandbox.ok("make import update WORK=w BASE=base.osm FEED=feed");
    let merge = |parts| {
        format!(
            "merge-adiffs --publish w/bucket-data/changesets w/stage-data/split-adiffs/10/{parts}.adiff"
        )
    };
    sandbox.refuses(&merge("1000"), 1, "would publish a fragment");
    sandbox.ok(&merge("999"));
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v2@0,1");
    sandbox.ok(RUN);
    assert_eq!(sandbox.published(10)[0], "modify n1: v1@0,0 -> v3@0,2");
    sandbox.refuses(&merge("999"), 1, "would publish a fragment");
}
