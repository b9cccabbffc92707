"""GeoParquet beside GeoJSON lines, and an extract beside OSMExpress's."""

from measure import beside, figure, in_turn, measure, report, shell, size_mb
from neighbours import ten_towns
from planet import enlarge


def parquet() -> None:
    for name, question in (("buildings", "--filter 'building=*'"), ("contributions", "")):
        line = f"osm-aggregate $COUNTRY --view contribution {question} --items"
        table, lines = in_turn((f"{line} --format parquet > t", ":"), (f"{line} > l", ":"), runs=3)
        report(f"the country's {name} as Parquet", table, "GeoJSON lines", lines)
        figure("their size", f"{size_mb('t'):.1f} MB", f"{size_mb('l'):.1f} MB")
    shell("rm t l")
    for name, source in (("the town's", "$TOWN"), ("ten times its", ten_towns())):
        line = f"osm-aggregate {source} --view contribution --filter 'not type:relation' --items"
        table, lines = in_turn((f"{line} --format parquet", ":"), (line, ":"), runs=1)
        report(f"{name} nodes and ways as Parquet", table, "GeoJSON lines", lines)
    for copies, source in ((1, "$BUSY/base.osm.pbf"), (10, enlarge(10))):
        shell(f"osmx-import --packed {source} map.db")
        line = "prlimit --data=200000000 osmx-export map.db --untagged --format parquet"
        report(f"{copies} times the base as Parquet, with the heap capped at 200 MB", measure(line, runs=1))
        shell("rm map.db*")


def extract() -> None:
    box, base = "1.50,42.495,1.55,42.515", "$BUSY/base.osm.pbf"
    shell(f"osmx-import {base} express.db; osmx-import --packed {base} packed.db")
    peer = beside(
        "osmx", "osmx extract express.db town.osm.pbf --bbox 42.495,1.50,42.515,1.55", "rm -f town.osm.pbf", 5
    )
    for layout in ("express", "packed"):
        report(f"osmx-dump --bbox, {layout}", measure(f"osmx-dump {layout}.db --bbox {box}"), "osmx extract", peer)
