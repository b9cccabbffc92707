"""The tools that read adiffs, and then every other tool on a small and a large input."""

from pathlib import Path

from measure import figure, measure, report, shell, with_baseline

ONE_CORE = "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')"
READERS = (
    "adiff-filter --filter id:way/5562338",
    "adiff-filter --filter 'amenity=*'",
    "adiff-filter --user 1234",
    "adiff-filter --since 2016-06 --until 2016-07",
    "adiff-show",
    "adiff-summary",
    "adiff-geojson",
    "osm-aggregate --by type",
)


def town_adiffs() -> str:
    if not Path("told").exists():
        shell("make -f $ROOT/Makefile backfill WORK=told HISTORY=$TOWN FROM=2008")
    return "told/bucket-data/changesets"


def folders() -> None:
    """The group `run` leaves the builder's files, if it has that peer."""
    for name, folder in (("the town's", town_adiffs()), ("the builder's", "built")):
        if not Path(folder).exists():
            continue
        count, size = shell(f"ls {folder} | wc -l; cat {folder}/* | gzip -dc | wc -c").split()
        figure(f"{name} adiffs", f"{count} files, {int(size) / 1e6:.0f} MB")
        for tool in READERS:
            with_baseline(tool, f"{tool} {folder}")
        report("adiff-summary on one core", measure(f"{ONE_CORE} adiff-summary {folder}", runs=3))


def other_tools() -> None:
    """On a file of 27,500 of the town's edits and on one of ten times as many, or on their adiffs and maps."""
    shell("osh-replay $TOWN sizes --from 2008-06 --edits 275000; osmx-import sizes/base.osm.pbf sizes/db")
    shell("osh-replay $TOWN sizes/small --from 2008-06 --edits 27500; cp sizes/db sizes/small/db")
    lines = (
        ("osc-changesets osc", ":"),
        ("osc-fetch replication 2", ":"),
        ("osc-trim db osc --bbox=-73.8,42.6,-73.7,42.7", ":"),
        ("osmx-apply new osc 2 2020", "cp db new"),
        ("augment db osc --by changeset", ":"),
        ("split-adiff adiff out --gzip", "rm -rf out"),
        ("merge-adiffs adiff", ":"),
        ("adiff-filter adiff --gzip", ":"),
        ("adiff-summary adiff", ":"),
        ("adiff-show adiff", ":"),
        ("adiff-geojson adiff", ":"),
        ("adiff-svg adiff", ":"),
        ("adiff-to-osc adiff", ":"),
        ("adiff-to-osc adiff --revert after --preview", ":"),
        ("osmx-dump after", ":"),
        ("osmx-export after - --only ways", ":"),
        ("osmx-query after", ":"),
        ("osmx-compact new", "cp after new"),
    )
    for folder in ("sizes/small", "sizes"):
        shell(f"""cd {folder}; ln -s replication/000/000/002.osc.gz osc; augment db osc --by changeset > adiff
            cp db after; osmx-apply after osc 2 2020""")
    for line, prepare in lines:
        runs = 1 if "--revert" in line else 3
        small, large = (measure(f"cd {it}; {line}", f"cd {it}; {prepare}", runs) for it in ("sizes/small", "sizes"))
        figure(f"{line}, small and large", f"{small} and {large}")
    shell("rm -r sizes")
