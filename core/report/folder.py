"""Write a batch's results into a folder."""

from contextlib import suppress
from pathlib import Path

from core.analysis.label_table import SPOT_CHECK_FILE, read_labels, spot_check_table
from core.analysis.results import Results
from core.errors import TableError
from core.report.downloads import ALL, downloads
from core.report.tables import csv_bytes


def write_results(results: Results, folder: Path, workbook: bool = False) -> None:
    """The PDF and the tables. A `spot_check.csv` that someone has filled in is left as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    made = {download.file: download.make(results) for download in downloads(results, workbook)}
    for name in ALL:
        if name in made:
            (folder / name).write_bytes(made[name])
        else:  # One from an earlier run would contradict the others.
            (folder / name).unlink(missing_ok=True)
    draw = folder / SPOT_CHECK_FILE
    with suppress(TableError):  # If it cannot be read, a person has been at it.
        if not (draw.exists() and read_labels(draw.read_bytes(), draw.name)):
            draw.write_bytes(csv_bytes(spot_check_table(results)))
