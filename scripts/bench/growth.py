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


def changesets() -> None:
    """One file of a backfill, with the range's list of changesets made as long as a month of the planet's, or years."""
    shell("""osh-replay $TOWN range --from 2008-06 --edits 5000 --whole-changesets
        osmx-import --packed range/base.osm.pbf range/db""")
    file = "range/replication/000/000/002.osc.gz"
    line = f"WORK=w ONLY_CHANGESETS=list bash $ROOT/scripts/process.sh {file} 2 2008-06-01T00:00:00Z {file}"
    for count in (10_000, 10_000_000):
        shell(f"seq 1000000000 {1_000_000_000 + count} | cat range/changesets.txt - > list")
        ours = measure(line, "rm -rf w; mkdir w; cp range/db w/db.osmx")
        report(f"one file of a backfill, {count} changesets in the range", ours)
