"""What a folder costs over time: a town's week from published adiffs, its site, and an idle year."""

import functools
import gzip
import http.server
import os
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measure import figure, measure, shell, size_mb
from pipeline import RUN
from waiting import TOWN, FarServer

START = datetime(2025, 1, 1, tzinfo=UTC)
# The planet's rate, and the shares that a town's box meets: by lying there, and by spanning the world.
CHANGESETS_PER_MINUTE, IN_TOWN, WORLDWIDE = 35, 1000, 500


def stamp(minute: int) -> str:
    return (START + timedelta(minutes=minute)).strftime("%FT%TZ")


def put(feed: str, sequence: int, suffix: str, content: str, pause: int = 0) -> None:
    """Adds the file of minute `sequence + pause` to a feed of edits or of changesets, without announcing it."""
    time = stamp(sequence + pause)
    path = Path(f"{feed}/000/{sequence // 1000:03}/{sequence % 1000:03}{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content.encode(), 1))
    yaml = f"---\nlast_run: {time[:-1].replace('T', ' ')}.0 +00:00\nsequence: {sequence - 1}\n"
    state = f"sequenceNumber={sequence}\ntimestamp={time}\n" if suffix == ".osc.gz" else yaml
    path.with_name(f"{sequence % 1000:03}.state.txt").write_text(state)


def announce(feed: str, sequence: int, name: str) -> None:
    Path(feed, name).write_text(Path(f"{feed}/000/{sequence // 1000:03}/{sequence % 1000:03}.state.txt").read_text())


def listing(changeset: int, minute: int, box: tuple[float, ...] = (0, 0, 0, 0)) -> str:
    corners = " ".join(
        f'{name}="{at}"' for name, at in zip(("min_lon", "min_lat", "max_lon", "max_lat"), box, strict=True)
    )
    return (
        f'<changeset id="{changeset}" created_at="{stamp(minute)}" closed_at="{stamp(minute)}" num_changes="1" user="u" '
        f'uid="1" {corners}><tag k="comment" v="Edit {changeset}"/><tag k="created_by" v="iD 2.30"/></changeset>'
    )


def megabytes(path: str, flags: str = "") -> float:
    return int(shell(f"du -s --block-size=1 {flags} {path}").split()[0]) / 1e6


def week() -> None:
    """The adiffs are real ones from the busy feed, under other ids."""
    shell(f"rm -rf w t far; {RUN} BASE=$BUSY/base.osm.pbf FEED=$BUSY/replication; mkdir -p far/changesets")
    adiffs = sorted(Path("w/bucket-data/changesets").iterdir())
    minutes, asked = 7 * 1440, 0
    for minute in range(1, minutes + 1):
        listed = []
        for changeset in range(minute * CHANGESETS_PER_MINUTE, (minute + 1) * CHANGESETS_PER_MINUTE):
            box: tuple[float, ...] = (9, 9, 9.1, 9.1)
            if changeset % IN_TOWN == 0 or changeset % WORLDWIDE == 1:
                box, asked = (1.5, 42.5, 1.51, 42.51) if changeset % IN_TOWN == 0 else (-170, -50, 170, 70), asked + 1
                source = adiffs[asked % len(adiffs)]
                text = gzip.decompress(source.read_bytes()).decode().replace(f'"{source.stem}"', f'"{changeset}"')
                Path(f"far/changesets/{changeset}.adiff").write_bytes(gzip.compress(text.encode(), 1))
            listed.append(listing(changeset, minute, box))
        put("far/feed", minute, ".osm.gz", f"<osm>{''.join(listed)}</osm>")
    announce("far/feed", minutes, "state.yaml")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(FarServer, directory="far")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/front"
        line = f"no_proxy=127.0.0.1 make -f $ROOT/Makefile run WORK=t ADIFFS={url} CHANGESET_FEED={url}/feed {TOWN} REVIEW=yes"
        result = measure(
            f"touch begun; {line} & until ls t/bucket-data/review/[0-9]*.html; do sleep 0.2; done; touch first; wait $!",
            runs=1,
        )
        server.shutdown()
    first, pages = (
        Path("first").stat().st_mtime - Path("begun").stat().st_mtime,
        len(os.listdir("t/bucket-data/changesets")),
    )
    figure(
        f"a town's week from 50 ms away: {asked} adiffs fetched, {pages} kept",
        f"{result}; first page after {first:.0f} s",
    )
    shell("rm -r w t far")


def site() -> None:
    """A town whose history has imports."""
    shell("rm -rf cut; osh-replay $TOWN cut --from 2016 --edits 20000")
    edits = int(shell("find cut/replication -name '*.osc.gz' | xargs gzip -dc | grep -c ' changeset='"))

    def sizes(switch: str) -> str:
        shell(f"{switch} rm -rf w; {RUN} BASE=cut/base.osm.pbf FEED=cut/replication REVIEW=yes MEMORY_DAYS=9999")
        ratio = megabytes("w/bucket-data/review") / megabytes("w/bucket-data/changesets")
        exact = megabytes("w/bucket-data/review", "-b") / megabytes("w/bucket-data/changesets", "-b")
        return f"{ratio:.1f} times on disk, {exact:.1f} in bytes; {size_mb('w/stage-data/review/memory') * 1e6 / edits:.0f} bytes"

    old = "export ROOT=$BASELINE BIN=$BASELINE/target/release;"
    other = f"baseline: {sizes(old)}" if os.environ.get("BASELINE") else ""
    figure("a town's site over its gzipped adiffs; the memory for each edit", sizes(""), other)


def idle() -> None:
    """What the sixth to the tenth day add."""
    shell(
        f"rm -rf w idle; mkdir w; osmx-import --packed --sequence 1 --timestamp {stamp(1)} $MINUTELY/base.osm.pbf w/db.osmx"
    )
    for minute in range(1, 10 * 1440 + 1):
        put("idle", minute, ".osc.gz", "<osmChange/>")
    sizes = []
    for days in (5, 10):
        announce("idle", days * 1440, "state.txt")
        shell(f"{RUN} FEED=idle {TOWN} REVIEW=yes BATCH=1440; make -f $ROOT/Makefile gc WORK=w")
        sizes.append(megabytes("w") - megabytes("w/db.osmx"))
    figure("an idle town in a year, from its first ten days", f"{sizes[1] + (sizes[1] - sizes[0]) * 355 / 5:.0f} MB")
