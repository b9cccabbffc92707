"""What a changeset's page says, finds and draws, in a browser."""

import re
from pathlib import Path

import feedparser
import pytest
from browser import view
from playwright.sync_api import expect
from small_site import publish, served, shops
from support import wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Changeset 10 is wide, 11 has many objects alike, 14 edits a route, 16 cuts a road, and 17 has Hebrew names."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("pages"))
        benches = [f"n{n} v1 x1.{n:05} y1 Tamenity=bench,ref={n}" for n in range(100, 400)]
        retagged = ["n11 v2 x1 y1.003 Ta=b,c=d", "n12 v2 x1 y1.004 Ta=b,c=d", "n13 v2 x1 y1.005 Ta=b,c=d,name=Old"]
        publish(2, 1, {10: "n20 v1 x1 y1 Ta=b|n21 v1 x2 y1 Ta=c", 11: "|".join(benches + retagged)})
        publish(3, 1, {12: "n30 v1 x1 y1 Tname=<b>Quay</b>", 13: "r1 v2 Mw1@,n9@stop,w3@ Ttype=route"})
        publish(4, 1, {14: "r1 v3 Mn9@stop,w3@,w1@,n30@stop Ttype=route"})
        road = "|".join(f"n{40 + n} v1 x1.{2 + n:03} y1" for n in range(1, 20))
        nodes = ",".join(f"n{40 + n}" for n in range(1, 20))
        publish(5, 1, {15: f"{road}|w40 v1 Nn3,{nodes} Thighway=primary|r40 v1 Mw1@,w40@ Ttype=route,route=bus"})
        publish(6, 1, {16: f"n60 v1 x1.0021 y1|w40 v2 Nn60,{nodes} Thighway=primary"})
        things = (
            "n70 v1 x1 y1 Tamenity=hospital,name=אבג|n71 v1 x1 y1 Tamenity=school,name=דהו|n72 v1 x1 y1 Tamenity=bench"
        )
        publish(7, 1, {17: things})
        return Path("w/bucket-data/review").resolve()


def as_released(site, changeset, pattern, replacement):
    """The address of a page's copy with something as release 0.3.0 wrote it."""
    text, count = re.subn(pattern, replacement, (site / f"{changeset}.html").read_text())
    assert count
    (site / f"old-{changeset}.html").write_text(text)
    return (site / f"old-{changeset}.html").as_uri()


def test_josms_link_says_when_it_loads_only_a_spot(site, visit):
    page = visit((site / "11.html").as_uri())
    link = page.locator("a[href*=load_and_zoom]")
    expect(link).to_have_text("JOSM: the area")
    for address in ((site / "10.html").as_uri(), as_released(site, 10, "only 200 m of it", "the area")):
        page.goto(f"{address}#node-21")
        expect(link).to_have_text("JOSM: only 200 m of it")
        assert page.get_attribute("text=Open it in JOSM", "href").endswith("/load_object?new_layer=true&objects=n21")


def test_find_reads_what_was_done_to_a_folded_object_and_all_its_tags(site, visit):
    page = visit((site / "11.html").as_uri())
    assert page.locator(".group .object").count() == 303
    for query, count in [("created", 300), ("retagged", 3), ("ref=250", 1), ("a=b", 3), ("created bench", 300)]:
        page.fill("#find input", query)
        expect(page.locator("#find [role=status]")).to_contain_text(re.compile(f"^{count} of 303"))
    page.goto(as_released(site, 11, r'</a> <span class="(created|modified)">\w+</span>', "</a>") + "#node-250")
    expect(page.locator("#chosen .created")).to_have_text("created")
    page.fill("#find input", "created")
    expect(page.locator("#find [role=status]")).to_contain_text("300 of 303")


