"""`groups.csv`: which training files belong together, such as one donor's."""

from collections.abc import Sequence
from pathlib import Path

from core.analysis.user_tables import keyword, read_table
from core.errors import TableError

GROUPS_FILE = "groups.csv"


def folder_groups(folder: Path, files: Sequence[str]) -> list[str] | None:
    """The group of each file (a path within `folder`), or None if there is no `groups.csv`."""
    tables = [path for path in folder.iterdir() if path.name.casefold() == GROUPS_FILE]
    return read_groups(tables[0].read_bytes(), files) if tables else None


def read_groups(content: bytes, files: Sequence[str]) -> list[str]:
    """The group of each file, from a table with the columns `file` and `group`."""
    groups: dict[str, str] = {}
    for row in read_table(content, GROUPS_FILE, ("file", "group")):
        file, group = row.path("file"), keyword(row["group"])
        if not file or not group:
            raise row.error("a file and its group are needed")
        if groups.setdefault(file, group) != group:
            raise row.error(f"{file} is in two groups")
    if missing := [file for file in files if file not in groups]:
        raise TableError(
            f"{GROUPS_FILE} has no row for {len(missing)} of the files, such as {missing[0]}. "
            "List every file by its path within the folder."
        )
    return [groups[file] for file in files]
