"""The page that --html writes, in a real browser."""

import base64
import io
import os
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from scenes import render

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
pytestmark = pytest.mark.xdist_group("browser")

RED, GREEN = (250, 10, 20), (10, 240, 30)


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, path):
        self.browser.get(path.as_uri())
        self.settle()

    def script(self, code):
        return self.browser.execute_script(f"return {code}")

    def text(self, name):
        return self.script(f"document.getElementById('{name}').textContent")

    def settle(self):
        deadline = time.monotonic() + 60
        while self.script("document.getElementById('view').ariaBusy") == "true":
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def rows(self):
        return self.script(
            "[...document.querySelectorAll('[role=option]:not([hidden])')]"
            ".map(row => [...row.children].map(part => part.textContent))"
        )

    def colours(self, *places):
        """What is drawn halfway down, at these fractions of the width."""
        url = self.script("document.getElementById('view').toDataURL()")
        view = Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB")
        return [view.getpixel((int(view.width * x), view.height // 2)) for x in places]


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.skip("chromium-driver is not installed")
    options = webdriver.ChromeOptions()
    # A container has no sandbox to give, and the page must need no network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1400,800"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []


def add(run, name, a, b):
    for folder, picture in (("out", a), ("golden", b)):
        (run.folder / folder).mkdir(exist_ok=True)
        if picture is not None:
            picture.save(run.folder / folder / name)


def show(run, page, options="", status=1):
    run(f"compare out golden --html report.html {options}", status=status)
    page.open(run.folder / "report.html")


def test_the_worst_come_first(run, page):
    for name, offset in {"a.png": 1, "b.png": 9, "c.png": 0, "d.png": 3}.items():
        add(run, name, render(1, offset=offset), render(1))
    add(run, "gone.png", None, render(1))
    add(run, "larger.png", render(1, (160, 110)), render(1))
    show(run, page, "--max-flip 0.001 --report report.json")
    flips = {file["name"]: file["flip"] for file in run.report()["files"]}
    assert page.text("verdict") == "5 of 6 failed"
    assert page.rows() == [
        ["gone.png", "missing"],
        ["larger.png", "shape"],
        *([name, f"FLIP {flips[name]:.4f}"] for name in ("b.png", "d.png", "a.png")),
    ]
    page.press("jjjk")
    assert page.text("name") == "b.png"
    assert f"FLIP {flips['b.png']:.6f}, above 0.001" in page.text("summary")
    page.press("/", "D.p", Keys.ENTER)
    assert (len(page.rows()), page.text("name")) == (1, "d.png")


def test_every_view_works_by_keyboard(run, page):
    add(run, "x.png", Image.new("RGB", (60, 40), RED), Image.new("RGB", (60, 40), GREEN))
    show(run, page)
    left, middle, errors = page.colours(1 / 6, 1 / 2, 5 / 6)
    assert (left, middle) == (RED, GREEN)
    page.press("2")
    assert page.colours(0.43, 0.57) == [RED, GREEN]
    page.press("]]")
    assert page.colours(0.43, 0.57) == [RED, RED]
    page.press("4")
    assert page.colours(0.5) == [errors]
    assert errors not in (RED, GREEN)
    page.press("3")
    seen, deadline = set(), time.monotonic() + 30
    while len(seen) < 2 and time.monotonic() < deadline:
        seen.update(page.colours(0.5))
    assert seen == {RED, GREEN}
    page.press("b")
    first = page.colours(0.5)
    page.press("b")
    assert {*first, *page.colours(0.5)} == {RED, GREEN}


@pytest.mark.parametrize("size", [(80, 60), (5000, 3000)])
def test_zooming_to_one_pixel(run, page, size):
    a, b = Image.new("RGB", size, GREEN), Image.new("RGB", size, GREEN)
    x, y = size[0] - 9, size[1] // 3
    a.putpixel((x, y), RED)
    add(run, "x.png", a, b)
    show(run, page)
    page.press("w")
    assert f"At x {x}, y {y}, A is 250 10 20 and B is 10 240 30." in page.text("readout")
    assert page.colours(1 / 6, 1 / 2) == [RED, GREEN]
    page.press(Keys.ARROW_LEFT, "+")
    assert f"Zoom 6400%. At x {x - 1}, y {y}, A is 10 240 30" in page.text("readout")


def test_names_stay_text(run, page):
    names = [
        "<img src=x onerror=document.title='run'>.png",
        "<!--<script>.png",
        'a&amp;b "c" \\u003c\u2028.png',
        "</script><h1>x.png",
    ]
    for folder in ("out", "golden"):
        (run.folder / folder / "<").mkdir(parents=True)
    for name in [*names, os.fsdecode(b"caf\xe9.png")]:
        add(run, name, render(1, (9, 9)), render(2, (9, 9)))
    show(run, page)
    assert sorted(name for name, _ in page.rows()) == sorted([*names, "caf\ufffd.png"])
    assert page.script("[document.title, document.querySelectorAll('img, h1').length]") == [
        "5 of 5 failed",
        1,
    ]


def test_a_run_that_passes_and_files_that_are_no_pictures(run, page, rng):
    add(run, "x.png", render(1), render(1))
    show(run, page, status=0)
    assert page.text("verdict") == "All 1 passed"
    for folder in ("out", "golden"):
        np.save(run.folder / folder / "volume.npy", rng.normal(size=(9, 30, 40)))
        np.save(run.folder / folder / "signal.npy", rng.normal(size=5000))
    (run.folder / "out/x.png").write_bytes(b"\x89PNG")
    show(run, page, status=3)
    assert page.rows()[0] == ["x.png", "error"]
    for _ in range(2):
        page.press("j")
        assert page.text("readout").startswith("Zoom")


@pytest.mark.unsanitized(reason="It is timed.")
def test_ten_thousand_pairs_of_which_500_fail(run, page, rng):
    """Noise does not compress, so whole pictures of the failures would take 400 MB."""
    pictures = [Image.fromarray(x) for x in rng.integers(0, 256, (2, 240, 360, 3), "u1")]
    add(run, "same.png", render(1, (40, 30)), render(1, (40, 30)))
    add(run, "noise.bmp", *pictures)
    for folder in (run.folder / "out", run.folder / "golden"):
        for name, count in (("same.png", 9500), ("noise.bmp", 500)):
            for i in range(1, count):
                os.link(folder / name, folder / f"{i}-{name}")
    run("compare out golden --html report.html", status=1)
    assert (run.folder / "report.html").stat().st_size < 64e6
    start = time.monotonic()
    page.open(run.folder / "report.html")
    assert (page.text("verdict"), len(page.rows())) == ("500 of 10000 failed", 500)
    page.press("/", page.rows()[-1][0], Keys.ENTER, "w")
    assert "none" not in page.text("readout")
    assert "not kept" not in page.text("readout")
    assert page.text("readout").startswith("Zoom 3200%")
    assert time.monotonic() - start < 30
