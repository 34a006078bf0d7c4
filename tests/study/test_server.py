"""The real server, in its own process, on loopback."""

import http.client
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from preflearn import Study


def request(port, method, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()


def call(port, name, /, **fields):
    """Send a call until it is acknowledged, as the page does."""
    for _ in range(1200):
        try:
            status, body = request(port, "POST", f"/api/{name}", json.dumps(fields))
        except (OSError, http.client.HTTPException):
            time.sleep(0.1)
            continue
        assert status == 200, body
        return json.loads(body)
    pytest.fail("The server did not come back.")


@pytest.mark.slow
def test_twenty_judges_answer_while_the_server_is_killed_and_restarted(make, serve):
    study = make([f"item {k:02}" for k in range(30)])
    server, acknowledged, progress = serve(study), [], threading.Semaphore(0)
    port = server.port

    def judge(number):
        key = f"{number:032x}"
        screen = call(port, "join", key=key, name=f"judge {number}")
        for _ in range(15):
            left, right = (card["name"] for card in screen["cards"])
            answer = "left" if left < right else "right"
            screen = call(port, "answer", key=key, question=screen["question"], answer=answer)
            acknowledged.append((screen["judge"], left, right, float(left < right)))
            progress.release()

    def stored():
        votes = Study(study.path).comparisons()
        return sorted(zip(votes.judge, votes.first, votes.second, votes.outcome, strict=True))

    with ThreadPoolExecutor(20) as pool:
        judges = [pool.submit(judge, number) for number in range(20)]
        for _ in range(3):
            for _ in range(60):
                assert progress.acquire(timeout=60), [j.exception() for j in judges if j.done()]
            server.kill()
            assert len(acknowledged) < 300
            assert set(acknowledged) <= set(stored())
            server = serve(study, port=port)
        assert [finished.exception() for finished in judges] == [None] * 20
    assert len(acknowledged) == 300
    assert stored() == sorted(acknowledged)


@pytest.mark.slow
def test_links_outlive_a_restart_until_new_ones_are_made(make, serve):
    study = make()
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        port = probe.getsockname()[1]
    flags = ("--public-url", f"http://localhost:{port}")
    first = serve(study, *flags, port=port)
    path = "/results?" + first.results.partition("?")[2]
    first.kill()
    second = serve(study, *flags, port=port)
    assert (second.judges, request(port, "GET", path)[0]) == (first.judges, 200)
    assert request(port, "POST", "/api/join", "x" * 5000)[0] == 413
    second.kill()
    assert serve(study, *flags, "--new-links", port=port).judges != first.judges
    assert request(port, "GET", path)[0] == 403


def test_a_port_in_use_is_explained(make, cli):
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        result = cli("study", "serve", make().path, "--port", taken.getsockname()[1], code=2)
    assert "is in use" in result.stderr
