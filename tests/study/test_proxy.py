"""The judges' page in Chromium and Firefox, behind nginx as the guide sets it up."""

import re
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect
from samples import ESSAY, sound, table

pytestmark = pytest.mark.browser

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "study-online.md"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def online(make, serve, program, tmp_path):
    """A blind study of sound and text, and its server, whose links go through HTTPS."""
    rows = [(name, ESSAY, sound(tmp_path / f"{name}.wav", 60, ord(name)).name) for name in "abc"]
    study = make(table(tmp_path / "items.csv", "name text audio", *rows), show_names=False)
    key, certificate, inner, outer = tmp_path / "key", tmp_path / "crt", free_port(), free_port()
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request, *files], check=True, capture_output=True)
    site = re.search("```nginx\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)[1]
    for written, here in {
        "listen 443": f"listen 127.0.0.1:{outer}",
        ":8000": f":{inner}",
        "/etc/ssl/example.org/fullchain.pem": certificate,
        "/etc/ssl/example.org/privkey.pem": key,
    }.items():
        assert written in site
        site = site.replace(written, str(here))
    folders = "".join(f"{name}_temp_path {tmp_path / name};" for name in TEMPORARY)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path / 'pid'}; events {{}}"
        f"http {{ access_log off; {folders} {site} }}"
    )
    with subprocess.Popen(
        [program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    ) as nginx:
        try:
            yield (
                study,
                serve(study, "--public-url", f"https://127.0.0.1:{outer}/taste", port=inner),
            )
        finally:
            nginx.kill()


def test_chromium(online, visit):
    study, server = online
    page = visit(server.judges.replace("/taste/", "/taste"), {"ignore_https_errors": True})
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#choose-right")).to_be_visible()
    expect(page.locator("body[aria-busy]")).to_have_count(0)
    page.locator("audio").first.evaluate("player => { player.currentTime = 55; player.play() }")
    page.wait_for_function("() => document.querySelector('audio').currentTime > 55.1")
    page.locator("#choose-right").click()
    expect(page.locator("#count")).to_have_text("1 answered")

    page.goto(server.judges.replace("/?", "/results?"))
    expect(page.get_by_text("need the owner's link")).to_be_visible()
    page.goto(server.results)
    expect(page.locator("#link")).to_have_text(server.judges)
    study.undo("Judge 1")
    expect(page.locator("#counts")).to_contain_text("0 votes")


@pytest.fixture
def firefox(program, tmp_path):
    """Playwright drives only its own build of Firefox, so this uses Mozilla's driver."""
    from marionette_driver.marionette import Marionette

    path = program("firefox-esr", "firefox")
    # A machine without a sound card plays no sound, so Firefox is given a mock one.
    prefs = {"media.autoplay.default": 0, "media.cubeb.force_mock_context": True}
    where = {"workspace": str(tmp_path), "gecko_log": str(tmp_path / "gecko.log")}
    browser = Marionette(bin=path, port=free_port(), headless=True, prefs=prefs, **where)
    try:
        browser.start_session({"acceptInsecureCerts": True})
        yield browser
    finally:
        browser.instance.close(clean=True)
        browser.cleanup()


def test_firefox(online, firefox):
    study, server = online

    def until(condition):
        deadline = time.monotonic() + 30
        while not firefox.execute_script(f"return {condition}"):
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)

    def answered(count):
        until(f"document.getElementById('count').textContent == '{count} answered'")
        until("!document.body.hasAttribute('aria-busy')")

    def find(selector):
        return firefox.find_element("css selector", selector)

    firefox.navigate(server.judges)
    until("!document.getElementById('welcome').hidden")
    find("#name").send_keys("Ann\ue007")
    answered(0)
    firefox.actions.sequence("pointer", "mouse").click(find(".card .text")).click().perform()
    find("body").send_keys("\ue015\ue012 ")  # down, left and Space

    players = "document.querySelectorAll('audio')"
    firefox.execute_script(f"{players}[0].play()")
    firefox.execute_script(f"{players}[1].currentTime = 55; {players}[1].play()")
    until(f"{players}[0].paused && {players}[1].currentTime > 55.1")
    assert not len(study.comparisons())

    find("#choose-left").click()
    answered(1)
    find("body").send_keys("2")
    answered(2)
    find("#undo").click()
    answered(1)
    firefox.refresh()
    answered(1)
    assert study.comparisons().outcome.tolist() == [1]
    firefox.navigate(server.results)
    assert find("#judges .item").text == "Ann"
