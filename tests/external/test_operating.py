"""Uploads to a real S3 server, a full disk, and the order of syncs."""

import json
import os
import re
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest
from support import command, free_port, lacking, need, out, run, tree, wait_until

RUN = "make run WORK=w BASE=$ROOT/docs/demo/town.osm FEED=demo/feed"


def announce(sequence):
    out(f"cp demo/feed/000/{sequence // 1000:03}/{sequence % 1000:03}.state.txt demo/feed/state.txt")


@pytest.fixture
def s3(monkeypatch):
    need("rclone", "weed")
    names = ["master.port", "volume.port", "filer.port", "s3.port"]
    ports = {name: free_port() for name in names + [f"{name}.grpc" for name in names]}
    flags = [f"-{name}={port}" for name, port in ports.items()]
    os.mkdir("s3")
    writer = {"name": "writer", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    Path("s3.json").write_text(json.dumps({"identities": [writer, {"name": "anonymous", "actions": ["Read"]}]}))
    with open("weed.log", "w") as log:
        server = subprocess.Popen(
            ["weed", "server", "-dir=s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-master.volumeSizeLimitMB=8"]
            + ["-volume.max=50", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false", *flags],
            stdout=log,
            stderr=log,
        )
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    for key, value in {
        "TYPE": "s3",
        "PROVIDER": "SeaweedFS",
        "ENDPOINT": endpoint,
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
    }.items():
        monkeypatch.setenv(f"RCLONE_CONFIG_S3_{key}", value)
    monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)
    try:
        probe = "echo x | rclone rcat s3:adiffs/probe --retries 1 --low-level-retries 1 && rclone delete s3:adiffs"
        wait_until(lambda: run(probe, code=None).returncode == 0, 120)
        yield endpoint
    finally:
        server.kill()
        server.wait()


def test_uploads_survive_an_outage_and_a_merge_in_the_middle(s3):
    def get(path):
        request = urllib.request.Request(f"{s3}/adiffs/{path}", headers={"Accept-Encoding": "gzip"})
        with urllib.request.urlopen(request) as response:
            return response.read(), response.headers["Content-Type"], response.headers["Content-Encoding"]

    out("ONRAMP=yes make demo WORK=.")
    announce(999)
    outage = f"RCLONE_CONFIG_S3_ENDPOINT=http://127.0.0.1:{free_port()} {RUN} ONRAMP=yes BUCKET=s3:adiffs"
    assert "stays in" in run(outage, code=2).stderr
    first = tree("w/bucket-data")
    assert {"changesets/101.adiff", "replication/minute/state.txt"} <= first.keys()

    # The real rclone, held back after its first call so that a merge lands inside the upload.
    Path("slow").mkdir()
    rclone = out("command -v rclone").strip()
    Path("slow/rclone").write_text(f'#!/bin/sh\n{rclone} "$@" && touch sent && until [ -e go ]; do sleep 0.1; done\n')
    Path("slow/rclone").chmod(0o755)
    with subprocess.Popen(command("PATH=$PWD/slow:$PATH make upload WORK=w BUCKET=s3:adiffs")) as upload:
        try:
            wait_until(Path("sent").exists)
            assert ".txt" not in out("rclone lsf -R s3:adiffs")
            announce(1001)
            out(f"{RUN} ONRAMP=yes")
        finally:
            Path("go").touch()
    assert upload.returncode == 0
    assert get("changesets/101.adiff")[0] == first["changesets/101.adiff"]
    assert get("replication/minute/state.txt")[0].startswith(b"sequenceNumber=999\n")

    out(f"{RUN} ONRAMP=yes BUCKET=s3:adiffs")
    assert not tree("w/bucket-data")
    expected = tree("demo/bucket-data")
    assert sorted(out("rclone lsf -R --files-only s3:adiffs").split()) == sorted(expected)
    for path, content in expected.items():
        headers = ("text/plain", None) if path.endswith(".txt") else ("application/xml", "gzip")
        body, *got = get(path)
        assert tuple(got) == headers
        assert body == content or path.endswith(".xml.gz")


def test_a_long_catch_up_uploads_as_it_goes():
    need("rclone")
    out("make demo WORK=.")
    log = run(f"{RUN} BATCH=1 BUCKET=$PWD/remote UPLOAD_FLAGS=-v").stderr
    assert log.index("INFO") < log.index("applied sequence 1000")
    assert "2 files to go" in log
    assert tree("remote") == tree("demo/bucket-data")


def test_a_disk_that_fills_up_at_any_point_is_healed():
    if run("unshare -rm mount -t tmpfs tmpfs /mnt", code=None).returncode:
        lacking("unshare, and the right to mount a tmpfs")
    out("make demo WORK=.; mkdir w")
    Path("trials").write_text(f"""failures=0
        for pages in $(seq 1 90); do
          mount -t tmpfs -o size=$((pages * 4))k tmpfs w
          {RUN} 2>> log || failures=$((failures + 1))
          mount -o remount,size=9m w; {RUN} 2>> log; diff -r w/bucket-data demo/bucket-data; umount w
        done; echo $failures""")
    done = subprocess.run(["unshare", "-rm", *command("source ./trials")], capture_output=True, text=True, check=True)
    assert 30 < int(done.stdout) < 90
    assert "internal error" not in Path("log").read_text()


def test_everything_is_synced_before_it_is_renamed_and_before_the_database_commits():
    need("strace")
    out("make demo WORK=.; make import WORK=w BASE=$ROOT/docs/demo/town.osm")
    calls = "fsync,fdatasync,syncfs,rename,renameat,renameat2"
    out(f"strace -fyz -o trace -e trace={calls} make -f $ROOT/Makefile {RUN[5:]}")
    synced, unsynced_folders, commits = set(), set(), 0
    for line in Path("trace").read_text().splitlines():
        if paths := re.findall(r'rename\w*\(.*?"(.*?)".*?"(.*?)"', line):
            draft, final = (Path("w", path).absolute() for path in paths[0])
            assert str(draft) in synced or "all" in synced, line
            synced.discard(str(draft))
            unsynced_folders.add(str(final.parent))
        elif "syncfs(" in line:
            synced, unsynced_folders = (set() if unsynced_folders else {"all"}), set()
        elif "db.osmx>" in line:
            assert not unsynced_folders, line
            synced, commits = set(), commits + 1
        elif path := re.search(r"sync\(\d+<(.*?)>", line):
            synced.add(path[1])
            unsynced_folders.discard(path[1])
    assert commits == 3


def test_a_killed_import_leaves_no_database_and_the_next_one_cleans_up():
    os.mkfifo("osm")
    with subprocess.Popen(["osmx-import", "osm", "out/db"]) as importer, open("osm", "w") as source:
        source.write('<osm version="0.6">' + "".join(f'<node id="{n}" lat="1" lon="1"/>' for n in range(1, 99_999)))
        source.flush()
        importer.send_signal(signal.SIGKILL)
    assert os.listdir("out") == [".db.tmp"]
    out("osmx-import $ROOT/docs/demo/town.osm out/db")
    assert os.listdir("out") == ["db"]
