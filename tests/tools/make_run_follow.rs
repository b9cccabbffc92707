//! `make run` with `ADIFFS`, `HOOK`, `MAP_SITE` and `FROM`, and adiffs that come from elsewhere.

use crate::support::following::{HOUR, Listed, listed};
use crate::support::server::Server;
use crate::support::{RUN, Sandbox, town};

/// Adds a file to the changeset feed `cs`. Each changeset has its id, its longitude and its number of edits.
fn list(sandbox: &Sandbox, file: u32, second: i64, changesets: &[(u32, f64, u32)]) {
    let at = |&(id, lon, edits)| Listed { bbox: [lon, 0.0, lon, 2.0], ..listed(id, second, edits) };
    sandbox.list(file, second, &Vec::from_iter(changesets.iter().map(at)));
}

#[test]
fn a_folder_follows_published_adiffs_that_come_late_grow_and_are_withdrawn() {
    let sandbox = town();
    sandbox.ok(&format!("cp feed/000/000/999.state.txt feed/state.txt; {RUN}"));
    let server = Server::new(sandbox.path("w/bucket-data"));
    list(&sandbox, 1, -9000, &[]);
    list(&sandbox, 2, 60, &[(10, 0.0, 2), (11, 0.0, 1), (12, 5.0, 1)]);
    list(&sandbox, 3, HOUR, &[]);
    sandbox.ok(&format!("make run WORK=t ADIFFS={} CHANGESET_FEED=cs AREA=-1,-1,2,3 FROM=2024-05-01 REVIEW=yes SUMMARY=yes", server.url));
    assert_eq!((sandbox.rows("t"), server.count("12.adiff")), ("10 11".into(), 0));
    assert!(sandbox.read("t/bucket-data/review/11.html").contains("could not be had"));
    assert!(sandbox.ok("make status WORK=t FORMAT=json").contains("\"changesets_left_out\":1"));

    sandbox.ok(&format!(
        "cp feed/000/001/001.state.txt feed/state.txt; {RUN}; make run WORK=t; make run WORK=t"
    ));
    sandbox.ok("absent 'could not be had' t/bucket-data; test ! -e t/db.osmx; grep -q 'about 11' t/bucket-data/summaries/11.json");
    assert_eq!(
        sandbox.read("t/bucket-data/changesets/10.adiff"),
        sandbox.read("w/bucket-data/changesets/10.adiff")
    );
    assert_eq!((server.count("200 GET /changesets/10"), server.count("11.adiff")), (2, 2));
    assert_eq!(server.count("osm-adiff/"), server.count("GET "));

    sandbox.ok("make backup WORK=t BACKUP=saved; make restore WORK=u BACKUP=saved; make run WORK=u AREA=-1,-1,6,6");
    assert_eq!(sandbox.rows("u"), "10 11 12");
    sandbox.ok("make withdraw WORK=w CHANGESETS=11; make run WORK=u; absent 'about 11' u; test ! -e u/db.osmx");
    assert_eq!(sandbox.rows("u"), "10 12");
}

#[test]
fn an_earlier_from_fills_in_and_fetches_nothing_twice() {
    let sandbox = town();
    sandbox.ok(RUN);
    for (file, second, changesets) in [
        (1, -20_000, &[][..]),
        (2, 50, &[(10, 0.0, 2)]),
        (3, 9000, &[]),
        (4, 18_000, &[]),
        (5, 19_000, &[(11, 0.0, 1), (12, 5.0, 1)]),
    ] {
        list(&sandbox, file, second, changesets);
    }
    let (adiffs, feed) =
        (Server::new(sandbox.path("w/bucket-data")), Server::new(sandbox.path("cs")));
    let run = format!(
        "make run WORK=t ADIFFS={} CHANGESET_FEED={} AREA=-1,-1,6,6 REVIEW=yes",
        adiffs.url, feed.url
    );
    sandbox.ok(&format!("{run} FROM=2024-05-01T05:00:00Z"));
    assert_eq!(sandbox.names("t/bucket-data/changesets"), ["11.adiff", "12.adiff"]);
    sandbox.ok(&format!("{run} FROM=2024-05-01"));
    assert_eq!(sandbox.names("t/bucket-data/changesets"), ["10.adiff", "11.adiff", "12.adiff"]);
    assert_eq!((adiffs.count("12.adiff"), feed.count("005.osm.gz")), (1, 1));
    sandbox.fails("make run WORK=w ADIFFS=elsewhere CHANGESET_FEED=cs", "a new WORK= folder");
}

