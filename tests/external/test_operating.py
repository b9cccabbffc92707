"""Uploads to a real S3 server, a full disk, and the order of syncs."""

import gzip
import itertools
import json
import os
import random
import re
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from support import (
    LONG,
    ROOT,
    TARGET,
    any_feed,
    check_adiffs,
    command,
    free_port,
    lacking,
    need,
    out,
    run,
    tree,
    unpacked,
    wait_until,
)

RUN = "make run WORK=w BASE=$ROOT/docs/demo/town.osm FEED=$PWD/demo/feed"
DEMO = "make demo WORK=. SUMMARY=no REVIEW=no"


def announce(sequence):
    out(f"cp demo/feed/000/{sequence // 1000:03}/{sequence % 1000:03}.state.txt demo/feed/state.txt")


@pytest.fixture(params=["on PATH", "Debian's"])
def any_rclone(request, monkeypatch):
    """Debian's is years older than the newest, and asks a store other things."""
    if request.param == "Debian's":
        need("/usr/bin/rclone")
        Path("older").mkdir()
        Path("older/rclone").symlink_to("/usr/bin/rclone")
        monkeypatch.setenv("PATH", f"{Path.cwd()}/older:{os.environ['PATH']}")


def manuals_rights():
    table = (ROOT / "docs/setting-up.md").read_text().split("| For | Rights |")[1].splitlines()
    usual, write_only = (re.findall(r"`([A-Z]\w+)`", row) for row in table[2:4])
    assert len(usual) == 4 and len(write_only) == 1
    return {"usual": usual, "writeonly": write_only}


