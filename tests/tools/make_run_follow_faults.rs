//! A folder that follows published adiffs, beside servers that fail and settings that are wrong.

use std::cell::Cell;
use std::ops::Range;

use crate::support::following::{DAY, HOUR, Listed, by, create, listed, modify, node};
use crate::support::server::{Fault, Server};
use crate::support::{RUN, Sandbox, gzip, town};

const CRON: &str = "make run WORK=t";
const ALWAYS: usize = usize::MAX;

/// The folder `t`, with a server for `src` and one for `cs`.
struct Guest {
    sandbox: Sandbox,
    source: Server,
    feed: Server,
    /// The newest file of the changeset feed.
    file: Cell<u32>,
}

impl std::ops::Deref for Guest {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Guest {
    fn new(sandbox: Sandbox, source: &str) -> Guest {
        sandbox.list(1, -DAY, &[]);
        let (source, feed) = (Server::new(sandbox.path(source)), Server::new(sandbox.path("cs")));
        let guest = Guest { sandbox, source, feed, file: Cell::new(1) };
        guest.ok(&format!(
            "{CRON} ADIFFS={} CHANGESET_FEED={} AREA=-1,-1,2,3 FROM=2024-05 REVIEW=yes SUMMARY=yes REVIEW_DAYS=99 FETCH_FLAGS='--retries 0'",
            guest.source.url, guest.feed.url
        ));
        guest
    }

    fn of_builder() -> Guest {
        Guest::new(Sandbox::new(), "src")
    }

    fn tick(&self, second: i64, changesets: &[Listed]) {
        self.file.set(self.file.get() + 1);
        self.list(self.file.get(), second, changesets);
    }

    /// Each makes one node.
    fn build_all(&self, ids: Range<u32>) {
        ids.for_each(|id| self.build(id, &[create(node(id, 1, id, 1.0, "Shop"))]));
    }

    /// They are an hour old.
    fn list_all(&self, ids: Range<u32>) {
        self.tick(HOUR, &Vec::from_iter(ids.map(|id| listed(id, 0, 1))));
    }

    fn had(&self) -> usize {
        self.names("t/bucket-data/changesets").len()
    }

    fn page(&self, name: &str) -> String {
        self.read(&format!("t/bucket-data/review/{name}.html"))
    }

