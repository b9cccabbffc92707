"""Backfill, export, aggregation and the feed maker."""

import json
import os
import random
import sys
from pathlib import Path

from measure import baseline, beside, figure, in_turn, measure, report, shell, size_mb, watched, with_baseline


def backfill() -> None:
    line = "make -f $ROOT/Makefile backfill WORK=past HISTORY=$COUNTRY FROM=2005"
    versions = int(shell("osmium cat $COUNTRY -f opl | wc -l"))
    with_baseline(f"backfill the country, {versions} edits", line, "rm -rf past", 3)
    replay = "osh-replay $COUNTRY cut --from 2030 --whole-changesets"
    report("a range's passes over that history", measure(replay, "rm -rf cut"))


def export() -> None:
    shell("osmium time-filter $TOWN -o town.osm.pbf; osmx-import town.osm.pbf town.db")
    peer = beside("osmium", "osmium export town.osm.pbf -f geojsonseq -O -o town.json", runs=5)
    report("export the town", measure("osmx-export town.db csv", "rm -rf csv"), "osmium export", peer)


def aggregate() -> None:
    question = "--filter 'building=*' --by timestamp --time 2008-10/2018-09"
    loop = """for month in {0..119}; do
        osmium time-filter $TOWN $(date -u -d "2008-10-01 $month months" +%FT%TZ) -O -o then.osm.pbf
        osmium tags-filter then.osm.pbf -R building -f opl | wc -l; done"""
    report(
        "120 monthly snapshots",
        measure(f"osm-aggregate $TOWN {question}/P1M"),
        "osmium loop",
        beside("osmium", loop),
    )
    report("3,623 daily snapshots", measure(f"osm-aggregate $TOWN {question}/P1D"))
    report("monthly, ten times the data", measure(f"osm-aggregate {ten_towns()} {question}/P1M", runs=3))


def ten_towns() -> str:
    """osmium cannot renumber a history, so each copy's ids get two more leading digits."""
    shell(r"""[ ! -e ten.osh.pbf ] || exit 0; for copy in {10..19}; do
        osmium cat $TOWN -f opl | sed -E "s/(^|,| [NM])([nwr])([0-9])/\1\2$copy\3/g" > copy$copy.osh.opl & done
        wait; osmium sort -s multipass copy*.osh.opl -o ten.osh.pbf; rm copy*.osh.opl""")
    return "ten.osh.pbf"


def questions() -> None:
    """That the cost of a question follows the question."""
    longitudes, latitudes = (
        sorted(
            map(float, shell(f"osmium cat $COUNTRY -t node -f opl | grep -o ' {axis}[-0-9.]\\+' | cut -c 3-").split())
        )
        for axis in "xy"
    )
    x, y = longitudes[len(longitudes) // 2], latitudes[len(latitudes) // 2]
    for side in (10, 100):
        step = 0.4 / side
        corners = [(x - 0.2 + column * step, y - 0.2 + row * step) for column in range(side) for row in range(side)]
        rings = [[[w, s], [w + step, s], [w + step, s + step], [w, s + step], [w, s]] for w, s in corners]
        features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}} for ring in rings]
        Path("cells.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        line = "osm-aggregate $COUNTRY --by region:cells.json"
        report(f"count in {side * side} regions", measure(line), "baseline", baseline(line))

    edits = "osm-aggregate $COUNTRY --view contribution"
    line = f"{edits} --bbox=-30,-40,-29.9,-39.9"
    report("contributions in a box far away", measure(line), "baseline", baseline(line))
    for name, line in {"contributions": edits, "their change in length": f"{edits} --reduce sum:length-change"}.items():
        two, one = in_turn((f"taskset -c 0,1 {line}", ":"), (f"taskset -c 0 {line}", ":"))
        report(f"{name}, on two cores", two, "one core", one)
    scopes = {"all": "", "type:node": "--filter type:node", "a box of 1 km": f"--bbox={x},{y},{x + 0.012},{y + 0.009}"}
    sizes = ", ".join(f"{name}: {watched(f'{edits} {scope}')[1]:.1f} MB" for name, scope in scopes.items())
    figure(f"TMPDIR for a history of {size_mb('$COUNTRY'):.1f} MB", sizes)

    generator = random.Random(1)
    shapes = {
        "self-crossing ring of 6,000 nodes": [(generator.random(), generator.random()) for _ in range(6000)],
        "thin diagonal ring of 20,000 nodes": diagonal_comb(20_000),
        "thin diagonal ring of 200,000 nodes": diagonal_comb(200_000),
    }
    for name, points in shapes.items():
        nodes = "".join(f"n{n} v1 x{x:.7f} y{y:.7f}\n" for n, (x, y) in enumerate(points, 1))
        ring = ",".join(f"n{n % len(points) + 1}" for n in range(len(points) + 1))
        Path("ring.opl").write_text(f"{nodes}w1 v1 Tarea=yes N{ring}\n")
        shell("osmium cat ring.opl -O -o ring.osm.pbf; rm -f ring.db*; osmx-import ring.osm.pbf ring.db")
        report(f"area of a {name}", measure("osm-aggregate ring.osm.pbf --reduce sum:area"))
        report("export it", measure("osmx-export ring.db - --only polygons"))


def diagonal_comb(count: int) -> list[tuple[float, float]]:
    """Long teeth side by side, so that the boxes of all their edges overlap."""
    teeth = [(n * 1e-6 + n % 2, float(n % 2)) for n in range(count - 2)]
    return [*teeth, (3, -1), (0, -1)]


def feed() -> None:
    sys.path.insert(0, f"{os.environ['ROOT']}/tests/external")
    server = __import__("apidb").Server()
    rows = """INSERT INTO nodes SELECT n, 1, 1, true, '2020-01-01', NULL, n * 97, n * 89 FROM generate_series(1, 90000) n;
        INSERT INTO node_tags SELECT n, 1, 'key' || k, 'value' || n FROM generate_series(1, 9000) n, generate_series(1, 3) k;
        INSERT INTO ways SELECT n, 1, 1, true, '2020-01-01' FROM generate_series(1, 10000) n;
        INSERT INTO way_tags SELECT n, 1, 'key' || k, 'value' || n FROM generate_series(1, 10000) n, generate_series(1, 3) k;
        INSERT INTO way_nodes SELECT n, 1, n * 9 - k, k FROM generate_series(1, 10000) n, generate_series(0, 8) k"""
    try:
        server.reset()
        server.sql(rows)
        server.sql("ANALYZE", user="admin")
        tables = ("nodes", "node_tags", "ways", "way_tags", "way_nodes")
        Path("copy.sql").write_text("".join(f"COPY {table} TO STDOUT;\n" for table in tables))
        server.configure(host=str(server.folder))
        psql = f"psql -X -h {server.folder} -p {server.port} -U admin osm"
        copy = measure(f"{psql} -f copy.sql -o copied")
        report(
            "get-log and create-diff, 100,000 versions",
            measure("osmdbt-get-log; osmdbt-create-diff", "rm -f log/*"),
            "psql COPY",
            copy,
        )
        report("of which the server's decoding (osmdbt-testdb)", measure("osmdbt-testdb"), "psql COPY", copy)
    finally:
        server.stop()
