"""The bucket's rules under a seeded mix of all that can befall it, and a folder that moves."""

import json
import os
import random
import re
import subprocess
import time
from pathlib import Path

import pytest
from support import LONG, blocks, command, need, out, run, tree, unpacked, wait_until

# The real rclone, behind a switch that makes it fail as a remote would.
RCLONE = """#!/bin/bash
echo "$1" >> {folder}/calls
case $(< {folder}/weather):$1 in
  outage:* | unreadable:cat) echo 'StatusCode: 503' >&2; exit 1 ;;
  write-only:cat) echo 'StatusCode: 403, AccessDenied' >&2; exit 1 ;;
esac
PATH=${{PATH#*:}} exec rclone "$@"
"""


class World:
    """Each file begins a changeset and adds to the two before. Every edit is to one node, and creates another."""

    def __init__(self, seed):
        self.random, self.sequence, self.withdrawn, self.best = random.Random(seed), 0, set(), {}
        self.version, self.edits = 1, {}
        Path("bin").mkdir()
        Path("bin/rclone").write_text(RCLONE.format(folder=Path.cwd()))
        Path("bin/rclone").chmod(0o755)
        Path("weather").write_text("fine")
        self.publish(edits=False)
        self.snapshot()
        out("adiff-init w; mkdir remote")
        settings = {"BASE": "base.osm", "FEED": "feed", "BUCKET": "remote"}
        lines = [f"{name} = {Path(path).resolve()}" for name, path in settings.items()]
        Path("w/config.mk").write_text("\n".join([*lines, "SUMMARY = yes", "ONRAMP = yes", "BATCH = 2", ""]))

    def time(self):
        return f"2025-01-01T{self.sequence // 60:02}:{self.sequence % 60:02}:00Z"

    def publish(self, edits=True):
        self.sequence += 1
        body = ""
        for changeset in range(self.sequence + 98, self.sequence + 101) if edits else []:
            self.version += 1
            self.edits[changeset] = self.edits.get(changeset, 0) + 1
            who = f'changeset="{changeset}" uid="{changeset}" user="u" timestamp="{self.time()}" lat="1" lon="1"'
            tag = f'<tag k="by" v="mark{changeset}"/>'
            body += f'<modify><node id="1" version="{self.version}" {who}>{tag}</node></modify>'
            body += f'<create><node id="{self.version}" version="1" {who}>{tag}</node></create>'
        Path("osc").write_text(f"<osmChange>{body}</osmChange>")
        Path("state").write_text(f"sequenceNumber={self.sequence}\ntimestamp={self.time()}\n")
        file = f"feed/000/000/{self.sequence:03}"
        out(f"mkdir -p feed/000/000; gzip < osc > {file}.osc.gz; tee {file}.state.txt < state > feed/state.txt")

    def snapshot(self):
        header = f'osmosis_replication_sequence_number="{self.sequence}" osmosis_replication_timestamp="{self.time()}"'
        Path("base.osm").write_text(
            f'<osm version="0.6" {header}><node id="1" version="{self.version}" lat="1" lon="1"/></osm>'
        )

    def make(self, words):
        return f"PATH=$PWD/bin:$PATH; command make -C w {words}"

    def step(self):
        kinds = ["run"] * 4 + [
            "kill",
            "kill",
            "weather",
            "weather",
            "backup",
            "restore",
            "restore",
            "import",
            "withdraw",
        ]
        kind = self.random.choice(kinds)
        for _ in range(self.random.randrange(3)):
            self.publish()
        if kind == "run":
            run(self.make("run"), code=None)
        elif kind == "kill":
            with subprocess.Popen(command(self.make("run")), start_new_session=True) as victim:
                time.sleep(self.random.uniform(0.05, 0.9))
                os.killpg(victim.pid, 9)
            out("cd w/stage-data 2> /dev/null || exit 0; for lock in run upload memory; do flock $lock.lock true; done")
        elif kind == "weather":
            Path("weather").write_text(self.random.choice(["fine", "fine", "outage", "unreadable", "write-only"]))
        elif kind == "backup" and Path("w/db.osmx").exists():
            out(self.make("backup BACKUP=../saved"))
        elif kind == "restore" and Path("saved").exists():
            # As on another machine, where only the remote knows what is withdrawn.
            if self.random.random() < 0.5 and not self.withdrawn:
                out("rm -r w; adiff-init w")
            out(self.make("restore BACKUP=../saved"))
            run(self.make("upload"), code=None)
        elif kind == "import":
            out("rm -f w/db.osmx*")
            if self.random.random() < 0.6:
                self.snapshot()
            run(self.make("run"), code=None)
        elif kind == "withdraw" and self.edits and Path("w/stage-data").exists():
            Path("weather").write_text("fine")
            changeset = self.random.choice(sorted(self.edits))
            out(self.make(f"run withdraw CHANGESETS={changeset}"))
            self.withdrawn.add(changeset)
        return kind

    def check(self):
        for name in tree("remote"):
            if name.endswith(".partial"):
                continue
            text = unpacked(f"remote/{name}").decode()
            assert not any(f"mark{changeset}" in text for changeset in self.withdrawn), name
            if name.endswith(("state.txt", "status.txt")):
                height = int(re.search(r"\d+", text)[0])
            elif name.startswith("summaries"):
                height = json.loads(text)["created"]
            else:
                height = text.count("<action")
            assert height >= self.best.get(name, 0), name
            self.best[name] = height
        for changeset in self.withdrawn:
            assert not list(Path("remote").glob(f"[cs]*/{changeset}.*"))


