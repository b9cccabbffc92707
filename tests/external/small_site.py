"""A review site of made-up edits to a small map, in the current folder."""

import functools
import http.server
import threading
from contextlib import contextmanager
from pathlib import Path

from support import need, out

ROAD = "highway=residential,name=Long%20%Road"
BASE = f"""n1 x1 y1|n2 x1.001 y1|n3 x1.002 y1|n4 x1 y1.001|n5 x1.00001 y1.001|n6 x1.00002 y1.001|n7 x2 y1|n8 x2.001 y1
|n9 x1.001 y1.002 Tamenity=hospital,name=Cure|n11 x1 y1.003 Ta=b|n12 x1 y1.004 Ta=b|n13 x1 y1.005 Ta=b,name=Old
|w1 Nn1,n2,n3 T{ROAD}|w2 Nn4,n5,n6 Thighway=service,oneway=yes|w3 Nn7,n8 Thighway=primary|r1 Mw1@ Ttype=route"""


def write(lines, path):
    Path("edits.opl").write_text("\n".join(lines) + "\n")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    out(f"osmium cat -O edits.opl -o {path}")


def publish(sequence, day, changesets, settings="", hour=0):
    """`changesets` has each one's edits as OPL, with `|` between them."""
    need("osmium")
    if not Path("base.osm").exists():
        write([f"{line.strip()} v1" for line in BASE.split("|")], "base.osm")
        Path("feed").mkdir()
        out("mkdir w; osmx-import --packed --sequence 1 --timestamp 2025-01-01 base.osm w/db.osmx")
    time = f"2025-01-{day:02}T{hour:02}:{sequence:02}:00Z"
    lines = [
        f"{line} c{n} i{n % 3 + 1} uMapper{n % 3} t{time}" for n, text in changesets.items() for line in text.split("|")
    ]
    write(lines, f"feed/000/000/{sequence:03}.osc.gz")
    for path in (f"feed/000/000/{sequence:03}.state.txt", "feed/state.txt"):
        Path(path).write_text(f"sequenceNumber={sequence}\ntimestamp={time}\n")
    out(f"make run WORK=w FEED=feed REVIEW=yes {settings}")
    return Path("w/bucket-data/review").resolve().as_uri()


def shops(ids):
    return {n: f"n{n} v1 x1 y1 Tshop=yes,name=Shop{n}" for n in ids}


@contextmanager
def served(handler=http.server.SimpleHTTPRequestHandler):
    handler = functools.partial(handler, directory=Path("w/bucket-data/review").resolve())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
