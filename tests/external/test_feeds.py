"""The pipeline on real feeds, judged by the shared model."""

import functools
import http.server
import math
import re
import threading
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from support import LONG, any_feed, check_adiffs, data, history, last_year, need, out, run, shared_tool, tree, unpacked


@pytest.mark.parametrize(
    ("name", "context", "over_http"),
    [("busy", "geometry", False), ("minutely", "geometry", True)]
    + [(name, context, False) for name in ("busy", "minutely") for context in ("any", "none") if LONG],
)
def test_every_changeset_and_file_is_right(name, context, over_http):
    feed = data(f"feeds/{name}")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=feed)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"http://127.0.0.1:{server.server_port}" if over_http else feed
        line = f"make run WORK=w BASE={feed}/base.osm.pbf FEED={source}/replication CONTEXT={context}"
        out(line)
        before = tree("w/bucket-data"), tree("w/stage-data")
        assert run(line).stderr == ""
        assert (tree("w/bucket-data"), tree("w/stage-data")) == before
        server.shutdown()
    check_adiffs(feed, "w/bucket-data/changesets", f"--context {context}")
    check_adiffs(feed, "w/bucket-data/replication/minute", f"--context {context} --by file")


def write_every_version(feed):
    out(f"""osmx-import {feed}/base.osm.pbf base --node-metadata; cp base db; mkdir v
        osc-fetch {feed}/replication --after $(osmx-query db seqnum) > files
        while read -r n time osc; do
          augment db "$osc" --by version --gzip > v/$n.adiff; adiff-to-osc v/$n.adiff | osmx-apply db $n $time
        done < files""")


@pytest.mark.parametrize("name", ["busy", "minutely"] if LONG else ["minutely"])
def test_every_version_is_right(name):
    write_every_version(data(f"feeds/{name}"))
    check_adiffs(data(f"feeds/{name}"), "v", "--by version")


def test_every_version_steps_back_to_the_base():
    need("mdb_dump")
    write_every_version(any_feed("busy"))
    out("""tac files | while read -r n _; do adiff-to-osc --reverse v/$n.adiff | osmx-apply --force db 1 2016; done
        dump() { for table in $(osmx-query $1 | head -10 | cut -d : -f 1); do mdb_dump -n -s $table $1; done; }
        dump base > before; dump db | cmp - before; [ $(wc -l < before) -gt 10000 ]""")


@pytest.mark.parametrize(
    ("name", "box"),
    [(name, "1.50,42.495,1.55,42.515") for name in (("busy", "minutely") if LONG else ("busy",))]
    + [(name, box) for name in ("busy", "minutely") for box in ("1.57,42.52,1.62,42.58", "1.4,42.4,1.52,42.7") if LONG]
    + [("busy", box) for box in ("-73.8,42.64,-73.74,42.68", "73.49,4.16,73.53,4.19") if LONG],
)
def test_an_area_is_right_and_its_database_stays_small(name, box):
    feed = data(f"feeds/{name}")
    out(f"make run WORK=w BASE={feed}/base.osm.pbf FEED={feed}/replication AREA={box}")
    print(check_adiffs(feed, "w/bucket-data/changesets", f"--bbox={box}"))
    print(check_adiffs(feed, "w/bucket-data/replication/minute", f"--bbox={box} --by file"))
    listed = set(out("cat w/bucket-data/index/[0-9]*").split())
    assert listed == {path.stem for path in Path("w/bucket-data/changesets").iterdir()}

    west, south, east, north = map(float, box.split(","))
    across, up = 0.009 / math.cos(math.radians(north)), 0.009
    out(f"""osmium apply-changes {feed}/base.osm.pbf {feed}/replication/*/*/*.osc.gz -o now.osm.pbf
        osmium extract --bbox={west - across},{south - up},{east + across},{north + up} now.osm.pbf -o zone.osm.pbf""")
    ours, fresh = (
        int(out("osmx-query w/db.osmx").split()[1]),
        int(out("osmium fileinfo -eg data.count.nodes zone.osm.pbf")),
    )
    print(ours / fresh)
    assert ours <= 1.2 * fresh


