//! `osc-fetch` and `make run` against a web server that misbehaves.

use crate::support::server::{Fault, Server};
use crate::support::{RUN, Sandbox, osm, town};

#[test]
fn passing_faults_are_retried_and_lasting_ones_named() {
    let sandbox = town();
    let server = Server::new(sandbox.path("feed"));
    let fetch = format!("osc-fetch {} 999 --retries 1 --timeout 1", server.url);
    for (path, fault, cause) in [
        ("999.osc.gz", Fault::Status(404), "though the feed announced"),
        ("999.osc.gz", Fault::Status(429), "HTTP 429"),
        ("999.osc.gz", Fault::Status(503), "HTTP 503"),
        ("999.osc.gz", Fault::Stall, "timeout"),
        ("999.osc.gz", Fault::CutBody, "cut short"),
        ("999.osc.gz", Fault::CutFile, "cut short"),
        ("999.osc.gz", Fault::Html, "<html>"),
        ("/state.txt", Fault::CutFile, "state.txt"),
        ("/state.txt", Fault::Html, "no sequenceNumber"),
    ] {
        server.fail(path, fault, 1);
        sandbox.ok(&format!("{fetch} | cmp - feed/000/000/999.osc.gz"));
        server.fail(path, fault, 99);
        sandbox.refuses(&format!("{fetch} > out"), 1, cause);
        assert_eq!((server.count(path), sandbox.read("out").len()), (2, 0), "{fault:?}");
    }
    server.fail("999.osc.gz", Fault::Redirect, 1);
    sandbox.ok(&fetch);
    assert_eq!((server.count("GET /moved/"), server.count("user-agent: osm-adiff/")), (1, 3));
}

#[test]
fn a_missing_file_is_never_skipped_and_what_is_finished_is_published() {
    let sandbox = town();
    sandbox.write("feed/000/001/002.osc.gz", "not announced yet");
    let server = Server::new(sandbox.path("feed"));
    let run =
        format!("make run WORK=w BASE=base.osm FEED={} FETCH_FLAGS='--retries 0'", server.url);
    for path in ["000.state.txt", "000.osc.gz"] {
        server.fail(path, Fault::Status(404), 99);
        sandbox.fails(&run, "sequence 1000");
        assert_eq!(
            sandbox.names("w/bucket-data"),
            [
                "changesets/10.adiff",
                "index/999.txt",
                "index/state.txt",
                "replication/minute/999.adiff",
                "replication/minute/state.txt"
            ]
        );
    }
    server.fail("", Fault::Html, 0);
    sandbox.ok(&run);
    sandbox.refuses(&format!("osc-fetch {} 1002", server.url), 1, "not published yet");
    assert_eq!(
        (sandbox.ok("osmx-query w/db.osmx seqnum"), server.count("002.osc.gz")),
        ("1001\n".into(), 0)
    );
}

#[test]
fn a_wrong_or_expired_feed_is_named() {
    for (sequence, second, words) in
        [(998, 90_000, "wrong feed"), (5, 0, "wrong feed"), (2000, 60, "no longer keeps")]
    {
        let sandbox = Sandbox::with_map("");
        sandbox.ok("rm -r feed");
        sandbox.publish(sequence, second, "");
        sandbox.fails(RUN, words);
    }
}

#[test]
fn sequences_are_found_by_time_across_gaps_and_steps_back() {
    let sandbox = Sandbox::new();
    for sequence in (900..1100).filter(|sequence| sequence % 50 != 25) {
        sandbox.state(sequence, if sequence == 1002 { 59_000 } else { sequence as i64 * 60 });
    }
    for (second, sequence) in
        [(54_001, 900), (57_000, 949), (58_530, 974), (60_000, 1002), (99_000, 1099)]
    {
        assert_eq!(
            sandbox.ok(&format!("osc-fetch feed --at {}", osm::time(second))),
            format!("{sequence}\n")
        );
    }
    sandbox.refuses("osc-fetch feed --at 2020", 1, "no longer keeps");
    assert_eq!(
        sandbox.ok("osc-fetch feed/ --after 1098"),
        "1099 2024-05-01T18:19:00Z feed/000/001/099.osc.gz\n"
    );
}
