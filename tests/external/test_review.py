"""The review site in headless Chromium, in a feed reader's parser, and through the upload."""

import functools
import http.server
import json
import threading
from pathlib import Path

import feedparser
import pytest
from browser import picture, view
from playwright.sync_api import expect
from support import data, need, out, tree, wait_until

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


@pytest.mark.parametrize(("served", "width", "scheme"), [(False, 360, "dark"), (True, 1280, "light")])
def test_a_reviewer_narrows_the_list_and_opens_a_changeset_by_keyboard(site, visit, served, width, scheme):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}" if served else site.as_uri()
        page = visit(f"{base}/index.html", viewport={"width": width, "height": 700}, color_scheme=scheme)
        shown = page.locator(".day .mapper")
        expect(shown).to_have_text([NASTY, "demo_cyclist", "demo_surveyor"])
        rows = page.locator(".day li").all_inner_texts()
        page.fill("[name=mapper]", "demo_")
        expect(page.locator("#shown")).to_have_text("0 of 3 changesets")
        page.fill("[name=mapper]", "")
        expect(page.locator(".day li")).to_have_count(3)
        assert [row.split() for row in page.locator(".day li").all_inner_texts()] == [row.split() for row in rows]
        page.keyboard.press("Shift+Tab")
        page.keyboard.type("GULL")
        expect(shown).to_have_text([NASTY, "demo_surveyor"])
        for key in ["Tab"] * 8 + ["Enter"]:
            page.keyboard.press(key)
        page.wait_for_url("**/103.html")
        assert page.title() == f"Changeset 103 by {NASTY}" and page.locator("img").count() == 0
        assert page.locator(".flags .flag").all_inner_texts() == ["deleted-feature", "renamed"]
        assert page.locator("td.new").all_text_contents() == [NASTY]
        links = " ".join(link.get_attribute("href") for link in page.locator("a").all())
        for target in (
            "changeset/103#map=",
            "user/%3C",
            "way/20/history#map=",
            "osmcha.org",
            "revert.",
            "102.html#way-20",
        ):
            assert target in links
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        is_light = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
        assert is_light == (scheme == "light")
        page.check("#seen")
        for way_back in (page.go_back, page.reload, lambda: page.goto(f"{base}/103.html") and page.click("#back")):
            way_back()
            expect(shown).to_have_text([NASTY, "demo_surveyor"])
            expect(page.locator("li.seen.visited > a")).to_be_focused()
        page.check("[name=unseen]")
        expect(shown).to_have_text(["demo_surveyor"])
        shown.click()
        expect(page.locator("h1")).to_have_text("demo_surveyor")
        server.shutdown()


