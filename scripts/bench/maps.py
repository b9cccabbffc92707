"""Made-up maps, and real ones made larger."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from measure import shell

NODES_PER_WAY = 1000
# More ids than a page of either layout holds.
NEIGHBOURS = {"n": 1024, "w": 256, "r": 64}


def boundary(name: str, nodes: int) -> None:
    """A database with one relation of so many nodes."""
    ways = range(nodes // NODES_PER_WAY)
    with open(f"{name}.opl", "w") as file:
        file.writelines(f"n{n} v1 x{n / 1e5:.7f} y{n * 7919 % 10007 / 1e5:.7f}\n" for n in range(1, nodes + 1))
        for way in ways:
            members = ",".join(f"n{way * NODES_PER_WAY + n + 1}" for n in range(NODES_PER_WAY))
            file.write(f"w{way + 1} v1 N{members}\n")
        file.write("r1 v1 Ttype=boundary M" + ",".join(f"w{way + 1}@outer" for way in ways) + "\n")
    shell(f"osmium cat {name}.opl -f pbf | osmx-import {name}.db")


def moves(path: str, edits: list[tuple[int, int]]) -> None:
    """A change file in which each (node, changeset) is a move."""
    nodes = (f'<node id="{node}" version="2" changeset="{changeset}" lat="2" lon="2"/>' for node, changeset in edits)
    Path(path).write_text(f"<osmChange><modify>{''.join(nodes)}</modify></osmChange>")


def copies(source: str, count: int, spacing: int, output: str) -> None:
    """Renumbered copies of a snapshot, at ids that real edits never meet."""
    shell(f"""seq {count} | xargs -P 2 -I @ sh -c "osmium renumber -s \\$((20000000000 + @ * {spacing})) {source} -o copy@.pbf"
        osmium merge copy*.pbf -o {output}; rm copy*.pbf""")


def crowded(base: str, adiff: str, output: str) -> None:
    """The base, with unrelated elements at the free ids around those that an adiff shows."""
    real = {line.split()[0]: line for line in shell(f"osmium cat {base} -f opl").splitlines()}
    shown = Path(adiff).read_text()
    keys = {kind[0] + number for kind, number in re.findall(r'<(node|way|relation) id="(\d+)"', shown)}
    keys |= {f"n{number}" for number in re.findall(r'<nd ref="(\d+)"', shown)}
    keys |= {kind[0] + number for kind, number in re.findall(r'<member type="(\w+)" ref="(\d+)"', shown)}
    members = {key for line in real.values() for key in re.findall(r"[NM,]([nwr]\d+)", line)}
    taken = keys | real.keys() | members

    def free(kind: str) -> list[str]:
        size = NEIGHBOURS[kind]
        runs = sorted({int(key[1:]) // size for key in keys if key[0] == kind})
        near = (f"{kind}{number}" for run in runs for number in range(max(run * size, 1), (run + 1) * size))
        return [key for key in near if key not in taken]

    def like_real(kind: str) -> Iterator[str]:
        return itertools.cycle(line.split(" ", 1)[1] for key, line in real.items() if key[0] == kind)

    nodes, ways, relations = map(free, "nwr")
    with open("filler.opl", "w") as file:
        file.writelines(f"{key} {rest}\n" for key, rest in zip(nodes, like_real("n"), strict=False))
        # Enough ways that each node has a parent, which crowds the index too.
        ways += [f"w{20_000_000_000 + number}" for number in range(len(nodes) // 9 - len(ways))]
        for parents, children, mark, role in ((ways, nodes, " N", ""), (relations, ways, " M", "@")):
            supply = itertools.cycle(children)
            for key, rest in zip(parents, like_real(parents[0][0]), strict=False):
                head, old = rest.rsplit(mark, 1)
                file.write(f"{key} {head}{mark}{','.join(next(supply) + role for _ in old.split(','))}\n")
    shell(f"osmium merge {base} filler.opl -o {output}; rm filler.opl")
