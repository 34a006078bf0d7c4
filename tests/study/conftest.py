import subprocess
import sys
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from preflearn import Study


@pytest.fixture
def make(tmp_path):
    def create(items="ABCDEF", **options):
        items = list(items) if isinstance(items, str) else items
        return Study.create(tmp_path / "test.study", items, **options)

    return create


@dataclass
class Server:
    process: subprocess.Popen
    judges: str
    results: str

    @property
    def port(self):
        return urlsplit(self.judges).port

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture
def serve():
    """Start `preflearn study serve` on loopback, in a process of its own."""
    servers = []

    def start(study, *flags, port=0):
        words = ["study", "serve", str(study.path), "--port", str(port), *flags]
        process = subprocess.Popen(
            [sys.executable, "-m", "preflearn", *words], stdout=subprocess.PIPE, text=True
        )
        servers.append(server := Server(process, "", ""))
        server.judges, server.results = (process.stdout.readline().split()[1] for _ in range(2))
        return server

    yield start
    for server in servers:
        server.kill()
