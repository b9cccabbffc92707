"""An operator's day: a run for each minute of the planet's size, on a database that is larger than memory."""

import gzip
import math
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lasting import announce, listing, megabytes, put, stamp
from measure import evict, figure, measure, shell, size_mb
from pipeline import RUN

FILES_PER_COPY, IDS_PER_COPY = 12, 10_000_000
# With the shortest settings, parts, adiffs and edits are all kept for three days.
KEPT_MINUTES, EXPIRING_MINUTES = 3 * 1440, 130
# An element's id or a reference to one: all before the number, the type's letter in either place, and the number.
REFERENCE = re.compile(r'(<(?:([nwr])\w+ (?:id|ref)|member type="([nwr])\w+" ref)=")(\d+)')
# Each copy that is edited lies this much farther east. On one ground, each would draw again what the others deleted.
DEGREES_APART = 0.25
# The start of a longitude in XML or OPL, and its number.
LONGITUDE = re.compile(r'( lon="| x)(-?[\d.]+)(?="| y)')
FOLDERS = (
    "w/db.osmx",
    "w/stage-data/split-adiffs",
    "w/stage-data/review/memory",
    "w/stage-data/review",
    "w/stage-data",
    "w/bucket-data",
    "remote",
)


def renumbered_files() -> list[str]:
    """The busy feed, with the ids that `osmium renumber` gives its base. New objects get the next ones."""
    ids: dict[str, dict[str, int]] = {"n": {}, "w": {}, "r": {}}
    for name in shell("osmium cat $BUSY/base.osm.pbf -f opl | cut -d ' ' -f 1").split():
        ids[name[0]][name[1:]] = len(ids[name[0]])

    def renumber(found: re.Match[str]) -> str:
        known = ids[found[2] or found[3]]
        return f"{found[1]}{known.setdefault(found[4], len(known))}"

    # The last file is only partly filled.
    paths = sorted(Path(os.environ["BUSY"], "replication").rglob("*.osc.gz"))[-FILES_PER_COPY - 1 : -1]
    return [REFERENCE.sub(renumber, gzip.decompress(path.read_bytes()).decode()) for path in paths]


def moved_east(text: str, turn: int) -> str:
    return LONGITUDE.sub(lambda found: f"{found[1]}{float(found[2]) + turn * DEGREES_APART:.7f}", text)


def minute_of(text: str, first_id: int, minute: int) -> tuple[str, list[int]]:
    """One of those files for the copy whose ids begin at `first_id`, and its changesets."""
    changesets = {old: minute * 1000 + n for n, old in enumerate(sorted(set(re.findall(r' changeset="\d+"', text))))}
    text = REFERENCE.sub(lambda found: f"{found[1]}{first_id + int(found[4])}", text)
    text = re.sub(r' changeset="\d+"', lambda found: f' changeset="{changesets[found[0]]}"', text)
    return re.sub(r' timestamp="[^"]*"', f' timestamp="{stamp(minute)}"', text), list(changesets.values())


def renumbered_blocks(source: str, first_id: int) -> list[bytes]:
    """The blocks of a PBF, each with its length and header. The first is the file's header."""
    line = f"osmium renumber -s {first_id} {source} -f pbf,pbf_compression=lz4"
    data, blocks, start = subprocess.check_output(line, shell=True), [], 0
    while start < len(data):
        header_end = start + 4 + int.from_bytes(data[start : start + 4])
        # osmium's header is the block's type, and then its size as a varint.
        size = data[start + 7 + data[start + 5] : header_end]
        end = header_end + sum((byte & 127) << 7 * place for place, byte in enumerate(size))
        blocks.append(data[start:end])
        start = end
    return blocks


def blocks_of_copy(first_id: int, edited: list[int]) -> list[bytes]:
    if first_id not in edited:
        return renumbered_blocks("$BUSY/base.osm.pbf", first_id)
    with tempfile.NamedTemporaryFile("w", dir=".", suffix=".opl") as moved:
        moved.write(moved_east(shell("osmium cat $BUSY/base.osm.pbf -f opl"), edited.index(first_id)))
        moved.flush()
        return renumbered_blocks(moved.name, first_id)


