"""How time and memory follow the size of the job."""

from measure import measure, report, shell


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
