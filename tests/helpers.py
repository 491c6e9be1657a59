"""Small tools that many tests use."""

import io

import pandas as pd
from click.testing import CliRunner
from pypdf import PdfReader

from core.cli import main
from core.lab.batches import Settings, create_batch, get_batch
from core.lab.uploads import Incoming, add_file
from core.lab.worker import analyse_next


def run(*arguments):
    """A `microtally` command, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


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
