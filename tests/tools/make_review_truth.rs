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
fn an_adiff_that_has_left_the_window_and_the_bucket_still_gives_its_page() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @0.001,0; w1 v1 [n1,n2] highway=road; r1 v1 [w1] type=route",
    );
    let run = format!("{RUN} REVIEW=yes REVIEW_DAYS=1");
    sandbox.publish(999, 60, "n2 v2 c10 t50 @0.002,0");
    sandbox.ok(&format!("{run}; rm w/bucket-data/changesets/10.adiff"));
    (5..8).for_each(|day| sandbox.publish(995 + day, day as i64 * 86_400, ""));
    sandbox.ok(&run);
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
    assert_eq!(hospital["reasons"][0], "deleted Cure");
    let reasons = renamed["reasons"].to_string();
    assert!(
        reasons.contains("their first changeset here since 2024-05-01")
            && !reasons.contains("another mapper"),
        "{reasons}"
    );
}

#[test]
fn an_undone_changeset_loses_its_rank_and_keeps_its_priority() {
    let sandbox = Sandbox::with_map(MAP);
    let marked = || {
        sandbox.ok(&format!("{RUN} SUMMARY=yes REVIEW=yes"));
        let reasons = [
            ("10.html", "first</span> "),
            ("index.html", "first</span> <span class=\"faint\">"),
            ("feed.atom", "Look first: "),
        ];
        reasons.map(|(file, before)| {
            sandbox
                .read(&format!("w/bucket-data/review/{file}"))
                .contains(&format!("{before}deleted Cure"))
        })
    };
    sandbox.publish(999, 60, "-n3 v2 c10 t50");
    assert_eq!(marked(), [true; 3]);
    let priority = summary(&sandbox, 10)["priority"].clone();
    sandbox.publish(1000, 120, "n3 v3 c11 t100 @0,0.001 amenity=hospital name=Cure");
    assert_eq!(marked(), [false; 3]);
    assert_eq!(summary(&sandbox, 10)["priority"], priority);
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

/// Changeset 10 and those after it, each in a minute of its own. Also in one run, which must agree.
fn after(steps: &[&str]) -> Sandbox {
    let street = "n4 v1 @0.002,0; n5 v1 @0.003,0; w1 v1 [n1,n2,n4,n5]";
    let map = MAP.replace("w1 v1 [n1,n2]", street);
    let (each, once) = (Sandbox::with_map(&map), Sandbox::with_map(&map));
    let run = format!("{RUN} SUMMARY=yes REVIEW=yes");
    for (index, edits) in (0..).zip(steps) {
        let by = format!(" c{} t{};", 10 + index, 50 + index * 60);
        let edits = format!("{edits};").replace(';', &by).replace(" R", " highway=road");
        for sandbox in [&each, &once] {
            sandbox.publish(999 + index as u64, 60 + index * 60, &edits);
        }
        each.ok(&run);
    }
    once.ok(&run);
    assert!(each.tree("w/bucket-data/summaries") == once.tree("w/bucket-data/summaries"));
    each
}

#[test]
fn the_state_follows_the_thing() {
    let (renamed, split) =
        ("w1 v2 [n1,n2,n4,n5] R name=B", "w1 v3 [n1,n2] R name=B; w2 v1 [n2,n4,n5] R name=B");
    let (first, again) =
        ("w1 v4 [n1,n2] R name=A", "w2 v2 [n2,n4] R name=B; w3 v1 [n4,n5] R name=B");
    let (anew, dragged) = ("n9 v1 @0.0001,0.001 amenity=hospital name=Cure", "n2 v2 @0.001,0.01");
    let road = "n8 v1 @0,0.00002; n9 v1 @0.003,0.00002; w2 v1 [n8,n9] R name=A";
    #[rustfmt::skip]
    let rows: [(&[&str], _, _); 18] = [
        (&[renamed, split, first], "partly-undone", ""),
        (&[renamed, split, first, "w2 v2 [n2,n4,n5] R name=A"], "undone", ""),
        (&[renamed, split, first, again, "w2 v3 [n2,n4] R name=A"], "partly-undone", ""),
        (&[renamed, split, first, again, "w2 v3 [n2,n4] R name=A; w3 v2 [n4,n5] R name=A"], "undone", ""),
        (&[renamed, split, "-w1 v4"], "stands", ""),
        (&["w2 v1 [n1,n2,n4,n5] barrier=wall", "w2 v2 [n1,n2] barrier=wall; w3 v1 [n2,n4,n5] barrier=wall", "-w2 v3"], "partly-undone", ""),
        (&["-n3 v2", "n9 v1 @0,0.001 amenity=hospital"], "stands", ""),
        (&["-w1 v2", &road.replace(" R", " highway=footway")], "stands", ""),
        (&["-n3 v2", anew], "undone", "[11]"),
        (&["-n3 v2", anew, "-n9 v2"], "stands", ""),
        (&["-n3 v2", "n9 v1 @0.0001,0.001 amenity=bench"], "stands", ""),
        (&["-n3 v2", "n9 v1 @0.01,0.001 amenity=hospital name=Cure"], "stands", ""),
        (&["-w1 v2", road], "undone", "[11]"),
        (&["-w1 v2", &road.replace("@0.003", "@0.001")], "stands", ""),
        (&[dragged, "n2 v3 @0.00102,0"], "undone", "[11]"),
        (&[dragged, "n2 v3 @0.00102,0", "n2 v4 @0.00102,0 a=b"], "undone", "[11]"),
        (&[dragged, "n2 v3 @0.0012,0"], "stands", ""),
        (&["n2 v2 @0.00102,0", "n2 v3 @0.00101,0"], "stands", ""),
    ];
    for (steps, state, mended_by) in rows {
        let sandbox = after(steps);
        let summary = summary(&sandbox, 10);
        let menders = summary.get("mended_by").map(|ids| ids.to_string()).unwrap_or_default();
        assert_eq!((summary["state"].as_str(), &*menders), (Some(state), mended_by), "{steps:?}");
        let is_marked = sandbox.read("w/bucket-data/review/10.html").contains(">mended<");
        assert_eq!(is_marked, !mended_by.is_empty(), "{steps:?}");
    }
    let turned =
        after(&["w2 v1 [n1,n2] oneway=yes", "w2 v2 [n1,n2] oneway=-1", "w2 v3 [n2,n1] oneway=yes"]);
    assert_eq!(summary(&turned, 11)["state"], "stands");
}

#[test]
fn a_deletion_that_is_reviewed_after_its_mending_is_mended() {
    let sandbox = after(&["-n3 v2", "n9 v1 @0.0001,0.001 amenity=hospital name=Cure"]);
    let copy = |id| format!("cp w/bucket-data/changesets/{id}.adiff x/bucket-data/changesets");
    let review = "make review WORK=x SUMMARY=yes";
    let steps = [&copy(11), review, &copy(10), review].join("; ");
    sandbox.ok(&format!("mkdir -p x/bucket-data/changesets; {steps}"));
    assert!(sandbox.read("x/bucket-data/summaries/10.json").contains("\"mended_by\":[11]"));
}

#[test]
fn a_deletion_is_never_called_a_clean_up() {
    for (steps, state) in [
        (["w1 v2 [n1,n2,n4,n5] R name=A lit=yes", "-w1 v3"], "stands"),
        (["n2 v2 @0.001,0.0001", "-w1 v2; -n2 v3"], "stands"),
        (["n9 v1 @1,1 shop=toys", "-n9 v2"], "undone"),
    ] {
        let sandbox = after(&steps);
        let summary = summary(&sandbox, 10);
        assert_eq!(
            (summary["state"].as_str(), summary["deleted_by"][0].as_u64()),
            (Some(state), Some(11))
        );
        for page in ["10.html", "11.html", "index.html"] {
            let page = sandbox.read(&format!("w/bucket-data/review/{page}"));
            assert!(
                !page.contains("\"mark\">undone") && !page.contains("\"mark\">revert"),
                "{page}"
            );
        }
        assert!(sandbox.read("w/bucket-data/review/index.html").contains("deleted since</span>"));
    }
}
