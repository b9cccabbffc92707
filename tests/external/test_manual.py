"""The manual's examples and links."""

import re
import xml.etree.ElementTree as ET
from pathlib import Path

import duckdb
import pytest
import shapely
from glossary import first_uses
from pyproj import Geod
from support import ROOT, TARGET, blocks, data, need, out, tree


def run_examples(page):
    """Runs a page's `console` blocks, whose commands start with `$ ` and are followed by their output."""
    need("jq", "osmium", "parallel")
    for name, source in {
        "andorra.osh.pbf": "history/andorra.osh.pbf",
        "monaco.osm.pbf": "feeds/geofabrik-monaco/base.osm.pbf",
    }.items():
        Path(name).symlink_to(data(source))
    out("make demo WORK=work; adiff-init .; ln -s $ROOT/docs .")
    examples = [
        example for block in blocks(page, "console") for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
    ]
    assert examples
    for example in examples:
        line, shown = re.fullmatch(r"(.*?[^\\])\n(.*)", example, re.DOTALL).groups()
        assert out(f"unset -f make; set +o pipefail; {line}") == shown, line


@pytest.mark.parametrize("page", ["adiff", "changes", "undo", "review", "database", "history", "aggregate"])
def test_the_examples_print_what_the_manual_shows(page):
    run_examples(f"docs/{page}.md")


def test_the_tables_load_into_duckdb():
    run_examples("docs/export.md")
    assert duckdb.connect().execute(blocks("docs/export.md", "sql")[0]).fetchone()[0] > 1000
    expected = out("osm-aggregate andorra.osh.pbf --time 2015 --filter 'building=*'").split()[1]
    assert duckdb.connect().execute(blocks("docs/export.md", "sql")[1]).fetchone()[0] == int(expected)


def test_the_readmes_commands():
    """In a likeness of the checkout, with folders in place of the planet's server. This is run by `make test`."""
    feed = data("feeds/busy")
    links = {name: ROOT / name for name in ("Cargo.toml", "Makefile", "merge.mk", "scripts", "docs", "src")}
    links |= {"target": TARGET, "andorra.osh.pbf": data("history/andorra.osh.pbf"), "minute": feed / "replication"}
    links |= {"planet-latest.osm.pbf": feed / "base.osm.pbf", "changesets": "work/demo/changeset-feed"}
    for name, source in links.items():
        Path(name).symlink_to(source)
    commands = "".join(blocks("README.md", "sh")).replace("make test\n", "")
    commands = commands.replace("https://adiffs.osmcha.org", "work/demo/bucket-data")
    commands = re.sub(r"AREA=\S+", "AREA=-30.01,-20.01,-29.99,-19.99", commands)
    printed = out("unset -f make\n" + re.sub(r"https://\S+/", "", commands))
    assert Path(re.search("file://(.*)", printed)[1]).exists()
    assert Path("town/bucket-data/review/index.html").read_text().count('class="mapper"') == 3
    assert len(tree("planet/bucket-data/changesets")) > 200 and "Mapper: demo_surveyor" in printed
    assert tree("moved/bucket-data") == tree("planet/bucket-data")
    assert len(ET.parse("buildings.svg").findall(".//{*}path")) > 20


def test_the_metres_for_each_hashtag_are_those_between_two_snapshots():
    need("osmium")
    out("make demo WORK=work")
    [recipe] = [block for block in blocks("docs/aggregate.md", "console") if "hashtag" in block]
    total = sum(float(line.split(",")[1]) for line in recipe.splitlines()[3:])

    def metres(snapshot):
        lines = out(
            f"osmium tags-filter {snapshot} w/highway -O -o roads.pbf; osmium export roads.pbf -f text --geometry-types linestring"
        )
        return sum(
            Geod(ellps="WGS84").geometry_length(shapely.from_wkt(line[: line.index(")") + 1]))
            for line in lines.splitlines()
        )

    out("osmx-dump work/demo/db.osmx > after.osm.pbf")
    assert total == pytest.approx(metres("after.osm.pbf") - metres("$ROOT/docs/demo/town.osm"), abs=1e-3) and total


def test_a_withdrawn_changeset_stays_away():
    out("make demo WORK=.")
    [commands] = [block for block in blocks("docs/recovering.md", "sh") if "withdraw" in block]
    out(commands.replace("-C /srv/adiffs", "WORK=demo"))
    out("make merge WORK=demo; make review WORK=demo REVIEW=yes SUMMARY=yes REVIEW_DAYS=8")
    assert [name for name in tree("demo/bucket-data") if "103" in name] == []
    assert "102.html" in Path("demo/bucket-data/review/index.html").read_text()
    assert "103.html" not in out("cat demo/bucket-data/review/{index.html,feed.atom}")


def test_each_page_links_a_term_to_the_glossary_where_it_first_uses_it():
    glossary = ROOT / "docs/glossary.md"
    for page in {ROOT / "README.md", *ROOT.glob("docs/*.md")} - {glossary}:
        # The table of settings is written from their template, which has no links.
        text = page.read_text().split("## All settings")[0]
        for anchor, use in first_uses(text, glossary.read_text()).items():
            assert re.match(rf"\]\((docs/)?glossary\.md#{anchor}\)", text[use.end() :]), f"{page.name}: {use[0]}"


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / link if link else page
            assert target.exists(), f"{page}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings], page


def test_each_ratio_follows_from_the_times_beside_it():
    def seconds(text):
        return [float(number) for number in re.findall(r"([\d.]+) s\b", text)]

    table = (ROOT / "docs/performance.md").read_text().split("## How true")[0]
    rows = re.findall(r"\| ([^|]*) \| ([^|]*) \| ([\d.]+) \|$", table, re.MULTILINE)
    figures = " ".join((ROOT / "README.md").read_text().split("## Figures")[1].split())
    assert len(rows) > 5
    for ours, peers, ratio in rows:
        assert round(seconds(peers)[0] / seconds(ours)[0], 1 if "." in ratio else None) == float(ratio), ours
    ours, peers, ratio = rows[0]
    assert seconds(figures)[:2] == seconds(ours) + seconds(peers) and f" {ratio} times" in figures
