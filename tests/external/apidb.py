"""A private PostgreSQL server, and API databases on it."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, free_port, lacking, need, out

USER, PASSWORD = "os'm user", "p' \"w=\\d #0"


class Server:
    def __init__(self):
        need("psql", "openssl")
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
        if not found:
            lacking("PostgreSQL's initdb")
        self.bin, self.port, self.folder = Path(found[0]).parent, free_port(), Path(tempfile.mkdtemp())
        # PostgreSQL refuses to run as root.
        self.owner = "postgres" if os.geteuid() == 0 else None
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self.call(self.bin / "initdb", "data", "-U", "admin", "-E", "UTF8", "-N", "--auth-host=scram-sha-256")
        subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        self.call(
            "openssl",
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "rsa:2048",
            *subject,
            "-keyout",
            "data/server.key",
            "-out",
            "data/server.crt",
        )
        with open(self.folder / "data/postgresql.conf", "a") as settings:
            settings.write(f"port={self.port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories='{self.folder}'\n")
            settings.write("wal_level=logical\nssl=on\nfsync=off\n")
        self.control("start")
        self.sql(f'CREATE ROLE "{USER}" LOGIN REPLICATION PASSWORD $${PASSWORD}$$', "postgres", "admin")

    def call(self, *command):
        subprocess.run(command, user=self.owner, cwd=self.folder, check=True, capture_output=True)

    def control(self, *action):
        self.call(self.bin / "pg_ctl", "-D", "data", "-l", "log", "-w", *action)

    def psql(self, database="osm", user=USER):
        return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", self.folder, "-p", str(self.port), "-U", user, database]

    def sql(self, text, database="osm", user=USER):
        return subprocess.run(
            self.psql(database, user), input=text, check=True, stdout=subprocess.PIPE, text=True
        ).stdout.strip()

    def reset(self):
        """A fresh database with replication enabled, and a feed at sequence 23, in the current folder."""
        self.sql("SET client_min_messages = warning; DROP DATABASE IF EXISTS osm WITH (FORCE)", "postgres", "admin")
        self.sql(f'CREATE DATABASE osm OWNER "{USER}"', "postgres", "admin")
        self.sql((ROOT / "tests/external/schema.sql").read_text())
        self.configure()
        out(
            "mkdir log changes tmp run; printf 'sequenceNumber=23\\ntimestamp=2020-01-01T00:00:00Z\\n' > changes/state.txt"
        )
        out("osmdbt-enable-replication")

    def configure(self, **more):
        database = {
            "host": "localhost",
            "port": self.port,
            "user": USER,
            "password": PASSWORD,
            "publication": "Odd\", name'",
        } | more
        lines = ["database:", *(f"  {key}: {json.dumps(value)}" for key, value in database.items())]
        lines += [f"{name}_dir: {name}" for name in ("log", "changes", "tmp", "run")]
        Path("osmdbt-config.yaml").write_text("\n".join(lines) + "\n")

    def stop(self):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self.folder)
