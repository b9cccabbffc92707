"""Where people wait: a far server, a day in one file, the review beside many changesets, and an export."""

import functools
import gzip
import http.server
import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from measure import Result, baseline, evict, figure, in_baseline, in_turn, measure, report, shell, size_mb
from pipeline import RUN, prepare
from planet import enlarge

TOWN = "AREA=1.50,42.495,1.55,42.515"
DELAY_SECONDS = 0.05


class FarServer(http.server.SimpleHTTPRequestHandler):
    """Answers late, and redirects each file once, as the planet's does."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        time.sleep(DELAY_SECONDS)
        if self.path.startswith("/front/"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/front"))
            self.send_header("Content-Length", "0")
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_: object) -> None:
        pass


def far() -> None:
    count = int(shell("find $MINUTELY -name '*.osc.gz' | wc -l"))
    fresh = f"rm -rf w; make -f $ROOT/Makefile import WORK=w BASE=$MINUTELY/base.osm.pbf {TOWN}"
    line = f"{RUN} {TOWN} FEED=$MINUTELY/replication"
    near = measure(line, fresh, 3), baseline(line, fresh, 3)
    report(f"a town, {count} files from disk", near[0], "baseline", near[1])
    handler = functools.partial(FarServer, directory=os.environ["MINUTELY"])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        line = f"no_proxy=127.0.0.1 {RUN} {TOWN} FEED=http://127.0.0.1:{server.server_port}/front/replication"
        results = measure(line, fresh, 1), baseline(line, fresh)
        server.shutdown()
    more = [
        f"{1000 * (a.seconds - b.seconds) / count:.0f} ms" if a and b else ""
        for a, b in zip(results, near, strict=True)
    ]
    figure("the same from a server 50 ms away: more for each file", more[0], more[1] and f"baseline: {more[1]}")


def together(line: str, prepare: str) -> str:
    """The most memory of their own that all the processes hold at once, looked at every 20 ms."""
    shell(prepare)
    peak, start = 0, time.perf_counter()
    with subprocess.Popen(["bash", "-c", f"{line} &> /dev/null"], start_new_session=True) as process:
        while process.poll() is None:
            held = 0
            for status in Path("/proc").glob("[0-9]*/status"):
                with suppress(OSError, IndexError):
                    if os.getsid(int(status.parent.name)) == process.pid:
                        held += int(status.read_text().split("RssAnon:")[1].split()[0])
            peak = max(peak, held)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"bench: failed: {line}")
    return f"{time.perf_counter() - start:.0f} s, {peak * 1024 / 1e6:.0f} MB"


def day() -> None:
    """Renumbered copies of the town's nodes and ways: the first part as the base, and the rest as one file."""
    shell(r"""osh-replay $TOWN one --from 2010 --to 2016 --edits 9999999
        osmium cat one/base.osm.pbf -o base.opl; osmium cat one/replication/000/000/002.osc.gz -o day.opl
        copies() { for type in n w; do for copy in $(seq 10 $((10 + 4000000 / $(grep -c "^[nw]" day.opl)))); do
          grep ^$type $1 | sed -E "s/(^| N| M|,)([nwr])([0-9])/\1\2${copy}0000\3/g; s/ c([0-9]+) / c$((copy - 9))\1 /"
        done; done; }
        copies base.opl > all.opl; osmium sort all.opl -f pbf | osmx-import --packed --sequence 1 --timestamp 2010 day.db
        copies day.opl > all.opl; osmium sort all.opl -O -o one/replication/000/000/002.osc.gz""")
    osc = "one/replication/000/000/002.osc.gz"
    count = int(shell(f"osmium fileinfo -ej {osc} | jq '.data.count | add'"))
    line, fresh = f"{RUN} FEED=one/replication", "rm -rf w; mkdir w; cp day.db w/db.osmx"
    switch = "export ROOT=$BASELINE BIN=$BASELINE/target/release; "
    other = f"baseline: {together(switch + line, fresh)}" if os.environ.get("BASELINE") else ""
    figure(f"one file of {count} edits, all processes together", together(line, fresh), other)
    shell("osmx-import $BUSY/base.osm.pbf sea.db --bbox=-30,-40,-29.9,-39.9")
    trim = f"osc-trim sea.db {osc} --bbox=-30,-40,-29.9,-39.9"
    report("osc-trim on it, for a town that it misses", measure(trim, runs=1), "baseline", baseline(trim))
    shell(f"""gzip -dc {osc} | sed '1,2d; $d' | gzip -1 > day.gz
        {{ gzip <<< '<osmChange>'; for _ in {{1..6}}; do cat day.gz; done; gzip <<< '</osmChange>'; }} > day.osc.gz""")
    report("the same at six times the size, just within the limit", measure(trim.replace(osc, "day.osc.gz"), runs=1))
    shell("rm -r one all.opl day.* base.opl w")


