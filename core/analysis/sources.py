"""Which files of a folder are images to analyse, and which sample each belongs to."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath

from core.analysis.groups import GROUPS_FILE
from core.analysis.naming import Naming
from core.errors import ImageError
from core.imaging.files import check_size, open_scenes
from core.imaging.parts import group_parts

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
    slide: bool = False  #: a whole slide, which is a sample of its own
    large: bool = False
    #: If there is a file for each channel or plane: all of them, by name. `file` is the first.
    parts: Mapping[str, Path] = field(default_factory=dict, hash=False)

    @property
    def content(self) -> Path | Mapping[str, Path]:
        """What `Setup.read` takes."""
        return self.parts or self.file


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
    skipped_files = {path for path in visited if path.is_file()}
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
            if not is_companion(name) and real / file not in skipped_files:
                found[unicodedata.normalize("NFC", name)] = path
    return {name: found[name] for name in sorted(found, key=natural_order)}


def images_in(file: Path, name: str, naming: Naming) -> list[Source]:
    """A file's images: `name` alone, or `name#1`, `name#2`..."""
    with open_scenes(file) as scenes:
        check_size(min(scenes, key=lambda scene: scene.width * scene.height))
        images = [
            (scene, frame + 1 if scene.frames > 1 else None)
            for scene in scenes
            for frame in range(scene.frames)
        ]
    names = [name] if len(images) == 1 else [f"{name}#{n + 1}" for n in range(len(images))]
    return [
        Source(
            sample=naming.sample(names[index], time_point, scene.slide),
            name=names[index],
            file=file,
            index=index,
            time_point=time_point,
            slide=scene.slide,
            large=scene.large,
        )
        for index, (scene, time_point) in enumerate(images)
    ]


@dataclass(frozen=True)
class Duplicate:
    """A second copy of a file within one sample, which is not counted again."""

    sample: str
    name: str
    original: str


def find_sources(
    folder: Path, naming: Naming, skip: Collection[Path] = (), crops: bool = False
) -> Iterator[Source | Refusal | Duplicate]:
    """Every image below a folder.

    Among `crops`, every file is an image: none is joined to another or taken for a duplicate.
    """
    files = list_files(folder, skip)
    sets = {name: (name,) for name in files} if crops else group_parts(files)
    first_of_size: dict[tuple[str, tuple[int, ...]], str] = {}
    first_of_content: dict[tuple[str, tuple[bytes, ...]], str] = {}

    @cache
    def first_like(sample: str, name: str) -> str:
        content = tuple(_digest(files[part]) for part in sets[name])
        return first_of_content.setdefault((sample, content), name)

    for name, parts in sets.items():
        sample = naming.sample(name)
        try:
            sources = images_in(files[name], name, naming)
            # Only files of equal size are read through to compare them.
            sizes = tuple(files[part].stat().st_size for part in parts)
            rival, original = first_of_size.setdefault((sample, sizes), name), name
            if rival != name and not (crops or sources[0].slide):
                first_like(sample, rival)
                original = first_like(sample, name)
        except (ImageError, OSError) as error:
            yield Refusal(sample, name, str(error))
            continue
        if original != name:
            yield Duplicate(sample, name, original)
            continue
        joined = {part: files[part] for part in parts} if len(parts) > 1 else {}
        yield from (replace(source, parts=joined) for source in sources)


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
