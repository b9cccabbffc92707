"""GeoParquet, changeset metadata and extracts, read by other people's programs."""

import csv
import gzip
import json
import os
import pty
import subprocess
from pathlib import Path

import duckdb
import pytest
import shapely
from support import LONG, any_feed, blocks, data, history, last_year, middle, need, out, run

HISTORY = """\
n1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann T x1 y1
n1 v2 dV c2 t2020-02-01T00:00:00Z i2 ubob T x1 y0.999
n2 v1 dV c1 t2020-01-01T00:00:00Z i1 uann T x1 y1.001
n3 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Tname=Grand%20%Hotel,name:de=Gasthof x1 y2
n3 v2 dD c3 t2020-03-01T00:00:00Z i2 ubob T x y
w1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Thighway=path Nn1,n2
w2 v1 dV c3 t2020-03-01T00:00:00Z i2 ubob Thighway=track Nn8,n9
r1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Ttype=route Mw1@main
"""
CHANGESETS = """<osm>
<changeset id="1" created_at="2020-01-01T00:00:00Z" closed_at="2020-01-01T01:00:00Z">
  <tag k="comment" v="Paths #Town #walk"/><tag k="created_by" v="JOSM/1.5 (18822 en)"/></changeset>
<changeset id="2"><tag k="hashtags" v="#Town"/><tag k="created_by" v="iD 2.27.3"/></changeset>
<changeset id="77"><tag k="comment" v="#elsewhere"/></changeset>
</osm>"""
CHANGES = "osm-aggregate h.osh.pbf --view contribution"


def sql(query):
    return duckdb.connect().execute("SET TimeZone = 'UTC';" + query).fetchall()


@pytest.fixture
def tiny():
    need("osmium")
    Path("h.opl").write_text(HISTORY)
    Path("c.osm.gz").write_bytes(gzip.compress(CHANGESETS.encode()))
    out("osmium cat h.opl -o h.osh.pbf")


def test_each_column_of_a_tiny_history(tiny):
    out(f"{CHANGES} --changesets c.osm.gz --by user --by tag:highway --items --format parquet > t.parquet")
    assert sql("""SELECT osm_type[1] || osm_id, status, year(valid_to), osm_version, osm_minor_version, osm_edits,
        month(osm_last_edit), user.name, contrib_type, geometry_type, round(length), round(length_delta), by_user, "tag:highway"
        FROM 't.parquet'""") == [
        ("n3", "history", 2020, 1, 0, 1, None, "ann", "CREATION", "Point", 0, 0, 1, ""),
        ("n3", "deleted", 2222, 2, 0, 2, 1, "bob", "DELETION", "Point", 0, 0, 2, ""),
        ("w1", "history", 2020, 1, 0, 1, None, "ann", "CREATION", "LineString", 111, 111, 1, "path"),
        ("w1", "latest", 2222, 1, 1, 2, 1, "bob", "GEOMETRY", "LineString", 221, 111, 2, "path"),
        ("w2", "invalid", 2222, 1, 0, 1, None, "bob", "CREATION", None, 0, 0, 2, "track"),
        ("r1", "history", 2020, 1, 0, 1, None, "ann", "CREATION", "GeometryCollection", 111, 111, 1, ""),
        ("r1", "latest", 2222, 1, 1, 2, 1, "bob", "GEOMETRY", "GeometryCollection", 221, 111, 2, ""),
    ]
    rows = sql("""SELECT tags, tags_before, changeset.hashtags, changeset.editor, hour(changeset.closed_at), refs, members,
        bbox.ymax, centroid.y FROM 't.parquet'""")
    names, josm = {"name": "Grand Hotel", "name:de": "Gasthof"}, (["Town", "walk"], "JOSM/1.5 (18822 en)", 1)
    assert rows[1] == ({}, names, None, None, None, None, None, 2, 2)
    assert rows[2] == ({"highway": "path"}, {}, *josm, [1, 2], None, 1.001, 1.0005)
    assert rows[5][6] == [{"type": "way", "id": 1, "role": "main"}]


