"""Every screen and download in Chromium, with 1,000 images and over 200,000 objects stored."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.browser import Server, chromium, upload
from benchmarks.hardships import wait_until_analysed
from benchmarks.harness import print_table, run
from core.assays import get_assay
from core.imaging.pictures import generated_png
from core.lab.results import batch_results
from core.store.database import Store

SAMPLES, FIELDS = 50, 20
#: Each screen's link, the tab on it, and what shows that it has answered.
SCREENS = (
    ("Home", None, "table"),
    ("Upload", None, ".zone"),
    ("Segment", None, "canvas"),
    ("Sperm heads", None, ".js-plotly-plot"),
    ("Sperm heads", "Spot check", "text=Start the spot check"),
    ("Sperm heads", "Gallery", ".tile"),
    ("Sperm heads", "Measures", ".js-plotly-plot"),
    ("Sperm heads", "Results", "table"),
    ("Train", None, "text=Upload a folder of sorted crops"),
    ("Report", None, "table"),
    ("Admin", None, "role=tab[name='Accounts']"),
)
DOWNLOADS = ("PDF", "Objects")
#: Resolves when the script that the click starts has run.
CLICK_AND_WAIT = """(target) => new Promise((resolve) => {
  const app = document.querySelector("[data-test-script-state]");
  new MutationObserver(() => app.dataset.testScriptState === "notRunning" && resolve())
    .observe(app, {attributeFilter: ["data-test-script-state"]});
  target.click();
})"""


def crowded_fields():
    """Generated fields, put together eight at a time."""
    example, rng = get_assay("sperm").example, np.random.default_rng(0)
    parts = [example.draw(rng, {"normal": 0.7, "abnormal": 0.3}).image for _ in range(16)]
    for _ in range(FIELDS):
        rows = [np.hstack([parts[n].pixels for n in row]) for row in rng.integers(16, size=(2, 4))]
        yield generated_png(replace(parts[0], pixels=np.vstack(rows)))


def fill(server):
    contents = list(crowded_fields())
    files = {f"ram {s}/{n}.png": one for s in range(SAMPLES) for n, one in enumerate(contents)}
    wait_until_analysed(server, upload(server, "sperm", files))


def visit(page):
    """Seconds from each click until its screen is complete."""
    for link, tab, sign in SCREENS:
        target = page.get_by_role("tab", name=tab) if tab else page.get_by_role("link", name=link)
        target = target.first.element_handle()
        start = time.perf_counter()
        target.evaluate(CLICK_AND_WAIT)
        page.locator(sign).locator("visible=true").first.wait_for()
        yield time.perf_counter() - start
        page.wait_for_timeout(500)


def measure(server):
    with chromium() as browser, browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        page.goto(f"{server.url}/admin")
        page.get_by_role("tab", name="Accounts").wait_for()
        first, *later = (list(visit(page)) for _ in range(4))
        names = [": ".join(filter(None, screen[:2])) for screen in SCREENS]
        rows = list(zip(names, first, np.median(later, axis=0), strict=True))
        page.get_by_role("link", name="Report").first.click()
        for title in DOWNLOADS:
            button = page.get_by_role("button", name=title).first.element_handle()
            start = time.perf_counter()
            with page.expect_download():
                button.click()
            rows.append((f"Download: {title}", time.perf_counter() - start, ""))
    results = batch_results(Store(server.data), 1).results
    title = f"{len(results.images):,} images, {len(results.objects):,} objects: seconds"
    print_table(title, ["Screen", "First after a start", "Later"], rows)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        with Server(data) as server:
            fill(server)
        start = time.perf_counter()
        with Server(data) as server:
            rows = [("Start, until it answers", time.perf_counter() - start)]
            measure(server)
        for command, folder in (("backup", data), ("restore", Path(scratch, "again"))):
            seconds = run("-m", "core.cli", command, Path(scratch, "a.zip"), "--data", folder)[1]
            rows.append((f"`{command}`", seconds))
        print_table("The same data folder", ["", "Seconds"], rows)
