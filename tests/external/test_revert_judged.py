"""Reverts at full size: of real changesets alone, together, filtered and in an area, as the shared judge sees them."""

import json
import re
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pytest
from support import LONG, data, need, out, run, shared_tool

TOWNS = {"maldives": "73.48,4.15,73.56,4.25", "andorra": "1.48,42.48,1.58,42.55", "albany": "-73.80,42.63,-73.74,42.69"}
# These bring back a node that was deleted a second time, whose version no database keeps.
STALE = {41443685, 41449205}
# These leave a thing deleted that has been drawn again, where the judge wants the changeset undone exactly.
REDRAWN = {38085878, 46485868, 46485884}
# An area comes back along a new way that stays. The judge counts the stretch that they share as doubled.
SHARED_WALLS = {41440396, 42336047, 48045780, 57195605}
# Above any real changeset.
FIRST_GROUP = 1_000_000_000
# It drops a node that one of its changesets put into a way. The judge allows that only in an older way.
OWN_NODE = FIRST_GROUP + 47496282


def judge(history, work):
    """The kinds of damage by changeset, and the share that is undone."""
    *lines, figures = shared_tool("judge-revert", f"--worse --list {history} {work}").splitlines()
    print(work, figures, *lines, sep="\n")
    damage = {int(line.split()[0]): set(re.findall(r"'(\w+)': ", line)) for line in lines}
    excused = dict.fromkeys(STALE, "invalid") | dict.fromkeys(REDRAWN, "inexact") | {OWN_NODE: "invented"}
    return {id: kinds - {excused.get(id)} for id, kinds in damage.items()}, json.loads(figures)["undone"]


def faults(damage, but=None):
    return {changeset: kinds - {but} for changeset, kinds in damage.items() if kinds - {but}}


def beside(work):
    """A folder with the same database, for other adiffs."""
    out(f"mkdir -p {work}/bucket-data/changesets; ln w/db.osmx {work}/db.osmx")
    return f"{work}/bucket-data/changesets"


def by_mapper(history):
    """Makes one of the changesets that a mapper made in a row, in a copy of the history and in the folder `together`.

    With another mapper's edits in between, the judge would take those for part of the work to be undone.
    """
    summaries = sorted(
        map(json.loads, out("adiff-summary w/bucket-data/changesets").splitlines()), key=itemgetter("start")
    )
    rows = ([summary["changeset"] for summary in row] for _, row in groupby(summaries, itemgetter("uid")))
    groups = {FIRST_GROUP + ids[0]: ids for ids in rows if len(ids) > 1}
    folder = beside("together")
    for group, ids in groups.items():
        out(
            f"cd w/bucket-data/changesets; adiff-filter {' '.join(f'{id}.adiff' for id in ids)} > ../../../{folder}/{group}.adiff"
        )
    group_of = {f" c{id} ": f" c{group} " for group, ids in groups.items() for id in ids}
    lines = out(f"osmium cat {history} -f opl")
    Path("together.osh.opl").write_text(re.sub(r" c\d+ ", lambda found: group_of.get(found[0], found[0]), lines))
    return groups


@pytest.fixture(params=list(TOWNS) if LONG else ["maldives"])
def town(request):
    need("osmium")
    out(f"osh-replay {data(f'history/{request.param}.osh.pbf')} cut --from {'2016' if LONG else '2017-03'}")
    return request.param


def follow(settings=""):
    out(f"make run WORK=w BASE=cut/base.osm.pbf FEED=cut/replication {settings}")


def test_no_revert_of_a_changeset_of_several_or_of_a_part_does_damage(town):
    history = data(f"history/{town}.osh.pbf")
    follow()
    damage, undone = judge(history, "w")
    assert faults(damage) == {} and undone > 0.6
    assert len(by_mapper(history)) > 10
    damage, undone = judge("together.osh.opl", "together")
    assert faults(damage) == {} and undone > 0.6
    folder = beside("part")
    out(
        f"for file in w/bucket-data/changesets/*; do adiff-filter --whole --action delete $file > {folder}/${{file##*/}}; done"
    )
    damage, undone = judge(history, "part")
    assert faults(damage, but="inexact").keys() <= SHARED_WALLS and undone > 0.02


def test_no_revert_in_an_area_does_damage(town):
    follow(f"AREA={TOWNS[town]}")
    damage, undone = judge(data(f"history/{town}.osh.pbf"), "w")
    assert faults(damage, but="inexact") == {} and undone > 0.05


def test_a_new_drawing_is_found_in_a_database_too_large_to_scan():
    need("osmium")
    at, shop = "v1 t2025-01-0{}T00:00:00Z".format, "Tshop=toys,name=A x1"
    out(f"""{{ echo 'n1 {at(1)} {shop} y1'; echo 'n2 {at(1)} {shop} y2'; echo 'n3 {at(1)} {shop}.0001 y2'
        seq -f 'n%.0f {at(1)} x3 y3' 4 5000009; echo 'n5000010 {at(1)} Ta=b x3 y3'; }} | osmium cat -F opl -o base.osm.pbf
        osmx-import --packed base.osm.pbf db
        printf 'n%s v2 dD c10 t2025-01-02T00:00:00Z\\n' 1 2 | osmium cat -F opl -o 2.osc; augment db 2.osc > 10.adiff
        echo 'n9000000 {at(3)} {shop}.0001 y1' | osmium cat -F opl -o 3.osc
        for day in 2 3; do osmx-apply --force db $day.osc $day 2025-01-0$day; done""")
    done = run("adiff-to-osc --revert db 10.adiff")
    assert re.findall(r'<node id="(\d+)', done.stdout) == ["2"]
    assert "node 9000000 has taken the place of node 1" in done.stderr