def import_copies(copies: int, edited: list[int]) -> None:
    """Puts the copies' blocks in order, since `osmium merge` would take longer than the import and need twice the disk."""
    shell("rm -rf w; mkdir w; for t in node way; do osmium cat -O -t $t $BUSY/base.osm.pbf -o $t.osm.pbf; done")
    nodes, ways = (len(renumbered_blocks(f"{kind}.osm.pbf", 1)) - 1 for kind in ("node", "way"))
    line = f"osmx-import --packed --sequence 1 --timestamp {stamp(1)} w/db.osmx"
    with (
        subprocess.Popen(line, shell=True, stdin=subprocess.PIPE) as importer,
        tempfile.TemporaryFile(dir=".") as later_ways,
        tempfile.TemporaryFile(dir=".") as later_relations,
        ThreadPoolExecutor(2) as pool,
    ):
        assert importer.stdin
        first_ids = range(IDS_PER_COPY, (copies + 1) * IDS_PER_COPY, IDS_PER_COPY)
        # A few at a time, since the pool would run ahead of the import.
        for start in range(0, copies, 20):
            some = first_ids[start : start + 20]
            for first_id, blocks in zip(some, pool.map(blocks_of_copy, some, [edited] * 20), strict=True):
                importer.stdin.writelines(blocks[first_id != IDS_PER_COPY : 1 + nodes])
                later_ways.writelines(blocks[1 + nodes : 1 + nodes + ways])
                later_relations.writelines(blocks[1 + nodes + ways :])
        for later in (later_ways, later_relations):
            later.seek(0)
            shutil.copyfileobj(later, importer.stdin)
            later.close()
    if importer.returncode:
        raise SystemExit(f"bench: failed: {line}")


def run_minutes(minutes: int, edited: list[int]) -> None:
    """Each round of the busy feed's files edits another copy, and the database is evicted before each run.

    After `minutes`, the feed's time leaps ahead, so that in each further minute as much expires as comes.
    """
    files, total = renumbered_files(), minutes + EXPIRING_MINUTES
    put("day/edits", 1, ".osc.gz", "<osmChange/>")
    put("day/changesets", 1, ".osm.gz", "<osm/>")
    line = f"{RUN} FEED=day/edits CHANGESET_FEED=day/changesets BUCKET=$PWD/remote SUMMARY=yes REVIEW=yes REVIEW_DAYS=1 MEMORY_DAYS=1"
    figure("the database at first", f"{size_mb('w/db.osmx'):.0f} MB")
    results, edits, count = [], 0, 0
    for done in range(1, total + 1):
        sequence, pause = done + 1, 0 if done <= minutes else KEPT_MINUTES - minutes
        turn, file = divmod(done - 1, FILES_PER_COPY)
        text, changesets = minute_of(moved_east(files[file], turn), edited[turn], sequence + pause)
        edits, count = edits + text.count(' changeset="'), count + len(changesets)
        listed = "".join(listing(changeset, sequence + pause) for changeset in changesets)
        put("day/edits", sequence, ".osc.gz", text, pause)
        put("day/changesets", sequence, ".osm.gz", f"<osm>{listed}</osm>", pause)
        announce("day/edits", sequence, "state.txt")
        announce("day/changesets", sequence, "state.yaml")
        results.append(measure(line, evict("w/db.osmx"), 1))
        if done in (minutes // 4, minutes // 2, minutes, total):
            seconds, peak = [result.seconds for result in results], max(result.peak_mb for result in results)
            figure(
                f"minutes {done - len(results) + 1} to {done}; by then {edits} edits in {count} changesets",
                f"median {statistics.median(seconds):.1f} s, worst {max(seconds):.1f} s, {peak:.0f} MB",
                ", ".join(f"{name} {megabytes(name):.0f} MB" for name in FOLDERS),
            )
            results.clear()


def day() -> None:
    """MINUTES with a remote, summaries, pages and comments, on COPIES of the busy feed's base."""
    minutes, copies = int(os.environ.get("MINUTES", "1440")), int(os.environ.get("COPIES", "4200"))
    if copies * FILES_PER_COPY < minutes + EXPIRING_MINUTES:
        raise SystemExit(f"bench: each copy gives only {FILES_PER_COPY} minutes; raise COPIES")
    turns = math.ceil((minutes + EXPIRING_MINUTES) / FILES_PER_COPY)
    # The first id of the copy that each round of the busy feed's files edits.
    edited = [(turn * (copies // turns) + 1) * IDS_PER_COPY for turn in range(turns)]
    import_copies(copies, edited)
    run_minutes(minutes, edited)
    shell("rm -r w day remote")
