"""What makes a sample: rules that go from a file's path to its sample's name."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

BY_FOLDER, BY_FILE, ALL_ONE = "folder", "file", "all"
RULE_PATTERN = rf"^({BY_FOLDER}|{BY_FILE}|{ALL_ONE}|(level|part):[1-9][0-9]?)$"
NAME_SEPARATORS = re.compile(r"[\s_-]+")
IMAGE_NUMBER = re.compile(r"#[0-9]+$")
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
    return {BY_FOLDER: name.rpartition("/")[0] or batch, BY_FILE: name, ALL_ONE: batch}[rule]


@dataclass(frozen=True)
class Naming:
    """A sample table's `files` come first; the rule names the samples of all others."""

    batch: str
    rule: str = BY_FOLDER
    files: Mapping[str, str] = field(default_factory=dict)

    def sample(self, name: str, time_point: int | None = None, slide: bool = False) -> str:
        """A whole slide is a sample of its own, unless the table or a rule says otherwise."""
        path = IMAGE_NUMBER.sub("", name)
        alone = path if slide and self.rule == BY_FOLDER else None
        sample = self.files.get(name) or self.files.get(path) or alone
        return at_time(sample or sample_of(name, self.rule, self.batch), time_point)


def at_time(sample: str, time_point: int | None) -> str:
    """Time points show the same objects again, so each is a sample of its own."""
    return f"{sample} (time {time_point})" if time_point else sample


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


def split_colours(text: str) -> tuple[str, ...]:
    """`Setup.colours` from a list with commas, in which a gap is a colour with no channel."""
    return tuple(part.strip() for part in text.split(",")) if text.strip() else ()


def _name_parts(name: str) -> list[str]:
    return [part for part in NAME_SEPARATORS.split(PurePosixPath(name).stem) if part]
