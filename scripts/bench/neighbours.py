"""Backfill, export, aggregation and the feed maker."""

import os
import sys
from pathlib import Path

from measure import beside, measure, report, shell

ALBANY = "$DATA/history/albany.osh.pbf"


def backfill() -> None:
    history = "$DATA/history/andorra.osh.pbf"
    ours = measure(f"make -f $ROOT/Makefile backfill WORK=past HISTORY={history} FROM=2005", "rm -rf past", 3)
    versions = int(shell(f"osmium cat {history} -f opl | wc -l"))
    report(f"backfill Andorra, {versions} edits, {versions / ours.seconds:.0f} a second", ours)


def export() -> None:
    shell(f"osmium time-filter {ALBANY} -o albany.osm.pbf; osmx-import albany.osm.pbf albany.db")
    peer = beside("osmium", "osmium export albany.osm.pbf -f geojsonseq -O -o albany.json", runs=5)
    report("export Albany", measure("osmx-export albany.db csv", "rm -rf csv"), "osmium export", peer)


def aggregate() -> None:
    question = "--filter 'building=*' --by timestamp --time 2008-10/2018-09"
    loop = f"""for month in {{0..119}}; do
        osmium time-filter {ALBANY} $(date -u -d "2008-10-01 $month months" +%FT%TZ) -O -o then.osm.pbf
        osmium tags-filter then.osm.pbf -R building -f opl | wc -l; done"""
    report(
        "120 monthly snapshots",
        measure(f"osm-aggregate {ALBANY} {question}/P1M"),
        "osmium loop",
        beside("osmium", loop),
    )
    report("3,623 daily snapshots", measure(f"osm-aggregate {ALBANY} {question}/P1D"))
    # osmium cannot renumber a history, so each copy's ids get two more leading digits.
    shell(rf"""for copy in {{10..19}}; do
        osmium cat {ALBANY} -f opl | sed -E "s/(^|,| [NM])([nwr])([0-9])/\1\2$copy\3/g" > copy$copy.osh.opl & done
        wait; osmium sort -s multipass copy*.osh.opl -o ten.osh.pbf; rm copy*.osh.opl""")
    report("monthly, ten times the data", measure(f"osm-aggregate ten.osh.pbf {question}/P1M", runs=3))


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
