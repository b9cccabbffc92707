"""The main job beside osmx-rs, OSMExpress and osmx-adiff-builder."""

import os
import shutil
from pathlib import Path

from measure import Result, beside, measure, report, shell

EACH_FILE = "while read -r n time osc; do {}; done < files"
SPLIT = "augment $n.osmx $osc --by changeset --context any | split-adiff out/$n"
PEER_SPLIT = "osmx-rs augmented-diff --split $n.osmx $n.osc out/$n"
FRESH_OUT = "rm -rf out; " + EACH_FILE.format("mkdir -p out/$n")


def prepare() -> None:
    """The database before each file, and each file unpacked for the peers."""
    if not Path("files").exists():
        shell("osmx-import $BUSY/base.osm.pbf db; osc-fetch $BUSY/replication --after $(osmx-query db seqnum) > files")
        shell("cp db base; " + EACH_FILE.format("cp db $n.osmx; gzip -dc $osc > $n.osc; osmx-apply db $osc $n $time"))


def augment() -> None:
    prepare()
    ours = measure(EACH_FILE.format(SPLIT), FRESH_OUT)
    shell("rm -rf kept; mv out kept")
    floor = measure(EACH_FILE.format("gzip -t $osc; cp -r kept/$n out; sync -f out"), FRESH_OUT)
    report("by changeset, split", ours, "osmx-rs", beside("osmx-rs", EACH_FILE.format(PEER_SPLIT), FRESH_OUT))
    report("floor: inflate, copy that output, sync", floor)
    peer = beside("osmx-rs", EACH_FILE.format("osmx-rs augmented-diff $n.osmx $n.osc out/$n/file"), FRESH_OUT)
    report("by file", measure(EACH_FILE.format("augment $n.osmx $osc > out/$n/file"), FRESH_OUT), "osmx-rs", peer)


def cold() -> None:
    def evict() -> None:
        shell(FRESH_OUT + "; sync --file-system .")
        for path in Path().glob("*.osmx"):
            with path.open() as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    prepare()
    ours, peer = measure(EACH_FILE.format(SPLIT), evict), beside("osmx-rs", EACH_FILE.format(PEER_SPLIT), evict)
    name = f"osmx-rs, {peer.major_faults} major faults" if peer else ""
    report(f"by changeset, database evicted, {ours.major_faults} major faults", ours, name, peer)


def database() -> None:
    prepare()
    peer = beside("osmx", "osmx expand $BUSY/base.osm.pbf new", "rm -f new*", 5)
    report("import", measure("osmx-import $BUSY/base.osm.pbf new", "rm -f new*"), "osmx expand", peer)
    peer = beside("osmx", EACH_FILE.format("osmx update new $osc $n $time --commit"), "cp base new", 5)
    report("apply", measure(EACH_FILE.format("osmx-apply new $osc $n $time"), "cp base new"), "osmx update", peer)


def builder_merge() -> str:
    """osmx-adiff-builder is found by its merge_adiffs.py; its merge.mk lies beside that."""
    return f"make -s -j2 -f {Path(shutil.which('merge_adiffs.py') or '.').resolve().parent}/merge.mk"


def run() -> None:
    prepare()
    fresh = "rm -rf w; mkdir -p w/{stage-data/changesets,bucket-data/changesets}; cp base w/db.osmx"
    ours = measure("make -f $ROOT/Makefile run WORK=w FEED=$BUSY/replication", fresh)
    # Its update.sh has fixed paths and asks the planet server, so its steps are taken here.
    update = """gzip -dc $osc > w/osc; mkdir -p w/new; osmx-rs augmented-diff --split w/db.osmx w/osc w/new
        for file in w/new/*.adiff; do
          to=w/stage-data/split-adiffs/$(basename -s .adiff $file); mkdir -p $to; mv $file $to/$n.adiff
        done; osmx update w/db.osmx w/osc $n $time --commit"""
    line = f"{EACH_FILE.format(update.replace('w/osc', 'w/n.osc'))}; cd w; {builder_merge()}"
    report("make run", ours, "osmx-adiff-builder", beside("osmx osmx-rs merge_adiffs.py xmlstarlet", line, fresh))


def staged() -> None:
    stage = Path("staged/stage-data")
    (stage / "changesets").mkdir(parents=True)
    for changeset in range(1, 150_001):
        (stage / f"split-adiffs/{changeset}").mkdir(parents=True)
        (stage / f"split-adiffs/{changeset}/1.adiff").write_text("<osm/>")
        (stage / f"changesets/{changeset}.adiff.md5").touch()
    find: Result = measure("find staged/stage-data -newer line")
    ours = measure("make -C staged -f $ROOT/merge.mk")
    report("merge.mk, 150,000 staged, none to do", ours, "find -newer", find)
    busy = measure("make -C staged -f $ROOT/merge.mk", f"touch {stage}/split-adiffs/{{1..60}}/1.adiff")
    report("the same, 60 to do", busy, "find -newer", find)
