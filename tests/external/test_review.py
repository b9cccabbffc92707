"""The review site in headless Chromium, in a feed reader's parser, and through the upload."""

import functools
import http.server
import shutil
import threading
from pathlib import Path

import feedparser
import pytest
from playwright.sync_api import sync_playwright
from support import need, out, tree

NASTY = '</a><img src=x onerror="document.title=1">&amp;'


@pytest.fixture
def site():
    """The demo, with a mapper who writes markup."""
    text = NASTY.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;")
    out("make demo WORK=.")
    for path in (Path("demo/feed/000/001/001.osc.gz"), Path("demo/changeset-feed/000/000/001.osm.gz")):
        content = out(f"gzip -dc {path}")
        for word in ("demo_vandal", "Nonsense Avenue", "small fixes"):
            content = content.replace(word, text)
        path.write_text(content)
    out("make run WORK=w BASE=$ROOT/docs/demo/town.osm FEED=demo/feed CHANGESET_FEED=demo/changeset-feed REVIEW=yes")
    return Path("w/bucket-data/review").resolve()


@pytest.fixture
def browser():
    need("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.mark.parametrize(("served", "width", "scheme"), [(False, 360, "dark"), (True, 1280, "light")])
def test_a_reviewer_narrows_the_list_and_opens_a_changeset_by_keyboard(site, browser, served, width, scheme):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}" if served else site.as_uri()
        page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(f"{base}/index.html")
        shown = page.locator(".day li:visible .mapper")
        assert shown.all_inner_texts() == [NASTY, "demo_cyclist", "demo_surveyor"]
        assert "name, amenity, outdoor_seating" in page.inner_text(".day li")
        for key in ("Tab", "Tab", "ArrowDown"):
            page.keyboard.press(key)
        assert shown.all_inner_texts() == [NASTY, "demo_surveyor"]
        page.keyboard.press("Tab")
        page.keyboard.type("IMG")
        assert page.inner_text("#shown") == "1 of 3 changesets"
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_url("**/103.html")
        assert page.title() == f"Changeset 103 by {NASTY}" and page.locator("img").count() == 0
        assert page.locator(".flags .flag").all_inner_texts() == ["renamed", "deleted-feature"]
        assert page.locator("td.new").all_inner_texts() == [NASTY]
        assert page.locator(".maps svg").first.bounding_box()["width"] > 300
        links = " ".join(link.get_attribute("href") for link in page.locator("a").all())
        for target in ("org/changeset/103", "org/user/%3C", "org/way/20", "osmcha.org", "revert.", "127.0.0.1:8111"):
            assert target in links
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        is_light = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
        assert is_light == (scheme == "light")
        page.go_back()
        assert shown.all_inner_texts() == [NASTY]
        assert not errors and all(url.startswith(base) for url in requests)
        server.shutdown()


def test_the_feed_is_atom_with_one_entry_for_each_changeset(site):
    feed = feedparser.parse(site / "feed.atom")
    assert (feed.version, feed.bozo) == ("atom10", False) and feed.feed.id and feed.feed.updated
    assert [entry.id for entry in feed.entries] == [
        f"https://www.openstreetmap.org/changeset/{n}" for n in (103, 102, 101)
    ]
    assert feed.entries[0].author_detail.name == NASTY and feed.entries[0].link == "103.html"


def test_the_site_is_the_same_when_each_run_uploads():
    need("rclone")
    out("make demo WORK=.")
    settings = "FEED=demo/feed CHANGESET_FEED=demo/changeset-feed REVIEW=yes SUMMARY=yes BUCKET=$PWD/remote"
    for state in ("000/999", "001/000", "001/001"):
        out(f"cp demo/feed/000/{state}.state.txt demo/feed/state.txt")
        out(f"make run WORK=w BASE=$ROOT/docs/demo/town.osm {settings}")
    assert tree("remote") == tree("demo/bucket-data") and not tree("w/bucket-data")
