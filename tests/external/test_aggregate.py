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
from support import LONG, data, history, last_year, middle, out

GEOD = Geod(ellps="WGS84")


def aggregate(arguments, source=None):
    return list(csv.reader(io.StringIO(out(f"osm-aggregate '{source or history()}' {arguments}"))))[1:]


def box_and_its_west():
    """The border between west and east bends in the middle of the data."""
    x, y = middle(history())
    west, south, east, north = x - 0.08, y - 0.06, x + 0.08, y + 0.06
    corners = [(west, south), (x - 0.02, south), (x, y), (x + 0.04, north), (west, north)]
    return shapely.box(west, south, east, north), shapely.Polygon(corners)


def write_regions(**regions):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": mapping(area)} for name, area in regions.items()
    ]
    Path("regions.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def test_the_sheets_building_counts():
    question = "--view snapshot --time 2014/2017/P1Y --filter 'type:way and building=*' --by timestamp --by type"
    rows = aggregate(question, data("history/andorra.osh.pbf"))
    assert rows == [
        [f"{year}-01-01T00:00:00Z", "way", count] for year, count in enumerate(["377", "937", "1437", "1939"], 2014)
    ]


@pytest.mark.parametrize("name", ["albany", "andorra", "maldives"] if LONG else ["maldives"])
def test_snapshot_counts_agree_with_osmium(name):
    source = history(name)
    year = last_year(source)
    for time in (f"{year - 8}-06-15T00:00:00Z", f"{year - 4}-01-01T00:00:00Z", f"{year}-03-01T12:00:00Z"):
        out(f"osmium time-filter '{source}' {time} -O -o then.osm.pbf")
        for key in ("building", "highway", "name", "type"):
            lines = out(f"osmium tags-filter then.osm.pbf -R {key} -f opl").splitlines()
            expected = Counter(line[0] for line in lines if not line.endswith((" N", " M")))
            rows = aggregate(f"--time {time} --filter '{key}=*' --by type", source)
            assert {kind[0]: int(count) for kind, count in rows} == expected


@pytest.mark.parametrize("clipped", [False, True])
def test_lengths_and_areas_agree_with_shapely_and_pyproj(clipped):
    year, (_, area) = last_year(history()), box_and_its_west()
    write_regions(west=area)
    out(f"osmium time-filter '{history()}' {year}-01-01T00:00:00Z -o then.osm.pbf")
    lines = out("osmium export then.osm.pbf -f geojsonseq -a type,id").split("\x1e")[1:]
    features = {
        (f"{f['properties']['@type']}/{f['properties']['@id']}", f["geometry"]["type"]): f
        for f in map(json.loads, lines)
    }
    for kind, geometry, measure in [("line", "LineString", "length"), ("polygon", "MultiPolygon", "area")]:
        clip = "--area regions.geojson" if clipped else ""
        rows = aggregate(f"--time {year} --filter geometry:{kind} --by id --reduce sum:{measure} {clip}")
        compared = [(key, value) for key, value in rows if (key, geometry) in features]
        assert len(compared) > 30
        for key, value in compared:
            whole = shape(features[key, geometry]["geometry"])
            part = shapely.orient_polygons(whole & area if clipped else whole)
            expected = GEOD.geometry_length(part) if kind == "line" else GEOD.geometry_area_perimeter(part)[0]
            assert float(value) == pytest.approx(expected, rel=1e-3, abs=0.01), key


def test_regions_that_tile_an_area_sum_to_its_total():
    box, area = box_and_its_west()
    write_regions(west=area, east=box - area)
    question = "--filter type:way --reduce sum:length --reduce sum:area"
    [total] = aggregate(f"{question} --bbox={','.join(map(str, box.bounds))}")
    east, west = aggregate(f"{question} --by region:regions.geojson")
    assert [float(a) + float(b) for a, b in zip(east[1:], west[1:], strict=True)] == pytest.approx(
        list(map(float, total)), rel=1e-5
    )


@pytest.mark.parametrize("scope", ["'building=*'", "'highway=*' --area regions.geojson", "type:relation"])
def test_creations_minus_deletions_are_the_change_between_snapshots(scope):
    write_regions(west=box_and_its_west()[1])
    year = last_year(history())
    question = f"--time {year - 7}/{year}/P1Y --by timestamp --filter {scope}"
    counts = [int(count) for _, count in aggregate(question)]
    rows = aggregate(f"--view contribution --by contribution=creation,deletion {question}")
    created, deleted = ([int(row[2]) for row in rows if row[0] == kind] for kind in ("creation", "deletion"))
    assert [a - b for a, b in zip(created, deleted, strict=True)] == [b - a for a, b in pairwise(counts)]
    assert sum(created) > 0