    fn figure(&self, name: &str) -> serde_json::Value {
        self.ok("make status WORK=t FORMAT=json").parse::<serde_json::Value>().unwrap()[name].take()
    }
}

#[test]
fn a_source_that_fails_for_months_fails_the_runs_is_hardly_asked_and_loses_nothing() {
    for (fault, cause) in [
        (Fault::Status(502), "HTTP 502"),
        (Fault::Status(403), "HTTP 403"),
        (Fault::Status(401), "HTTP 401"),
        (Fault::Status(404), "no adiff can be had there"),
        (Fault::Html, "an error page"),
        (Fault::CutBody, "cut short"),
    ] {
        let guest = Guest::of_builder();
        guest.build_all(100..170);
        guest.list_all(100..101);
        guest.ok(CRON);
        guest.list_all(101..170);
        for month in 1..5 {
            guest.source.fail("", fault, ALWAYS);
            guest.tick(month * 20 * DAY, &[]);
            guest.fails(CRON, cause);
            assert!(guest.source.count("GET") < 35, "{fault:?}");
        }
        assert_eq!((guest.rows("t"), guest.figure("files_owed")), ("100".into(), 69.into()));
        assert!(guest.page("index").contains("Updated 2024-05-01 01:00"));
        guest.source.mend();
        guest.ok(CRON);
        assert_eq!((guest.had(), guest.figure("files_owed")), (70, 0.into()), "{fault:?}");
    }
}

#[test]
fn a_mistyped_source_is_named_and_the_right_one_starts_afresh() {
    let guest = Guest::of_builder();
    guest.build_all(100..110);
    guest.list_all(100..111);
    guest.fails(&format!("{CRON} ADIFFS={}/tpyo", guest.source.url), "check ADIFFS=");
    assert_eq!(guest.rows("t"), "");
    guest.ok(&format!("{CRON} ADIFFS={}", guest.source.url));
    assert_eq!((guest.had(), guest.figure("changesets_left_out")), (10, 1.into()));

    // The last is given up after two weeks, however old it was at first.
    for day in [8, 16, 17, 18] {
        guest.source.mend();
        guest.tick(day * DAY, &[]);
        guest.ok(CRON);
        assert_eq!(guest.source.count("110.adiff"), usize::from(day < 18), "{day}");
    }
    guest.build_all(110..111);
    guest.ok(&format!("{CRON} ADIFFS=src"));
    assert_eq!((guest.had(), guest.figure("changesets_left_out")), (11, 0.into()));
}

#[test]
fn a_source_that_begins_late_or_denies_what_it_lacks_still_works() {
    let guest = Guest::of_builder();
    guest.build_all(150..152);
    guest.list_all(100..152);
    guest.ok(CRON);
    assert_eq!((guest.had(), guest.figure("changesets_left_out")), (2, 50.into()));

    // At first the denials look like a ban.
    guest.source.fail("", Fault::DeniesMissing, ALWAYS);
    guest.list_all(159..160);
    guest.fails(CRON, "HTTP 403");
    guest.build_all(160..161);
    guest.list_all(160..161);
    guest.run(CRON);
    for week in 1..6 {
        guest.tick(week * 7 * DAY, &[]);
        guest.ok(CRON);
    }
    assert!(guest.page("159").contains("could not be had"));
    assert_eq!(guest.figure("files_owed"), 51);
}

#[test]
fn a_ban_is_told_from_missing_files_while_a_cache_has_the_old_ones() {
    let guest = Guest::of_builder();
    guest.build_all(100..160);
    guest.list_all(100..101);
    guest.ok(&format!(
        "{CRON}; mv src all; mkdir -p src/changesets; cp all/changesets/100.adiff src/changesets"
    ));
    guest.list_all(101..160);
    guest.source.fail("", Fault::DeniesMissing, ALWAYS);
    guest.fails(CRON, "HTTP 403");
    assert!(guest.source.count("GET") < 20 && guest.rows("t") == "100");
}

#[test]
fn a_source_that_has_given_nothing_or_is_emptied_passes_no_health_check() {
    let guest = Guest::of_builder();
    guest.list_all(10..11);
    assert!(guest.run(CRON).stderr.contains("check ADIFFS="));
    assert_eq!(guest.figure("published_sequence"), 1);
    guest.build_all(10..11);
    guest.ok(&format!("{CRON} ADIFFS=src; rm src/changesets/*"));
    guest.list_all(11..12);
    guest.fails(CRON, "not even one that was had before");
    assert_eq!(guest.figure("published_sequence"), 2);
}

#[test]
fn files_of_the_changeset_feed_stay_owed_and_hold_up_no_later_one() {
    for fault in [Fault::Html, Fault::Status(500), Fault::Status(404), Fault::CutFile] {
        let guest = Guest::of_builder();
        guest.build_all(100..200);
        (100..200).for_each(|id| guest.list_all(id..id + 1));
        guest.feed.fail(".osm.gz", fault, ALWAYS);
        guest.fails(CRON, "osm.gz");
        assert!(guest.feed.count("GET") < 50, "{fault:?}");
        guest.feed.fail("003.osm.gz", fault, ALWAYS);
        guest.run(CRON);
        assert_eq!((guest.had(), guest.figure("files_owed")), (99, 1.into()), "{fault:?}");
        guest.feed.mend();
        guest.ok(CRON);
        assert_eq!(guest.had(), 100, "{fault:?}");
    }
}

#[test]
fn a_feed_that_lacks_its_past_for_a_while_is_searched_again() {
    let guest = Guest::of_builder();
    guest.build_all(10..11);
    guest.list_all(10..11);
    (2..9).for_each(|hour| guest.tick(hour * HOUR, &[]));
    guest.feed.fail(".state.txt", Fault::Status(404), ALWAYS);
    assert!(guest.run(&format!("{CRON} FROM=2024-04-30T12")).stderr.contains("may be lacking"));
    guest.feed.mend();
    guest.ok(CRON);
    assert_eq!(guest.had(), 1);
    guest.feed.mend();
    guest.ok(CRON);
    assert_eq!(guest.feed.count(".state.txt"), 0);
}

#[test]
fn a_part_is_marked_and_a_shorter_copy_replaces_nothing() {
    let guest = Guest::of_builder();
    let minutes = [9.0, 1.0, 1.5].map(|lon| create(node((lon * 10.0) as u32, 1, 10, lon, "Shop")));
    guest.build(10, &minutes[..1]);
    guest.tick(HOUR, &[listed(10, 0, 3)]);
    guest.ok(&format!("{CRON}; cp -r src stale"));
    assert!(guest.page("index").contains("a part of its adiff could not be had"));

    guest.build(10, &minutes[..2]);
    guest.ok(CRON);
    let is_marked = |guest: &Guest| {
        let marks = [guest.page("10"), guest.page("index"), guest.page("mapper/10")];
        marks.map(|page| page.contains(">incomplete<"))
    };
    assert_eq!(is_marked(&guest), [true; 3]);
    assert!(guest.read("t/bucket-data/summaries/10.json").contains("\"missing_edits\":1"));
    let before = guest.tree("t/bucket-data");
    guest.source.fail(".adiff", Fault::Stale, ALWAYS);
    guest.ok(CRON);
    assert!(guest.source.count("200 GET") == 1 && before == guest.tree("t/bucket-data"));

    guest.source.mend();
    for week in 1..5 {
        guest.tick(week * 7 * DAY, &[]);
        guest.ok(CRON);
    }
    assert_eq!(guest.source.count("200 GET"), 0);
    guest.build(10, &minutes);
    guest.tick(30 * DAY, &[]);
    guest.ok(CRON);
    assert_eq!((is_marked(&guest), guest.figure("files_owed")), ([false; 3], 0.into()));
}

#[test]
fn our_own_adiff_may_shrink_where_edits_cancel() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.publish(999, 60, "n5 v1 c10 t50 @1,1 a=b; n6 v1 c10 t50 @1,1 a=b");
    sandbox.ok(&format!("{RUN}; cp -r w/bucket-data w/stale"));
    let guest = Guest::new(sandbox, "w/bucket-data");
    guest.tick(60, &[Listed { closed: None, ..listed(10, 0, 2) }]);
    guest.ok(CRON);
    guest.publish(1000, 120, "-n6 v2 c10 t70");
    guest.tick(120, &[listed(10, 70, 3)]);
    guest.ok(&format!("{RUN}; {CRON}"));
    guest.source.fail(".adiff", Fault::Stale, ALWAYS);
    guest.ok(&format!("{CRON}; cmp {{t,w}}/bucket-data/changesets/10.adiff"));
    assert_eq!(guest.source.count("200 GET /changesets"), 1);
}

