"""Whole studies in headless Chromium, against the real server on loopback."""

import os
import shutil

import PIL.Image
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser

DESKTOP = {"viewport": {"width": 1200, "height": 750}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a link as a new person. Any script error or dialog fails the test."""
    pages, faults = [], []

    def open_page(link, device=DESKTOP):
        pages.append(page := browser.new_page(**device))
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(link)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def idle(page):
    expect(page.locator("body[aria-busy]")).to_have_count(0)


def join(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#left")).to_be_visible()
    return page


def shown(page):
    return page.locator(".card .name").all_text_contents()


def press(page, key):
    page.keyboard.press(key)
    idle(page)


def fits(page):
    size = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
    return size[0] <= page.viewport_size["width"], size[1] <= page.viewport_size["height"]


def test_two_judges_go_through_a_whole_study(make, serve, visit):
    items = sorted(["<script>alert(1)</script>", "=1+1", "[bold]x", "w" * 70])
    study = make(items, per_judge=16)
    server = serve(study)
    ann = join(visit(server.judges), "Ann")
    bob = join(visit(server.judges, PHONE), "<b>Bob</b>")

    first = shown(ann)
    press(ann, "ArrowDown")
    expect(ann.locator("#count")).to_have_text("1 of 16")
    press(ann, "s")
    press(ann, "u")
    press(ann, "u")
    ann.reload()
    expect(ann.locator("#count")).to_have_text("0 of 16")
    assert shown(ann) == first

    for _ in range(16):
        left, right = shown(ann)
        ann.keyboard.press("ArrowLeft" if left < right else "ArrowRight")
        left, right = shown(bob)
        assert {left, right} <= set(items)
        assert fits(bob) == (True, True)
        bob.locator("#left" if left < right else "#right").tap()
        idle(ann)
        idle(bob)
    for page in (ann, bob):
        expect(page.get_by_role("heading", name="Thank you")).to_be_visible()

    owner = visit(server.results, PHONE)
    expect(owner.locator("#ranking .item")).to_have_text(items)
    expect(owner.locator("#judges .item")).to_have_text(["Ann", "<b>Bob</b>"])
    expect(owner.locator("#sentence")).to_contain_text("The ranking is settled")
    assert fits(owner)[0]
    ann.get_by_role("button", name="Undo the last answer").click()
    expect(owner.locator("#counts")).to_contain_text("31 votes")
    assert len(study.comparisons()) == 31


def test_images_a_double_click_and_a_restart_behind_tokens(make, serve, visit, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for colour in ("red", "green", "blue"):
        PIL.Image.new("RGB", (900, 1400), colour).save(folder / f"{colour}.png")
    study = make(folder, show_names=False)
    flags = ("--public-url", "https://study.example")
    probe = serve(study)
    probe.kill()
    server = serve(study, *flags, port=probe.port)

    page = visit(probe.judges, PHONE)
    expect(page.get_by_text("This link is incomplete")).to_be_visible()
    page.goto(probe.judges + "?" + server.judges.partition("?")[2])
    join(page, "")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [900, 900]
    assert (shown(page), fits(page)) == (["", ""], (True, True))
    page.evaluate("for (const _ of [1, 2]) document.getElementById('left').click()")
    idle(page)
    expect(page.locator("#count")).to_have_text("1 answered")

    server.kill()
    page.locator("#right").tap()
    expect(page.get_by_role("alert")).to_contain_text("Trying again")
    serve(study, *flags, port=probe.port)
    expect(page.locator("#count")).to_have_text("2 answered")
    assert study.comparisons().outcome.tolist() == [1, 0]
