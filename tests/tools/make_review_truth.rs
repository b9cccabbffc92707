//! What the review says of a changeset's state, its priority and its feed entry.

use crate::make_review::summary;
use crate::support::{RUN, Sandbox};

const MAP: &str = "n1 v1 @0,0; n2 v1 @0.001,0; n3 v1 @0,0.001 amenity=hospital name=Cure; w1 v1 [n1,n2] highway=road name=A";

fn field(sandbox: &Sandbox, feed: &str, name: &str) -> Vec<String> {
    let text = sandbox.read(&format!("w/bucket-data/review/{feed}.atom"));
    text.lines()
        .filter_map(|line| Some(line.strip_prefix(&format!("<{name}>"))?.to_owned()))
        .collect()
}

#[test]
fn the_state_goes_by_what_is_on_the_map_now_however_the_feed_is_batched() {
    let steps = [
        ("w1 v2 c10 [n1,n2] highway=road name=B; n8 v1 c10 @1,1 a=b; n9 v1 c10 @1,1 a=b", "stands"),
        ("-n8 v2 c11; -n9 v2 c11", "partly-undone"),
        ("w1 v3 c12 [n1,n2] highway=road name=A", "undone"),
        ("w1 v4 c13 [n1,n2] highway=road name=B", "partly-undone"),
    ];
    let (each, once) = (Sandbox::with_map(MAP), Sandbox::with_map(MAP));
    let run = format!("{RUN} SUMMARY=yes REVIEW=yes REVIEW_DAYS=1");
    for (index, (edits, state)) in (0..).zip(steps) {
        let second = 60 + index * 5 * 86_400;
        for sandbox in [&each, &once] {
            sandbox.publish(
                999 + index as u64,
                second,
                &format!("{edits};").replace(';', &format!(" t{second};")),
            );
        }
        each.ok(&run);
        assert_eq!(summary(&each, 10)["state"], state);
        assert_eq!(
            each.read("w/bucket-data/review/10.html").contains("still stands"),
            state == "partly-undone"
        );
    }
    once.ok(&run);
    assert_eq!(summary(&each, 10)["reverted_by"].to_string(), "[11]");
    assert!(each.tree("w/bucket-data/summaries") == once.tree("w/bucket-data/summaries"));
}

#[test]
fn a_large_adiff_is_kept_small_and_still_gives_its_page() {
    let nodes: String = (10..9000)
        .map(|id| {
            format!("n{id} v1 @{},{};", f64::from(id * 7919 % 9973) / 1e5, f64::from(id) / 1e5)
        })
        .collect();
    let members = Vec::from_iter((10..9000).map(|id| format!("n{id}"))).join(",");
    let sandbox = Sandbox::with_map(&format!(
        "n1 v1 @0,0; n2 v1 @0.001,0; {nodes} w1 v1 [n1,n2] highway=road; r1 v1 [w1,{members}] type=route"
    ));
    // The part, which is the same file, outlasts the review's days.
    let run = format!("{RUN} REVIEW=yes REVIEW_DAYS=1 KEEP_DAYS=30");
    sandbox.publish(999, 60, "n2 v2 c10 t50 @0.002,0");
    sandbox.ok(&format!("{run}; rm w/bucket-data/changesets/10.adiff"));
    (5..8).for_each(|day| sandbox.publish(995 + day, day as i64 * 86_400, ""));
    sandbox.ok(&run);
    assert!(sandbox.path("w/stage-data/review/adiffs/10").metadata().unwrap().len() < 1000);
    sandbox.publish(1003, 8 * 86_400, "n2 v3 c11 t690000 @0.001,0");
    sandbox.ok(&format!("{run}; grep -q 'Nothing of it is on the map' w/bucket-data/review/10.html; grep -q relation-1 w/bucket-data/review/10.html"));
}

#[test]
fn harm_comes_first_whoever_did_it_and_each_reason_is_true() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(999, 60, "-n3 v2 c10 t50; n8 v1 c11 t50 @1,1 amenity=bench name=Rest; w1 v2 c12 t50 [n1,n2] highway=road name=B");
    sandbox.ok(&format!("{RUN} SUMMARY=yes"));
    let [hospital, bench, renamed] = [10, 11, 12].map(|id| summary(&sandbox, id));
    assert!(
        hospital["priority"].as_f64() > Some(0.75)
            && hospital["priority"].as_f64() > bench["priority"].as_f64()
    );
    assert_eq!(hospital["reasons"][0], "deleted node 3 Cure");
    let reasons = renamed["reasons"].to_string();
    assert!(
        reasons.contains("their first changeset here since 2024-05-01")
            && !reasons.contains("another mapper"),
        "{reasons}"
    );
}

