"""Tables that people write, as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from core.errors import TableError

#: Put before text in our own tables, where a spreadsheet would take it for a formula.
FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@])")


@dataclass(frozen=True)
class Row:
    """`cells` are by column name, in lower case with underscores; a missing cell is empty."""

    place: str  #: the table's name and the line, for messages
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, problem: str) -> TableError:
        return TableError(f"{self.place}: {problem}.")

    def path(self, column: str) -> str:
        return self[column].replace("\\", "/").removeprefix("./")


def read_table(content: bytes, name: str, columns: Collection[str]) -> list[Row]:
    """The rows below the header, wherever that stands, which must name all of `columns`."""
    try:
        text = unicodedata.normalize("NFC", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise TableError(f"{name} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    # A header of one column is found with any delimiter, so the one that splits it best wins.
    readings = [list(_lines(text, name, delimiter)) for delimiter in ",;\t"]
    headers = [
        (len(cells), -start, lines)
        for lines in readings
        for start, (_, cells) in enumerate(lines)
        if set(columns) <= set(map(_column_name, cells))
    ]
    if not headers:
        raise TableError(f"{name} needs a header line with the columns: {', '.join(columns)}.")
    _, start, lines = max(headers, key=lambda header: header[:2])
    (_, header), *body = lines[-start:]
    names = list(map(_column_name, header))
    if twice := [column for column in names if column and names.count(column) > 1]:
        raise TableError(f"{name} has two columns “{twice[0]}”.")
    rows = []
    for line, cells in body:
        row = Row(f"{name}, line {line}", dict(zip(names, cells, strict=False)))
        if any(cells[len(names) :]):
            raise row.error("there are more cells than the header has columns")
        if any(cells) and cells != header:
            rows.append(row)
    return rows


def keyword(cell: str) -> str:
    """What a typed word stays the same under: “Normal.” is “normal”, and 1.0 is 1."""
    plain = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain.removesuffix("."))


def _lines(text: str, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    table = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in table:
            yield table.line_num, [FORMULA_GUARD.sub("", cell.strip()) for cell in cells]
    except csv.Error as error:
        raise TableError(f"{name}, line {table.line_num}: {error}.") from error


def _column_name(cell: str) -> str:
    return keyword(cell).replace(" ", "_")
