"""How time and memory follow the size of the job."""

from pathlib import Path

from measure import measure, report, shell

# Ten copies of a file, with ids that do not collide.
TENFOLD = """for copy in {{1..10}}; do
    osmium renumber -s ${{copy}}0000000 {0} -O -o copy$copy.{2}; done; osmium merge copy*.{2} -O -o {1}"""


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
    # Renumbered copies have small ids, which the real file's edits never meet.
    shell(TENFOLD.format("$BUSY/base.osm.pbf", "filler.osm.pbf", "osm.pbf").replace("{1..10}", "{1..9}"))
    shell("osmium renumber -s 20000000000 filler.osm.pbf -o far.osm.pbf")
    shell("osmium merge $BUSY/base.osm.pbf far.osm.pbf -o ten.osm.pbf")
    for name, source in (("one", "$BUSY/base.osm.pbf"), ("ten", "ten.osm.pbf")):
        report(
            f"import --memory 16, {name} times the base",
            measure(f"osmx-import --memory 16 {source} {name}.db", f"rm -f {name}.db*", 3),
        )
        report(
            "augment its first file", measure(f"augment {name}.db $BUSY/replication/000/001/001.osc.gz --by changeset")
        )
        report("export it", measure(f"osmx-export {name}.db {name}.csv", f"rm -rf {name}.csv", 3))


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
