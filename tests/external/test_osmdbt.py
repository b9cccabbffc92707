"""The seven osmdbt commands on a real PostgreSQL."""

import itertools
import os
import random
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from apidb import Server
from support import LONG, SHARED, blocks, check_adiffs, command, data, need, out, run, unpacked

NOON = "'2020-03-06 12:00:02.9'"
BASIC = f"""BEGIN;
    INSERT INTO nodes VALUES (10, 1, 1, true, {NOON}, NULL, 10000000, 10100000), (10, 2, 1, true, {NOON}, NULL, 1, -1),
                             (11, 1, 1, true, {NOON}, NULL, 0, 0), (11, 2, 1, false, {NOON}, NULL, 0, 0);
    INSERT INTO ways VALUES (20, 1, 1, true, {NOON}); INSERT INTO relations VALUES (30, 1, 1, true, {NOON});
    INSERT INTO node_tags VALUES (10, 1, 'b', 'x'), (10, 1, 'Z', E'<\\n'), (10, 2, 'k', 'v');
    INSERT INTO way_nodes VALUES (20, 1, 11, 2), (20, 1, 10, 1);
    INSERT INTO relation_members VALUES (30, 1, 'Way', 20, '', 3), (30, 1, 'Node', 10, 'a', 1), (30, 1, 'Way', 20, '', 2);
    COMMIT"""


@pytest.fixture(scope="module")
def started():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def db(started):
    started.reset()
    return started


def nodes(first, last, minute=0):
    return f"INSERT INTO nodes SELECT n, 1, 1, true, '2020-03-06 13:{minute:02}', NULL, 0, 0 FROM generate_series({first}, {last}) n;"


def logs(suffix="log"):
    return [
        [line.split(" ", 2)[2] for line in path.read_text().splitlines()]
        for path in sorted(Path("log").glob(f"*.{suffix}"))
    ]


def published():
    roots = [ET.fromstring(unpacked(path)) for path in sorted(Path("changes").rglob("*.osc.gz"))]
    return [(e.tag[0], int(e.get("id")), int(e.get("version"))) for root in roots for section in root for e in section]


def test_the_exact_change_file(db):
    # A protocol, and no mere message: osmdbt's own test matches this line, and so may an operator's script.
    assert "There are no changes in your configured replication slot." in run("osmdbt-testdb").stderr
    assert "The slot holds no pending messages." in run("osmdbt-testdb").stderr
    db.sql(f"{BASIC}; INSERT INTO ways VALUES (20, 2, 1, true, {NOON}), (20, 3, 1, false, {NOON});")
    db.sql(f"INSERT INTO relations VALUES (30, 2, 1, true, {NOON}), (30, 3, 1, false, {NOON})")
    report = run("osmdbt-testdb").stderr
    assert "There are 19 changes in your configured replication slot." in report
    assert "holds 19 pending" in report and "20240101000000" in report and "wal_level: logical" in report
    assert run("osmdbt-get-log -q --catchup; osmdbt-create-diff -q --with-comment").stderr == ""
    who = 'timestamp="2020-03-06T12:00:02Z" uid="1" user="a &amp; b" changeset="1"'
    expected = f"""  <create>
    <node id="10" version="1" {who} lat="1.01" lon="1">
      <tag k="Z" v="&lt;&#10;"/>
      <tag k="b" v="x"/>
    </node>
  </create>
  <modify>
    <node id="10" version="2" {who} lat="-0.0000001" lon="0.0000001">
      <tag k="k" v="v"/>
    </node>
  </modify>
  <create>
    <node id="11" version="1" {who} lat="0" lon="0"/>
  </create>
  <delete>
    <node id="11" version="2" {who} lat="0" lon="0"/>
  </delete>
  <create>
    <way id="20" version="1" {who}>
      <nd ref="10"/>
      <nd ref="11"/>
    </way>
  </create>
  <modify>
    <way id="20" version="2" {who}/>
  </modify>
  <delete>
    <way id="20" version="3" {who}/>
  </delete>
  <create>
    <relation id="30" version="1" {who}>
      <member type="node" ref="10" role="a"/>
      <member type="way" ref="20" role=""/>
      <member type="way" ref="20" role=""/>
    </relation>
  </create>
  <modify>
    <relation id="30" version="2" {who}/>
  </modify>
  <delete>
    <relation id="30" version="3" {who}/>
  </delete>
</osmChange>
"""
    declaration, root, body = unpacked("changes/000/000/024.osc.gz").decode().split("\n", 2)
    assert (declaration, body) == ("<?xml version='1.0' encoding='UTF-8'?>", expected)
    assert root.startswith('<osmChange version="0.6" generator="osmdbt-create-diff/')
    comment, state = out("cmp changes/state.txt changes/000/000/024.state.txt; cat changes/state.txt").split("\n", 1)
    assert time.strptime(comment, "#%a %b %d %H:%M:%S UTC %Y").tm_year > 2020
    assert state == "sequenceNumber=24\ntimestamp=2020-03-06T12\\:00\\:02Z\n"
    assert os.listdir("tmp") + os.listdir("run") + logs() == []