#[test]
fn a_feeds_times_move_with_any_news_and_its_ids_never() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(999, 60, "n8 v1 c10 t10 @1,1 a=b; n9 v1 c11 t50 @1,1 a=b");
    sandbox.ok(&format!("{RUN} REVIEW=yes"));
    let (ids, times) = (field(&sandbox, "feed", "id"), field(&sandbox, "feed", "updated"));
    sandbox.publish(1000, 120, "n7 v1 c10 t10 @1,1 a=b");
    sandbox.ok(&format!("{RUN} SITE=https://example.org/review"));
    let later = field(&sandbox, "feed", "updated");
    assert!(
        later[0] > times[0] && later[1] == times[1] && later[2] > times[2],
        "{times:?} {later:?}"
    );
    assert_eq!(field(&sandbox, "feed", "id"), ids);
    let other = Sandbox::with_map("n5 v1 @9,9");
    other.ok(&format!("{RUN} REVIEW=yes"));
    assert_ne!(field(&other, "feed", "id")[0], ids[0]);
}

#[test]
fn a_corrected_watch_loses_its_wrong_past_and_a_mappers_count_ignores_the_filter() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.publish(999, 60, "n8 v1 c10 t10 @1,1 a=b; n9 v1 c11 t50 @1,1 c=d");
    sandbox.ok("gzip -dc feed/000/000/999.osc.gz | sed 's/uid=\"11\"/uid=\"10\"/' > osc; gzip < osc > feed/000/000/999.osc.gz");
    (30..33).for_each(|day| sandbox.publish(970 + day, day as i64 * 86_400, ""));
    for (tag, changeset) in [("a=b", 10), ("c=d", 11)] {
        sandbox.ok(&format!("echo 'mine --filter {tag}' > watches; {RUN} REVIEW=yes WATCHES=watches REVIEW_FILTER=a=b"));
        let entries = field(&sandbox, "archive/watch.mine.2024-05-01", "id");
        assert!(
            entries.len() == 2 && entries[1].contains(&format!("/{changeset}<")),
            "{entries:?}"
        );
        assert!(
            sandbox
                .read("w/bucket-data/review/mapper/10.html")
                .contains("Their changesets here: 2")
        );
    }
}

fn undo_links(page: &str) -> Vec<&str> {
    let section = page.split_once("id=\"undo\"").unwrap().1.split_once("</section>").unwrap().0;
    section.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn a_mappers_page_undoes_all_their_changesets_in_batches_that_osm_revert_takes() {
    let sandbox = Sandbox::with_map(MAP);
    let bench = |id: u32| format!("n{id} v1 c{id} t{} @1,1 amenity=bench;", id - 10);
    let street = "w1 v2 c10 t1 [n1,n2] highway=road name=B; -w1 v3 c11 t2; -n12 v2 c59 t59;";
    let edits = String::from_iter((12..59).map(bench)) + street;
    sandbox.publish(999, 60, &edits);
    let file = "feed/000/000/999.osc.gz";
    sandbox.ok(&format!(
        "gzip -dc {file} | sed -E 's/uid=\"[0-9]+\"/uid=\"7\"/' | gzip > one; mv one {file}; {RUN} REVIEW=yes"
    ));
    let [josm, website] =
        ["http://127.0.0.1:8111/revert_changeset?id=", "https://revert.monicz.dev/?changesets="];
    let page = sandbox.read("w/bucket-data/review/10.html");
    assert_eq!(undo_links(&page), [format!("{josm}10"), format!("{website}10")]);
    let ids =
        |ids: std::ops::Range<u32>| Vec::from_iter(ids.rev().map(|it| it.to_string())).join(",");
    let page = sandbox.read("w/bucket-data/review/mapper/7.html");
    let expected = [(josm, 10..60), (website, 30..60), (website, 10..30)];
    assert_eq!(undo_links(&page), expected.map(|(tool, all)| format!("{tool}{}", ids(all))));
    let command = page.split("<code>").nth(1).unwrap().split("</code>").next().unwrap();
    let upload = sandbox.ok(&format!("cd w; {}; cat undo.osm", command.replace("&gt;", ">")));
    assert!(upload.contains("v=\"A\"") && !upload.contains("id=\"12\""), "{upload}");
    sandbox.ok("grep -q 'mapper/7.html#undo' w/bucket-data/review/archive/mapper.7.first.html");
}