def test_the_map_is_explored_by_mouse_keys_and_touch(site, visit):
    page = visit(f"{site.as_uri()}/101.html", viewport={"width": 1280, "height": 900}, has_touch=True)
    assert page.evaluate("surroundings.some(way => way.name === 'Net Lane')")
    box, start = page.locator("canvas").bounding_box(), view(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    pictures = set()
    for side in ("Before", "Both", "After"):
        page.get_by_role("button", name=side).click()
        pictures.add(picture(page))
    assert len(pictures) == 3
    page.click(".flags a[href='#node-11']")
    assert page.url.endswith("101.html?view=after#node-11") and view(page)[0] > start[0]
    page.reload()
    expect(page.locator("#chosen td.old")).to_have_text(["The Gull"])
    page.keyboard.press("Escape")
    page.mouse.click(x, y)
    expect(page.locator("#chosen")).to_contain_text("Gull & Anchor")

    def drag():
        page.mouse.down()
        page.mouse.move(x + 50, y)
        page.mouse.up()

    def pinch():
        session = page.context.new_cdp_session(page)
        for kind, spread in (("touchStart", 20), ("touchMove", 50), ("touchMove", 80), ("touchEnd", 0)):
            points = [{"x": x + side * spread, "y": y, "id": side + 1} for side in (-1, 1) if spread]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    for move, zooms in [
        (drag, False),
        (lambda: page.keyboard.press("ArrowLeft"), False),
        (lambda: page.keyboard.press("+"), True),
        (lambda: page.mouse.wheel(0, -200), True),
        (pinch, True),
    ]:
        before = view(page)
        move()
        wait_until(lambda before=before: view(page) != before)
        assert (view(page)[0] > before[0]) == zooms
    page.keyboard.press("0")
    assert view(page) == start
    page.fill("#find input", "library")
    expect(page.locator("#found .copy h3 a")).to_have_text(["way 23"])


def test_the_pages_read_without_script_and_a_failed_tile_is_explained(site, visit):
    page = visit(f"{site.as_uri()}/index.html", java_script_enabled=False)
    page.click("text=The new library")
    assert page.locator("#map svg").bounding_box()["width"] > 300 and page.locator("#map path").count() > 8
    expect(page.locator("#node-11")).to_contain_text("The Gull")
    out("make review WORK=w REVIEW=yes TILES='tiles/{z}/{x}/{y}.png'")
    page = visit(f"{site.as_uri()}/101.html")
    expect(page.locator("#no-tiles")).to_be_visible()
    assert page.locator("img").count() == 0


def test_on_a_real_history_every_flagged_object_is_on_the_map_and_the_search_reaches_all_days(visit):
    out(f"osh-replay {data('history/andorra.osh.pbf')} cut --from 2016-08 --edits 3000")
    out("make run WORK=w BASE=cut/base.osm.pbf FEED=cut/replication REVIEW=yes SUMMARY=yes REVIEW_DAYS=400")
    summaries = [json.loads(text) for text in tree("w/bucket-data/summaries").values()]
    flagged = [(summary["changeset"], flag) for summary in summaries for flag in summary["flags"]]
    assert len(flagged) > 50
    for changeset, flag in flagged:
        if (
            f'data-object="{flag["type"]}-{flag["id"]}" class="flagged"'
            not in Path(f"w/bucket-data/review/{changeset}.html").read_text()
        ):
            only = f"--filter id:{flag['type']}/{flag['id']}"
            assert " lat=" not in out(f"adiff-filter w/bucket-data/changesets/{changeset}.adiff {only}")
    page = visit(Path("w/bucket-data/review/index.html").resolve().as_uri() + "#order=priority")
    expect(page.locator("#shown")).to_have_text(f"{len(summaries)} changesets")
    first = max(summaries, key=lambda summary: (summary["priority"], summary["end"]))
    assert page.get_attribute(".day li", "data-id") == str(first["changeset"])
    changeset, flag = min((pair for pair in flagged if pair[1]["flag"] == "renamed"), key=lambda pair: pair[0])
    page.fill("[name=q]", flag["detail"].split("”")[0][1:])
    expect(page.locator(f"li[data-id='{changeset}']")).to_be_visible()
    page.click("text=Archive")
    page.locator("main a").last.click()
    page.click("text=Older")
    expect(page.locator(".day h2")).to_contain_text("August 2016")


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


def test_a_changeset_without_its_adiff_has_no_state_and_no_map_but_can_be_marked_as_seen(visit):
    out("""make demo WORK=. > /dev/null; mkdir -p src/changesets cs/000/000; cp demo/bucket-data/changesets/101.adiff src/changesets
        for id in 101 102; do
          echo "<changeset id='$id' created_at='2024-05-01T10:00:00Z' num_changes='99' uid='7' user='u' min_lon='0' max_lon='0' min_lat='0' max_lat='0'/>"
        done | (echo '<osm>'; cat; echo '</osm>') | gzip > cs/000/000/001.osm.gz
        printf 'last_run: 2024-05-01 12:00:00.0 +00:00\\nsequence: 0\\n' | tee cs/state.yaml > cs/000/000/001.state.txt
        make run WORK=t ADIFFS=src CHANGESET_FEED=cs FROM=2024-05 REVIEW=yes""")
    site = Path("t/bucket-data/review").resolve().as_uri()
    front = visit(f"{site}/index.html#state=stands")
    expect(front.locator("#rows li:visible")).to_have_count(1)
    expect(front.locator("#rows li:visible .mark")).to_have_text("incomplete")
    page = visit(f"{site}/102.html")
    expect(page.locator("main")).to_contain_text("could not be had")
    assert page.locator("#map, #undo").count() == 0
    page.check("#seen")
    page.reload()
    expect(page.locator("#seen")).to_be_checked()
    page.click("h1 a")
    expect(page.locator("#rows li")).to_have_count(1)
