"""All of a batch's tables in one Excel workbook."""

import io

import pandas as pd
from xlsxwriter import Workbook

from core import __version__
from core.analysis.results import Results
from core.report.sections import methods_paragraph
from core.report.tables import DECIMALS, comparisons_table, samples_table

ROWS_PER_SHEET = 1_048_575
NARROWEST, WIDEST = 9, 60
#: Text stays text, whatever it looks like.
OPTIONS = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}


def report_xlsx(results: Results) -> bytes:
    heading = results.heading
    about = {
        "Batch": results.title,
        "Lab": heading.lab,
        "Operator": heading.operator,
        "Status": heading.status,
        "Figure": results.setup.assay.caveat,
        "Methods": methods_paragraph(results, __version__),
    }
    sheets = {"Samples": samples_table(results)}
    if results.comparisons:
        sheets["Comparisons"] = comparisons_table(results)
    for part, start in enumerate(range(0, max(len(results.objects), 1), ROWS_PER_SHEET), 1):
        name = "Objects" if part == 1 else f"Objects {part}"
        sheets[name] = results.objects[start : start + ROWS_PER_SHEET]
    sheets["About"] = pd.DataFrame(
        [row for row in about.items() if row[1]], columns=["item", "text"]
    )
    file = io.BytesIO()
    with Workbook(file, OPTIONS) as book:
        for name, table in sheets.items():
            _add_sheet(book, name, table.round(DECIMALS))
    return file.getvalue()


def _add_sheet(book: Workbook, name: str, table: pd.DataFrame) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    sheet.freeze_panes(1, 1)
    kinds = {"f": sheet.write_number, "i": sheet.write_number, "b": sheet.write_boolean}
    writers = [kinds.get(dtype.kind, sheet.write_string) for dtype in table.dtypes]
    for column, (title, cells) in enumerate(table.items()):
        longest = max(len(str(cell)) for cell in [title, *cells[:50]])
        sheet.set_column(column, column, min(max(longest + 2, NARROWEST), WIDEST))
        sheet.write_string(0, column, title, bold)
    for row, cells in enumerate(table.itertuples(index=False, name=None), 1):
        for column, cell in enumerate(cells):
            if cell == cell and cell != "":  # Only NaN differs from itself.
                writers[column](row, column, cell)
