"""Images that a microscope saved as one file per channel or plane: `cell_z03_ch00.tif`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

from core.errors import ImageError
from core.imaging.files import read_image
from core.imaging.lazy import pointwise, project, side_by_side
from core.imaging.scene import dye_channels, projection_notes
from core.imaging.tiff import MISSING_NOTE
from core.records import Array, Image

#: A bare `c01` counts only beside a plane's number: alone, it may be a well or a control.
CHANNEL = re.compile(r"(?:(?<![a-z0-9])(?:channel|ch)|(?<=\d)ch)(\d{1,3})(?!\d)", re.I)
PLANE = re.compile(r"(?:(?<![a-z0-9])|(?<=[a-z]\d\d))z(\d{1,5})(?=c\d|ch\d|[^a-z0-9]|$)", re.I)
BARE_CHANNEL = re.compile(r"(?<=\0z\0)[_-]?c(\d{1,2})(?!\d)", re.I)


def group_parts(names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Sort paths within a batch into images: each one's name, and the files that make it.

    Files in one folder whose names differ only in a channel's or a plane's number are one
    image, named after the first of them. Any other file is alone, under its own name.
    """
    sets: dict[str, dict[tuple[int, int], str]] = {}
    for name in names:
        rest, channel, plane = _parse(name)
        if (channel, plane) in sets.get(rest, ()):  # `ch1` beside `ch01`
            rest = name
        sets.setdefault(rest, {})[channel, plane] = name
    return {
        parts[min(parts)]: tuple(parts[place] for place in sorted(parts)) for parts in sets.values()
    }


def set_name(name: str) -> str | None:
    """What the names of one image's files share; None if the name numbers no channel or plane."""
    rest = _parse(name)[0]
    return None if rest == name else rest.replace("\0", "*")


def read_parts(files: Mapping[str, Path | bytes], index: int = 0) -> Image:
    """Join the files of one image, given by their names. Planes give their maximum projection."""
    if len(files) == 1:
        return read_image(next(iter(files.values())), index)
    names = {_parse(name)[1:]: name for name in files}
    channels, planes = (sorted(set(numbers)) for numbers in zip(*names, strict=True))
    if missing := [place for place in product(channels, planes) if place not in names]:
        channel, plane = missing[0]
        more = f", and {len(missing) - 1} more" * (len(missing) > 1)
        raise ImageError(f"its set lacks the file for plane {plane} of channel {channel}{more}")
    first_name = names[min(names)]
    first = _read_part(files, first_name, index)

    def read(name: str) -> Array:
        image = first if name == first_name else _read_part(files, name, index)
        if image.shape != first.shape:
            sizes = ["{1} × {0}".format(*one.shape) for one in (first, image)]
            raise ImageError(
                f"{first_name} and {name} are named as parts of one image, but are "
                f"{' and '.join(sizes)} pixels; rename them"
            )
        # A channel that was exported in a false colour has its levels in the strongest primary.
        return pointwise(_strongest, image.pixels) if len(channels) > 1 else image.pixels

    pixels = side_by_side(
        project(read(names[channel, plane]) for plane in planes) for channel in channels
    )
    labels = [_channel_label(names[channel, planes[0]]) for channel in channels]
    joined = dye_channels(pixels, labels if len(channels) > 1 else first.channel_names)
    notes = (
        f"one image from {len(files)} files, one for each "
        + " and ".join(["channel"] * (len(channels) > 1) + ["plane"] * (len(planes) > 1)),
        *projection_notes(len(planes)),
        *(note for note in first.notes if not note.startswith(MISSING_NOTE)),
    )
    return replace(first, pixels=joined.pixels, channel_names=joined.channel_names, notes=notes)


def _read_part(files: Mapping[str, Path | bytes], name: str, index: int) -> Image:
    try:
        return read_image(files[name], index)
    except ImageError as error:
        raise ImageError(f"its part {name}: {error}") from error


def _strongest(pixels: Array) -> Array:
    return pixels.max(axis=2, keepdims=True)


def _channel_label(name: str) -> str:
    found = list(CHANNEL.finditer(name.rpartition("/")[2]))
    return found[-1][0] if found else f"c{_parse(name)[1]}"


def _parse(name: str) -> tuple[str, int, int]:
    """A path without its channel's and plane's numbers, and those; -1 for one that it lacks."""
    folder, slash, file = name.rpartition("/")
    numbers = {"z": -1, "c": -1}
    for pattern, kind in ((PLANE, "z"), (BARE_CHANNEL, "c"), (CHANNEL, "c")):
        if numbers[kind] < 0 and (found := list(pattern.finditer(file))):
            numbers[kind] = int(found[-1][1])
            file = f"{file[: found[-1].start()]}\0{kind}\0{file[found[-1].end() :]}"
    return folder + slash + file, numbers["c"], numbers["z"]