#[test]
fn adiffs_that_are_copied_in_get_pages_whenever_they_come() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN}; mkdir -p t/bucket-data/changesets"));
    for (id, expected) in [(10, "10"), (12, "10 12")] {
        sandbox.ok(&format!("cp w/bucket-data/changesets/{id}.adiff t/bucket-data/changesets; make review WORK=t REVIEW=yes"));
        assert_eq!(sandbox.rows("t"), expected);
    }
}

#[test]
#[ignore = "needs rclone"]
fn an_adiff_that_is_copied_in_gets_its_page_though_the_upload_comes_first() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN}; mkdir -p t/bucket-data/changesets remote"));
    let copy = |id: u32| format!("cp w/bucket-data/changesets/{id}.adiff t/bucket-data/changesets");
    sandbox.ok(&format!("{}; make review WORK=t REVIEW=yes BUCKET=remote", copy(10)));
    // Neither does a review that is busy lose it.
    let upload = "flock t/stage-data/memory.lock make -f \"$ROOT/Makefile\" upload WORK=t";
    sandbox.ok(&format!("{}; {upload}; make review WORK=t", copy(12)));
    sandbox.ok("test -e remote/changesets/12.adiff -a -e remote/review/12.html");
    // The same bytes again, as after a restore, are no news.
    sandbox.ok(&format!("{}; {upload}; test ! -e t/stage-data/review/new/12", copy(12)));
}

#[test]
fn a_wider_area_takes_a_new_base_and_keeps_the_site() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN} REVIEW=yes AREA=-1,-1,2,3"));
    sandbox.fails("make run WORK=w AREA=-1,-1,6,6", "contains it together with BASE=");
    sandbox.publish(1002, 20_000, "n9 v1 c13 t19000 @5,5 a=b");
    sandbox.ok("make run WORK=w AREA=-1,-1,6,6 BASE=base.osm");
    assert_eq!(sandbox.rows("w"), "10 11 13");
    sandbox.fails("make run WORK=w FROM=2024-04", "an older extract");
    sandbox.ok("make run WORK=w FROM=2024-05");
}

#[test]
fn a_feed_without_changesets_says_why_the_site_is_empty() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.publish(999, 60, "n1 v2 t50 @0,1");
    sandbox.ok(&format!(
        "{RUN} REVIEW=yes; grep -q 'name no changesets' w/bucket-data/review/index.html"
    ));
}

#[test]
fn a_hook_gets_each_file_in_order_and_one_that_it_fails_on_holds_up_the_rest_only_for_an_hour() {
    let sandbox = town();
    list(&sandbox, 1, 200, &[(10, 0.0, 2)]);
    sandbox.write("hook", "#!/bin/sh\n[ $1 != 1000 ] || [ -e ../mended ] || exit 1\ngzip -t < \"$2\" && echo $1 $(grep -c Fun \"$CHANGESET_TAGS\") >> ../seen\n");
    sandbox.fails(
        &format!("chmod +x hook; {RUN} HOOK=./hook SUMMARY=yes CHANGESET_FEED=cs"),
        "from sequence 1000",
    );
    assert_eq!(
        (sandbox.read("seen"), sandbox.names("w/bucket-data/summaries").len()),
        ("999 1\n".into(), 3)
    );
    sandbox.publish(1002, 4000, "");
    sandbox.fails("make run WORK=w", "from sequence 1000");
    sandbox.ok("touch mended; make run WORK=w; make run WORK=w");
    assert_eq!(sandbox.read("seen"), "999 1\n1001 0\n1002 0\n1000 1\n");
}

#[test]
fn another_maps_files_neither_link_to_openstreetmap_nor_claim_its_licence() {
    let sandbox = town();
    sandbox.publish(1002, 240, "");
    sandbox.ok(&format!(
        "{RUN} REVIEW=yes SUMMARY=yes ONRAMP=yes MAP_SITE=https://map.example AREA=-1,-1,6,6"
    ));
    sandbox.ok("adiff-svg w/bucket-data/changesets/10.adiff > w/bucket-data/10.svg; grep -q map.example/way/1/history w/bucket-data/review/11.html");
    for words in ["ODbL", "openstreetmap.org", "osmcha.org", "monicz", "8111"] {
        sandbox.ok(&format!("absent {words} w/bucket-data"));
    }
}

#[test]
fn old_empty_files_share_their_room() {
    let sandbox = town();
    (1002..1010)
        .for_each(|sequence| sandbox.publish(sequence, (sequence as i64 - 1001) * 86_400, ""));
    sandbox.ok(RUN);
    assert_eq!(sandbox.ok("cd w/bucket-data; stat -c %h replication/minute/{1001,1002,1009}.adiff index/{1001,1002}.txt | xargs"), "1 3 1 1 3\n");
    assert!(sandbox.actions("adiff-filter w/bucket-data/replication/minute/1002.adiff").is_empty());
}