def test_the_schema_does_not_depend_on_the_data(tiny):
    out(f"{CHANGES} --items --format parquet > all.parquet")
    out(f"{CHANGES} --items --format parquet --filter no=such > none.parquet")
    out("osm-aggregate h.osh.pbf --items --format parquet --by timestamp > now.parquet")
    assert sql("DESCRIBE 'all.parquet'") == sql("DESCRIBE 'none.parquet'")
    names = [{row[0] for row in sql(f"DESCRIBE '{name}.parquet'")} for name in ("all", "now")]
    assert names[0] ^ names[1] == {"valid_from", "valid_to", "timestamp"}
    [(geo,)] = sql("SELECT value FROM parquet_kv_metadata('all.parquet') WHERE key = 'geo'")
    assert json.loads(geo)["columns"]["geometry"]["covering"]["bbox"]["xmin"] == ["bbox", "xmin"]


def test_a_terminal_is_refused_and_a_failed_run_leaves_no_whole_file(tiny):
    ours, theirs = pty.openpty()
    done = subprocess.run(
        f"{CHANGES} --items --format parquet".split(), stdout=theirs, stderr=subprocess.PIPE, check=False
    )
    os.close(ours)
    assert done.returncode and b"not for a terminal" in done.stderr
    out("make demo WORK=.; gzip -dc demo/bucket-data/changesets/103.adiff | head -c 900 > cut.adiff || :")
    failed = run("osm-aggregate demo/bucket-data/changesets/101.adiff cut.adiff --items --format parquet", 1)
    assert "cut.adiff" in failed.stderr and not failed.stdout.endswith("PAR1")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("--by hashtag --reduce count --reduce count-uniq:user", [",2,1", "#town,5,2", "#walk,3,1"]),
        ("--by editor", [",2", "JOSM,3", "iD,2"]),
        ("--filter 'hashtag:town and not editor:JOSM'", ["2"]),
        ("""--filter 'hashtag:("#wa*", other) and type:way'""", ["1"]),
        ("""--filter 'name ~ "*Hotel*"'""", ["2"]),
        ("--filter 'name:*=* or high*=track'", ["3"]),
        ("""--filter '"name:*"=* or name ~ Hotel'""", ["0"]),
        ("--filter 'type:way and highway !~ pa*'", ["1"]),
    ],
)
def test_hashtags_editors_and_patterns(tiny, question, expected):
    assert (
        out(f"cat h.osh.pbf | osm-aggregate --view contribution --changesets c.osm.gz {question}").split()[1:]
        == expected
    )


def test_metadata_that_is_missing_or_broken_is_named(tiny):
    assert "need --changesets" in run(f"{CHANGES} --by hashtag", None).stderr
    assert "lacks 1 of the 3" in run(f"{CHANGES} --by hashtag --changesets c.osm.gz").stderr
    for text in (CHANGESETS[:150], '{"changeset": 1, "creat'):
        Path("cut").write_text(text)
        failed = run(f"{CHANGES} --by hashtag --changesets cut", 1)
        assert "cut" in failed.stderr and failed.stderr.count("\n") == 1 and not failed.stdout
    assert "has no hashtags" in run("adiff-filter /dev/null --filter hashtag:town", 1).stderr


def test_sql_agrees_with_our_sums_and_with_osmium():
    need("osmium")
    question, moment = (
        f"osm-aggregate '{history()}' --filter 'type:way and highway=*'",
        f"{last_year(history()) - 1}-01-01",
    )
    out(f"{question} --view contribution --items --format parquet > t.parquet")
    [ours] = csv.DictReader(out(f"{question} --time {moment} --reduce count --reduce sum:length").splitlines())
    roads = out(
        f"osmium time-filter '{history()}' {moment}T00:00:00Z -f pbf | osmium tags-filter -R -F pbf - w/highway -f opl"
    )
    [(count, length)] = (
        sql(f"""SELECT count(*) FILTER (valid_to > '{moment}' AND status <> 'deleted'), sum(length_delta)
        FROM 't.parquet' WHERE valid_from <= '{moment}'""")
    )
    assert count == int(ours["count"]) == sum(not line.endswith(" N") for line in roads.splitlines())
    assert length == pytest.approx(float(ours["sum:length"]))