@pytest.fixture
def s3(monkeypatch):
    need("rclone", "weed")
    names = ["master.port", "volume.port", "filer.port", "s3.port"]
    ports = {name: free_port() for name in names + [f"{name}.grpc" for name in names]}
    flags = [f"-{name}={port}" for name, port in ports.items()]
    os.mkdir("s3")
    writer = {"name": "writer", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    blind = {"name": "blind", "credentials": [{"accessKey": "blind", "secretKey": "hunter2"}], "actions": ["Write"]}
    anyone = {"name": "anonymous", "actions": ["Read"]}
    identities = [writer, blind, anyone]
    # The server's own names for them. It has one for writing and deleting, and CreateBucket needs Admin.
    actions = {"PutObject": "Write", "DeleteObject": "Write", "GetObject": "Read", "ListBucket": "List"}
    for name, rights in manuals_rights().items():
        allowed = [f"{actions[right]}:{bucket}" for right in rights for bucket in ("adiffs", "saved")]
        identities.append({"name": name, "credentials": [{"accessKey": name, "secretKey": name}], "actions": allowed})
    Path("s3.json").write_text(json.dumps({"identities": identities}))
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

    out(f"{DEMO} ONRAMP=yes")
    announce(999)
    outage = f"RCLONE_CONFIG_S3_ENDPOINT=http://127.0.0.1:{free_port()} {RUN} ONRAMP=yes BUCKET=s3:adiffs"
    assert "stays in" in run(outage, code=2).stderr
    first = tree("w/bucket-data")
    assert {"changesets/101.adiff", "replication/minute/state.txt"} <= first.keys()

    # The real rclone, held back after its first call so that a merge lands inside the upload.
    Path("slow").mkdir()
    rclone = out("command -v rclone").strip()
    Path("slow/rclone").write_text(f"""#!/bin/sh
        [ $1 = move ] || exec {rclone} "$@"
        {rclone} "$@" && touch sent && until [ -e go ]; do sleep 0.1; done""")
    Path("slow/rclone").chmod(0o755)
    with subprocess.Popen(command("PATH=$PWD/slow:$PATH make upload WORK=w BUCKET=s3:adiffs")) as upload:
        try:
            wait_until(Path("sent").exists)
            assert ".txt" not in out("rclone lsf -R s3:adiffs")
            announce(1001)
            out(f"{RUN} ONRAMP=yes BUCKET=")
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
        assert body == content
    with urllib.request.urlopen(f"{s3}/adiffs/changesets/101.adiff") as response:
        assert response.headers["Cache-Control"] == "max-age=60"
    assert json.loads(out("make status WORK=w FORMAT=json"))["published_sequence"] == 1001

    out("make demo WORK=.; make upload WORK=demo BUCKET=s3:adiffs")
    for path, kind in {
        "summaries/101.json": "application/json",
        "review/101.html": "text/html; charset=utf-8",
        "review/index.html": "text/html; charset=utf-8",
        "review/feed.atom": "application/atom+xml",
    }.items():
        body, *headers = get(path)
        assert headers == [kind, "gzip" if path.startswith("review/") else None]
        assert b"101" in (gzip.decompress(body) if headers[1] else body)


@pytest.mark.usefixtures("any_rclone")
def test_credentials_that_may_only_write_upload_once_the_folder_has_caught_up(s3):
    out(DEMO)
    bucket = f":s3,provider=SeaweedFS,access_key_id=blind,secret_access_key=hunter2,endpoint='{s3}':adiffs"
    announce(1000)
    log = run(f'{RUN.replace("run", "import update merge")} "BUCKET={bucket}" UPLOAD_FLAGS=-vv').stderr
    announce(1001)
    log += run("make upload WORK=w").stderr
    assert "the upload waits" in log and not out("rclone lsf -R --files-only s3:adiffs")
    log += run("make run WORK=w").stderr
    assert sorted(out("rclone lsf -R --files-only s3:adiffs").split()) == sorted(tree("demo/bucket-data"))
    log += run("make withdraw WORK=w CHANGESETS=103", code=2).stderr
    assert "denies access" in log and "hunter2" not in log


@pytest.mark.usefixtures("any_rclone")
def test_the_manuals_rights_are_enough_without_any_option(s3):
    def using(name):
        return f"export RCLONE_CONFIG_S3_ACCESS_KEY_ID={name} RCLONE_CONFIG_S3_SECRET_ACCESS_KEY={name}"

    def listed(folder):
        return sorted(out(f"rclone lsf -R --files-only s3:{folder}").split())

    out("make demo WORK=.; rclone mkdir s3:saved")
    assert "403" in run(f"{using('usual')}; rclone mkdir s3:another --retries 1", code=1).stderr
    site = "REVIEW=yes SUMMARY=yes CHANGESET_FEED=demo/changeset-feed"
    out(f"{using('usual')}; {RUN} {site} BUCKET=s3:adiffs/all")
    assert listed("adiffs/all") == sorted(tree("demo/bucket-data")) and not tree("w/bucket-data")
    # In parts, as a large database goes.
    backup = "RCLONE_S3_UPLOAD_CUTOFF=1k make backup WORK=w BACKUP=s3:saved/w"
    out(f"{using('usual')}; make withdraw WORK=w CHANGESETS=103; {backup}; {backup}")
    assert not [name for name in listed("adiffs/all") if "103" in name]
    assert listed("saved/w") == ["b/db.osmx", "b/folder.tar", "backup.txt"]
    out(f"{using('usual')}; rm -r w; make restore run WORK=w BACKUP=s3:saved/w")

    town = f"{using('writeonly')}; {RUN} WORK=town {site} BUCKET=s3:adiffs/town AREA=-30.01,-20.01,-29.99,-19.99"
    assert "cannot be listed" in run(town, code=2).stderr
    out(f"{town} TAKE_OVER=BUCKET; {town}")
    assert "review/103.html" in listed("adiffs/town") and not tree("town/bucket-data")
    assert "TAKE_OVER" in run(f"{using('writeonly')}; cp -r town copy; make run WORK=copy", code=2).stderr
    respelt = f"\"BUCKET=s3,endpoint='{s3.replace('127.0.0.1', 'localhost')}':adiffs/town/\""
    assert "belongs to" in run(f"make run WORK=copy {respelt}", code=2).stderr


def test_what_arrives_on_s3_in_several_rounds_is_exact(s3):
    feed = any_feed("minutely")
    out(f"make run WORK=w BASE={feed}/base.osm.pbf FEED={feed}/replication BATCH=100 BUCKET=s3:adiffs")
    out("rclone copy s3:adiffs/changesets arrived --s3-decompress --ignore-size --ignore-checksum")
    assert len(tree("arrived")) > 100 and not tree("w/bucket-data")
    out(f"make run WORK=local BASE={feed}/base.osm.pbf FEED={feed}/replication BATCH=1000")
    assert all(
        unpacked(path) == unpacked(f"arrived/{path.name}") for path in Path("local/bucket-data/changesets").iterdir()
    )
    assert len(os.listdir("local/bucket-data/changesets")) == len(os.listdir("arrived"))
    if LONG:
        check_adiffs(feed, "arrived")


def test_a_long_catch_up_uploads_as_it_goes():
    need("rclone")
    out(DEMO)
    log = run(f"{RUN} BATCH=1 BUCKET=$PWD/remote UPLOAD_FLAGS=-v").stderr
    assert log.index("INFO") < log.index("applied sequence 1001")
    assert "2 files to go" in log
    assert tree("remote") == tree("demo/bucket-data")


def test_a_restored_folder_waits_with_its_upload_until_it_has_caught_up():
    need("rclone")
    out(f"{DEMO}; mkdir remote")
    announce(999)
    out(f"{RUN} BUCKET=$PWD/remote; make backup WORK=w BACKUP=saved")
    announce(1001)
    out(f"{RUN} BUCKET=$PWD/remote; make restore WORK=w BACKUP=saved")
    announce(1000)
    assert "the upload waits" in run(f"{RUN} BUCKET=$PWD/remote").stderr
    assert tree("remote") == tree("demo/bucket-data")
    announce(1001)
    out(f"{RUN} BUCKET=$PWD/remote")
    assert tree("remote") == tree("demo/bucket-data") and not tree("w/bucket-data")


def test_a_backfill_uploads_what_may_be_open_only_where_the_remote_has_nothing():
    need("rclone")
    times = {1: "2024-01-01", 2: "2024-05-01", 3: "2024-05-01"}
    nodes = (
        f'<node id="{n}" version="1" changeset="{n}" timestamp="{t}T00:00:00Z" lat="1" lon="1"/>'
        for n, t in times.items()
    )
    Path("osh").write_text(f'<osm version="0.6">{"".join(nodes)}</osm>')
    out("mkdir -p remote/changesets; echo live | tee remote/changesets/{1,2}.adiff")
    out("make backfill WORK=w HISTORY=osh FROM=2024 BUCKET=$PWD/remote")
    assert {name: body == b"live\n" for name, body in tree("remote").items()} == {
        "changesets/1.adiff": False,
        "changesets/2.adiff": True,
        "changesets/3.adiff": False,
    }


@pytest.mark.parametrize("target", ["backup", "restore", "compact"])
def test_a_kill_at_any_step_of_a_backup_restore_or_compaction_does_no_harm(target):
    need("strace")
    out(DEMO)
    announce(999)
    out(f"{RUN}; make backup WORK=w BACKUP=saved; cp -a w start")
    announce(1001)
    tool = {"backup": "adiff-backup", "restore": "adiff-backup --restore", "compact": "osmx-compact w/db.osmx #"}[
        target
    ]
    kills = 0
    for call in ("rename", "unlink", "fsync"):
        for nth in itertools.count(1, 3):
            out("rm -r w; cp -a start w")
            killed = f"strace -o /dev/null -e inject=/^{call}:signal=KILL:when={nth} {tool} w w/db.osmx saved"
            if run(killed, code=None).returncode == 0:
                break
            kills += 1
            if "make restore" in run(RUN, code=None).stderr or target == "backup":
                out(f"make restore WORK=w BACKUP=saved; {RUN}")
            assert tree("w/bucket-data") == tree("demo/bucket-data"), killed
    assert kills >= 2


@pytest.mark.parametrize("layout", ["--node-metadata", "--packed"])
def test_a_kill_at_a_seeded_system_call_of_any_writing_tool_is_healed(layout):
    need("strace")
    settings = f"ONRAMP=yes IMPORT_FLAGS={layout}"
    out(f"{DEMO} {settings}")
    # stage-commit counts twice, since it writes both the stage and the database.
    tools = ["stage-import", "stage-check", "split-adiff", "stage-commit", "stage-commit"]
    calls = ["write", "pwrite", "f.*sync", "rename", "unlink", "mkdir"]
    generator, kills = random.Random(layout), 0
    while kills < (150 if LONG else 12):
        tool, call = generator.choice([*tools, "merge-adiffs", "stage-index"]), generator.choice(calls)
        spared, nth = generator.randrange(3), generator.randint(1, 4)
        out("rm -rf w bin; mkdir bin")
        program = "adiff-helper" if tool.startswith("stage-") else tool
        Path("bin", program).write_text(f"""#!/bin/bash
            PATH=${{PATH#*:}}
            [[ {program} == {tool} || $1 == {tool} ]] || exec {program} "$@"
            echo >> {Path.cwd()}/bin/calls
            (($(wc -l < {Path.cwd()}/bin/calls) > {spared})) || exec {program} "$@"
            strace -f -o /dev/null -e 'inject=/^{call}:signal=KILL:when={nth}' {program} "$@" || kill -KILL 0""")
        Path("bin", program).chmod(0o755)
        killed = subprocess.run(command(f"{RUN} {settings} BIN=bin"), start_new_session=True, check=False)
        kills += killed.returncode != 0
        out(f"flock w/stage-data/run.lock true; {RUN} {settings}")
        assert tree("w/bucket-data") == tree("demo/bucket-data"), (tool, spared, call, nth)


def test_a_cold_database_is_read_ahead_and_gives_the_same_output():
    need("strace")
    nodes = "".join(f'<node id="{n}" version="1" lat="1" lon="1"><tag k="n" v="{n}"/></node>' for n in range(1, 60_000))
    edits = "".join(f'<node id="{n}" version="2" lat="2" lon="1"/>' for n in range(1, 60_000, 100))
    Path("osm").write_text(f'<osm version="0.6">{nodes}</osm>')
    Path("osc").write_text(f"<osmChange><modify>{edits}</modify></osmChange>")
    # Beside the build, since the usual temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=TARGET) as disk:
        out(f"osmx-import osm {disk}/db")
        evict = f"dd if={disk}/db iflag=nocache count=0"
        threads = f"strace -f -o trace -e trace=/^clone augment {disk}/db osc"
        cold = out(f"{evict}; {threads}")
        cold_threads = Path("trace").read_text().count("CLONE_THREAD")
        assert out(threads) == cold
        assert cold_threads > Path("trace").read_text().count("CLONE_THREAD") + 10
        rows = out(f"{evict}; strace -f -o trace -e trace=madvise osmx-export {disk}/db - --only nodes")
        assert rows.count("\n") == 59_999 and "MADV_WILLNEED" in Path("trace").read_text()


def test_an_upload_needs_no_room():
    need("rclone")
    if run("unshare -rm mount -t tmpfs tmpfs /mnt", code=None).returncode:
        lacking("unshare, and the right to mount a tmpfs")
    out(f"{DEMO}; mkdir w")
    # On tmpfs a link takes an inode and no block, so both run out here.
    Path("trial").write_text(f"""mount -t tmpfs -o size=1m,nr_inodes=200 tmpfs w; {RUN}; touch w/stage-data/upload.lock
        cat /dev/zero > w/log || :; touch w/{{1..200}} || :; make upload WORK=w BUCKET=$PWD/remote || :
        rm w/{{1..20}}; make upload WORK=w BUCKET=$PWD/remote""")
    subprocess.run(["unshare", "-rm", *command("source ./trial")], capture_output=True, check=True)
    assert tree("remote") == tree("demo/bucket-data")


def test_a_disk_that_fills_up_at_any_point_is_healed():
    if run("unshare -rm mount -t tmpfs tmpfs /mnt", code=None).returncode:
        lacking("unshare, and the right to mount a tmpfs")
    out(f"{DEMO}; mkdir w")
    Path("trials").write_text(f"""failures=0
        for pages in $(seq 1 {1 if LONG else 4} 110); do
          mount -t tmpfs -o size=$((pages * 4))k tmpfs w
          {RUN} 2>> log || failures=$((failures + 1))
          mount -o remount,size=9m w; {RUN} 2>> log; diff -r w/bucket-data demo/bucket-data; umount w
        done; echo $failures""")
    done = subprocess.run(["unshare", "-rm", *command("source ./trials")], capture_output=True, text=True, check=True)
    assert int(done.stdout) > 8
    assert "internal error" not in Path("log").read_text()


def test_everything_is_synced_before_it_is_renamed_and_before_the_database_commits():
    need("strace")
    out(f"{DEMO}; make import WORK=w BASE=$ROOT/docs/demo/town.osm")
    calls = "fsync,fdatasync,syncfs,rename,renameat,renameat2"
    out(f"strace -fyz -o trace -e trace={calls} make -f $ROOT/Makefile {RUN[5:]}")
    synced, unsynced_folders, commits = set(), set(), 0
    for line in Path("trace").read_text().splitlines():
        assert "syncfs(" not in line, "that waits for other writers too"
        if paths := re.findall(r'rename\w*\(.*?"(.*?)".*?"(.*?)"', line):
            draft, final = (Path("w", path).absolute() for path in paths[0])
            assert str(draft) in synced, line
            synced = synced - {str(draft)} | {str(final)}
            unsynced_folders.add(str(final.parent))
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
        source.write('<osm version="0.6">' + "".join(f'<node id="{n}" lat="1" lon="1"/>' for n in range(1, 399_999)))
        source.flush()
        importer.send_signal(signal.SIGKILL)
    assert os.listdir("out") == [".db.tmp"]
    out("osmx-import $ROOT/docs/demo/town.osm out/db")
    assert os.listdir("out") == ["db"]
