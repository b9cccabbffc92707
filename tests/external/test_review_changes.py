"""What a reviewer finds on a page and in the lists, on small made-up edits, in a browser."""

import http.server
import json
import os
import re
import subprocess
import threading
from pathlib import Path

from browser import picture, view
from playwright.sync_api import expect
from small_site import ROAD, publish, served, shops
from support import LONG, need, out, wait_until


def test_a_page_shows_changes_and_chooses_what_is_there_now(visit):
    site = publish(2, 1, {
        10: f"w1 v2 Nn1,n2 T{ROAD}|w9 v1 Nn2,n3 T{ROAD},maxspeed=100|r1 v2 Mw1@,w9@ Ttype=route",
        11: "w2 v2 Nn6,n5,n4 Thighway=service,oneway=yes",
        12: "r1 v3 Mw1@,w9@,w3@ Ttype=route|n13 v2 x1.0000001 y1.005 Ta=b,name=New",
        13: "n9 v2 x1.0026 y1.002 Tamenity=hospital,name=Cure|n11 v2 x1.00001 y1.003 Ta=b|n12 v2 x1.00001 y1.004 Ta=b"
        "|n13 v3 x1.00001 y1.005 Ta=b,name=New",
        14: "n20 v1 x1 y1.0005|n21 v1 x1.0002 y1.0005|n22 v1 x1 y1.0007|w20 v1 Nn20,n21,n22,n20 Tbuilding=yes",
    })  # fmt: skip
    page = visit(f"{site}/10.html", viewport={"width": 1280, "height": 900})
    view(page)
    x, y = page.evaluate(
        "(([a, b]) => editMap.project([(a[0] + b[0]) / 2, a[1]]))(editMap.byObject.get('way-9')[0].lines[0])"
    )
    page.locator("canvas").click(position={"x": x, "y": y})
    expect(page.locator("#chosen")).to_contain_text("split off way 1")
    only_this = "https://revert.monicz.dev/?changesets=10&query-filter=way(1)%3Bway(9)%3Brelation(1)%3B"
    assert page.get_attribute("#chosen a[href*=monicz]", "href") == only_this
    assert page.get_attribute("#undo a", "href") == "http://127.0.0.1:8111/revert_changeset?id=10"
    # As release 0.3.0 wrote it.
    out("sed 's/changesets=10/changesets=/' w/bucket-data/review/10.html > w/bucket-data/review/old.html")
    page.goto(f"{site}/old.html#way-9")
    assert page.get_attribute("#chosen a[href*=monicz]", "href") == only_this

    page.goto(f"{site}/11.html")
    page.evaluate(
        "window.arrows = []; editMap.drawArrow = (from, to, _, aside) => arrows.push([to[0] > from[0], aside > 0]); editMap.draw()"
    )
    assert {tuple(arrow) for arrow in page.evaluate("arrows")} == {(True, True), (False, False)}

    page.goto(f"{site}/12.html")
    assert view(page)[0] < 11 and page.locator("a[href*=load_and_zoom]").count() == 1
    expect(page.locator("#relation-1 tbody").first).to_contain_text("way 3 highway=primary, 111 m")
    page.click(".flags a")
    assert view(page)[0] < 22 and page.evaluate("editMap.flags.length") > 0

    page.goto(f"{site}/13.html")
    expect(page.locator("#objects > #node-9")).to_contain_text("moved 178 m")
    expect(page.locator(".group h3")).to_have_text("The same on 3 nodes: moved, by up to 1.1 m")

    page.goto(f"{site}/14.html?view=before")
    assert page.evaluate("surroundings.some(way => way.object === 'way-20')")
    before = picture(page)
    page.evaluate("surroundings.splice(surroundings.findIndex(way => way.object === 'way-20'), 1); editMap.redraw()")
    assert picture(page) == before


def test_find_knows_tags_and_ids_and_choosing_keeps_the_place_on_a_phone(visit):
    benches = "|".join(f"n{n} v1 x1 y1 Tname=Bench{n},backrest={'no' if n == 177 else 'none'}" for n in range(100, 300))
    site = publish(2, 1, {10: benches + "|n5612 v1 x1 y1|n5613 v1 x1 y2|w9 v1 Nn5612,n5613 Tbarrier=fence"})
    page = visit(f"{site}/10.html", viewport={"width": 360, "height": 700})
    link = page.locator("#node-250 h3 a")
    link.scroll_into_view_if_needed()
    link.focus()
    page.wait_for_timeout(200)
    top = link.bounding_box()["y"]
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    assert abs(link.bounding_box()["y"] - top) < 5
    for query, found in [
        ("backrest=no", "node 177 Bench177"),
        ("node/5613", "way 9"),
        ("bench299", "node 299 Bench299"),
    ]:
        page.fill("#find input", query)
        expect(page.locator("#found .copy h3 a")).to_have_text([found])