#[test]
fn a_changeset_is_listed_as_not_to_be_had_only_after_a_wait() {
    let guest = Guest::of_builder();
    guest.build_all(9..10);
    let second = Listed { uid: 9, ..listed(10, 0, 1) };
    guest.tick(
        300,
        &[
            listed(9, 0, 1),
            second,
            listed(11, -9, 1),
            listed(12, 0, 1).worldwide(),
            listed(13, 0, 1).worldwide(),
        ],
    );
    for (second, rows) in [(400, "9"), (HOUR, "9 10"), (20 * HOUR, "9 10"), (2 * DAY, "9 10 12 13")]
    {
        guest.tick(second, &[]);
        guest.ok(CRON);
        assert_eq!(guest.rows("t"), rows);
    }
    let (page, mapper) = (guest.page("10"), guest.page("mapper/9"));
    assert!(page.contains("mapper/9.html") && mapper.contains("data-id=\"10\""));
    assert!(mapper.contains("Their changesets here: 2.") && !mapper.contains("10.adiff"));
    assert!(!page.contains("<svg") && !page.contains("undo"));

    guest.build(12, &[create(node(12, 1, 12, 50.0, "Far"))]);
    guest.tick(4 * DAY, &[]);
    guest.ok(&format!("{CRON}; absent 12.html t/bucket-data"));
    assert_eq!(guest.rows("t"), "9 10 13");
}