def add_file(sequence: int, changesets: range) -> None:
    """Each changeset renames a shop of its own."""
    stamp = f"2025-01-01T{sequence // 60:02}:{sequence % 60:02}:00Z"
    nodes = "".join(
        f'<node id="{n}" version="1" changeset="{n}" uid="{n % 5000 + 1}" user="mapper{n % 5000}" timestamp="{stamp}" '
        f'lat="1.{n % 97:04}" lon="1"><tag k="shop" v="bakery"/><tag k="name" v="Shop {n}"/></node>'
        for n in changesets
    )
    folder = Path("shops/000/000")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{sequence:03}.osc.gz").write_bytes(
        gzip.compress(f"<osmChange><create>{nodes}</create></osmChange>".encode())
    )
    for path in (folder / f"{sequence:03}.state.txt", Path("shops/state.txt")):
        path.write_text(f"sequenceNumber={sequence}\ntimestamp={stamp}\n")


def minutes(before: int, settings: str) -> tuple[Result, float]:
    """The median minute of 50 changesets beside so many, and the MB that it writes into the site."""
    shell("""rm -rf w shops; mkdir w
        echo '<osm version="0.6"/>' | osmx-import --sequence 1 --timestamp 2025-01-01T00:01:00Z w/db.osmx""")
    add_file(1, range(0))
    add_file(2, range(1, before + 1))
    line, sequences = f"{RUN} FEED=shops REVIEW=yes SUMMARY=yes {settings}", iter(range(3, 99))
    shell(line)

    def next_minute() -> None:
        sequence = next(sequences)
        add_file(sequence, range(before + 50 * sequence, before + 50 * sequence + 50))

    result = measure(line, next_minute, 7)
    return result, sum(
        map(int, shell("find w/bucket-data/review -type f -newer shops/state.txt -printf '%s\n'").split())
    ) / 1e6


def review() -> None:
    prepare()
    fresh, line = "rm -rf w; mkdir w; cp base w/db.osmx", f"{RUN} FEED=$BUSY/replication"
    jobs = [(line + more, fresh) for more in (" SUMMARY=yes REVIEW=yes", "")]
    old_jobs = [(in_baseline(line), fresh) for line, _ in jobs if os.environ.get("BASELINE")]
    *old, plain, reviewed = in_turn(*old_jobs, *reversed(jobs))
    report("make run with SUMMARY and REVIEW", reviewed, "without", plain)
    if old:
        report("the same in the baseline", old[0], "without", old[1])
    count, edits = len(os.listdir("w/bucket-data/summaries")), int(shell("cat *.osc | grep -c ' changeset='"))
    site = int(shell("du -sb w/bucket-data/review").split()[0])
    figure(
        "its site for each changeset, and its memory for each edit",
        f"{site / count / 1e3:.0f} kB, {size_mb('w/stage-data/review/memory') * 1e6 / edits:.0f} bytes",
    )
    few, _ = minutes(1000, "")
    many, written = minutes(100_000, "")
    report(f"a minute beside 100,000 changesets, rewriting {written:.2f} MB", many, "beside 1,000", few)
    results = []
    for watches in (1, 100):
        keys = ["highway", "building", "amenity", "name", "natural"]
        tests = (
            f"w{n} --filter '{keys[n % 5]}=*' --bbox 1.{40 + n % 20},42.{44 + n // 20 * 4},1.{44 + n % 20},42.{48 + n // 20 * 4}\n"
            for n in range(watches)
        )
        Path(f"watches{watches}").write_text("".join(tests))
        results.append(measure(f"{line} REVIEW=yes WATCHES=watches{watches}", fresh, 3))
    report("make run with 100 watches", results[1], "with one", results[0])


def ways() -> None:
    shell(f"osmx-import {enlarge(110)} ways.db")
    export = "osmx-export ways.db - --only ways"
    cold, warm = in_turn((export, evict("ways.db")), (export, "cat ways.db > /dev/null"), runs=3)
    report(f"export --only ways from {size_mb('ways.db') / 1e3:.0f} GB, cold", cold, "warm", warm)
    report("the same, cold", cold, "baseline", baseline(export, evict("ways.db")))
    shell("rm ways.db*")


def ranges() -> None:
    line = "make -f $ROOT/Makefile backfill WORK=past HISTORY=$COUNTRY"
    both = measure(f"{line} FROM=2005 TO=2014 & {line} FROM=2014; wait $!", "rm -rf past", 3)
    report(
        "backfill the country in two ranges side by side",
        both,
        "in one",
        measure(f"{line} FROM=2005", "rm -rf past", 3),
    )
