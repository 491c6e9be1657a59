"""Leica LIF, through liffile. Each tile of an unmerged tile scan is a scene."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from liffile import LifFile

from core.imaging.lazy import project, side_by_side
from core.imaging.limits import check_images
from core.imaging.scene import Scene, dye_channels, picture, plausible, projection_notes
from core.records import Image


@contextmanager
def open_scenes(stream: BinaryIO, path: Path | None) -> Iterator[list[Scene]]:
    with LifFile(stream) as file:
        # Lifetime histograms and line scans are not pictures.
        images = [one for one in file.images if not one.is_flim and {"X", "Y"} <= set(one.sizes)]
        check_images(sum(image.sizes.get("M", 1) for image in images))
        yield [_scene(image, tile) for image in images for tile in range(image.sizes.get("M", 1))]


def _scene(image: Any, tile: int) -> Scene:
    sizes, metres = image.sizes, image.coords.get("X", ())
    depths = {axis: size for axis, size in sizes.items() if axis not in set("MTCYXS")}
    frames = sizes.get("T", 1)
    return Scene(
        *(sizes["X"], sizes["Y"], sizes.get("C", 1) * sizes.get("S", 1)),
        *(math.prod(depths.values()) * frames, image.dtype.name),
        um_per_px=plausible(abs(metres[1] - metres[0]) * 1e6) if len(metres) > 1 else None,
        frames=frames,
        load=partial(_load, image, depths, tile),
        pixel_size_source="Leica metadata",
    )


def _load(image: Any, depths: Mapping[str, int], tile: int, frame: int) -> Image:
    def plane(channel: int, depth: tuple[int, ...]) -> Any:
        place = {"M": tile, "T": frame, "C": channel, **dict(zip(depths, depth, strict=True))}
        return np.atleast_3d(image.frame(**{a: i for a, i in place.items() if a in image.sizes}))

    pixels = side_by_side(
        project(plane(channel, depth) for depth in product(*map(range, depths.values())))
        for channel in range(image.sizes.get("C", 1))
    )
    notes = projection_notes(math.prod(depths.values()))
    if "S" in image.sizes and "C" not in image.sizes:
        return picture(pixels, notes)
    # Leica knows a channel by the colour that it is shown in.
    names = [channel.get("LUTName") for channel in image.xml_element.iter("ChannelDescription")]
    return dye_channels(pixels, names, notes)
