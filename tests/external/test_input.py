"""Files as osmium, bzip2 and GDAL write them, and the commands that our messages advise."""

import re
import struct
import zlib
from pathlib import Path

import pytest
from support import history, need, out, run

MAP = """n1 v5 t2020-01-01T00:00:00Z c9 i2 ua Tk=v x1.0000001 y-1
n2 v1 t2020-01-02T00:00:00Z c8 i3 ub x2 y2
n3 v1 t2020-01-02T00:00:00Z c8 i3 ub Tk=%1% x181 y2
w1 v2 t2020-01-03T00:00:00Z c7 i2 ua Thighway=path Nn1,n2
r1 v1 t2020-01-03T00:00:00Z c7 i2 ua Ttype=route Mw1@a
"""


def content(source):
    elements = "node 1", "node 2", "node 3", "way 1", "relation 1"
    queries = "; ".join(f"osmx-query db {element}" for element in elements)
    return out(f"rm -f db*; osmx-import --node-metadata {source} db; {queries}")


@pytest.fixture(autouse=True)
def opl(in_scratch_folder):
    need("osmium")
    Path("map.opl").write_text(MAP)


@pytest.mark.parametrize("columns", ["all", "none", "version+timestamp", "changeset+user", "uid"])
def test_pbf_reads_as_xml_does_with_any_metadata_and_packing(columns):
    need("bzip2")
    out(f"osmium cat map.opl -f osm,add_metadata={columns} | bzip2 > map.osm.bz2")
    expected = content("map.osm.bz2")
    assert ('version="5"' in expected) == (columns in ("all", "version+timestamp"))
    for options in ("pbf_compression=none", "pbf_compression=lz4", "pbf_dense_nodes=false"):
        out(f"osmium cat map.opl -f pbf,add_metadata={columns},{options} -O -o map.pbf")
        assert content("map.pbf") == expected


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def test_zstd_blobs_are_read():
    need("zstd")
    out("osmium cat map.opl -o map.osm.pbf")
    rest, repacked = Path("map.osm.pbf").read_bytes(), b""
    while rest:
        kind = b"OSMHeader" if not repacked else b"OSMData"
        inflater = zlib.decompressobj()
        Path("raw").write_bytes(inflater.decompress(rest[rest.index(b"\x78\x9c") :]))
        out("zstd -qf raw")
        rest, packed = inflater.unused_data, Path("raw.zst").read_bytes()
        blob = b"\x10" + varint(Path("raw").stat().st_size) + b"\x3a" + varint(len(packed)) + packed
        header = b"\x0a" + varint(len(kind)) + kind + b"\x18" + varint(len(blob))
        repacked += struct.pack(">I", len(header)) + header + blob
    Path("zstd.pbf").write_bytes(repacked)
    assert content("zstd.pbf") == content("map.osm.pbf")


def test_positions_on_ways_stand_in_for_the_nodes():
    out(f"osmium time-filter {history()} -o whole.osm.pbf")
    out("osmium add-locations-to-ways --ignore-missing-nodes whole.osm.pbf -o ways.osm.pbf")
    lengths = "osm-aggregate {}.osm.pbf --filter highway=* --reduce sum:length"
    rows = "osmx-import {0}.osm.pbf {0}; osmx-export {0} - --only ways"
    for line in (lengths, rows):
        assert out(line.format("ways")) == out(line.format("whole")) != ""


def test_a_header_time_of_zero_is_no_time():
    out("osmium cat map.opl -o map.osm.pbf --output-header osmosis_replication_timestamp=1970-01-01T00:00:00Z")
    assert out("osmx-import map.osm.pbf db; osmx-query db timestamp") == "\n"


def advised(line):
    """The commands that the refusal of `line` names."""
    commands = re.findall(r"`(.*?)`", run(line, code=1).stderr)
    assert commands
    return commands


