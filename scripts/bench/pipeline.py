"""The main job beside osmx-rs, OSMExpress and osmx-adiff-builder."""

import shutil
from pathlib import Path

from measure import Result, baseline, beside, evict, measure, report, shell, with_baseline

EACH_FILE = "while read -r n time osc; do {}; done < files"
SPLIT = "augment $n.osmx $osc --by changeset --context any | split-adiff out/$n"
PEER_SPLIT = "osmx-rs augmented-diff --split $n.osmx $n.osc out/$n"
FIRST_FILE = "$(head -1 files | cut -d ' ' -f 3-)"
RUN = "make -f $ROOT/Makefile run WORK=w"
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
    prepare()
    fresh = f"{FRESH_OUT}; {evict('*.osmx')}"
    ours, peer = measure(EACH_FILE.format(SPLIT), fresh), beside("osmx-rs", EACH_FILE.format(PEER_SPLIT), fresh)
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
    ours = with_baseline("make run", f"{RUN} FEED=$BUSY/replication", fresh, 7)
    # Its update.sh has fixed paths and asks the planet server, so its steps are taken here.
    update = """gzip -dc $osc > w/osc; mkdir -p w/new; osmx-rs augmented-diff --split w/db.osmx w/osc w/new
        for file in w/new/*.adiff; do
          to=w/stage-data/split-adiffs/$(basename -s .adiff $file); mkdir -p $to; mv $file $to/$n.adiff
        done; osmx update w/db.osmx w/osc $n $time --commit"""
    line = f"{EACH_FILE.format(update.replace('w/osc', 'w/n.osc'))}; cd w; {builder_merge()}"
    peer = beside("osmx osmx-rs merge_adiffs.py xmlstarlet", line, fresh)
    report("make run", ours, "osmx-adiff-builder", peer)
    if peer:
        shell("mv w/bucket-data/changesets built")


def minute_feed() -> tuple[str, str]:
    """A line that takes one `make run` for each file but the first, and a line that prepares it.

    The files are stamped a minute apart, so that no hourly scan falls due.
    """
    prepare()
    shell("""rm -rf minutes; cp -r --no-preserve=mode $BUSY/replication minutes; time=$(osmx-query base timestamp)
        find minutes -name '*.state.txt' | sort > states
        while read -r state; do
          time=$(date -u -d "$time + 1 minute" +%FT%TZ); sed -i "s/^timestamp=.*/timestamp=$time/" $state
        done < states""")
    each = f"while read -r state; do cp $state minutes/state.txt; {RUN} FEED=minutes; done"
    return f"tail -n +3 states | {each}", f"rm -rf w; mkdir w; cp base w/db.osmx; sed -n 2p states | {each}"


def staged() -> None:
    minutes, fresh = minute_feed()
    empty = measure(minutes, fresh, 1)
    shell(fresh)
    stage = Path("w/stage-data")
    for changeset in range(1, 135_001):
        (stage / f"split-adiffs/{changeset}").mkdir(parents=True)
        (stage / f"split-adiffs/{changeset}/1.adiff").write_text("<osm/>")
        (stage / f"changesets/{changeset}.adiff.md5").touch()
    report("make run, file by file, 135,000 changesets staged", measure(minutes, runs=1), "none staged", empty)
    find: Result = measure("find w/stage-data -newer line")
    report("merge.mk alone on that stage", measure("make -C w -f $ROOT/merge.mk"), "find -newer", find)


def area() -> None:
    """An area in the open sea, which no edit meets."""
    prepare()
    box = "-30,-40,-29.9,-39.9"
    read = beside("osmium", EACH_FILE.format("osmium fileinfo -e $osc"), runs=5)
    fresh = f"rm -rf w; make -f $ROOT/Makefile import WORK=w BASE=$BUSY/base.osm.pbf AREA={box}"
    trim = measure(EACH_FILE.format(f"osc-trim w/db.osmx $osc --bbox={box}"), fresh)
    report("osc-trim, nothing in the area", trim, "osmium fileinfo -e", read)
    report("make run, likewise", measure(f"{RUN} FEED=$BUSY/replication AREA={box}", fresh), "osmium fileinfo -e", read)


def small() -> None:
    line = f"{RUN} BASE=$MINUTELY/base.osm.pbf FEED=$MINUTELY/replication"
    count = int(shell("find $MINUTELY -name '*.osc.gz' | wc -l"))
    report(f"make run, {count} small files", measure(line, "rm -rf w", 1), "baseline", baseline(line, "rm -rf w"))
