"""What the review's lists say, find and mark, in a browser."""

import re
import shutil
from pathlib import Path
from urllib.parse import urljoin, urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect
from small_site import publish, shops
from support import out, wait_until

BUSY = range(1000, 1450)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """January: changeset 100 on the 1st, 112 to 115 on the 13th, the busy ones on the 19th, and 2000 on the 20th."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("lists"))
        publish(2, 1, shops([100]))
        publish(3, 13, {
            112: "n20 v1 x1 y1 Tname=Route%20%5,a=1,b=1,c=1,phone=1,addr:street=Mill%20%Road",
            113: "n21 v1 x1 y1 Tname=Route%20%12,name:ca=l'Aldosa%20%Vella",
            114: "n22 v1 x1 y1 Tname=Route%20%112",
            115: "n11 v2 x1 y1.003 Ta=c|n12 v2 x1 y1.004 Ta=c",
        })  # fmt: skip
        publish(4, 19, shops(BUSY))
        # The hours run on, so the last seven days begin after the edits of the 13th.
        return publish(5, 20, {2000: "n11 v3 x1 y1.003 Ta=b|n22 v2 dD"}, hour=12)


def expect_rows(page, ids):
    expect(page.locator(".day .comment")).to_have_text([f"Changeset {n}" for n in ids])


def test_a_search_reads_all_keys_and_takes_no_word_of_a_name_from_elsewhere(site, visit):
    page = visit(f"{site}/index.html")
    for query, ids in [
        ("route 12", [113]),
        ("route 112", [2000, 114]),
        ("phone", [112]),
        ("aldosa vella", [113]),
        ("laldosa vella", [113]),
        ("💩", []),
        ("mill street", []),
        ("mill addr:street", [112]),
        ("route 1", []),
        ("113", [113]),
        ("route mapp", []),
        ("street", [112]),
        ("added", []),
        ("mapper2 route 12", [113]),
    ]:
        page.fill("[name=q]", query)
        expect_rows(page, ids)


def test_the_front_page_has_the_days_that_it_names_and_older_goes_on_behind_them(site, visit):
    page = visit(f"{site}/index.html")
    expect(page.locator("header")).to_contain_text("It covers 2025-01-13 to 2025-01-20.")
    page.click("#more")
    expect_rows(page, [2000, *reversed(BUSY), 115, 114, 113, 112])
    page.fill("[name=q]", "shop100")
    expect(page.locator("a[rel=next]")).to_be_hidden()
    page.fill("[name=q]", "")
    page.click("text=Older: 2025-01-01")
    expect_rows(page, [100])

    page, ids = visit(f"{site}/index.html", java_script_enabled=False), []
    expect(page.locator("header")).to_contain_text("of those 455 changesets; Older has the rest")
    while True:
        ids += [int(n) for n in re.findall(r'data-id="(\d+)"', page.content())]
        if not page.locator("a[rel=next]").count():
            break
        page.goto(urljoin(page.url, page.get_attribute("a[rel=next]", "href")))
    assert ids == [2000, *reversed(BUSY), 115, 114, 113, 112, 100]


def test_an_archive_day_names_itself_and_how_far_its_search_reads(site, visit):
    page = visit(f"{site}/archive/2025-01-13.html")
    assert page.title() == page.inner_text("h1") == "Recent changesets: 2025-01-13"
    page.get_by_label("Search this day").fill('"shop100"')
    expect_rows(page, [])
    page.click("text=Search all days")
    expect_rows(page, [100])


def test_newer_leads_back_through_a_mappers_pages(site, visit):
    page = visit(f"{site}/mapper/1.html")
    pages = [page.url]
    while page.locator("a[rel=next]").count():
        page.goto(urljoin(page.url, page.get_attribute("a[rel=next]", "href")))
        pages.append(page.url)
    assert len(pages) > 3
    for address in reversed(pages[:-1]):
        page.click("text=Newer")
        expect(page).to_have_url(re.compile(re.escape(address) + "#?$"))


def test_mark_all_waits_for_all_rows_and_can_be_taken_back(site, visit):
    page = visit(f"{site}/archive/index.html")
    held = []
    page.route("**/2025-01-19.js*", lambda route: held.append(route), times=1)
    page.goto(f"{site}/index.html", wait_until="domcontentloaded")
    page.check("li[data-id='2000'] input")
    page.click("#all-seen")
    expect(page.locator("#marked")).to_have_text("Loading…")
    wait_until(lambda: page.title() and held)
    held[0].continue_()
    expect(page.locator("#marked")).to_contain_text("454 marked as seen.")
    page.check("[name=unseen]")
    expect(page.locator("#shown")).to_have_text("0 of 455 changesets")
    page.click("#all-seen")
    page.click("text=Unmark the last 454")
    page.reload()
    expect(page.locator("#shown")).to_have_text("454 of 455 changesets")


def test_one_view_has_all_that_stands_wholly_or_in_part(site, visit):
    page = visit(f"{site}/archive/2025-01-13.html")
    for state, ids in [("partly undone", [115]), ("undone", [114]), ("stands, wholly or in part", [115, 113, 112])]:
        page.select_option("[name=state]", label=state)
        expect_rows(page, ids)
    page.select_option("[name=state]", label="any")
    page.select_option("[name=order]", label="look first")
    expect(page.locator(".day .comment").last).to_have_text("Changeset 114")


def test_a_released_archive_day_gets_all_this_from_the_scripts(site, visit):
    out("tar -xzf $ROOT/tests/released/51507a9.tar.gz remote/review")
    shutil.copytree(url2pathname(urlparse(site).path) + "/assets", "remote/review/assets", dirs_exist_ok=True)
    page = visit(Path("remote/review/archive/2024-05-01.html").resolve().as_uri() + "#state=not-undone")
    expect(page.locator("h1")).to_have_text("Recent changesets: 2024-05-01")
    expect(page.locator("[name=state]")).to_have_value("not-undone")
    for query, count in [("modified", 0), ("outdoor_seating", 1)]:
        page.get_by_label("Search this day").fill(query)
        expect(page.locator(".day li")).to_have_count(count)
    page.click("#all-seen")
    page.click("text=Unmark the last 1")
    expect(page.locator(".day li input")).not_to_be_checked()