def test_a_routes_members_have_their_names_and_their_moves(site, visit):
    page = visit((site / "14.html").as_uri() + "#relation-1")
    rows = [r"node 30 <b>Quay</b>, at .*stop", r"way 1 Long Road, 223 m .*no\. 1\s*no\. 3, after way 3"]
    expect(page.locator("#chosen tbody tr:has(a)")).to_have_text([re.compile(row) for row in rows])
    page.fill("#find input", "quay")
    expect(page.locator("#found h3 a")).to_have_text(["relation 1"])


def test_on_a_phone_a_link_to_an_object_shows_the_map_above_it(site, visit):
    page = visit((site / "11.html").as_uri() + "#node-350", viewport={"width": 360, "height": 640})
    # As it opens, at the same address once more, and on another page.
    for address in (None, page.url, (site / "14.html").as_uri() + "#relation-1"):
        if address:
            page.goto(address)
        view(page)
        expect(page.locator("figure > div[id^=node]")).to_have_count(0)
        expect(page.locator("canvas")).to_be_in_viewport(ratio=0.99)
        expect(page.locator("#chosen a").first).to_be_in_viewport()


def test_failed_tiles_are_asked_for_again_and_coarser_ones_stand_in(visit):
    publish(2, 1, shops([100]), "TILES='tiles/{z}/{x}/{y}.svg'")
    colours = {}

    def answer(route):
        colour = colours.get(int(route.request.url.split("/")[-3]))
        tile = f"<svg xmlns='http://www.w3.org/2000/svg' width='256' height='256'><path d='M0 0H256V256H0' fill='{colour}'/></svg>"
        route.fulfill(status=200 if colour else 503, content_type="image/svg+xml", body=tile if colour else "")

    def is_drawn_in(channels):
        page.clock.fast_forward(600_000)
        pixel = page.evaluate("""() => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(editMap.canvas, -40, -40);
            return [...pen.getImageData(0, 0, 1, 1).data];
        }""")
        return [value > 200 for value in pixel[:3]] == channels

    with served() as site:
        page = visit(f"{site}/index.html", viewport={"width": 1280, "height": 900})
        page.route("**/tiles/**", answer)
        page.clock.install()
        page.goto(f"{site}/100.html#node-100")
        assert view(page)[0] > 19
        expect(page.locator("#no-tiles")).to_contain_text("did not load")
        colours[18] = "red"
        wait_until(lambda: is_drawn_in([True, False, False]))
        expect(page.locator("#no-tiles")).to_be_hidden()
        colours[19] = "blue"
        wait_until(lambda: is_drawn_in([False, False, True]))


def test_each_flag_has_its_ring_at_its_place(site, visit):
    page = visit((site / "16.html").as_uri())
    expect(page.locator(".flags .flag")).to_have_text(["cut-off", "broken-route"])
    rings = page.evaluate(
        "editMap.flags.map(({ object, lines }) => [object, (mapOrigin[0] + lines[0][0][0]) / WORLD * 360 - 180])"
    )
    assert dict(rings) == pytest.approx({"way-40": 1.002, "relation-40": 1.002}, abs=0.00011)
    page.click(".flags a[href='#relation-40']")
    view(page)
    assert page.evaluate("editMap.flags.every(ring => editMap.isInSight(ring))")


def test_the_row_the_feed_and_the_page_say_what_was_done_with_each_name_in_its_place(site, visit):
    what = "added \u2068אבג\u2069, \u2068דהו\u2069 and 1 more"
    assert what in feedparser.parse(site / "feed.atom").entries[0].summary
    page = visit((site / "index.html").as_uri())
    assert page.locator("li[data-id='17'] p span").first.text_content() == what
    page.click("li[data-id='17'] > a")
    expect(page.locator("#side")).to_contain_text("3 created")
    assert page.text_content("#what") == what
    first, second = page.evaluate("""["א", "ד"].map(letter => {
        const [range, text] = [new Range(), document.querySelector("#what").firstChild];
        range.setStart(text, text.data.indexOf(letter));
        range.setEnd(text, text.data.indexOf(letter) + 1);
        return range.getBoundingClientRect().left;
    })""")
    assert first < second
