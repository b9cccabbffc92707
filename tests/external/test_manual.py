"""The manual's examples and links."""

import re
from pathlib import Path

import duckdb
import pytest
from support import ROOT, blocks, data, need, out


def run_examples(page):
    """Runs a page's `console` blocks, whose commands start with `$ ` and are followed by their output."""
    need("jq", "parallel")
    for name, source in {
        "andorra.osh.pbf": "history/andorra.osh.pbf",
        "monaco.osm.pbf": "feeds/geofabrik-monaco/base.osm.pbf",
    }.items():
        Path(name).symlink_to(data(source))
    out("make demo WORK=work; adiff-init .")
    examples = [
        example for block in blocks(page, "console") for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
    ]
    assert examples
    for example in examples:
        line, shown = re.fullmatch(r"(.*?[^\\])\n(.*)", example, re.DOTALL).groups()
        assert out(f"unset -f make; set +o pipefail; {line}") == shown, line


@pytest.mark.parametrize("page", ["docs/adiff.md", "docs/history.md", "docs/aggregate.md"])
def test_the_examples_print_what_the_manual_shows(page):
    run_examples(page)


def test_the_export_loads_into_duckdb():
    run_examples("docs/export.md")
    [sql] = blocks("docs/export.md", "sql")
    assert duckdb.connect().execute(sql).fetchone()[0] > 1000


def test_every_link_leads_to_a_file():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page}: {link}"
