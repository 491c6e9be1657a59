"""The files that a batch's results go out as."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from core.analysis.results import Results
from core.report.pdf import report_pdf
from core.report.tables import comparisons_table, csv_bytes, samples_table

LONGEST_FILE_NAME = 80
#: The further file of a released report.
EVIDENCE_FILE = "evidence.zip"
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@dataclass(frozen=True)
class Download:
    file: str
    title: str
    media_type: str
    make: Callable[[Results], bytes]


def file_name(batch: str, file: str) -> str:
    """A name that tells downloads of several batches apart."""
    return "-".join([*re.findall(r"\w+", batch), file])[-LONGEST_FILE_NAME:]


def _csv(file: str, title: str, table: Callable[[Results], pd.DataFrame]) -> Download:
    return Download(file, f"{title} (CSV)", "text/csv", lambda results: csv_bytes(table(results)))


def _workbook(results: Results) -> bytes:
    from core.report.workbook import report_xlsx  # Commands seldom need it.

    return report_xlsx(results)


PDF = Download("report.pdf", "PDF report", "application/pdf", report_pdf)
SAMPLES = _csv("samples.csv", "Samples", samples_table)
OBJECTS = _csv("objects.csv", "Objects", lambda results: results.objects)
COMPARISONS = _csv("comparisons.csv", "Groups", comparisons_table)
WORKBOOK = Download("report.xlsx", "Excel workbook", XLSX_TYPE, _workbook)
ALL = {one.file: one for one in (PDF, SAMPLES, OBJECTS, COMPARISONS, WORKBOOK)}


def downloads(results: Results, workbook: bool = True) -> list[Download]:
    return [
        PDF,
        SAMPLES,
        OBJECTS,
        *[COMPARISONS] * (len(results.table.groups) > 1),
        *[WORKBOOK] * workbook,
    ]