def test_limits_keep_transactions_and_logs_whole(db):
    db.sql(nodes(1, 4) + nodes(5, 5))
    out("osmdbt-get-log -m 2; osmdbt-catchup; sleep 1; osmdbt-get-log -m2 -s")
    assert logs() == [[f"N n{n} v1 c1" for n in range(1, 5)] + ["C"], ["N n5 v1 c1", "C"]]
    out("osmdbt-create-diff -m 3")
    assert (len(published()), len(logs()), len(logs("done"))) == (4, 1, 1)
    out("osmdbt-create-diff -s 1234567 -f $(cd log; ls *.log); test -e changes/001/234/567.osc.gz")


def test_an_old_state_file_has_no_published_file_overwritten(db):
    db.sql(nodes(1, 1))
    out("cp changes/state.txt old; make feed; cp changes/state.txt newest; cp old changes/state.txt")
    db.sql(nodes(2, 2))
    assert "would be overwritten" in run("osmdbt-get-log --catchup; osmdbt-create-diff", code=2).stderr
    out("cp newest changes/state.txt; make feed")
    assert len(published()) == 2


def test_another_table_in_the_publication_does_not_stop_the_feed(db):
    publication = db.sql("SELECT quote_ident(pubname) FROM pg_publication")
    db.sql(f"ALTER PUBLICATION {publication} ADD TABLE schema_migrations", user="admin")
    db.sql("INSERT INTO schema_migrations VALUES ('1')", user="admin")
    db.sql(nodes(1, 1))
    out("make feed")
    assert len(published()) == 1


def test_a_redacted_version_is_left_out_and_later_ones_keep_their_tags(db):
    db.sql(
        f"{BASIC}; UPDATE nodes SET redaction_id = 10 WHERE version = 1; UPDATE nodes SET redaction_id = NULL WHERE node_id = 11 AND version = 1"
    )
    assert "node 10 version 1 is redacted" in run("osmdbt-get-log; osmdbt-create-diff").stderr
    assert logs("done")[0][7:] == ["R n10 v1 c1 10", "R n11 v1 c1 10", "C", "R n11 v1 c1 NULL", "C"]
    assert len(published()) == 5 and b'k="k"' in unpacked("changes/000/000/024.osc.gz")


def test_reading_the_slot_again_publishes_nothing_twice(db):
    db.sql(BASIC)
    out("osmdbt-get-log; sleep 1; osmdbt-get-log")
    assert logs()[0] == logs()[1] and len(logs()[0]) == 7
    out("osmdbt-create-diff; osmdbt-get-log; osmdbt-create-diff")
    db.sql(nodes(1, 1))
    out("osmdbt-get-log; osmdbt-create-diff")
    assert len(published()) == len(set(published())) == 7
    assert "sequenceNumber=25" in out("cat changes/state.txt")


def test_a_version_that_is_not_in_the_database_stops_the_diff(db):
    Path("log/a.log").write_text("0/0 0 N n7 v1 c1\n")
    assert "n7 v1 c1 is in a log but not in the database" in run("osmdbt-create-diff", code=2).stderr
    assert logs() and not published()


def test_a_dry_run_blocks_nothing_and_a_bad_state_file_does(db):
    db.sql(BASIC)
    out("osmdbt-get-log; osmdbt-create-diff -n; test -s tmp/new-state.txt.copy; mv changes/state.txt saved")
    for prepare in (":", ": > changes/state.txt", "echo timestamp=2020-01-01T00:00:00Z > changes/state.txt"):
        assert "state.txt" in run(f"{prepare}; osmdbt-create-diff", code=2).stderr
    out("mv saved changes/state.txt; osmdbt-create-diff")
    assert len(published()) == 6 and not os.listdir("tmp")


def test_fake_logs_go_by_minute_and_do_not_upset_catchup(db):
    db.sql(nodes(1, 3) + nodes(4, 6, minute=1))
    Path("log/known").write_text("0/0 0 N n2 v1 c1\n")
    out("osmdbt-fake-log -t 2020-03-06T13:00:00Z -l known; osmdbt-catchup")
    assert [len(log) for log in logs()] == [2, 3]
    run("osmdbt-fake-log -t 2021-01-01T00:00:00Z", code=1)
    run("osmdbt-fake-log -t yesterday", code=2)
    run("osmdbt-fake-log", code=3)
    run("osmdbt-catchup -l nonsense", code=2)


