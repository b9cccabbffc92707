"""Priorities, the memory of reverts, and `adiff-to-osc --revert`, on real histories."""

import json
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from support import LONG, data, need, out, run, shared_tool, tree


def test_the_priority_finds_reverted_changesets_and_ranges_agree():
    history = data("history/maldives.osh.pbf")
    out(f"make backfill WORK=one HISTORY={history} FROM=2005 SUMMARY=yes")
    figures = json.loads(shared_tool("judge-review", f"{history} one/bucket-data/summaries"))
    assert figures["in_top_fifth"] >= 0.55 and figures["auc"] >= 0.78
    assert figures["named"] == figures["named_rightly"] == figures["reverted"] > 20
    summaries = map(json.loads, tree("one/bucket-data/summaries").values())
    assert all(summary["reasons"] for summary in summaries if summary["priority"] >= 0.5)
    priorities = [json.loads(text)["priority"] for text in tree("one/bucket-data/summaries").values()]
    assert 0.17 < sum(priority >= 0.5 for priority in priorities) / len(priorities) < 0.24
    for span in ("FROM=2016-03", "FROM=2005 TO=2016-03"):
        out(f"make backfill WORK=two HISTORY={history} {span} SUMMARY=yes")
    assert tree("one/bucket-data") == tree("two/bucket-data")
    Path("labels").write_text(shared_tool("judge-review", f"--list {history} none"))
    assert re.search(r"^few-changesets \d", out("$ROOT/scripts/fit-priority.py one labels"), re.MULTILINE)


def state_of(element):
    children = [(f"{c.get('type', 'node')} {c.get('ref')}", c.get("role")) for c in element if c.tag != "tag"]
    position = tuple(float(element.get(axis, 0)) for axis in ("lat", "lon"))
    return position, children, {tag.get("k"): tag.get("v") for tag in element.iter("tag")}


class Api:
    """The documented preconditions of an upload, over the versions of a history."""

    def __init__(self):
        self.versions, self.states, self.users = {}, {}, {}

    def put(self, key, state):
        for child, _ in self.states.pop(key, (0, []))[1]:
            self.users[child].discard(key)
        if state:
            self.states[key] = state
            for child, _ in state[1]:
                self.users.setdefault(child, set()).add(key)

    def take(self, element, is_deleted):
        key = f"{element.tag} {element.get('id')}"
        self.versions[key], before = element.get("version"), self.states.get(key)
        self.put(key, None if is_deleted else state_of(element))
        return key, before

    def has_later_tombstone(self, text):
        """The manual's one exception: an object was restored and deleted again, which no database keeps."""
        versions = {f"{e.tag} {e.get('id')}": int(e.get("version")) for e in ET.fromstring(text).iterfind("modify/*")}
        return any(key not in self.states and int(self.versions[key]) >= ours + 2 for key, ours in versions.items())

    def try_upload(self, text):
        """Returns what the objects would become, and leaves them as they are."""
        before = {}
        for section in ET.fromstring(text):
            for element in section:
                key = f"{element.tag} {element.get('id')}"
                assert section.tag != "create" and element.get("version") == self.versions[key], key
                before[key] = self.states.get(key)
                self.put(key, state_of(element) if section.tag == "modify" else None)
                if section.tag == "delete":
                    assert before[key] and not self.users.get(key), key
                # An extract lacks far members altogether.
                assert all(c in self.states or c not in self.versions for c, _ in state_of(element)[1]), key
        after = {key: self.states.get(key) for key in before}
        for key, state in before.items():
            self.put(key, state)
        return after


def revert(sequence):
    line = (
        f"adiff-to-osc --revert db {sequence}.xml 2> said || {{ grep -q 'nothing to undo' said; echo '<osmChange/>'; }}"
    )
    return run(f"{line}; cat said >&2")


@pytest.mark.parametrize("history", ["albany", "andorra", "maldives"])
def test_what_is_told_of_changes_holds_against_the_records(history):
    out(f"make backfill WORK=w HISTORY={data(f'history/{history}.osh.pbf')} FROM=2016")
    *faults, figures = shared_tool("judge-changes", "--list w/bucket-data/changesets").splitlines()
    # A crossing of 22 m was joined to a street there, and did get that street's tags.
    assert [line for line in faults if not line.startswith("62436705 {'retagged'")] == []
    assert json.loads(figures)["changesets"] > 1000


@pytest.mark.parametrize("start", ["2016-03" if LONG else "2017-08"])
def test_a_revert_gives_the_map_before_and_the_api_would_take_it_a_month_later(start):
    need("osmium")
    out(f"osh-replay {data('history/maldives.osh.pbf')} cut --from {start} --interval 1")
    out("osmx-import --packed cut/base.osm.pbf db")
    api, waiting, counts = Api(), [], {"exact": 0, "not exact": 0, "later": 0, "clean later": 0, "refused": 0}
    for element in ET.fromstring(out("osmium cat cut/base.osm.pbf -f osm")):
        api.take(element, False)
    for line in out("osc-fetch cut/replication --after 1").splitlines():
        sequence, time, path = line.split()
        out(f"augment db {path} > {sequence}.xml; osmx-apply db {path} {sequence} {time}")
        before = {}
        for section in ET.fromstring(out(f"gzip -dc {path}")):
            for element in section:
                before.setdefault(*api.take(element, section.tag == "delete"))
        done = revert(sequence)
        after = api.try_upload(done.stdout)
        is_exact = all(after.get(key, api.states.get(key)) == state for key, state in before.items())
        assert is_exact or "not in the database" in done.stderr, done.stderr
        counts["exact" if is_exact else "not exact"] += 1
        day = int(time[:4]) * 360 + int(time[5:7]) * 30 + int(time[8:10])
        waiting.append((day + 30, sequence))
        while waiting[0][0] < day:
            done = revert(waiting.pop(0)[1])
            counts["later"] += 1
            if api.has_later_tombstone(done.stdout):
                counts["refused"] += 1
                continue
            api.try_upload(done.stdout)
            counts["clean later"] += "conflict" not in done.stderr
    print(counts)
    assert counts["exact"] > 50 and counts["later"] > counts["clean later"] > 20
    assert counts["refused"] <= counts["later"] / 100
