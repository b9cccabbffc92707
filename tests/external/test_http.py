"""osc-fetch over real TLS on loopback, with logins, redirects and a proxy."""

import base64
import contextlib
import functools
import hashlib
import http.server
import select
import socket
import ssl
import threading
from pathlib import Path

import pytest
from support import ROOT, need, out, run, tree


class Handler(http.server.SimpleHTTPRequestHandler):
    """Answers as an object store does. /to/PORT/ redirects there, and CONNECT makes it a proxy."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        if self.path.startswith("/to/"):
            _, _, port, rest = self.path.split("/", 3)
            self.send_response(302)
            self.send_header("Location", f"https://localhost:{port}/{rest}" if port != "self" else f"/{rest}")
            self.send_header("Content-Length", "0")
            self.end_headers()
        elif Path(self.translate_path(self.path)).exists():
            super().do_GET()
        else:
            self.send_error(403)

    def do_CONNECT(self):
        self.server.requests.append(self.path)
        with socket.create_connection(("127.0.0.1", int(self.path.rsplit(":", 1)[1]))) as far:
            self.send_response(200)
            self.end_headers()
            peers = {self.connection: far, far: self.connection}
            with contextlib.suppress(OSError):
                while (source := select.select(list(peers), [], [], 10)[0]) and (data := source[0].recv(65536)):
                    peers[source[0]].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    need("openssl")
    new_key = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    out(f"""make demo WORK=.; {new_key} -subj /CN=authority -keyout ca.key -out ca.pem
        {new_key} -subj /CN=localhost -CA ca.pem -CAkey ca.key -keyout key -out cert \
          -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE""")
    for name in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name}_proxy".upper(), raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("ca.pem").resolve()))
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    servers = []

    def start(scheme):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory="demo/feed"))
        server.requests, server.url = [], f"{scheme}://localhost:{server.server_port}"
        if scheme == "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain("cert", "key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_pipeline_runs_over_tls_that_it_is_told_to_trust(serve):
    feed = serve("https")
    assert "export SSL_CERT_FILE" in run(f"env -u SSL_CERT_FILE osc-fetch {feed.url} 999", code=1).stderr
    assert "holds no certificate" in run(f"SSL_CERT_FILE=key osc-fetch {feed.url} 999", code=1).stderr
    out(f"mkdir certs; cp ca.pem certs; env -u SSL_CERT_FILE SSL_CERT_DIR=certs osc-fetch {feed.url} --after 999")
    out(f"make run WORK=w BASE=$ROOT/docs/demo/town.osm FEED={feed.url}")
    assert tree("w/bucket-data/changesets") == tree("demo/bucket-data/changesets")
    assert out(f"osc-fetch {feed.url} --at 2024-05-01T10:02:30Z") == "1000\n"


def test_secrets_go_to_the_feeds_host_alone_and_into_no_log(serve):
    feed, mirror = serve("https"), serve("https")
    Path("my headers").write_text("# Geofabrik\r\nCookie: id=hush\r\n")
    url, flags = feed.url.replace("//", "//me:hush%2F%40@"), "--header '@my headers' --header 'X-Key: hush'"
    done = run(
        f"osc-fetch {url}/to/{mirror.server_port} --after 999 {flags}; osc-fetch {url}/to/self --after 999 {flags}"
    )
    login = "Basic " + base64.b64encode(b"me:hush/@").decode()
    assert {(r["Authorization"], r["Cookie"], r["X-Key"]) for r in feed.requests} == {(login, "id=hush", "hush")}
    assert {(r["Authorization"], r["Cookie"], r["X-Key"]) for r in mirror.requests} == {(None, None, None)}
    logs = [done.stdout, done.stderr]
    for line in (f"{url}/absent 1", f"{url.replace('%2F', '/')} 1", f"{url} 1 --header hush"):
        logs.append(run(f"osc-fetch {line} --retries 0", code=1).stderr)
    logs.append(run(f'make run status WORK=w BASE=$ROOT/docs/demo/town.osm FEED={url} FETCH_FLAGS="{flags}"').stderr)
    assert "hush" not in "".join(logs) and feed.requests[-1]["Cookie"] == "id=hush"


def test_each_scheme_takes_its_own_proxy(serve):
    proxy, feeds = serve("http"), {scheme: serve(scheme) for scheme in ("http", "https")}
    for setting, expected in [
        ("https_proxy", ["https"]),
        ("HTTP_PROXY", ["http"]),
        ("all_proxy", ["http", "https"]),
        ("no_proxy=localhost all_proxy", []),
    ]:
        proxy.requests.clear()
        for feed in feeds.values():
            out(f"{setting}={proxy.url} osc-fetch {feed.url} --after 1001")
        assert proxy.requests == [f"localhost:{feeds[scheme].server_port}" for scheme in expected]


def test_a_broken_download_of_a_snapshot_goes_on_where_it_ended():
    content, starts = (ROOT / "docs/demo/town.osm").read_bytes(), []

    class Breaking(Handler):
        def do_GET(self):
            if self.path.endswith(".md5"):
                return self.send_error(404)
            is_same = self.headers["If-Range"] == '"one"'
            starts.append(int(self.headers["Range"][6:-1]) if is_same else 0)
            self.send_response(206 if is_same else 200)
            self.send_header("ETag", '"one"')
            self.send_header("Content-Length", str(len(content) - starts[-1]))
            self.end_headers()
            return self.wfile.write(content[starts[-1] :][:10_000])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Breaking) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        fetch = f"osc-fetch --snapshot town.osm http://127.0.0.1:{server.server_port}/town.osm"
        assert "run again" in run(f"{fetch} --retries 0", code=1).stderr and not Path("town.osm").exists()
        out(fetch)
        server.shutdown()
    assert Path("town.osm").read_bytes() == content and starts == list(range(0, len(content), 10_000))


@pytest.mark.parametrize("trouble", ["none", "signature", "gone", "sum at home", "stale sum at home", "bad sum"])
def test_a_download_keeps_to_the_dump_that_latest_led_to(trouble):
    """The first answer is cut short. By then `latest` leads to a new dump, unless the trouble needs the old one."""
    dumps = {"old": b"old dump " * 3000, "new": b"new dump " * 3000}
    state = {"latest": "old", "signature": 0, "sent": 0}

    class Planet(Handler):
        def answer(self, code, body=b"", length=None, **headers):
            self.send_response(code)
            for name, value in {"Content-Length": length or len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            path, _, signature = self.path[1:].partition("?")
            name, is_sum = path.removesuffix(".md5"), path.endswith(".md5")
            if is_sum and (name == "latest" or "home" not in trouble):
                content = b"" if trouble == "bad sum" else dumps[state["latest"] if name == "latest" else name]
                return self.answer(200, hashlib.md5(content).hexdigest().encode())
            if name == "latest":
                return self.answer(302, Location=f"/{state['latest']}?{state['signature']}")
            if is_sum or signature != str(state["signature"]) or (trouble == "gone" and name != state["latest"]):
                return self.answer(403)
            start = int(self.headers.get("Range", "bytes=0-")[6:].split("-")[0])
            rest = dumps[name][start:]
            body = rest if state["sent"] else rest[:10_000]
            if not state["sent"]:
                state["signature"] += trouble == "signature"
                state["latest"] = "old" if trouble in ("signature", "sum at home") else "new"
            state["sent"] += len(body) if self.headers["Range"] != "bytes=0-0" else 0
            return self.answer(206 if self.headers["Range"] else 200, body, len(rest))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Planet) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        fetch = f"osc-fetch --snapshot dump http://127.0.0.1:{server.server_port}/latest --retries 0"
        assert "run again" in run(fetch, code=1).stderr
        done = run(fetch, code=1 if trouble == "bad sum" else 0)
        server.shutdown()
    if trouble == "bad sum":
        assert "differs from its .md5" in done.stderr and not Path("dump").exists()
    else:
        assert Path("dump").read_bytes() == dumps["new" if trouble == "gone" else "old"]
        assert trouble == "gone" or state["sent"] == len(dumps["old"])
