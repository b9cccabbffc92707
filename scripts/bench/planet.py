"""The shapes of the planet that an extract lacks: a border, a long changeset, a large and cold database."""

import subprocess
from pathlib import Path

import maps
from measure import Result, baseline, beside, capped, evict, figure, in_turn, measure, report, shell, size_mb, watched
from pipeline import FIRST_FILE, RUN, minute_feed, prepare

LAYOUTS = {"OSMExpress layout": "", "packed": "--packed"}


def boundary() -> None:
    maps.moves("ten.osc", [(n * 9001, n) for n in range(1, 11)])
    for nodes in (100_000, 1_000_000):
        maps.boundary(f"b{nodes}", nodes)
        line = f"augment b{nodes}.db ten.osc --by changeset"
        report(f"augment ten changesets on a boundary of {nodes} nodes", measure(line), "baseline", baseline(line))
        line += " | split-adiff --gzip --stage 1 b/stage-data; make -C b -j2 -f $ROOT/merge.mk"
        report("the same, split and merged", measure(line, "rm -rf b", 3), "baseline", baseline(line, "rm -rf b"))


def parts() -> None:
    maps.boundary("route", 100_000)
    shell("mkdir parts")
    for number in range(1, 609):
        maps.moves("edit", [(number * 150, 1)])
        shell(f"augment route.db edit --gzip > parts/{number}.adiff; osmx-apply route.db edit {number} 2024")
    folder, merge = "p/stage-data/split-adiffs/1", "make -C p -f $ROOT/merge.mk"
    for count in (10, 600):
        start = f"rm -rf p; mkdir -p {folder}; cp parts/{{1..{count}}}.adiff {folder}; {merge}"
        more = f"for n in {{{count + 1}..{count + 8}}}; do cp parts/$n.adiff {folder}; {merge}; done"
        report(
            f"eight more parts, merged one by one, after {count} on a route of 100,000 nodes", measure(more, start, 1)
        )


def layouts() -> None:
    prepare()
    shell(f"augment base {FIRST_FILE} --by changeset > first.adiff")
    maps.crowded("$BUSY/base.osm.pbf", "first.adiff", "crowded.osm.pbf")
    for name, flag in LAYOUTS.items():
        shell(f"rm -f start* crowded.db*; osmx-import {flag} $BUSY/base.osm.pbf start")
        report(f"make run, {name}", measure(f"{RUN} FEED=$BUSY/replication", "rm -rf w; mkdir w; cp start w/db.osmx"))
        figure(f"database before and after it, {name}", f"{size_mb('start'):.1f} and {size_mb('w/db.osmx'):.1f} MB")
        shell(f"osmx-import {flag} crowded.osm.pbf crowded.db")
        line = f"augment cold.db {FIRST_FILE} --by changeset; osmx-apply cold.db {FIRST_FILE} 1 2024"
        cold = measure(line, f"cp crowded.db cold.db; {evict('cold.db')}", 3)
        report(f"one file on a cold database with crowded ids, {name}: {cold.pages_read} pages read", cold)


def enlarge(count: int) -> str:
    """A snapshot of 10, 110 or 1,100 copies of the base."""
    steps = (("$BUSY/base.osm.pbf", 10, 10), ("10.osm.pbf", 11, 110), ("110.osm.pbf", 10, 1100))
    for source, factor, total in steps:
        if total <= count and not Path(f"{total}.osm.pbf").exists():
            maps.copies(source, factor, total * 10_000_000, f"{total}.osm.pbf")
    elements = count * int(shell("osmium cat $BUSY/base.osm.pbf -f opl | wc -l"))
    figure(f"snapshot of {elements} elements", f"{size_mb(f'{count}.osm.pbf'):.0f} MB")
    return f"{count}.osm.pbf"


def import_both(source: str, peer: Result | None) -> None:
    """Leaves large.db in OSMExpress's layout."""
    for name, flag in reversed(LAYOUTS.items()):
        shell("rm -f large.db*; sync --file-system .")
        ours, temporary = watched(capped(300, f"osmx-import {flag} --memory 64 {source} large.db"))
        sizes = f"{size_mb('large.db'):.0f} MB, {temporary:.0f} MB temporary"
        report(f"import it, {name}, heap capped at 300 MB: {sizes}", ours, "osmx expand", peer)


def large() -> None:
    for count in (10, 110):
        source = enlarge(count)
        import_both(source, beside("osmx", f"osmx expand {source} large.db", "rm -f large.db*"))

    export, fresh = "osmx-export large.db large.csv", "rm -rf large.csv"
    cold, warm = in_turn((export, f"{fresh}; {evict('large.db')}"), (export, fresh), runs=3)
    report(f"export it cold, {cold.major_faults} major faults", cold, "warm", warm)
    minutes, fresh = minute_feed()
    quiet = measure(minutes, fresh, 3)
    with subprocess.Popen(["bash", "-c", f"until [ -e stop ]; do {export} 2> /dev/null; done"]):
        try:
            report("make run, file by file, while that export runs", measure(minutes, fresh, 3), "alone", quiet)
        finally:
            shell("touch stop")
    shell("rm -r large.*")


def largest() -> None:
    """Needs 75 GB of disk."""
    import_both(enlarge(1100), None)
    shell("rm large.* 1100.osm.pbf")
