"""How long the overlay takes to follow a stroke on a 2-megapixel image, in real Chromium."""

import os
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import psutil
from playwright.sync_api import expect
from scipy import ndimage

from benchmarks.browser import Server, chromium, upload
from benchmarks.canvas import Canvas
from benchmarks.harness import print_table
from benchmarks.matching import load_fields
from core.measure.regions import measure_regions

SHAPE = 1250, 1600
SETS = {"nuclei-nih3t3": "nuclei", "sperm-cpnet": "sperm"}
IMAGES, PAIRS_PER_IMAGE = 3, 4
PATIENCE_MS = 600_000
#: Lets the browser finish drawing the stroke before processor time is counted.
REST_MS = 300
#: From lifting the button to the first frame after the new overlay has arrived.
STOPWATCH = """(stage) => {
  window.addEventListener("pointerup", (event) => {
    window.lap = new Promise((done) => new MutationObserver((_, watch) => {
      if (stage.ariaBusy === "true") return;
      watch.disconnect();
      requestAnimationFrame(() => done((performance.now() - event.timeStamp) / 1000));
    }).observe(stage, {attributeFilter: ["aria-busy"]}));
  }, true);
}"""


def enlarged(array):
    """A real field, mirrored out to two megapixels."""
    margins = [(0, wanted - side) for wanted, side in zip(SHAPE, array.shape, strict=False)]
    return np.pad(array, margins + [(0, 0)] * (array.ndim - 2), "symmetric")


def strokes(mask, rng):
    """By turns, a stroke in an object and one in the background."""
    regions = measure_regions(mask)
    # The image's edge counts as an object, since a stroke must start on the canvas.
    free = np.pad(mask[1:-1, 1:-1] == 0, 1)
    clear = np.argwhere(ndimage.distance_transform_edt(free) > 30)[:, ::-1]
    for index in rng.choice(np.flatnonzero(~regions.at_edge), PAIRS_PER_IMAGE):
        centre, reach = regions.centroids[index], np.array([regions.width[index] / 4, 0])
        yield "Object", centre - reach, centre + reach
        place = rng.choice(clear)
        yield "Background", place - 15, place + 15


def processor_seconds(processes):
    return np.array([sum(sum(one.cpu_times()[:2]) for one in group) for group in processes])


def paint(server, browser, name, assay):
    """A row for each image painted, as the strokes on all before it are learnt from too."""
    fields = [(image, mask) for _, image, mask in load_fields(name, part=slice(IMAGES))]
    files = {
        f"{number}.png": imagecodecs.png_encode(enlarged(image.pixels))
        for number, (image, _) in enumerate(fields)
    }
    page = browser.new_page(base_url=server.url, viewport={"width": 1366, "height": 800})
    page.set_default_timeout(PATIENCE_MS)
    canvas = Canvas(page, f"/segment?batch={upload(server, assay, files)}", SHAPE)
    expect(page.get_by_text("Analysing:")).to_have_count(0)
    page.locator(".stage").evaluate(STOPWATCH)
    canvas.press("Teach")
    chromes = [one for one in psutil.Process().children(recursive=True) if "chrom" in one.name()]
    processes, rng = ([psutil.Process(server.process.pid)], chromes), np.random.default_rng(0)
    for number, (_, mask) in enumerate(fields):
        laps = []
        for tool, *places in strokes(mask, rng):
            canvas.press(tool)
            canvas.settle()
            canvas.drag(*places)
            page.wait_for_timeout(REST_MS)
            before = processor_seconds(processes)
            page.mouse.up()
            lap = page.wait_for_function("window.lap").json_value()
            used = processor_seconds(processes) - before
            if "Your strokes find" in page.get_by_role("status").inner_text():
                laps.append((lap, *used))
        wall, server_cpu, browser_cpu = np.median(laps, axis=0)
        yield name, number + 1, len(laps), wall, np.max(laps, axis=0)[0], server_cpu, browser_cpu
        page.keyboard.press("ArrowRight")
        canvas.settle()
    page.close()


def main():
    expect.set_options(timeout=PATIENCE_MS)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "data") as server,
        chromium() as browser,
    ):
        rows = [row for name, assay in SETS.items() for row in paint(server, browser, name, assay)]
    print_table(
        f"Stroke to overlay, in seconds (target: 1; load {os.getloadavg()[0]:.1f} on "
        f"{os.cpu_count()} cores)",
        ("Set", "Images painted", "Strokes", "Median", "Slowest", "Server CPU", "Browser CPU"),
        rows,
    )
