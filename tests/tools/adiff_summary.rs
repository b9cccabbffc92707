//! `adiff-summary`, the comments, and the files of the review site.

use serde_json::{Value, json};

use crate::support::server::{Fault, Server};
use crate::support::{RUN, Sandbox, gzip, osm, town};

const MAP: &str = "n1 v1 @0,0; n2 v1 @0,1; n3 v1 @1,1; n4 v1 @1,0; n5 v1 @5,5 name=Inn; n6 v1 @6,6 created_by=x source:date=y;
    w1 v1 [n1,n2]; w2 v1 [n2,n3]; w3 v1 [n3,n4,n1]; w4 v1 [n3,n4];
    r1 v1 [w1,w2,w3] type=multipolygon; r2 v1 [w1,w2,w4] type=route; r3 v1 [w1,w2,w4,w9] type=route; r4 v1 [w1,w2,w9] type=boundary";

#[test]
fn each_flag_is_raised_by_what_it_names_and_never_by_a_lacking_member() {
    let sandbox = Sandbox::with_map(MAP);
    for (edit, expected) in [
        ("n5 v2 @5,5 name=Pub", "renamed n5"),
        ("n5 v2 @5,5", "renamed n5"),
        ("n6 v2 @6,6.0017 name=New", ""),
        ("n6 v2 @6,6.0019", "dragged n6"),
        ("-n5 v2; -n6 v2", "deleted-feature n5"),
        ("w2 v2 [n2,n5]", "lost-ground w2,broken-area r1,broken-route r2,broken-route r3"),
        (
            "r1 v2 [w1,w2] type=multipolygon; r2 v2 [w1,w4] type=route",
            "broken-area r1,broken-route r2",
        ),
        (
            "r1 v2 [w1,w2,w8] type=multipolygon; r2 v2 [w1,w8,w4] type=route; r4 v2 [w1,w9] type=boundary",
            "",
        ),
        ("r2 v2 [w4,w2] type=route; w5 v1 [n5,n6]; r3 v2 [w1,w2,w4,w9,w5] type=route", ""),
    ] {
        sandbox.osc("osc", edit);
        let summary: Value = sandbox.ok("augment db osc | adiff-summary").parse().unwrap();
        let flags = summary["flags"].as_array().unwrap().iter();
        let flags: Vec<_> = flags
            .map(|flag| {
                format!(
                    "{} {}{}",
                    flag["flag"].as_str().unwrap(),
                    &flag["type"].as_str().unwrap()[..1],
                    flag["id"]
                )
            })
            .collect();
        assert_eq!(flags.join(","), expected, "{edit}");
    }
}

#[test]
fn a_summary_and_a_feature_credit_a_parent_to_who_moved_its_node() {
    let sandbox = town();
    sandbox.osc("osc", "n2 v2 c5 t1 @1,0.001; n4 v1 c5 t9 @3,4 a=b; -n3 v2 c6 t3");
    let lines = sandbox.ok("augment db osc > in; adiff-summary in");
    let expected = json!({
        "changeset": 5, "uid": 5, "user": "u5", "start": osm::time(1), "end": osm::time(9), "bbox": [1.0, 0.0, 3.0, 4.0],
        "what": "added a node; reshaped a path",
        "created": 1, "modified": 1, "deleted": 0, "indirect": 2, "keys": {"a": 1}, "flags": [],
    });
    assert_eq!(
        (lines.lines().count(), lines.lines().next().unwrap().parse::<Value>().unwrap()),
        (2, expected)
    );
    assert!(
        sandbox
            .ok("adiff-geojson in | tail -n 1")
            .contains("\"by_changeset\":5,\"by_user\":\"u5\"")
    );
}

/// Adds file `number` to the changeset feed, with one comment, and announces it.
pub fn comment(sandbox: &Sandbox, number: u32, changeset: u32, text: &str) {
    let record = format!(
        r#"<osm><changeset id="{changeset}" created_at="{}"><tag k="comment" v="{text}"/><tag k="created_by" v="iD"/><discussion><comment><text>Hi</text></comment></discussion></changeset></osm>"#,
        osm::time(0)
    );
    sandbox.write(&format!("said/000/000/{number:03}.osm.gz"), gzip(record));
    let state = format!(
        "---\nlast_run: 2024-05-01 00:{number:02}:16.847744000 +00:00\nsequence: {}\n",
        number - 1
    );
    sandbox.write(&format!("said/000/000/{number:03}.state.txt"), &state);
    sandbox.write("said/state.yaml", state);
}

