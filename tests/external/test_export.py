"""The export and ring assembly, against pyshp, shapely, osmium and the multipolygon grid."""

import base64
import csv
import io
import json
import random
import re
import struct
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
import shapefile
import shapely
from shapely.geometry import shape
from support import data, history, need, out

csv.field_size_limit(1 << 30)


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def decode(text):
    """Puts the record into a .shp file of its own, for pyshp to read."""
    record = base64.b64decode(text, validate=True)
    head = struct.pack(">7i", 9994, 0, 0, 0, 0, 0, 54 + len(record) // 2) + struct.pack("<i", 1000) + record[:36]
    content = head + bytes(32) + struct.pack(">2i", 1, len(record) // 2) + record
    return shapefile.Reader(shp=io.BytesIO(content)).shape(0)


def tags(field):
    pairs = re.findall(r"((?:\\.|[^\\=|])*)=((?:\\.|[^\\|])*)\|?", field, re.DOTALL)
    return dict([re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL) for text in pair] for pair in pairs)


def test_the_sheets_vector_and_awkward_tags():
    awkward = {"=a|b": 'c,"d"\r\n\\', "\\": "|", "x": "=1+1||"}
    points = [(5.9538158, 46.2104333), (5.9546826, 46.2111594), (5.9548975, 46.2112686)]
    nodes = "".join(f'<node id="{n}" lon="{x}" lat="{y}"/>' for n, (x, y) in enumerate(points, 1))
    body = "".join(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in awkward.items())
    way = f'<way id="4256483"><nd ref="1"/><nd ref="2"/><nd ref="3"/>{body}</way>'
    Path("osm").write_text(f'<osm version="0.6">{nodes}{way}</osm>')
    out("osmx-import osm db; osmx-export db csv")
    [[_, record, field]] = rows("csv/ways.csv")
    assert tags(field) == awkward
    vector = decode(re.search(r"`(AwAAA\S{99,})`", data("../spec/csv-export.md").read_text())[1])
    for ours, theirs in zip([*decode(record).points, decode(record).bbox], [*vector.points, vector.bbox], strict=True):
        assert tuple(ours) == pytest.approx(tuple(theirs), abs=1e-12)


def test_every_valid_multipolygon_of_the_grid_has_its_expected_shape():
    need("osmium")
    grid = data("osm-testdata")
    out(f"osmium sort {grid}/all.osm -o osm.pbf; osmx-import osm.pbf db; osmx-export db csv --typed-ids --areas")
    built = {key: shape(decode(record)) for key, record, _ in rows("csv/polygons.csv")}
    assert all(polygon.is_valid for polygon in built.values())
    cases = [
        area
        for test in json.loads((grid / "tests.json").read_text())
        for area in test.get("areas", {}).get("default", [])
    ]
    valid = {f"{area['from_type'][0]}{area['from_id']}": area["wkt"] for area in cases if area["wkt"] != "INVALID"}
    assert len(valid) > 70
    assert [key for key, wkt in valid.items() if key not in built or not built[key].equals(shapely.from_wkt(wkt))] == []


def test_random_patterns_of_touching_triangles_assemble_to_their_union():
    generator, size = random.Random(1), 9
    nodes = "".join(f'<node id="{n + 1}" lon="{n % size}" lat="{n // size}"/>' for n in range(size * size))
    cells = [n for n in range(size * (size - 1)) if n % size < size - 1]
    triangles = [ring for n in cells for ring in ([n, n + 1, n + size, n], [n + 1, n + size, n + size + 1, n + 1])]
    ways = "".join(
        f'<way id="{w}">' + "".join(f'<nd ref="{n + 1}"/>' for n in ring) + "</way>"
        for w, ring in enumerate(triangles, 1)
    )
    picks = [generator.sample(range(len(triangles)), generator.randint(1, 127)) for _ in range(300)]
    members = ["".join(f'<member type="way" ref="{w + 1}" role=""/>' for w in pick) for pick in picks]
    relations = "".join(
        f'<relation id="{r}">{body}<tag k="type" v="multipolygon"/></relation>' for r, body in enumerate(members, 1)
    )
    Path("osm").write_text(f'<osm version="0.6">{nodes}{ways}{relations}</osm>')
    out("osmx-import osm db; osmx-export db csv --geometry wkt")
    for pick, (_, wkt, _) in zip(picks, rows("csv/polygons.csv"), strict=True):
        union = shapely.union_all([shapely.Polygon([(n % size, n // size) for n in triangles[w]]) for w in pick])
        assert shapely.from_wkt(wkt).is_valid and shapely.from_wkt(wkt).equals(union)


def test_a_town_agrees_with_osmium_export():
    need("osmium")
    out(f"osmium time-filter '{history('albany')}' -o now.osm.pbf; osmx-import now.osm.pbf db")
    out("osmx-export db csv --typed-ids --incomplete list")
    ours = {
        (f"n{key}", "Point"): (shapely.Point(float(x), float(y)), field) for key, x, y, field in rows("csv/nodes.csv")
    }
    ours |= {(f"w{key}", "LineString"): (shape(decode(record)), field) for key, record, field in rows("csv/ways.csv")}
    ours |= {(key, "MultiPolygon"): (shape(decode(record)), field) for key, record, field in rows("csv/polygons.csv")}
    theirs = {}
    for line in out("osmium export now.osm.pbf -f geojsonseq -a type,id").split("\x1e")[1:]:
        feature = json.loads(line)
        key = feature["properties"].pop("@type")[0] + str(feature["properties"].pop("@id"))
        theirs[key, feature["geometry"]["type"]] = feature
    # osmium gives a closed way as both line and area, and drops a relation that has only a type.
    assert {key for key, _ in theirs} <= {key for key, _ in ours}
    assert all(key[0][0] == "r" and len(tags(ours[key][1])) == 1 for key in ours.keys() - theirs.keys())
    # osmium makes a ring of any way member, such as a hole of an admin_centre.
    relations = out("osmium cat now.osm.pbf -t relation -f opl").splitlines()
    odd = {line.split()[0] for line in relations if re.search(r"[M,]w\d+@(?!(outer|inner|)(,|$))", line)}
    for key in ours.keys() & theirs.keys():
        assert key[0] in odd or ours[key][0].equals(shape(theirs[key]["geometry"])), key
        assert {k: v for k, v in tags(ours[key][1]).items() if (key[0][0], k) != ("r", "type")} == theirs[key][
            "properties"
        ]
    assert len(rows("csv/rels.csv")) == int(out("osmium cat now.osm.pbf -t relation -f opl | wc -l"))