def searchable_site():
    many = "|".join(f"n{n} v1 x1 y1 Tname=Kiosk{n}" for n in range(1000, 1400))
    publish(2, 1, {10: "n20 v1 x1 y1 Tname=High%20%Street,name:en=St%20%Mary’s%20%Straße", 11: many})
    return publish(
        3,
        20,
        {
            12: "w9 v1 Nn1,n4 Thighway=path,name=Mill%20%Street",
            13: "n21 v1 x1 y1 Tname=High%20%Road|n22 v1 x1 y1 Tname=Low%20%Street",
        },
    )


SEARCHES = {
    "High Street": [10],
    "“mill street”": [12],
    "st mary's strasse": [10],
    "kiosk1399": [11],
    "highway": [12],
    "MAPPER1 low": [13],
}


def test_the_search_finds_every_name_also_in_the_archive(visit):
    page = visit(f"{searchable_site()}/index.html")
    for query, ids in SEARCHES.items():
        page.fill("[name=q]", query)
        wait_until(lambda ids=ids: [int(row.get_attribute("data-id")) for row in page.locator(".day li").all()] == ids)
    page.fill("[name=q]", "kiosk1399")
    expect(page.locator(".matched")).to_have_text("Matched: Kiosk1399")
    page.fill("[name=q]", "")
    page.fill("[name=mapper]", "mapper0")
    expect(page.locator("#shown")).to_have_text("1 of 2 changesets")


def test_seen_marks_agree_across_tabs_and_end_when_a_changeset_grows(visit):
    publish(2, 1, shops(range(100, 250)))
    with served() as site:
        page = visit(f"{site}/index.html#unseen=on")
        other = page.context.new_page()
        other.goto(f"{site}/index.html")
        box = page.locator("li[data-id='200'] input")
        box.scroll_into_view_if_needed()
        scrolled = page.evaluate("scrollY")
        box.dblclick()
        expect(page.locator("#shown")).to_have_text("149 of 150 changesets")
        expect(page.locator("li[data-id='199'] input")).to_be_focused()
        assert page.evaluate("scrollY") == scrolled
        expect(other.locator("li.seen")).to_have_count(1)
        page.click("#more")
        expect(page.locator("li[data-id='148'] > a")).to_be_focused()
        page.click("#all-seen")
        expect(page.locator(".day li")).to_have_count(0)
        # A browser keeps a file that has long been unchanged without asking again.
        for path in Path("w/bucket-data/review/archive").iterdir():
            os.utime(path, (0, 0))
        other.goto(f"{site}/index.html?again#unseen=on")
        publish(3, 1, {200: "n999 v1 x1 y1 Ta=b", 300: "n998 v1 x1 y1 Ta=b"})
        page.reload()
        expect(page.locator(".day li .comment")).to_have_text(["Changeset 300", "Changeset 200"])