def test_a_geofabrik_feed_gives_per_file_adiffs_and_says_why_no_others():
    feed = data("feeds/geofabrik-monaco")
    log = run(f"make run WORK=w BASE={feed}/base.osm.pbf FEED={feed}/replication").stderr
    assert "no changeset ids" in log
    assert not tree("w/bucket-data/changesets")
    files = list(Path("w/bucket-data/replication/minute").glob("*.adiff"))
    assert len(files) == 29
    assert any(b'type="delete"' in unpacked(path) for path in files)


def edits(paths):
    found = set()
    for path in paths:
        for action in ET.fromstring(unpacked(path)).iter("action"):
            old, new = action.find("old/*"), action.find("new/*")
            new = action[0] if new is None else new
            if old is None or old.get("version") != new.get("version"):
                found.add((action.get("type"), new.tag, new.get("id"), new.get("version")))
    return found


def test_other_peoples_files_lose_no_edit():
    for number, adiff in enumerate(data("adiffs").iterdir()):
        parts = out(f"split-adiff {adiff} {number}; merge-adiffs {number}/* > merged").split()
        assert edits([adiff]) == edits(parts) == edits(["merged"]) != set()
    out("echo '<osm version=\"0.6\"/>' | osmx-import db")
    for change in data("changes").glob("*.osc*"):
        Path("adiff").write_text(out(f"augment db {change} --by version --context none"))
        sections = [section for section in ET.fromstring(unpacked(change)) if section.tag != "delete"]
        versions = {(e.tag, e.get("id"), e.get("version")) for section in sections for e in section}
        assert {edit[1:] for edit in edits(["adiff"]) if edit[0] != "delete"} == versions


def test_the_xml_edge_cases():
    for number, case in enumerate(sorted(data("osm-testdata/xml").iterdir())):
        source = next(case.glob("data.*"))
        valid = (case / "result").exists() and (case / "result").read_text().strip() == "valid"
        line = f"augment 0 {source}" if source.suffix == ".osc" else f"osmx-import {source} {number}"
        done = run(line, code=0 if valid else 1)
        refusal = re.sub(".*: warning: .*\n", "", done.stderr)
        assert valid or re.fullmatch(rf"osmx-import: {source}:\d+: .*; .*\n", refusal), done.stderr


@pytest.mark.parametrize("start", ["2005-01-01" if LONG else "2016-10-01"])
def test_a_backfill_of_andorra_is_right(start):
    andorra = data("history/andorra.osh.pbf")
    out(f"make backfill WORK=all HISTORY={andorra} FROM={start}")
    shared_tool("cut-feed", f"{andorra} feed --from {start} --edits 50000")
    check_adiffs("feed", "all/bucket-data/changesets")


def test_two_ranges_through_gnu_parallel_equal_one():
    need("parallel")
    end = last_year(history())
    start, cut = f"{end - 2}-04", f"{end - 1}-07-20T12:30"
    Path("history.osh.pbf").symlink_to(history())
    out(f"""make backfill WORK=one HISTORY=history.osh.pbf FROM={start} TO={end}
        printf '%s\\n' '{start} {cut}' '{cut} {end}' | parallel --will-cite --colsep ' ' \
          command make -f $ROOT/Makefile backfill WORK=two HISTORY=history.osh.pbf FROM={{1}} TO={{2}}""")
    assert len(tree("one/bucket-data")) > 10
    assert tree("one/bucket-data") == tree("two/bucket-data")


@pytest.mark.parametrize(
    "kind",
    [
        "stage",
        "input",
        "aggregate",
        "bucket",
        "folder",
        "review",
        "patrol",
        "edges",
        "defaults",
        "things",
        "undo",
        "truth",
        "town",
        "slips",
        "guest",
        "told",
        "since",
        "harm",
    ],
)
def test_the_shared_cases_hold(kind):
    need("osmium", "rclone")
    cases = data("../cases")
    out(f"{cases}/run {cases}/{kind}")
