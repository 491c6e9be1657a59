"""The files that a batch's results go out as."""

from collections.abc import Callable
from dataclasses import dataclass

from core.analysis.results import Results
from core.report.pdf import report_pdf
from core.report.tables import objects_csv, samples_csv


@dataclass(frozen=True)
class Download:
    file: str
    title: str
    media_type: str
    make: Callable[[Results], bytes]


DOWNLOADS = (
    Download("report.pdf", "PDF report", "application/pdf", report_pdf),
    Download("samples.csv", "Samples (CSV)", "text/csv", samples_csv),
    Download("objects.csv", "Objects (CSV)", "text/csv", objects_csv),
)