def test_only_a_dead_processs_pid_file_is_passed_over(db):
    for content in ("", "paused", os.getpid()):
        for tool in ("get-log", "catchup", "fake-log -t 2020-01-01T00:00:00Z"):
            run(f"echo {content} > run/osmdbt-log.pid; osmdbt-{tool}", code=2)
    out("sh -c 'echo $$' > run/osmdbt-log.pid; osmdbt-get-log")
    run("touch tmp/osmdbt-create-diff.lock; osmdbt-create-diff", code=2)


@pytest.mark.parametrize(
    ("config", "code", "words"),
    [
        ("database: x", 2, "database is not a map"),
        ("database: {port: x}", 2, "database.port"),
        ("log_dir: /absent", 2, "log_dir"),
        ("database: {user: [a]}", 2, "database.user"),
        ("a: [", 3, "bad YAML"),
    ],
)
def test_a_bad_config_names_the_key(config, code, words):
    run("osmdbt-testdb -c absent", code=2)
    Path("config").write_text(config)
    assert words in run("osmdbt-testdb -c config", code=code).stderr


def test_tls_is_used_and_verified_on_request(db):
    certificate = str(db.folder / "data/server.crt")
    out("openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost -keyout key -out other.crt")
    for code, settings in [
        (0, {"sslmode": "require"}),
        (0, {"sslmode": "verify-full", "sslrootcert": certificate}),
        (2, {"sslmode": "verify-full", "sslrootcert": certificate, "host": "127.0.0.1"}),
        (2, {"sslmode": "verify-ca", "sslrootcert": "other.crt"}),
        (2, {"password": "wrong"}),
    ]:
        db.configure(**settings)
        run("osmdbt-testdb", code=code)


def test_enabling_and_disabling_twice_fail(db):
    run("osmdbt-enable-replication", code=2)
    out("osmdbt-disable-replication; osmdbt-testdb")
    run("osmdbt-disable-replication", code=2)
    db.configure(replication_slot="Not valid")
    run("osmdbt-enable-replication", code=2)
    db.configure()
    out("osmdbt-enable-replication; osmdbt-get-log")


def test_a_slot_of_another_plugin_or_database_is_left_as_it_is(db):
    db.sql("SELECT pg_create_logical_replication_slot('upstream', 'test_decoding')")
    db.sql(nodes(1, 1))
    db.sql("DROP DATABASE IF EXISTS staging; CREATE DATABASE staging", "postgres", "admin")
    slots = "SELECT slot_name, confirmed_flush_lsn FROM pg_replication_slots ORDER BY 1"
    before = db.sql(slots)
    for settings, words in [({"replication_slot": "upstream"}, "test_decoding"), ({"dbname": "staging"}, "belongs to")]:
        db.configure(**settings)
        for tool in ("get-log --catchup", "catchup -l F/F", "disable-replication", "enable-replication", "testdb"):
            assert words in run(f"osmdbt-{tool}", code=2).stderr
    assert db.sql(slots) == before


def test_moving_to_a_new_slot_loses_and_repeats_nothing(db):
    out("cp osmdbt-config.yaml old.yaml")
    db.sql(nodes(1, 1))
    db.configure(replication_slot="new_slot", publication="new_publication")
    out("osmdbt-enable-replication")
    db.sql(nodes(2, 2))
    out("make feed OSMDBT_CONFIG=old.yaml")
    db.sql(nodes(3, 3))
    out("make feed; osmdbt-disable-replication -qc old.yaml")
    db.sql(nodes(4, 4))
    assert run("osmdbt-get-log -sqm5 --catchup; osmdbt-create-diff -nqcosmdbt-config.yaml; make feed").stderr == ""
    assert [node for _, node, _ in published()] == [1, 2, 3, 4]


def test_the_manuals_set_up_gives_a_feed_that_a_reader_can_start_on(db):
    out("osmdbt-disable-replication; rm -r changes")
    db.sql("CREATE ROLE osm LOGIN PASSWORD 'osm'", user="admin")
    [grants], [config], [recipe] = (blocks("docs/feed.md", language) for language in ("sql", "yaml", "sh"))
    db.sql(grants, user="admin")
    config = config.replace("5432", str(db.port)).replace("host: ", "host: localhost").replace("/srv/feed/", "")
    Path("osmdbt-config.yaml").write_text(config)
    Path("owner.yaml").write_text(config.replace("user: osm", "user: admin").replace("localhost", f"{db.folder} "))
    out("mkdir minute; " + recipe.replace("/srv/feed/", ""))
    out("""echo '<osm version="0.6"/>' > base.osm; osmx-import base.osm w/db.osmx --timestamp $(date -u +%FT%TZ)""")
    db.sql(BASIC.replace(NOON, "now() at time zone 'utc' + interval '5 s'"))
    out("make feed; make run WORK=w FEED=minute")
    assert unpacked("w/bucket-data/changesets/1.adiff").count(b"<action") == 3


