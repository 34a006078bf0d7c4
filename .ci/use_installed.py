"""Use an installed preflearn as a newcomer: rank, report, run compiled code, serve a study."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

COMMAND = Path(sys.executable).with_name("preflearn")
EXAMPLES = Path(sys.argv[1])


def run(*arguments):
    return subprocess.run(
        [COMMAND, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


votes, items = EXAMPLES / "votes.csv", EXAMPLES / "items.csv"
assert "Birch" in run("rank", votes, "--items", items, "--save", "m.plm", "--report", "r.html")
assert "Quartz" in run("predict", "m.plm", EXAMPLES / "new_items.csv")
assert "forest" in run("labels", EXAMPLES / "labels.csv", "--model", "forest", "--folds", "2")

run("study", "new", "coffee.study", "--items", items)
serve = [COMMAND, "study", "serve", "coffee.study", "--port", "0"]
with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
    try:
        links = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stdout)
        address, fetch = next(filter(None, links))[0], build_opener(ProxyHandler({})).open
        assets = re.findall(r'"(static/[^"]+)"', fetch(address).read().decode())
        assert assets
        assert all(fetch(address + path).read() for path in [*assets, "results"])
    finally:
        server.terminate()
print(f"preflearn works as installed, on Python {sys.version.split()[0]}.")
