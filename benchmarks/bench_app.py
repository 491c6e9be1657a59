"""The app and the commands under load: memory, waits, kills and limits."""

import io
import itertools
import re
import resource
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import expect

from benchmarks import hardships
from benchmarks.browser import Server, chromium, upload
from benchmarks.harness import DATA, peak_megabytes, print_table
from core.analysis.order import Order, carry_out
from core.lab.labels import count_labels
from core.report.pdf import report_pdf
from core.store.database import Store

FIELDS = sorted((DATA / "fields" / "sperm-cpnet" / "images").glob("*"))
#: From a key press until the frame after the next object's picture is ready.
TIME_A_KEY = """async (root) => {
  const start = performance.now();
  window.dispatchEvent(new KeyboardEvent("keydown", {key: "1"}));
  await root.querySelector(".preview img").decode();
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def fields(count, samples):
    """Real fields by path. Each appears in a sample once, so none is a duplicate."""
    paths = itertools.islice(itertools.cycle(FIELDS), count)
    return {f"sample {n * samples // count}/{path.name}": path for n, path in enumerate(paths)}


def contents(count, samples):
    return {name: path.read_bytes() for name, path in fields(count, samples).items()}


def linked(folder, files):
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(path.resolve())
    return folder


def thousand_fields(scratch):
    with Server(scratch / "data") as server:
        batch = upload(server, "sperm", contents(1000, 20))
        hardships.wait_until_analysed(server, batch)
        app = psutil.Process(server.process.pid)
        working = app.children(recursive=True)
        with chromium() as browser, browser.new_page() as page:
            page.goto(f"{server.url}/report")
            page.get_by_role("table").first.wait_for()
        peaks = [peak_megabytes(process) for process in (app, *working)]
    yield "1,000 fields in the app", f"server {peaks[0]:.0f} MB, workers {sum(peaks[1:]):.0f} MB"


def hundred_samples(scratch):
    results = carry_out(Order("sperm", linked(scratch / "in", fields(200, 100))))
    start = time.perf_counter()
    report_pdf(results)
    yield "A PDF of 100 samples", f"{time.perf_counter() - start:.1f} s"


def next_crop(scratch):
    with Server(scratch / "data") as server, chromium() as browser, browser.new_page() as page:
        hardships.wait_until_analysed(server, upload(server, "sperm", contents(30, 3)))
        page.goto(f"{server.url}/sperm?tab=gallery")
        page.locator(".tile").first.wait_for()
        page.wait_for_timeout(3000)
        waits = []
        for _ in range(100):
            waits.append(page.locator(".root").evaluate(TIME_A_KEY))
            page.wait_for_timeout(250)
    yield (
        "Key to next crop, four keys a second",
        "median {:.0f} ms, 95% within {:.0f} ms".format(*np.quantile(waits, [0.5, 0.95])),
    )


def ten_browsers(scratch, rounds=6):
    """Each labels a sample of its own, turns to the results and back, and pauses as people do.

    They have seen both tabs before, and start two seconds apart.
    """
    waits = []

    def timed(action, arrived):
        start = time.perf_counter()
        action()
        arrived.wait_for()
        waits.append(time.perf_counter() - start)
        time.sleep(np.random.default_rng().uniform(1, 4))

    def person(number):
        with chromium() as browser, browser.new_page() as page:
            page.set_default_timeout(300_000)
            page.goto(f"{server.url}/sperm?batch=1&sample=sample {number}&tab=results")
            page.locator(".js-plotly-plot").first.wait_for()
            page.get_by_role("tab", name="Gallery").click()
            page.locator(".tile").first.wait_for()
            together.wait()
            time.sleep(number * 2)
            for done in range(1, rounds + 1):
                timed(
                    lambda: page.keyboard.press("1"),
                    page.get_by_text(re.compile(rf"^{done} of \d+ labelled.*All saved")),
                )
                if done % 3 == 0:
                    timed(
                        page.get_by_role("tab", name="Results").click,
                        page.get_by_role("table").first,
                    )
                    timed(
                        page.get_by_role("tab", name="Gallery").click, page.locator(".tile").first
                    )
            expect(page.get_by_text(re.compile(rf"^{rounds} of \d+ labelled"))).to_be_visible()

    with Server(scratch / "data") as server:
        hardships.wait_until_analysed(server, upload(server, "sperm", contents(30, 10)))
        together = threading.Barrier(10, lambda: upload(server, "sperm", contents(600, 10)), 600)
        with ThreadPoolExecutor(10) as people:
            list(people.map(person, range(10)))
        stored = count_labels(Store(server.data))[1].total()
    within = f"{np.mean(np.array(waits) <= 1):.0%} of {len(waits)} actions within a second"
    within += f", 95% within {np.quantile(waits, 0.95):.1f} s"
    yield (
        "Ten browsers while a batch runs",
        f"{stored} of {10 * rounds} labels stored; {within}",
    )


def large_upload(scratch):
    with Server(scratch / "data") as server:
        upload(server, "sperm", contents(1, 1))
        before = peak_megabytes(server.process)
        upload(server, "sperm", {"large.tif": itertools.repeat(bytes(1_000_000), 5000)})
        yield (
            "The server's peak, before and after a 5 GB upload",
            f"{before:.0f} MB, {peak_megabytes(server.process):.0f} MB",
        )


def fifty_kills(scratch):
    found = []
    for kills in (0, 50):
        with Server(scratch / f"data {kills}") as server:
            batches = upload(server, "sperm", contents(30, 3)), upload(server, "sperm", {}, "busy")
            requests = hardships.work_to_do(server, *batches, contents(190, 10))
            with ThreadPoolExecutor() as pool:
                sending = pool.submit(hardships.send, server, requests, 0.25 * bool(kills))
                hardships.kill_at_random(server, kills, longest_wait=5)
                sending.result()
            found.append([hardships.tables(server, batch) for batch in batches])
    yield (
        "Fifty kills during 190 uploads and labels",
        "the same tables" if found[0] == found[1] else "OTHER TABLES",
    )


def large_zip(scratch):
    with zipfile.ZipFile(many := io.BytesIO(), "w") as archive:
        for number in range(200_000):
            archive.writestr(f"{number}.png", b"")
    with Server(scratch / "data") as server, server.client() as client:
        batch = upload(server, "sperm", {})
        psutil.Process(server.process.pid).rlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        answer = client.put(f"/api/batches/{batch}/files?name=a.zip", content=many.getvalue())
    yield (
        "A ZIP of 200,000 files, under a 1 GB cap",
        f"status {answer.status_code}, {answer.elapsed.total_seconds():.1f} s",
    )


PARTS = (
    thousand_fields,
    hundred_samples,
    next_crop,
    large_upload,
    large_zip,
    ten_browsers,
    fifty_kills,
)


def main(parts=PARTS):
    def rows():
        for part in parts:
            with tempfile.TemporaryDirectory() as scratch:
                yield from part(Path(scratch))

    print_table("The app and the commands", ["Work", "Result"], rows())
