import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.conftest import absent
from tests.processes.lab import Lab, free_port


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


class Cluster:
    """A Postgres server of the test's own, which it may restart."""

    def __init__(self, programs, folder):
        self._programs, self._data, self._port = programs, folder / "data", free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        # Postgres refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=postgres")

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "start", "--options", options, "--log", self._data / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@pytest.fixture
def own_postgres():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    if not initdb:
        absent("install the Postgres server, whose initdb and pg_ctl this test runs")
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(initdb).resolve().parent, Path(folder))
        cluster.start()
        yield cluster
        cluster.crash()