#[test]
fn a_useless_file_is_downloaded_once_and_comes_when_it_is_mended() {
    for is_huge in [false, true] {
        let guest = Guest::of_builder();
        guest.build_all(9..10);
        guest.write("src/changesets/10.adiff", gzip("<osm><action type='create'><node"));
        guest.source.fail("10.adiff", Fault::Huge, if is_huge { ALWAYS } else { 0 });
        guest.list_all(9..11);
        for week in 0..5 {
            guest.tick(HOUR + week * 7 * DAY, &[]);
            guest.ok(CRON);
        }
        assert_eq!(guest.source.count("200 GET /changesets/10.adiff"), 1);
        assert_eq!(guest.source.count("accept-encoding: gzip"), guest.source.count("GET"));
        assert!(guest.page("10").contains("could not be had"));
        guest.build_all(10..11);
        guest.source.fail(".adiff", Fault::Encoded, ALWAYS);
        guest.tick(30 * DAY, &[]);
        guest.ok(CRON);
        assert!(guest.page("10").contains("Shop"));
    }
}

#[test]
fn a_worldwide_adiff_is_clipped_in_little_memory() {
    let guest = Guest::of_builder();
    let member = format!(
        "<member type='way' ref='1' role=''>{}</member>",
        "<nd lon='50' lat='50'/>".repeat(500)
    );
    let border = |id, version, changeset| {
        format!("<relation id='{id}' {}>{}</relation>", by(version, changeset), member.repeat(40))
    };
    // Together they would take 75 MB.
    let mut actions = Vec::from_iter((1..60).map(|id| modify(border(id, 1, 1), border(id, 2, 10))));
    actions.push(create(node(1, 1, 10, 1.0, "Shop")));
    guest.build(10, &actions);
    guest.tick(HOUR, &[listed(10, 0, 60).worldwide()]);
    guest.ok(&format!("ulimit -d 60000; {CRON}"));
    assert_eq!(guest.published_in("t", 10).len(), 1);
}

#[test]
fn a_mistyped_from_is_taken_back_but_not_the_time_since_the_first_run() {
    let guest = Guest::of_builder();
    guest.build_all(10..12);
    guest.tick(HOUR, &[listed(8, -9 * DAY, 1), listed(10, 0, 1)]);
    for (from, rows) in [("2014", "8 10"), ("2024-05", "10"), ("2014", "8 10")] {
        guest.ok(&format!("{CRON} FROM={from}"));
        assert_eq!(guest.rows("t"), rows);
    }
    guest.tick(DAY, &[listed(11, DAY, 1)]);
    guest.tick(2 * DAY, &[]);
    guest.ok(&format!("{CRON} FROM=2042"));
    assert_eq!((guest.rows("t"), guest.figure("files_owed")), ("10 11".into(), 0.into()));
}

#[test]
fn one_state_file_from_the_future_expires_nothing_and_passes_no_health_check() {
    // The one lies before the clock's time, and the other after.
    for years in [1, 50] {
        let guest = Guest::of_builder();
        guest.build(10, &[modify(node(1, 1, 1, 1.0, "A"), node(1, 2, 10, 1.0, "B"))]);
        guest.build(11, &[modify(node(1, 2, 10, 1.0, "B"), node(1, 3, 11, 1.0, "A"))]);
        guest.tick(HOUR, &[listed(10, 0, 1), listed(12, 0, 1)]);
        guest.ok(&format!("{CRON}; {CRON}"));
        guest.tick(years * 365 * DAY, &[]);
        guest.ok(CRON);
        guest.fails("make status WORK=t MAX_LAG=600", "s old");
        guest.build_all(12..13);
        guest.tick(2 * HOUR, &[listed(11, HOUR, 1)]);
        guest.ok(CRON);
        assert!(guest.read("t/bucket-data/summaries/10.json").contains("\"undone\""));
        assert_eq!((guest.had(), guest.figure("timestamp")), (3, "2024-05-01T02:00:00Z".into()));
    }
    let sandbox = town();
    sandbox.publish(1002, 50 * 365 * DAY, "");
    sandbox.fails(&format!("{RUN}; make status WORK=w MAX_LAG=600"), "s old");
}