#[test]
fn comments_come_early_late_or_again_and_only_what_is_out_of_date_is_written() {
    let (sandbox, run) = (town(), format!("{RUN} SUMMARY=yes REVIEW=yes CHANGESET_FEED=said"));
    let field = |id: u32, name: &str| {
        sandbox.read(&format!("w/bucket-data/summaries/{id}.json")).parse::<Value>().unwrap()[name]
            .clone()
    };
    comment(&sandbox, 5, 10, "Survey #walk, see #12");
    comment(&sandbox, 6, 13, "Early");
    sandbox.ok(&run);
    assert_eq!(
        [field(10, "hashtags"), field(10, "editor"), field(11, "comment")],
        [json!(["#walk"]), json!("iD"), Value::Null]
    );

    // As after an upload. The state file is then empty, and the files go on.
    sandbox.ok(&format!("rm -r w/bucket-data/*; {run}"));
    assert!(sandbox.names("w/bucket-data").is_empty());
    comment(&sandbox, 7, 11, "Late");
    comment(&sandbox, 8, 11, "&lt;script&gt;Later");
    sandbox.write("said/state.yaml", "");
    sandbox.publish(1002, 240, "n2 v2 c13 t200 @1,1");
    sandbox.ok(&run);
    assert_eq!([field(11, "comment"), field(13, "comment")], ["<script>Later", "Early"]);
    assert_eq!(sandbox.names("w/bucket-data/summaries"), ["11.json", "13.json"]);
    assert!(!sandbox.path("w/bucket-data/review/12.html").exists());
    let front = sandbox.read("w/bucket-data/review/index.html");
    assert!(
        front.contains("&#60;script&#62;Later")
            && front.contains("Survey #walk")
            && front.find("13.html") < front.find("12.html")
    );
}

#[test]
fn a_failing_changeset_feed_changes_no_adiff() {
    let sandbox = town();
    comment(&sandbox, 5, 10, "Survey");
    let server = Server::new(sandbox.path("said"));
    sandbox.ok("make run WORK=plain BASE=base.osm FEED=feed");
    let run = format!("{RUN} SUMMARY=yes CHANGESET_FEED={}", server.url);
    for (path, fault) in [
        ("state.yaml", Fault::Html),
        ("005.osm.gz", Fault::Status(503)),
        ("005.osm.gz", Fault::CutFile),
    ] {
        server.fail(path, fault, 99);
        sandbox.ok(&format!("{run}; diff -r {{w,plain}}/bucket-data/changesets"));
        assert!(sandbox.read("w/bucket-data/summaries/10.json").contains("\"comment\":null"));
    }
    server.fail("", Fault::Html, 0);
    sandbox.ok(&run);
    assert!(sandbox.read("w/bucket-data/summaries/10.json").contains("Survey"));
}

#[test]
fn the_front_page_follows_its_filter_and_its_days() {
    let sandbox = town();
    let listed = |settings: &str| {
        sandbox.ok(&format!("{RUN} REVIEW=yes {settings}"));
        let ids = sandbox.ok("grep -o 'href=\"[0-9]*.html' w/bucket-data/review/index.html | tr -dc '0-9\\n' | xargs || :");
        assert_eq!(
            sandbox.read("w/bucket-data/review/feed.atom").matches("<entry>").count(),
            ids.split_whitespace().count()
        );
        ids
    };
    sandbox.ok(RUN);
    assert_eq!(listed(""), "12 11 10\n");
    assert_eq!(listed("REVIEW_FILTER='a=b or highway=road'"), "12 11\n");
    sandbox.publish(1002, 3 * 86_400, "n2 v2 c13 t259000 @1,1");
    assert_eq!(listed("REVIEW_DAYS=2 REVIEW_FILTER="), "13\n");
    assert_eq!(listed("REVIEW_DAYS=7"), "13 12 11 10\n");
    sandbox.fails(&format!("{RUN} REVIEW=yes REVIEW_FILTER='a='"), "column 3");
}

#[test]
fn a_picture_shows_moves_flags_places_and_tiles_and_folds_repeats() {
    let many = |version, tag| {
        (10..50).map(|id| format!("n{id} v{version} c5 @9,9 {tag};")).collect::<String>()
    };
    let sandbox =
        Sandbox::with_map(&format!("n1 v1 @0,0; n2 v1 @3,3 name=Old; {}", many(1, "created_by=x")));
    sandbox.osc("osc", &format!("n1 v2 c5 @0.3,0; n2 v2 c5 @3,3 name=New; {}", many(2, "")));
    let svg =
        sandbox.ok("augment db osc | adiff-svg --tiles 'tiles/{z}/{x}/{y}.png?a&b' --credit Ours");
    for words in [
        "class=\"move\"",
        ">33.4 km<",
        "Place 3 of 3: 40 edits",
        ">2. node 2 New<",
        ">40 objects<",
        ">Ours<",
        "tiles/19/266513/257772.png?a&amp;b",
    ] {
        assert!(svg.contains(words), "{words}");
    }
    assert!(
        svg.matches("created_by").count() == 1 && svg.find("name: Old") < svg.find("created_by")
    );
}
