"""The files that a batch's results go out as."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from core.analysis.results import Results
from core.report.pdf import report_pdf
from core.report.tables import objects_csv, samples_csv

LONGEST_FILE_NAME = 80


@dataclass(frozen=True)
class Download:
    file: str
    title: str
    media_type: str
    make: Callable[[Results], bytes]

    def file_for(self, batch: str) -> str:
        """A name that tells downloads of several batches apart."""
        words = re.findall(r"\w+", batch)
        return "-".join([*words, self.file])[-LONGEST_FILE_NAME:]


DOWNLOADS = (
    Download("report.pdf", "PDF report", "application/pdf", report_pdf),
    Download("samples.csv", "Samples (CSV)", "text/csv", samples_csv),
    Download("objects.csv", "Objects (CSV)", "text/csv", objects_csv),
)
