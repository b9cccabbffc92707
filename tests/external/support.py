"""Helpers for the tests that need other programs or the shared data."""

import functools
import gzip
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
SHARED = Path(os.environ.get("SHARED", ROOT.parent / "shared"))
LONG = bool(os.environ.get("LONG"))
OWN_HISTORY = os.environ.get("TEST_HISTORY")
BIN = TARGET / "release"
os.environ.update(PATH=f"{BIN}:{os.environ['PATH']}", ROOT=str(ROOT), BIN=str(BIN), DATA=str(SHARED / "data"))
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1,localhost"


def lacking(what):
    import pytest  # Here, so that the benchmark can use this module without it.

    (pytest.fail if os.environ.get("NO_SKIP") else pytest.skip)(f"needs {what}")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            lacking(f"{program} on PATH")


def data(name):
    if not (SHARED / "data" / name).exists():
        lacking(f"{SHARED}/data/{name}")
    return SHARED / "data" / name


def history(name="andorra"):
    """A full-history extract: the one that HISTORY= names, or else a shared one."""
    return Path(OWN_HISTORY) if OWN_HISTORY else data(f"history/{name}.osh.pbf")


@functools.cache
def last_year(path):
    need("osmium")
    return int(out(f"osmium fileinfo -eg data.timestamp.last '{path}'")[:4])


@functools.cache
def middle(path):
    """The median position of the nodes in a history's fullest square degree. That of all may lie in the sea."""
    need("osmium")
    positions = re.findall(r" x([-\d.]+) y([-\d.]+)", out(f"osmium cat '{path}' -t node -f opl,add_metadata=false"))
    squares = {}
    for x, y in positions:
        squares.setdefault((float(x) // 1, float(y) // 1), []).append((float(x), float(y)))
    return [statistics.median(axis) for axis in zip(*max(squares.values(), key=len), strict=True)]


def any_feed(name):
    """A base and its feed: the last years of the history that HISTORY= names, or else a shared one."""
    if not OWN_HISTORY:
        return data(f"feeds/{name}")
    out(f"osh-replay '{history()}' cut --from {last_year(history()) - 2} --edits 5000")
    return Path("cut")


def command(line):
    return ["bash", "-c", f'make() {{ command make -f "$ROOT/Makefile" "$@"; }}; set -eo pipefail; {line}']


def run(line, code=0):
    """Runs a bash line in the test's folder. `make` uses the project's Makefile."""
    done = subprocess.run(command(line), capture_output=True, stdin=subprocess.DEVNULL, check=False)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert code is None or done.returncode == code, f"{line}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
    return done


def out(line):
    return run(line).stdout


def shared_tool(name, arguments):
    """The tools hold millions of objects, and Python's cycle collector would take a third of their time."""
    need("osmium")
    start = "import gc, runpy, sys; gc.disable(); del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    tools = SHARED / "tools"
    return out(f"PYTHONPATH='{tools}' '{sys.executable}' -B -c \"{start}\" '{tools / name}' {arguments}")


def check_adiffs(feed, folder, flags=""):
    return shared_tool("check-adiffs", f"'{feed}' '{folder}' {flags}")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def unpacked(path):
    content = Path(path).read_bytes()
    return gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
