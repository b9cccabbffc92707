"""What a folder costs over time: a town's week from published adiffs, its site, and an idle year."""

import functools
import gzip
import http.server
import os
import random
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measure import figure, measure, shell, size_mb
from pipeline import RUN
from waiting import DELAY_SECONDS, TOWN, FarServer

START = datetime(2025, 1, 1, tzinfo=UTC)
# The planet's rate, and the shares that a town's box meets: by lying there, and by spanning the world.
CHANGESETS_PER_MINUTE, IN_TOWN, WORLDWIDE = 35, 1000, 500
# The mean of the members that the extracts have.
POINTS_PER_MEMBER = 27
BASELINE = "export ROOT=$BASELINE BIN=$BASELINE/target/release;"


def stamp(minute: int) -> str:
    return (START + timedelta(minutes=minute)).strftime("%FT%TZ")


def put(feed: str, sequence: int, suffix: str, content: str, pause: int = 0) -> None:
    """Adds the file of minute `sequence + pause` to a feed of edits or of changesets, without announcing it."""
    moment = stamp(sequence + pause)
    path = Path(f"{feed}/000/{sequence // 1000:03}/{sequence % 1000:03}{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content.encode(), 1))
    yaml = f"---\nlast_run: {moment[:-1].replace('T', ' ')}.0 +00:00\nsequence: {sequence - 1}\n"
    state = f"sequenceNumber={sequence}\ntimestamp={moment}\n" if suffix == ".osc.gz" else yaml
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


class Cloud(FarServer):
    """Unpacks an adiff for a client that does not ask for gzip, as Cloudflare does, and counts what it sends."""

    sent = 0

    def do_GET(self) -> None:
        path = Path(self.translate_path(self.path))
        if path.suffix != ".adiff" or not path.exists():
            return super().do_GET()
        time.sleep(DELAY_SECONDS)
        is_packed = "gzip" in self.headers.get("Accept-Encoding", "")
        body = path.read_bytes() if is_packed else gzip.decompress(path.read_bytes())
        Cloud.sent += len(body)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        if is_packed:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body)


def far_member(way: str) -> str:
    """A way that the extract lacks, with an invented line away from the town."""
    chance = random.Random(way)
    lon, lat, points = chance.uniform(3, 20), chance.uniform(44, 55), []
    for node in range(POINTS_PER_MEMBER):
        lon, lat = lon + chance.uniform(-1e-3, 1e-3), lat + chance.uniform(-1e-3, 1e-3)
        points.append(f'          <nd ref="{int(way) * 100 + node}" lon="{lon:.7f}" lat="{lat:.7f}"/>\n')
    return f'        <member type="way" ref="{way}" role="">\n{"".join(points)}        </member>\n'


class Builder:
    """Makes osmx-adiff-builder's form of a changeset, in which each relation has all its ways."""

    def __init__(self) -> None:
        lines = shell("for history in $TOWN $COUNTRY; do osmium cat $history -t relation -f opl; done").splitlines()
        self.members = {tuple(line.split(" ", 2)[:2]): line.rsplit(" ", 1)[1] for line in lines}
        self.far_member = functools.cache(far_member)

    def completed(self, relation: re.Match[str]) -> str:
        shown = set(re.findall(r'<member type="way" ref="(\d+)"', relation[0]))
        ways = re.findall(r"[M,]w(\d+)@", self.members.get((f"r{relation[1]}", f"v{relation[2]}"), ""))
        return relation[0] + "".join(self.far_member(way) for way in ways if way not in shown)

    def adiff(self, parts: Path) -> str:
        texts = (gzip.decompress(part.read_bytes()).decode() for part in sorted(parts.glob("*.adiff")))
        actions = "".join(text[text.find("  <action") : text.rfind("</osm>")] for text in texts if "<action" in text)
        actions = re.sub(r"^ *<\?.*\n", "", actions, flags=re.MULTILINE)
        with_members = r'<relation id="(\d+)" version="(\d+)".*[^/]>\n(?: *</?(?:bounds|member|nd).*\n)*'
        return f'<osm version="0.6" generator="osmcha">\n{re.sub(with_members, self.completed, actions)}</osm>\n'


def follow(url: str, switch: str) -> str:
    Cloud.sent = 0
    line = (
        f"no_proxy=127.0.0.1 make -f $ROOT/Makefile run WORK=t ADIFFS={url} CHANGESET_FEED={url}/feed {TOWN} REVIEW=yes"
    )
    result = measure(
        f"{switch} touch begun; {line} & until ls t/bucket-data/review/[0-9]*.html; do sleep 0.2; done; touch first; wait $!",
        "rm -rf t",
        runs=1,
    )
    first = Path("first").stat().st_mtime - Path("begun").stat().st_mtime
    kept = len(os.listdir("t/bucket-data/changesets"))
    return f"{result}; first page after {first:.0f} s; {Cloud.sent / 1e6:.0f} MB of adiffs sent, {kept} kept"


def week() -> None:
    """The adiffs are real ones from the busy feed, under other ids. It needs osmium."""
    shell(
        f"rm -rf w t far; {RUN} BASE=$BUSY/base.osm.pbf FEED=$BUSY/replication CONTEXT=any KEEP_DAYS=999; mkdir -p far/changesets"
    )
    adiffs, builder = sorted(Path("w/stage-data/split-adiffs").iterdir()), Builder()
    minutes, asked = 7 * 1440, 0
    for minute in range(1, minutes + 1):
        listed = []
        for changeset in range(minute * CHANGESETS_PER_MINUTE, (minute + 1) * CHANGESETS_PER_MINUTE):
            box: tuple[float, ...] = (9, 9, 9.1, 9.1)
            if changeset % IN_TOWN == 0 or changeset % WORLDWIDE == 1:
                box, asked = (1.5, 42.5, 1.51, 42.51) if changeset % IN_TOWN == 0 else (-170, -50, 170, 70), asked + 1
                source = adiffs[asked % len(adiffs)]
                text = builder.adiff(source).replace(f'"{source.name}"', f'"{changeset}"')
                Path(f"far/changesets/{changeset}.adiff").write_bytes(gzip.compress(text.encode(), 6))
            listed.append(listing(changeset, minute, box))
        put("far/feed", minute, ".osm.gz", f"<osm>{''.join(listed)}</osm>")
    announce("far/feed", minutes, "state.yaml")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Cloud, directory="far")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/front"
        ours = follow(url, "")
        other = f"baseline: {follow(url, BASELINE)}" if os.environ.get("BASELINE") else ""
        server.shutdown()
    figure(f"a town's week from 50 ms away, {asked} adiffs fetched", ours, other)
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

    other = f"baseline: {sizes(BASELINE)}" if os.environ.get("BASELINE") else ""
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
