"""How time and memory follow the size of the job."""

from pathlib import Path

from measure import capped, measure, report, shell


def cut(edits: int) -> str:
    """A database of Albany, and the line that augments its next file of about so many edits."""
    shell(f"""osh-replay $DATA/history/albany.osh.pbf cut{edits} --from 2008-06 --edits {edits}
        osmx-import cut{edits}/base.osm.pbf cut{edits}/db""")
    return f"augment cut{edits}/db cut{edits}/replication/000/000/002.osc.gz --by changeset"


def edits() -> None:
    for size in (27_500, 275_000):
        line = cut(size)
        count = int(shell(f"gzip -dc {line.split()[2]} | grep -c ' version=\"[0-9]*\" t'"))
        megabytes = int(shell(f"{line} | wc -c")) / 1e6
        report(f"one file of {count} edits, {megabytes:.0f} MB out", measure(line))


def database() -> None:
    # Nine more copies, at ids that the real file's edits never meet.
    shell("""for copy in {1..9}; do osmium renumber -s 2${copy}000000000 $BUSY/base.osm.pbf -o copy$copy.osm.pbf; done
        osmium merge $BUSY/base.osm.pbf copy*.osm.pbf -o ten.osm.pbf; cp $BUSY/base.osm.pbf one.osm.pbf""")
    for name, size in (("one", "the base"), ("ten", "ten times the base")):
        importer = capped(130, f"osmx-import --memory 16 {name}.osm.pbf {name}.db")
        report(f"import {size}, --memory 16, heap capped at 130 MB", measure(importer, f"rm -f {name}.db*", 3))
        first = f"augment {name}.db $BUSY/replication/000/001/001.osc.gz --by changeset"
        report(f"augment one file on {size}", measure(first))
        exporter = capped(100, f"osmx-export {name}.db {name}.csv")
        report(f"export {size}, heap capped at 100 MB", measure(exporter, f"rm -rf {name}.csv", 3))


def parts() -> None:
    nodes = "".join(f'<node id="{n}" version="1" lat="1" lon="{n / 1e4}"/>' for n in range(1, 5001))
    ways = "".join(
        f'<way id="{w}">' + "".join(f'<nd ref="{w * 10 - n}"/>' for n in range(10)) + "</way>" for w in range(1, 501)
    )
    members = "".join(f'<member type="way" ref="{w}"/>' for w in range(1, 501))
    Path("route.osm").write_text(f'<osm version="0.6">{nodes}{ways}<relation id="1">{members}</relation></osm>')
    shell("osmx-import route.osm route.db; mkdir parts")
    for n in range(1, 1001):
        Path("edit").write_text(
            f'<osmChange><modify><node id="{n}" version="2" changeset="1" lat="2" lon="2"/></modify></osmChange>'
        )
        shell(f"augment route.db edit --gzip > parts/{n:04}; osmx-apply route.db edit {n} 2024")
    for count in (100, 1000):
        report(
            f"merge {count} parts with one 5,000-node route", measure(f"merge-adiffs $(ls -d parts/* | head -{count})")
        )
