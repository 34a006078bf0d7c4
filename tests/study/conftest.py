import os
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from werkzeug.serving import make_server

from preflearn import Study
from preflearn.study.access import Access
from preflearn.study.web import create_app

DESKTOP = {"viewport": {"width": 1200, "height": 750}}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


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


@pytest.fixture
def host():
    """Serve a study from a thread, which starts at once. Called again, it swaps the study."""
    apps = []
    server = make_server("127.0.0.1", 0, lambda *call: apps[-1](*call), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()

    def start(study, *access):
        apps.append(create_app(study, Access(*access)))
        return f"http://127.0.0.1:{server.port}/"

    yield start
    server.shutdown()


@pytest.fixture(scope="session")
def program():
    """Find a program under one of its names."""

    def find(*names):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
        if found is None:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
                f"No {names[0]} on PATH."
            )
        return found

    return find


@pytest.fixture(scope="module")
def chromium(program):
    from playwright.sync_api import expect, sync_playwright

    path = program("chromium", "chromium-browser")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(chromium):
    """Open a link as a new person. Any script error or dialog fails the test."""
    people, faults = [], []

    def open_page(link, device=DESKTOP):
        people.append(person := chromium.new_context(**device))
        person.set_default_timeout(20_000)
        person.on("weberror", lambda fault: faults.append(fault.error))
        person.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        (page := person.new_page()).goto(link)
        return page

    yield open_page
    for person in people:
        person.close()
    assert not faults