@pytest.mark.parametrize("seed", range(40 if LONG else 3))
def test_nothing_on_the_remote_goes_back_or_shows_what_is_withdrawn(seed):
    need("rclone")
    world = World(seed)
    out(world.make("run backup BACKUP=../saved"))
    for _ in range(22):
        print(world.step())
        world.check()
    Path("weather").write_text("fine")
    world.publish()
    log = run(world.make("run")).stderr
    world.check()
    assert world.best["index/state.txt"] == world.sequence and not tree("w/bucket-data"), log
    status = json.loads(out(world.make("-s status FORMAT=json")))
    whole = [c for c, count in world.edits.items() if world.best.get(f"changesets/{c}.adiff") == count + 1]
    assert len(world.edits.keys() - whole - world.withdrawn) <= status["changesets_left_out"]


def test_onramp_ids_stay_after_a_restore_from_before_the_first_file():
    need("rclone")
    world = World(0)
    out(world.make("run backup BACKUP=../saved"))
    for _ in range(3):
        world.publish()
    out(world.make("run"))
    before = tree("remote/onramp")
    # As a kill leaves it, between the upload of the files and that of their status.
    out("mkdir -p w/bucket-data/onramp; cp remote/onramp/status.txt w/bucket-data/onramp")
    out(world.make("restore run BACKUP=../saved"))
    assert tree("remote/onramp") == before


def test_a_steady_minute_starts_few_programs_and_lists_nothing():
    need("rclone", "strace")
    world = World(0)
    world.publish()
    out(world.make("run REVIEW=yes ONRAMP=no"))
    world.publish()
    out("strace -fz -o trace -e trace=execve make -C w run REVIEW=yes ONRAMP=no")
    programs = re.findall(r'execve\("[^"]*/([^"]*)", \["[^"]*"(?:, "([^"]*))?', Path("trace").read_text())
    verbs = [verb for program, verb in programs if program == "rclone"]
    assert len(programs) <= 30 and len(verbs) <= 8 and set(verbs) == {"cat", "move"}, programs


def test_a_long_catch_up_with_review_frees_its_files_round_by_round():
    need("rclone")
    world = World(0)
    for _ in range(8):
        world.publish()
    with Path("bin/rclone").open("r+") as script:
        head, rest = script.read().split("\n", 1)
        script.seek(0)
        script.write(
            f"{head}\nfind {Path.cwd()}/w/stage-data/review -links +1 -type f | wc -l >> {Path.cwd()}/links\n{rest}"
        )
    out(world.make("run"))
    counts = Path("links").read_text().split()
    # A round's merge may also take in the round that runs beside it: 6 changesets of the 10.
    assert len(counts) > 10 and max(map(int, counts)) <= 6


def test_a_town_moves_through_a_remote_backup_and_publishes_the_same_bytes(monkeypatch):
    need("rclone")
    monkeypatch.setenv("RCLONE_CONFIG_FAR_TYPE", "local")
    out("make demo WORK=.; cp demo/feed/000/000/999.state.txt demo/feed/state.txt; adiff-init w")
    Path("w/config.mk").write_text(f"REVIEW = yes\nSUMMARY = yes\nCHANGESET_FEED = {Path.cwd()}/demo/changeset-feed\n")
    out("make run WORK=w BASE=$ROOT/docs/demo/town.osm FEED=demo/feed AREA=-30.01,-20.01,-29.99,-19.99")
    out("make backup backup WORK=w BACKUP=far:$PWD/shelf; make backup WORK=w BACKUP=far:$PWD/shelf")
    whole = tree("shelf")
    assert sorted(whole) == ["b/db.osmx", "b/folder.tar", "backup.txt"]
    assert "untouched" in run("make backup WORK=w BACKUP=far:$PWD/shelf UPLOAD_FLAGS=--max-transfer=1k", code=2).stderr
    assert whole.items() <= tree("shelf").items()
    out("adiff-init moved; command make -C moved restore BACKUP=far:$PWD/shelf")
    out("cp demo/feed/000/001/001.state.txt demo/feed/state.txt; make run WORK=w; command make -C moved run")
    assert tree("moved/bucket-data") == tree("w/bucket-data") and Path("moved/bucket-data/review/103.html").exists()


def test_under_the_manuals_units_a_changeset_feed_that_hangs_delays_no_minute():
    [units] = blocks("docs/setting-up.md", "ini")
    adiffs, review = (
        line.replace("/srv/adiffs", "w").replace("/home/osm/.cargo/bin", os.environ["BIN"])
        for line in re.findall("^ExecStart=(.*)", units, re.MULTILINE)
    )
    out("make demo WORK=.; adiff-init w; mkdir hangs; mkfifo hangs/state.yaml")
    lines = ["REVIEW = yes", "CHANGESET_FEED = ../hangs", "FEED = ../demo/feed", "BASE = $(ROOT)/docs/demo/town.osm"]
    Path("w/config.mk").write_text("\n".join(lines))
    out(f"cp demo/feed/000/000/999.state.txt demo/feed/state.txt; {adiffs}")
    with subprocess.Popen(review.split()) as waiting:
        try:
            wait_until(Path("w/stage-data/comments.lock").exists)
            out(f"cp demo/feed/000/001/001.state.txt demo/feed/state.txt; timeout 100 {adiffs}")
            assert waiting.poll() is None and Path("w/bucket-data/review/103.html").exists()
        finally:
            waiting.terminate()