#[test]
fn one_state_file_from_the_past_does_not_mislead_the_search_for_from() {
    for wrong in [4, 8] {
        let guest = Guest::of_builder();
        guest.build_all(2..9);
        for id in 2..9 {
            let second = i64::from(id) * HOUR;
            guest.tick(if id == wrong { -900 * DAY } else { second }, &[listed(id, second, 1)]);
        }
        guest.ok(&format!("{CRON} FROM=2024-04-30T12"));
        assert_eq!(guest.had(), 7, "{wrong}");
    }
}

#[test]
#[ignore = "needs rclone"]
fn after_a_restore_nothing_on_the_remote_goes_back() {
    let guest = Guest::of_builder();
    let minutes = [1, 2, 3].map(|id| create(node(id, 1, 10, 1.0, "Shop")));
    guest.build(10, &minutes[..1]);
    guest.tick(HOUR, &[listed(10, 0, 3)]);
    guest.ok(&format!("{CRON} BUCKET=remote; make backup WORK=t BACKUP=saved"));
    guest.build(10, &minutes[..2]);
    guest.ok("cp -r src stale");
    guest.build(10, &minutes);
    guest.build_all(11..12);
    guest.list_all(11..12);
    guest.ok(&format!("{CRON}; make restore WORK=t BACKUP=saved"));
    let before = guest.tree("remote");

    guest.source.fail("", Fault::Status(404), ALWAYS);
    guest.fails(CRON, "check ADIFFS=");
    assert!(before == guest.tree("remote"));
    guest.source.fail("", Fault::Stale, ALWAYS);
    guest.ok(CRON);
    let after = guest.tree("remote");
    for name in ["changesets/10.adiff", "review/10.html", "review/11.html"] {
        assert!(before[name] == after[name], "{name}");
    }
    guest.source.mend();
    guest.ok(&format!("{CRON}; absent incomplete remote/review/index.html; absent 'could not' remote/review/index.html"));
}

#[test]
#[ignore = "needs rclone"]
fn the_sources_withdrawal_reaches_our_remote_whatever_fails_meanwhile() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0; n2 v1 @1,0; w1 v1 [n1,n2] highway=path");
    sandbox.publish(999, 60, "n1 v2 c10 t50 @0.0123456,0 name=Secret");
    sandbox.publish(1000, 120, "w1 v2 c11 t80 [n1,n2] highway=road");
    sandbox.publish(1001, 180, "n1 v3 c12 t170 @0,0");
    sandbox.ok(RUN);
    let guest = Guest::new(sandbox, "w/bucket-data");
    guest.list_all(10..13);
    // What goes to a new remote is kept for a day, and here that is over.
    guest.ok(&format!(
        "{CRON} BUCKET=remote; rm -r t/stage-data/sent; make withdraw WORK=w CHANGESETS=10"
    ));

    for fault in [Fault::Html, Fault::CutFile] {
        guest.source.fail("withdrawn.txt", fault, ALWAYS);
        guest.fails(CRON, "withdrawn.txt");
    }
    guest.source.fail("nodes.txt", Fault::Status(503), ALWAYS);
    guest.fails(&format!("mv remote away; touch remote; {CRON}"), "nodes.txt");
    guest.source.mend();
    guest.ok(&format!("rm remote; mv away remote; {CRON}; absent Secret remote; absent 0123456 remote; absent Secret t"));
    assert_eq!(guest.names("remote/changesets"), ["11.adiff", "12.adiff"]);
    guest.source.mend();
    assert_eq!(guest.run(CRON).stderr, "");
    assert_eq!(guest.source.count("304 GET"), guest.source.count("GET"));

    guest.ok("make withdraw WORK=w CHANGESETS=11; mv remote away; mkdir remote");
    guest.fails(CRON, "mount it");
    guest.ok(&format!("rm -r remote; mv away remote; {CRON}; test ! -e remote/review/11.html"));
    assert_eq!(guest.names("remote/changesets"), ["12.adiff"]);
}
