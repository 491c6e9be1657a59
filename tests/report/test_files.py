import csv
import io
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader

from core.analysis.user_tables import read_table
from core.assays.exhibits import Table
from core.report.charts import ticks
from core.report.downloads import OBJECTS, PDF, SAMPLES, WORKBOOK, file_name
from core.report.layout import WIDTH, blocks
from core.report.tables import csv_bytes
from tests.helpers import pdf_text
from tests.made_up import made_up_image, made_up_results

NAMES = ["007", "1E5", "a,b", "=1+1", "<b>x", "![x](y)", "样本/größe é", "-a & b", "http://x.y"]


@pytest.fixture(scope="module")
def results():
    return made_up_results(
        [made_up_image(name, 3 + n, 20) for n, name in enumerate(NAMES)], "<i>Study"
    )


def test_names_stay_text_in_the_pdf(results):
    text = pdf_text(PDF.make(results)).replace(" ", "")
    assert all(name.replace(" ", "") in text for name in [*NAMES, "<i>Study"])


def test_names_stay_text_in_the_workbook(results):
    sheet = openpyxl.load_workbook(io.BytesIO(WORKBOOK.make(results)))["Samples"]
    cells = sheet["A"][1:]
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in cells} == {
        (n, "s", None) for n in NAMES
    }


def test_no_formula_runs_from_a_csv_and_we_read_our_own_back(results):
    for content in (SAMPLES.make(results), OBJECTS.make(results)):
        cells = [
            cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row
        ]
        assert not [cell for cell in cells if re.match("[=+@-]", cell)]
        assert {row["sample"] for row in read_table(content, "t", ["sample"])} == set(NAMES)


@given(st.floats(-1e15, 1e15))
def test_numbers_are_plain_decimals(number):
    cell = csv_bytes(pd.DataFrame({"a": [number]})).decode().split()[1]
    assert re.fullmatch(r"-?\d+(\.\d+)?", cell)
    assert float(cell) == pytest.approx(number, abs=1e-6)


def test_every_page_knows_the_number_of_pages():
    many = made_up_results(
        [made_up_image(f"a very long name {'x' * 90} {n}", 2, 5) for n in range(50)]
    )
    pages = PdfReader(io.BytesIO(PDF.make(many))).pages
    assert len(pages) > 3
    for number, page in enumerate(pages, 1):
        assert re.search(rf"Page {number} of\s*{len(pages)}\b", page.extract_text())


@given(st.integers(1, 30), st.integers(1, 120))
def test_no_table_is_wider_than_the_page(columns, letters):
    table = Table("t", ("w" * letters,) * columns, (("n" * letters, *["1,234.5"] * (columns - 1)),))
    assert max(block.wrap(WIDTH, 700)[0] for block in blocks([table], {})) <= WIDTH + 1e-6


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_an_axis_spans_its_values_in_a_few_steps(low, span):
    found = ticks(low, low + span)
    assert found[0] <= low + 1e-6 and low + span <= found[-1] + 1e-6
    assert 2 <= len(found) <= 9


def test_a_download_is_named_after_its_batch_without_its_markup():
    assert file_name('../a "b"\r\n样', "report.pdf") == "a-b-样-report.pdf"
