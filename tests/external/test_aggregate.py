"""osm-aggregate on real histories, against osmium, shapely and pyproj."""

import csv
import io
import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import shapely
from pyproj import Geod
from shapely.geometry import mapping, shape
from support import data, need, out

GEOD = Geod(ellps="WGS84")
BOX = shapely.box(1.45, 42.45, 1.62, 42.58)
WEST = shapely.Polygon([(1.45, 42.45), (1.5, 42.45), (1.5215, 42.5075), (1.56, 42.58), (1.45, 42.58)])


def aggregate(arguments, history="andorra"):
    return list(csv.reader(io.StringIO(out(f"osm-aggregate {data(f'history/{history}.osh.pbf')} {arguments}"))))[1:]


def write_regions(**regions):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": mapping(area)} for name, area in regions.items()
    ]
    Path("regions.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def test_the_sheets_building_counts():
    rows = aggregate("--view snapshot --time 2014/2017/P1Y --filter 'type:way and building=*' --by timestamp --by type")
    assert rows == [
        [f"{year}-01-01T00:00:00Z", "way", count] for year, count in enumerate(["377", "937", "1437", "1939"], 2014)
    ]


@pytest.mark.parametrize("history", ["albany", "andorra", "maldives"])
def test_snapshot_counts_agree_with_osmium(history):
    need("osmium")
    for time in ("2010-06-15T00:00:00Z", "2014-01-01T00:00:00Z", "2018-03-01T12:00:00Z"):
        out(f"osmium time-filter {data(f'history/{history}.osh.pbf')} {time} -O -o then.osm.pbf")
        for key in ("building", "highway", "name", "type"):
            lines = out(f"osmium tags-filter then.osm.pbf -R {key} -f opl").splitlines()
            expected = Counter(line[0] for line in lines if not line.endswith((" N", " M")))
            rows = aggregate(f"--time {time} --filter '{key}=*' --by type", history)
            assert {kind[0]: int(count) for kind, count in rows} == expected


@pytest.mark.parametrize("area", [None, WEST])
def test_lengths_and_areas_agree_with_shapely_and_pyproj(area):
    need("osmium")
    write_regions(west=WEST)
    out(f"osmium time-filter {data('history/andorra.osh.pbf')} 2017-01-01T00:00:00Z -o then.osm.pbf")
    lines = out("osmium export then.osm.pbf -f geojsonseq -a type,id").split("\x1e")[1:]
    features = {
        (f"{f['properties']['@type']}/{f['properties']['@id']}", f["geometry"]["type"]): f
        for f in map(json.loads, lines)
    }
    for kind, geometry, measure in [("line", "LineString", "length"), ("polygon", "MultiPolygon", "area")]:
        clip = "--area regions.geojson" if area else ""
        rows = aggregate(f"--time 2017 --filter geometry:{kind} --by id --reduce sum:{measure} {clip}")
        compared = [(key, value) for key, value in rows if (key, geometry) in features]
        assert len(compared) > 300
        for key, value in compared:
            whole = shape(features[key, geometry]["geometry"])
            part = shapely.orient_polygons(whole & area if area else whole)
            expected = GEOD.geometry_length(part) if kind == "line" else GEOD.geometry_area_perimeter(part)[0]
            assert float(value) == pytest.approx(expected, rel=1e-3, abs=0.01), key


def test_regions_that_tile_an_area_sum_to_its_total():
    write_regions(west=WEST, east=BOX - WEST)
    question = "--time 2017 --filter type:way --reduce sum:length --reduce sum:area"
    [total] = aggregate(f"{question} --bbox {','.join(map(str, BOX.bounds))}")
    east, west = aggregate(f"{question} --by region:regions.geojson")
    assert [float(a) + float(b) for a, b in zip(east[1:], west[1:], strict=True)] == pytest.approx(
        list(map(float, total)), rel=1e-5
    )


@pytest.mark.parametrize(
    "scope", ["--filter 'building=*'", "--filter 'highway=*' --bbox 1.5,42.49,1.55,42.52", "--filter type:relation"]
)
def test_creations_minus_deletions_are_the_change_between_snapshots(scope):
    counts = [int(count) for _, count in aggregate(f"--time 2010/2017/P1Y --by timestamp {scope}")]
    rows = aggregate(
        f"--view contribution --time 2010/2017/P1Y --by contribution=creation,deletion --by timestamp {scope}"
    )
    created, deleted = ([int(row[2]) for row in rows if row[0] == kind] for kind in ("creation", "deletion"))
    assert [a - b for a, b in zip(created, deleted, strict=True)] == [b - a for a, b in pairwise(counts)]
    assert sum(created) > 0