def test_writes_to_other_tables_move_the_slot(db):
    db.sql("INSERT INTO users SELECT n, 'x' FROM generate_series(2, 5000) n")
    written = db.sql("SELECT pg_current_wal_flush_lsn()")
    out("osmdbt-catchup; osmdbt-get-log; osmdbt-catchup")
    assert db.sql(f"SELECT confirmed_flush_lsn >= '{written}' FROM pg_replication_slots") == "t"


def test_late_commits_and_a_crash_of_the_server(db):
    with subprocess.Popen(db.psql(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as slow:
        print(f"BEGIN; {nodes(1, 1)} SELECT 1;", file=slow.stdin, flush=True)
        slow.stdout.readline()
        out("make feed")
        db.sql(nodes(2, 2))
        out("make feed")
        slow.communicate("COMMIT;")
    out("make feed")
    db.control("stop", "-m", "immediate")
    run("make feed", code=2)
    db.control("start")
    db.sql(nodes(3, 3))
    out("make feed")
    assert [node for _, node, _ in published()] == [2, 1, 3]


def test_a_kill_at_every_step_loses_and_repeats_nothing(db):
    need("strace")
    generator, ids, kills = random.Random(1), itertools.count(1), 0
    for tool, call in itertools.product(["get-log --catchup", "create-diff"], ["fsync", "rename", "sendto"]):
        for nth in range(1, 60):
            node = next(ids)
            db.sql(nodes(node, node))
            out(":" if tool != "create-diff" else generator.choice(["osmdbt-get-log", "osmdbt-get-log --catchup"]))
            if (
                run(f"strace -o /dev/null -e inject={call}:signal=KILL:when={nth} osmdbt-{tool}", code=None).returncode
                == 0
            ):
                break
            kills += 1
            out(generator.choice(["make feed", "osmdbt-create-diff", "osmdbt-catchup"]))
    out("make feed")
    assert kills > 40
    assert sorted(node for _, node, _ in published()) == list(range(1, next(ids)))
    assert os.listdir("tmp") + os.listdir("run") == []
    assert len(out("osc-fetch changes --after 23").splitlines()) == len(list(Path("changes").rglob("*.osc.gz")))


def insert(v):
    def values(table, *row):
        return f"INSERT INTO {table} VALUES ({', '.join('NULL' if x is None else f'$q${x}$q$' for x in row)}) ON CONFLICT DO NOTHING;"

    kinds = {"n": "Node", "w": "Way", "r": "Relation"}
    name, key = kinds[v.key[0]].lower(), (v.key[1], v.version)
    position = (v.body or (0, 0))[::-1] if name == "node" else ()
    yield values("users", v.uid, v.user) + values("changesets", v.changeset, v.uid)
    yield values(f"{name}s", *key, v.changeset, v.visible, v.timestamp, None, *position)
    yield from (values(f"{name}_tags", *key, *tag) for tag in v.tags)
    for place, child in enumerate(() if name == "node" else v.body):
        yield (
            values("way_nodes", *key, child, place)
            if name == "way"
            else values("relation_members", *key, kinds[child[0]], *child[1:], place)
        )


def test_andorra_from_the_tables_to_right_adiffs(db):
    need("osmium")
    history = data("history/andorra.osh.pbf")
    sys.path.insert(0, str(SHARED / "tools"))
    import osm_model

    out(f"osh-replay {history} cut --from 2016-08-01 --to {'2016-09-01' if LONG else '2016-08-12'}")
    out("cp cut/replication/000/000/001.state.txt changes/state.txt")
    for file in sorted(Path("cut/replication").rglob("*.osc.gz")):
        edits = [version for _, version in osm_model.in_edit_order(osm_model.read(file))]
        for _, upload in itertools.groupby(edits, key=lambda version: version.changeset):
            db.sql(f"BEGIN; {''.join(line for version in upload for line in insert(version))} COMMIT")
            subprocess.run(command("make feed"), check=True)
    out("make run WORK=w BASE=cut/base.osm.pbf FEED=changes")
    assert int(check_adiffs("cut", "w/bucket-data/changesets").split()[0]) > 10