@pytest.mark.parametrize(
    "elements",
    [
        "w1 v1 Nn1\nn1 v1 x1 y1 Ta=b\nn1 x1 y1",
        "n1 v2 t2021-01-01T00:00:00Z x1 y1\nn1 v1 t2020-01-01T00:00:00Z x2 y2",
        "n1 v1 t2020-01-01T00:00:00Z x1 y1\nn2 v2 dD t2021-01-01T00:00:00Z",
        "n5 v1 x1 y1\nn-1 x2 y2\nw-1 Nn-1,n5",
    ],
)
@pytest.mark.parametrize("suffix", ["osh", "osh.pbf"])
def test_following_the_advice_makes_a_file_importable(elements, suffix):
    Path("in.opl").write_text(elements + "\n")
    out(f"osmium cat in.opl -o in.{suffix}")
    for _ in range(3):
        if run(f"osm-aggregate in.{suffix}", code=None).returncode:
            commands = advised(f"osm-aggregate in.{suffix}")
        elif run(f"osmx-import in.{suffix} db", code=None).returncode:
            commands = advised(f"osmx-import in.{suffix} db")
        else:
            break
        for command in commands:
            new = suffix.replace("osh", "osm") if command != "osmium sort" else suffix
            out(f"{command} in.{suffix} -o next.{new}; mv next.{new} in.{new}")
            suffix = new
    assert not out("osmx-query db").startswith("locations: 0")


def test_advice_on_other_formats_works():
    need("ogr2ogr")
    Path("map.opl").write_text(MAP.replace("%1%", "v"))
    [convert] = advised("osmx-import map.opl db")
    out(convert.replace("FILE", "map.opl").replace("NEW", "map.osm") + "; osmx-import map.osm db")
    [merge] = advised("osm-aggregate map.osm map.osm")
    assert out(f"{merge} map.osm map.osm -o both.osh; osm-aggregate both.osh") == out("osm-aggregate map.osm")

    Path("ring.opl").write_text("n1 x0 y-2\nn2 x1.5 y-2\nn3 x1.5 y0\nn4 x0 y0\nw1 Tarea=yes Nn1,n2,n3,n4,n1\n")
    out("osmium cat ring.opl -o ring.osm")
    question = "osm-aggregate map.osm --filter type:node --area"
    [export] = advised(f"{question} ring.osm")
    assert (
        out(f"{export.replace('FILE', 'ring.osm')}; mv area.geojson ring.geojson; {question} ring.geojson")
        == "count\n1\n"
    )
    for name in ("ring.gpkg", "ring.shp", "ring.kml", "ring.fgb"):
        out(f"ogr2ogr -t_srs EPSG:3857 {name} ring.geojson")
        [convert] = advised(f"{question} {name}")
        assert out(f"rm -f area.geojson; {convert.replace('FILE', name)}; {question} area.geojson") == "count\n1\n"


def test_positions_that_come_late_in_xml_are_named_with_advice_that_works():
    nodes = "".join(f'<node id="{n}" version="1" lat="1" lon="1"/>\n' for n in range(1, 250_000))
    way = '<way id="1"><nd ref="900001" lat="1" lon="1"/><nd ref="900002" lat="2" lon="1"/></way>'
    Path("late.osm").write_text(f'<osm version="0.6">{nodes}{way}</osm>')
    [_, convert] = re.findall(r"`(.*?)`", run("osmx-import late.osm first").stderr)
    out(convert.replace("FILE", "late.osm"))
    assert 'lat="2"' in out("osmx-import NEW.osm.pbf db; osmx-query db node 900002")


def test_a_database_with_osmx_rss_raw_timestamp_is_read():
    need("mdb_load")
    out("osmium cat map.opl -o map.osm; osmx-import map.osm db")
    raw = "".join(f"\\{byte:02x}" for byte in struct.pack("=q", 0x6632_0A20))
    Path("row").write_text(f"osmosis_replication_timestamp\n{raw}\n")
    assert out("mdb_load -nT -s metadata -f row db; osmx-query db timestamp") == "2024-05-01T09:23:44Z\n"
