"""What makes a sample: rules that go from a file's path to its sample's name."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from core.analysis.sources import folder_sample

BY_FOLDER, BY_FILE, ALL_ONE = "folder", "file", "all"
NAME_SEPARATORS = re.compile(r"[\s_-]+")
MOST_NAME_PARTS = 8


def shared_root(names: Collection[str]) -> str:
    """The one folder that was uploaded, with its `/`; or nothing if there were several."""
    roots = {"".join(name.partition("/")[:2]) for name in names}
    return roots.pop() if len(roots) == 1 and next(iter(roots)).endswith("/") else ""


def sample_of(name: str, rule: str, batch: str) -> str:
    """The sample of a path within a batch. Rules are as `offered_rules` gives them."""
    kind, _, number = rule.partition(":")
    if kind == "level":
        return "/".join(name.split("/")[:-1][: int(number)]) or batch
    if kind == "part":
        parts = _name_parts(name)
        return parts[int(number) - 1] if int(number) <= len(parts) else name
    return {BY_FOLDER: folder_sample(name, batch), BY_FILE: name, ALL_ONE: batch}[rule]


def offered_rules(names: Collection[str]) -> dict[str, str]:
    """The rules that make sense for these paths, each with its words."""
    rules = {BY_FOLDER: "Each folder"}
    for level in range(1, max((name.count("/") for name in names), default=0)):
        rules[f"level:{level}"] = f"Each folder at level {level}, with its subfolders"
    split = [_name_parts(name) for name in names]
    for index in range(min(MOST_NAME_PARTS, *map(len, split)) if split else 0):
        values = sorted({parts[index] for parts in split})
        if 1 < len(values) < len(names):
            rules[f"part:{index + 1}"] = (
                f"Part {index + 1} of the file name ({', '.join(values[:3])})"
            )
    return rules | {BY_FILE: "Each image", ALL_ONE: "All images together"}


def _name_parts(name: str) -> list[str]:
    return [part for part in NAME_SEPARATORS.split(PurePosixPath(name).stem) if part]