def test_a_sheet_that_hangs_hides_no_filter_and_is_named(visit):
    publish(2, 1, shops(range(100, 103)))
    release = threading.Event()

    class Hanging(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            _ = "2025-01-01.js" in self.path and release.wait(30)
            super().do_GET()

    with served(Hanging) as site:
        page = visit(f"{site}/assets/site.css")
        page.goto(f"{site}/index.html#mapper=Mapper0", wait_until="domcontentloaded")
        expect(page.locator("#shown")).to_contain_text("still loading")
        expect(page.locator(".day li")).to_have_count(0)
        release.set()
        expect(page.locator(".day li")).to_have_count(1)


def test_an_archive_day_is_whole_and_older_keeps_the_filter(visit):
    publish(2, 1, shops(range(100, 103)))
    site = publish(3, 2, shops(range(200, 650)) | {650: "n100 v2 dD"})
    page = visit(f"{site}/archive/2025-01-02.html")
    expect(page.locator("#shown")).to_have_text("451 changesets")
    page.select_option("[name=state]", "undone")
    page.click("text=Older")
    expect(page.locator(".day li .comment")).to_have_text(["Changeset 100"])
    page.click("text=Newer")
    page.wait_for_url("**/2025-01-02.html#state=undone")
    page.select_option("[name=state]", "")
    page.check("[name=first]")
    assert page.locator(".day li").count() == page.locator(".day li .first").count()


def test_openstreetmaps_tiles_are_not_asked_for_from_a_file(visit):
    site = publish(2, 1, shops([100]), "TILES='https://tile.openstreetmap.org/{z}/{x}/{y}.png'")
    expect(visit(f"{site}/100.html").locator("#no-tiles")).to_contain_text("refuse pages that are opened as files")


if LONG:

    def test_firefox_searches_and_chooses():
        """Playwright cannot drive Debian's Firefox, so a script in the site does, and reports to its server."""
        need("firefox-esr")
        searchable_site()
        Path(
            "w/bucket-data/review/drive.html"
        ).write_text(f"""<meta charset="utf-8"><iframe></iframe><script type="module">
            const frame = document.querySelector("iframe"), pause = () => new Promise(done => setTimeout(done, 1000)), found = {{}};
            const open = src => new Promise(onload => Object.assign(frame, {{onload, src}}));
            const all = selector => [...frame.contentDocument.querySelectorAll(selector)];
            await open("index.html");
            for (const value of {json.dumps(list(SEARCHES))}) {{
              Object.assign(all("[name=q]")[0], {{value}}).dispatchEvent(new Event("input", {{bubbles: true}}));
              await pause();
              found[value] = all(".day li").map(row => Number(row.dataset.id));
            }}
            all(".day li input")[0].click();
            await open("13.html#node-22");
            await pause();
            found.page = [all("#seen")[0].checked, all("#chosen h3 a")[0].textContent, all("canvas[data-zoom]").length];
            fetch("/result", {{method: "POST", body: JSON.stringify(found)}});</script>""")
        results = []

        class Listening(http.server.SimpleHTTPRequestHandler):
            def do_POST(self):
                results.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_error(404)

        # All that Firefox would fetch by itself goes to a proxy that is this test's own server.
        with served(Listening) as site:
            Path("profile").mkdir()
            proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
            proxy |= {
                name + end: value
                for name in ("http", "ssl")
                for end, value in (("", "127.0.0.1"), ("_port", int(site.split(":")[2])))
            }
            Path("profile/user.js").write_text(
                "".join(f'user_pref("network.proxy.{k}", {json.dumps(v)});\n' for k, v in proxy.items())
            )
            with subprocess.Popen(
                ["firefox-esr", "--headless", "--profile", "profile", f"{site}/drive.html"]
            ) as firefox:
                try:
                    wait_until(lambda: results)
                finally:
                    firefox.terminate()
        assert results == [SEARCHES | {"page": [True, "node 22 Low Street", 1]}]

    def test_josm_would_upload_what_the_revert_means():
        need("josm", "javac")
        publish(
            2,
            1,
            {
                10: f"w1 v2 Nn1,n2 T{ROAD}|w9 v1 Nn2,n30 T{ROAD}|n30 v1 x1.002 y1|n3 v2 dD|n9 v2 dD|n31 v1 x1 y1 Ta=b|r1 v2 Mw1@,w9@ Ttype=route"
            },
        )
        revert = "adiff-to-osc --revert w/db.osmx w/bucket-data/changesets/10.adiff"
        out(f"{revert} > ours.osc; {revert} --josm > ours.osm")
        meant = sorted(re.sub(r" [ctiu]\S*", "", line) for line in out("osmium cat ours.osc -f opl").splitlines())
        for name in ("ours.osm", "ours.osc"):
            out(
                f"java -Djava.awt.headless=true -Djosm.home=$PWD/home -cp '/usr/share/josm/josm.jar' $ROOT/tests/external/JosmUpload.java {name} > theirs.osc 2> said"
            )
            sent = sorted(re.sub(r" [ctiu]\S*", "", line) for line in out("osmium cat theirs.osc -f opl").splitlines())
            assert [line.split(" T")[0] if " dD" in line else line for line in sent] == [
                line.split(" T")[0] if " dD" in line else line for line in meant
            ]
            assert name == "ours.osc" or "Revert changeset 10 by Mapper1" in Path("said").read_text()
        assert len(meant) == 7
