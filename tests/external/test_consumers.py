"""Other programs read what we write."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import osmx
import shapely
from support import LONG, any_feed, need, out, unpacked


def test_osmchas_parser_and_map_see_every_action():
    need("npm", "node")
    feed = any_feed("minutely")
    out(f"make run WORK=w BASE={feed}/base.osm.pbf FEED={feed}/replication IMPORT_FLAGS=--node-metadata")
    out("npm install --no-audit --no-fund @osmcha/osm-adiff-parser@3.1 @osmcha/maplibre-adiff-viewer@1.3 esbuild")
    out("""cp $ROOT/tests/external/consumers.mjs .
        npx esbuild consumers.mjs --bundle --platform=node --format=esm --external:stream --outfile=bundle.mjs \
          --banner:js="import {createRequire} from 'module'; const require = createRequire(import.meta.url);" """)
    paths = out("ls w/bucket-data/changesets/*").split()[:: 1 if LONG else 6]
    seen = [json.loads(line) for line in out(f"node bundle.mjs {' '.join(paths)}").splitlines()]
    assert len(seen) == len(paths) > 16
    for file in seen:
        sides = [action.find(".//*[@id]") for action in ET.fromstring(unpacked(file["path"])).iter("action")]
        assert file["actions"] == len(sides)
        located = {f"{e.tag}/{e.get('id')}" for e in sides if e.tag != "relation" and e.find("nd[@lat]") is not None}
        assert located <= set(file["drawn"]), file["path"]

    # The later changesets now have sides that are cut down to an id and a version.
    out("make demo WORK=.; make withdraw WORK=demo CHANGESETS=101")
    [file] = map(json.loads, out("node bundle.mjs demo/bucket-data/changesets/103.adiff").splitlines())
    assert b'<node id="11" version="2"/>' in unpacked(file["path"])
    assert file["actions"] == 2


def test_pypis_osmx_reads_our_database():
    members = "".join(f'<member type="way" ref="{n}" role="r{n}"/>' for n in range(1, 3001))
    Path("osm").write_text(f"""<osm version="0.6"><node id="1" version="3" lat="-1.5" lon="2"><tag k="é" v="😀"/></node>
        <way id="2" version="4" user="u" uid="5" changeset="6"><nd ref="1"/><nd ref="9"/></way>
        <relation id="3" version="1">{members}</relation></osm>""")
    out("osmx-import osm db --node-metadata")
    with osmx.Transaction(osmx.Environment("db")) as transaction:
        assert osmx.Locations(transaction).get(1) == (-1.5, 2, 3)
        assert (osmx.NodeWay(transaction).get(9), osmx.WayRelation(transaction).get(2999)) == ([2], [3])
        with osmx.Nodes(transaction).get(1) as node:
            assert list(node.tags) == ["é", "😀"]
        with osmx.Ways(transaction).get(2) as way:
            assert (list(way.nodes), way.metadata.user, way.metadata.changeset) == ([1, 9], "u", 6)
        with osmx.Relations(transaction).get(3) as relation:
            last = relation.members[2999]
            assert (last.ref, str(last.type), last.role) == (3000, "way", "r3000")


def test_gdal_and_jq_read_our_geojson():
    need("ogrinfo", "jq")
    feed = any_feed("busy")
    out(f"osmx-import {feed}/base.osm.pbf db")
    out(
        f"augment db $(osc-fetch {feed}/replication --after $(osmx-query db seqnum) --limit 1 | cut -d ' ' -f 3) > adiff"
    )
    out("adiff-geojson adiff > a.geojsonl; adiff-geojson adiff --collection > a.geojson")
    count = int(out("jq '.features | length' a.geojson"))
    assert count == int(out("grep -cE '<(node|way|relation) ' adiff"))
    items = int(out("osm-aggregate adiff --items | tee items.geojsonl | wc -l"))
    for name, features in (("a.geojson", count), ("a.geojsonl", count), ("items.geojsonl", items)):
        saved = out(f"ogr2ogr -f GPKG {name}.gpkg {name}; ogrinfo -so -al {name}.gpkg")
        assert f"Feature Count: {features}\n" in saved and "\nid: Integer" in saved
    areas = out("""jq -c '.geometry | select(.type // "" | endswith("Polygon"))' a.geojsonl""").splitlines()
    parts = shapely.get_parts(shapely.from_geojson(areas))
    assert len(parts) > 10
    assert all(part.is_valid and part.exterior.is_ccw for part in parts)
