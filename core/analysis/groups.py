"""`groups.csv`: which training files belong together, such as one donor's."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from core.errors import TrainingError

GROUPS_FILE = "groups.csv"


def folder_groups(folder: Path, files: Sequence[str]) -> list[str] | None:
    """The group of each file (a path within `folder`), or None if there is no `groups.csv`."""
    table = folder / GROUPS_FILE
    return read_groups(table.read_bytes(), files) if table.exists() else None


def read_groups(content: bytes, files: Sequence[str]) -> list[str]:
    """The group of each file, from a table with the columns `file` and `group`."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TrainingError(f"{GROUPS_FILE} is not UTF-8. Save it as “CSV UTF-8”.") from error
    groups: dict[str, str] = {}
    for line, file, group in _rows(text):
        file = file.replace("\\", "/").removeprefix("./")
        if not file or not group:
            raise TrainingError(f"{GROUPS_FILE}, line {line}: a file and its group are needed.")
        if groups.setdefault(file, group) != group:
            raise TrainingError(f"{GROUPS_FILE}, line {line}: {file} is in two groups.")
    if missing := [file for file in files if file not in groups]:
        raise TrainingError(
            f"{GROUPS_FILE} has no row for {len(missing)} of the files, such as {missing[0]}. "
            "List every file by its path within the folder."
        )
    # Spreadsheets and people vary the letter case of one name.
    return [groups[file].casefold() for file in files]


def _rows(text: str) -> list[tuple[int, str, str]]:
    """Line number, file and group of each row below the header, wherever that stands."""
    for delimiter in ",;\t":
        table = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        for row in table:
            header = [cell.strip().casefold() for cell in row]
            if "file" in header and "group" in header:
                file, group = header.index("file"), header.index("group")
                rows = ([cell.strip() for cell in row] + [""] * len(header) for row in table)
                return [(table.line_num, row[file], row[group]) for row in rows if any(row)]
    raise TrainingError(f"{GROUPS_FILE} needs a header line with the columns “file” and “group”.")
