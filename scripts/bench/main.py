"""Measures the tools beside the peers on PATH, and prints a Markdown table. Needs GNU time."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.dont_write_bytecode = True

import growth
import lasting
import neighbours
import operating
import pipeline
import planet
import reading
import tables
import waiting
from measure import shell

ROOT = Path(__file__).resolve().parents[2]
# Each group, and the programs that it needs to make its input.
GROUPS: dict[str, tuple[Callable[[], None], str]] = {
    "augment": (pipeline.augment, ""),
    "cold": (pipeline.cold, ""),
    "database": (pipeline.database, ""),
    "run": (pipeline.run, ""),
    "reading": (reading.folders, "taskset"),
    "tools": (reading.other_tools, ""),
    "staged": (pipeline.staged, ""),
    "area": (pipeline.area, ""),
    "small": (pipeline.small, ""),
    "edits": (growth.edits, ""),
    "changes": (growth.changes, ""),
    "reverts": (growth.reverts, "osmium"),
    "boundary": (planet.boundary, "osmium"),
    "parts": (planet.parts, "osmium"),
    "layouts": (planet.layouts, "osmium"),
    "size": (planet.large, "osmium prlimit"),
    "largest": (planet.largest, "osmium prlimit"),
    "backfill": (neighbours.backfill, "osmium"),
    "ranges": (waiting.ranges, ""),
    "far": (waiting.far, ""),
    "day": (waiting.day, "osmium jq"),
    "review": (waiting.review, ""),
    "site": (lasting.site, ""),
    "week": (lasting.week, ""),
    "idle": (lasting.idle, ""),
    "operator": (operating.day, "osmium rclone"),
    "ways": (waiting.ways, "osmium"),
    "export": (neighbours.export, "osmium"),
    "parquet": (tables.parquet, "osmium prlimit"),
    "extract": (tables.extract, ""),
    "aggregate": (neighbours.aggregate, "osmium"),
    "questions": (neighbours.questions, "osmium taskset"),
    "feed": (neighbours.feed, "psql pg_config"),
}


def cut_feeds(history: Path) -> None:
    """Cuts the feeds out of the history's last edits: 13 files of planet size, and 300 small ones."""
    os.environ.update(TOWN=str(history), COUNTRY=str(history))
    for name, edits, files in (("BUSY", 5000, 13), ("MINUTELY", 1, 300)):
        os.environ[name] = str(Path(name).resolve())
        shell(f"""osh-replay $TOWN all --from 2004 --edits {edits}
            start=$(osc-fetch all/replication --after 1 | tail -n {files + 1} | sed -n 1p | cut -d ' ' -f 2)
            osh-replay $TOWN {name} --from $start --edits {edits}; rm -r all""")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="holds feeds/busy and history/")
    parser.add_argument("--history", type=Path, help="a full-history extract to use in place of that folder")
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; default all but largest and operator"
    )
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    history = arguments.history and arguments.history.resolve()
    if not (history.is_file() if history else (data / "feeds/busy").is_dir()):
        parser.error("needs data; give a full-history extract, as in `make bench HISTORY=andorra.osh.pbf`")
    if not shutil.which("time") or set(arguments.groups) - GROUPS.keys():
        parser.error(f"needs GNU time on PATH, and groups out of {', '.join(GROUPS)}")
    tools = Path(shutil.which("augment") or parser.error("needs the tools on PATH; run it as `make bench`")).parent
    for name in ("MAKEFLAGS", "MAKELEVEL", "WORK", "HISTORY"):
        os.environ.pop(name, None)
    os.environ.update(
        ROOT=str(ROOT), BIN=str(tools), BUSY=str(data / "feeds/busy"), MINUTELY=str(data / "feeds/minutely")
    )
    os.environ.update(TOWN=str(data / "history/albany.osh.pbf"), COUNTRY=str(data / "history/andorra.osh.pbf"))

    print("| Work | osm-adiff | Beside | Times as fast |\n|---|---|---|---|")
    # Beside the build, since the usual temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=tools.resolve().parent) as scratch:
        os.chdir(scratch)
        if history:
            cut_feeds(history)
        for name in arguments.groups or [name for name in GROUPS if name not in ("largest", "operator")]:
            group, programs = GROUPS[name]
            if all(map(shutil.which, programs.split())):
                group()
            else:
                print(f"| {name}: skipped, needs {programs} | | | |")


main()
