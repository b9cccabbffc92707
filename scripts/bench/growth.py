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


def row_of_streets(count: int, by: str, state: str) -> str:
    """So many streets of three nodes as OPL, each with a house beside it."""
    lines = []
    for number in range(1, count + 1):
        lon, lat, n, w = number % 50 * 0.002, number // 50 * 0.001, number * 10, number * 2
        if state == "drawn again":
            n, w = n + 10**6, w + 10**6
        places = [(0, 0), (1e-3, 0), (1.9e-3, 0), (0, 2e-4), (2e-4, 2e-4), (2e-4, 4e-4), (0, 4e-4)]
        nodes = [f"n{n + index} v1 {by} x{lon + x:.7f} y{lat + y:.7f}" for index, (x, y) in enumerate(places)]
        house = f"w{w + 1} v1 {by} Tbuilding=yes N" + ",".join(f"n{n + index}" for index in (3, 4, 5, 6, 3))
        street = f"{by} Thighway=road,name={'A' if state == 'as it was' else 'B'} N"
        first, middle, last = (f"n{number * 10 + index}" for index in range(3))
        if state == "as it was":
            lines += [*nodes, f"w{w} v1 {street}{first},{middle},{last}", house]
        elif state == "harmed":
            gone = [f"n{n + index}" for index in (3, 4, 5, 6)] + [f"w{w + 1}"]
            lines += [f"w{w} v2 {street}{first},{middle},{last}", *(f"{key} v2 dD {by}" for key in gone)]
        else:
            lines += [f"w{number * 2} v3 {street}{first},{middle}", f"w{w} v1 {street}{middle},{last}"]
            lines += [*nodes[3:], house] if number % 2 else []
    return "\n".join(lines) + "\n"


def reverts() -> None:
    """A changeset renames streets and deletes houses. Then all the streets are split, and half the houses drawn again."""
    for count in (1_667, 6_667):
        for day, state in enumerate(("as it was", "harmed", "drawn again"), 1):
            Path(f"{day}.opl").write_text(row_of_streets(count, f"c{day} i{day} uu t2025-01-0{day}T00:00:00Z", state))
        for layout in ("--packed", "--express"):
            shell(f"""rm -f revert.osmx*; osmium sort -O 1.opl -o 1.osm.pbf; osmx-import {layout} 1.osm.pbf revert.osmx
                for day in 2 3; do osmium sort -O $day.opl -o $day.osc; augment revert.osmx $day.osc > $day.adiff
                osmx-apply --force revert.osmx $day.osc $day 2025-01-0$day; done""")
            line = "adiff-to-osc --revert revert.osmx 2.adiff 2> /dev/null"
            report(f"a revert of {count * 6} edits, {layout}", measure(line), "baseline", baseline(line))
