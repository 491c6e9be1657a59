"""Nikon ND2, through nd2."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from nd2 import ND2File

from core.imaging.lazy import project
from core.imaging.scene import Scene, dye_channels, picture, plausible, projection_notes
from core.records import Array, Image


@contextmanager
def open_scenes(stream: BinaryIO, path: Path | None) -> Iterator[list[Scene]]:
    with ND2File(cast(Any, stream)) as file:
        sizes, channels = file.sizes, file.metadata.channels or []
        calibrated = bool(channels) and channels[0].volume.axesCalibrated[0]
        um_per_px = plausible(file.voxel_size().x) if calibrated else None
        names = [channel.channel.name for channel in channels]
        stacks: dict[int, dict[int, list[int]]] = {}
        for number, place in enumerate(file.loop_indices):
            position = stacks.setdefault(place.get("P", 0), {})
            position.setdefault(place.get("T", 0), []).append(number)
        yield [
            Scene(
                width=sizes["X"],
                height=sizes["Y"],
                channels=sizes.get("C", 1) * sizes.get("S", 1),
                planes=sum(map(len, frames.values())),
                dtype=file.dtype.name,
                um_per_px=um_per_px,
                frames=len(frames),
                load=partial(_load, file, list(frames.values()), names),
                pixel_size_source="Nikon metadata",
            )
            for frames in stacks.values()
        ]


def _load(file: ND2File, frames: Sequence[list[int]], names: Sequence[str], frame: int) -> Image:
    pixels = project(_plane(file, number) for number in frames[frame])
    notes = projection_notes(len(frames[frame]))
    if file.is_rgb and pixels.shape[2] == 3:
        return picture(pixels[..., ::-1], notes)  # Stored as blue, green, red.
    return dye_channels(pixels, names, notes)


def _plane(file: ND2File, number: int) -> Array:
    height, width = file.sizes["Y"], file.sizes["X"]
    # A frame is a view of the mapped file, which is about to be closed.
    frame = np.array(file.read_frame(number)).reshape(file.sizes.get("C", 1), height, width, -1)
    return frame.transpose(1, 2, 0, 3).reshape(height, width, -1)
