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
import neighbours
import pipeline

ROOT = Path(__file__).resolve().parents[2]
# Each group, and the programs that it needs to make its input.
GROUPS: dict[str, tuple[Callable[[], None], str]] = {
    "augment": (pipeline.augment, ""),
    "cold": (pipeline.cold, ""),
    "database": (pipeline.database, ""),
    "run": (pipeline.run, ""),
    "staged": (pipeline.staged, ""),
    "edits": (growth.edits, ""),
    "size": (growth.database, "osmium prlimit"),
    "parts": (growth.parts, ""),
    "backfill": (neighbours.backfill, "osmium"),
    "export": (neighbours.export, "osmium"),
    "aggregate": (neighbours.aggregate, "osmium"),
    "feed": (neighbours.feed, "psql pg_config"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="holds feeds/busy and history/")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; default all")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    if not (data / "feeds/busy").is_dir() or not shutil.which("time") or set(arguments.groups) - GROUPS.keys():
        parser.error(f"needs {data}/feeds/busy, GNU time on PATH, and groups out of {', '.join(GROUPS)}")
    tools = Path(shutil.which("augment") or parser.error("needs the tools on PATH; run it as `make bench`")).parent
    for name in ("MAKEFLAGS", "MAKELEVEL", "WORK"):
        os.environ.pop(name, None)
    os.environ.update(ROOT=str(ROOT), BIN=str(tools), DATA=str(data), BUSY=str(data / "feeds/busy"))

    print("| Work | osm-adiff | Beside | Times as fast |\n|---|---|---|---|")
    # Beside the build, since the usual temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=tools.resolve().parent) as scratch:
        os.chdir(scratch)
        for name in arguments.groups or GROUPS:
            group, programs = GROUPS[name]
            if all(map(shutil.which, programs.split())):
                group()
            else:
                print(f"| {name}: skipped, needs {programs} | | | |")


main()