def test_geopandas_reads_the_export_with_the_shapes_of_the_geojson():
    import geopandas  # Here, since it takes a second.

    base = data("feeds/geofabrik-monaco/base.osm.pbf")
    out(f"osmx-import --packed {base} db; osmx-export db --format parquet > map.parquet")
    out("osmx-export db again.parquet --format parquet; cmp map.parquet again.parquet")
    assert "--overwrite" in run("osmx-export db again.parquet --format parquet", 1).stderr
    frame = geopandas.read_parquet("map.parquet").set_index(["osm_type", "osm_id"])
    assert frame.crs.to_string() == "OGC:CRS84" and "contrib_type" not in frame
    features = [json.loads(line) for line in out(f"osm-aggregate {base} --filter 'building=*' --items").splitlines()]
    assert len(features) > 1000
    for feature in features:
        shape = frame.geometry[feature["properties"]["type"], feature["properties"]["id"]]
        if shape.geom_type != "GeometryCollection":
            assert shape.equals_exact(shapely.geometry.shape(feature["geometry"]), 0)
    assert 0 < len(geopandas.read_parquet("map.parquet", bbox=(7.42, 43.73, 7.425, 43.735))) < len(frame) / 2


def test_the_manuals_table_stays_current():
    need("osmium")
    feed = any_feed("busy").resolve()
    out(f"adiff-init .; make import WORK=. BASE={feed}/base.osm.pbf; echo FEED={feed}/replication > config.mk")
    Path("table.sh").write_text(blocks("docs/export.md", "bash")[0])
    out("unset -f make\n" + blocks("docs/export.md", "sh")[0])
    changes = f"$(find {feed}/replication -name '*.osc.gz' | sort)"
    buildings = out(
        f"osmium apply-changes {feed}/base.osm.pbf {changes} -f pbf | osmium tags-filter -F pbf -R - building -f opl"
    )
    assert sql(blocks("docs/export.md", "sql")[2]) == [(buildings.count("\n"),)]
    answer = sql(blocks("docs/export.md", "sql")[3])
    ours = out(
        "osm-aggregate bucket-data/replication/minute/*.adiff --by type --reduce count --reduce sum:length-change"
    )
    assert answer == sorted((kind, int(n), round(float(m))) for kind, n, m in csv.reader(ours.splitlines()[1:]))
    if LONG:
        need("java")
        from pyspark.sql import SparkSession

        local = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
        names = {"spark": local.config("spark.driver.host", "127.0.0.1").getOrCreate()}
        exec(blocks("docs/export.md", "python")[0], names)  # noqa: S102
        names["spark"].stop()
        assert [tuple(row) for row in names["rows"]] == answer


@pytest.mark.parametrize("layout", ["--packed", "--node-metadata"])
def test_an_extract_is_osmiums_smart_one(layout):
    x, y = middle(history())
    out(f"osmium time-filter '{history()}' -o base.pbf; osmx-import {layout} --sequence 7 --timestamp 2020 base.pbf db")
    out("osmx-dump db > whole.pbf")
    Path("a.poly").write_text(f"a\n1\n{x} {y}\n{x + 0.0213} {y}\n{x} {y - 0.0317}\n{x} {y}\nEND\nEND\n")
    box = f"{x - 0.01:.4f},{y - 0.01:.4f},{x + 0.01:.4f},{y + 0.01:.4f}"
    for ours, theirs in (("--area a.poly", "-p a.poly"), (f"--bbox={box}", f"--bbox={box}")):
        expected = out(f"osmium extract -s smart {theirs} whole.pbf -f opl")
        assert expected.count("\n") > 100
        assert out(f"osmx-dump db {ours} > part.pbf; osmium cat part.pbf -f opl") == expected
    header = json.loads(out("osmium fileinfo -j part.pbf"))["header"]
    assert header["boxes"] == [[float(side) for side in box.split(",")]]
    assert header["option"]["osmosis_replication_sequence_number"] == "7"
