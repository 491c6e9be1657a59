"""Which files of a folder are images to analyse, and which sample each belongs to."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from core.analysis.groups import GROUPS_FILE
from core.errors import ImageError
from core.imaging.files import open_scenes

TRUTH_FILE = "truth.csv"
MODEL_SUFFIX = ".model"
#: What operating systems, and Microtally itself, leave among the images.
COMPANIONS = {"thumbs.db", "desktop.ini", "__macosx", GROUPS_FILE, TRUTH_FILE}


@dataclass(frozen=True)
class Source:
    """One image: the `index`-th in `file`. `name` is its path in the batch, with `/`."""

    sample: str
    name: str
    file: Path
    index: int = 0
    time_point: int | None = None  #: from 1, if the file is a time series


@dataclass(frozen=True)
class Refusal:
    """A file that was not analysed, and why."""

    sample: str
    name: str
    cause: str


def is_companion(name: str) -> bool:
    """Whether a path within a batch is a hidden or system file, or lies in such a folder."""
    parts = PurePosixPath(name.casefold()).parts
    return name.endswith(MODEL_SUFFIX) or any(
        part in COMPANIONS or part.startswith(".") for part in parts
    )


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts `dose 2` before `dose 10`."""
    parts = re.findall(r"([0-9]{1,18})|([^0-9]+)", name)
    return [(int(digits), digits) if digits else (-1, text.casefold()) for digits, text in parts]


def list_files(folder: Path, skip: Collection[Path] = ()) -> dict[str, Path]:
    """The files below a folder by their path within it, without companions or what is in `skip`."""
    found = {}
    visited = {path.resolve() for path in skip} - {folder.resolve()}
    for parent, subfolders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        for file in files:
            path = Path(parent, file)
            name = os.fsencode(path.relative_to(folder).as_posix()).decode(
                errors="backslashreplace"
            )
            if not is_companion(name):
                found[unicodedata.normalize("NFC", name)] = path
    return {name: found[name] for name in sorted(found, key=natural_order)}


def folder_sample(name: str, batch: str) -> str:
    """The sample of a file: the folder that it lies in, or the batch itself if it lies loose."""
    return name.rpartition("/")[0] or batch


def at_time(sample: str, time_point: int | None) -> str:
    """Time points show the same objects again, so each is a sample of its own."""
    return f"{sample} (time {time_point})" if time_point else sample


def images_in(file: Path, name: str, sample: str) -> list[Source]:
    """A file's images: `name` alone, or `name#1`, `name#2`..."""
    with open_scenes(file) as scenes:
        times = [
            t + 1 if scene.frames > 1 else None for scene in scenes for t in range(scene.frames)
        ]
    return [
        Source(
            at_time(sample, time_point),
            name if len(times) == 1 else f"{name}#{index + 1}",
            file,
            index,
            time_point,
        )
        for index, time_point in enumerate(times)
    ]


@dataclass(frozen=True)
class Duplicate:
    """A second copy of a file within one sample, which is not counted again."""

    sample: str
    name: str
    original: str


def find_sources(
    folder: Path, skip: Collection[Path] = (), keep_duplicates: bool = False
) -> Iterator[Source | Refusal | Duplicate]:
    """Every image below a folder, each innermost subfolder being a sample."""
    seen: dict[tuple[str, bytes], str] = {}
    for name, file in list_files(folder, skip).items():
        sample = folder_sample(name, folder.resolve().name)
        try:
            sources = images_in(file, name, sample)
        except ImageError as error:
            yield Refusal(sample, name, str(error))
            continue
        with file.open("rb") as stream:
            original = seen.setdefault(
                (sample, hashlib.file_digest(stream, "sha256").digest()), name
            )
        if original == name or keep_duplicates:
            yield from sources
        else:
            yield Duplicate(sample, name, original)
