"""How time and memory follow the size of the job."""

from math import cos, sin
from pathlib import Path

from measure import baseline, measure, report, shell


def cut(edits: int) -> str:
    """A database of the town, and the line that augments its next file of about so many edits."""
    shell(f"""osh-replay $TOWN cut{edits} --from 2008-06 --edits {edits}
        osmx-import cut{edits}/base.osm.pbf cut{edits}/db""")
    return f"augment cut{edits}/db cut{edits}/replication/000/000/002.osc.gz --by changeset"


def edits() -> None:
    for size in (27_500, 275_000):
        line = cut(size)
        count = int(shell(f"gzip -dc {line.split()[2]} | grep -c ' version=\"[0-9]*\" t'"))
        megabytes = int(shell(f"{line} | wc -c")) / 1e6
        report(f"one file of {count} edits, {megabytes:.0f} MB out", measure(line))


def redrawn(count: int) -> str:
    """An adiff in which so many curved ditches of 1,000 nodes, 33 m apart, are deleted and drawn again."""

    def way(number: int, radius: float) -> str:
        angles = enumerate(step / 200 for step in range(1000))
        nodes = "".join(
            f'<nd ref="{number * 1000 + step}" lon="{radius * cos(angle):.7f}" lat="{radius * sin(angle):.7f}"/>'
            for step, angle in angles
        )
        return f'<way id="{number}" version="1">{nodes}<tag k="waterway" v="ditch"/></way>'

    radii = list(enumerate((0.01 + line * 3e-4 for line in range(count)), 1))
    gone = (f'<action type="delete">{way(number, radius)}</action>' for number, radius in radii)
    come = (f'<action type="create">{way(count + number, radius + 2e-5)}</action>' for number, radius in radii)
    Path(f"redrawn{count}").write_text(f"<osm>{''.join(gone)}{''.join(come)}</osm>")
    return f"redrawn{count}"


def changes() -> None:
    for count in (200, 800):
        line = f"adiff-summary {redrawn(count)}"
        report(f"{count} long lines drawn again", measure(line), "baseline", baseline(line) if count == 200 else None)
    shell("make -f $ROOT/Makefile backfill WORK=told HISTORY=$TOWN FROM=2008")
    for tool in ("adiff-show", "adiff-summary"):
        line = f"{tool} told/bucket-data/changesets/*"
        report(f"{tool}, the town's changesets", measure(line), "baseline", baseline(line, runs=5))
