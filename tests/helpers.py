"""Small tools that many tests use."""

import io

import pandas as pd
from click.testing import CliRunner
from pypdf import PdfReader

from core.cli import main
from core.lab.batches import Settings, create_batch, get_batch
from core.lab.classes import list_classes
from core.lab.gallery import QUEUE, gallery_page
from core.lab.labels import NewLabel, add_labels
from core.lab.results import batch_results
from core.lab.uploads import Incoming, add_file
from core.lab.worker import analyse_next


def run(*arguments, typed=None):
    """A `microtally` command, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), typed, catch_exceptions=False)


def pdf_text(content):
    """All of a PDF's words, with single spaces between them."""
    pages = PdfReader(io.BytesIO(content)).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())


def screen_table(page, title):
    table = page.get_by_role("table", name=title).first
    header, *rows = table.evaluate(
        "t => [...t.rows].map(r => [...r.cells].map(c => c.textContent))"
    )
    return pd.DataFrame(rows, columns=header)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def add_files(store, batch_id, files):
    for name, content in files.items():
        with Incoming(store.files) as incoming:
            incoming.write(content)
            add_file(store, get_batch(store, batch_id), name, incoming)


def analyse_all(store):
    while analyse_next(store):
        pass


def analysed_batch(store, files, assay="sperm", **settings):
    """Upload `files`, contents by path, and do the worker's jobs here."""
    batch_id = create_batch(store, Settings("batch", assay, **settings))
    add_files(store, batch_id, files)
    analyse_all(store)
    return batch_id


def class_ids(store, assay="sperm"):
    return {kind.name: kind.id for kind in list_classes(store, assay).values()}


def label_queue(store, batch_id, names, view=QUEUE):
    """Give the first objects of a queue these classes, and return those objects."""
    batch = batch_results(store, batch_id)
    items, ids = (
        gallery_page(batch, view, None, len(names)).items,
        class_ids(store, batch.batch.assay),
    )
    add_labels(
        store, [NewLabel(i.image, i.x, i.y, ids[n]) for i, n in zip(items, names, strict=False)]
    )
    return items


def download(page, title):
    with page.expect_download() as arrival:
        page.get_by_role("button", name=title).click()
    return arrival.value.path().read_bytes()


def settle(page):
    """Wait until the screen has been drawn again after the last action."""
    page.wait_for_timeout(300)
    page.wait_for_selector("[data-test-script-state=notRunning]")
