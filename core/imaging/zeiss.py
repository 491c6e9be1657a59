"""Zeiss CZI, through czifile. The tiles of a mosaic are laid where the stage put them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from czifile import CziFile

from core.imaging.lazy import project, side_by_side
from core.imaging.scene import Scene, dye_channels, picture, plausible, projection_notes
from core.records import Array, Image

#: Compression codes that czifile does not decode itself.
ZSTD, ZSTD_WITH_HEADER = 5, 6


@contextmanager
def open_scenes(stream: BinaryIO, path: Path | None) -> Iterator[list[Scene]]:
    with CziFile(stream, multifile=False) as file:
        root = ElementTree.fromstring(file.metadata() or "<none/>")
        metres = root.findtext(".//Scaling/Items/Distance[@Id='X']/Value") or 0
        channels = root.findall(".//Information/Image/Dimensions/Channels/Channel")
        names = [channel.get("Name") for channel in channels]
        # The other blocks are a pyramid's smaller copies.
        blocks = [one for one in file.subblock_directory if one.stored_shape == one.shape]
        blocks.sort(key=lambda block: block.mosaic_index or 0)
        yield [_scene(one, plausible(float(metres) * 1e6), names) for one in _grouped(blocks, "S")]


def _scene(blocks: Sequence[Any], um_per_px: float | None, names: Sequence[str | None]) -> Scene:
    corners = np.array([_place(block, "YX") for block in blocks], np.int64)
    origin = corners.min(axis=0)
    height, width = ((corners + [one.shape[-3:-1] for one in blocks]).max(axis=0) - origin).tolist()
    channels, frames = _grouped(blocks, "C"), _grouped(blocks, "T")
    depth_axes = "".join(set(blocks[0].axes) - set("SCTYX0"))
    dtype = np.result_type(*{np.dtype(block.dtype).base for block in blocks})

    def plane(tiles: Sequence[Any]) -> Array:
        pixels = np.zeros((height, width, tiles[0].shape[-1]), dtype)
        for tile in tiles:
            top, left = _place(tile, "YX") - origin
            pixels[top : top + tile.shape[-3], left : left + tile.shape[-2]] = _decode(tile)
        return pixels

    return Scene(
        width=width,
        height=height,
        channels=sum(channel[0].shape[-1] for channel in channels),
        planes=len(_grouped(blocks, f"T{depth_axes}")),
        dtype=dtype.name,
        um_per_px=um_per_px,
        frames=len(frames),
        load=partial(_load, frames, depth_axes, plane, names),
        pixel_size_source="Zeiss metadata",
    )


def _load(frames: Any, depth_axes: str, plane: Any, names: Sequence[str | None], at: int) -> Image:
    stacks = [_grouped(channel, depth_axes) for channel in _grouped(frames[at], "C")]
    pixels = side_by_side(project(map(plane, stack)) for stack in stacks)
    notes = projection_notes(max(map(len, stacks)))
    if len(stacks) == 1 and pixels.shape[2] > 1:
        return picture(pixels, notes)
    return dye_channels(pixels, names, notes)


def _place(block: Any, axes: str) -> tuple[int, ...]:
    starts = dict(zip(block.axes, block.start, strict=True))
    return tuple(starts.get(axis, 0) for axis in axes)


def _grouped(blocks: Sequence[Any], axes: str) -> list[list[Any]]:
    groups: dict[tuple[int, ...], list[Any]] = {}
    for block in blocks:
        groups.setdefault(_place(block, axes), []).append(block)
    return [groups[place] for place in sorted(groups)]


def _decode(block: Any) -> Array:
    segment, shape = block.data_segment(), block.shape[-3:]
    if block.compression not in (ZSTD, ZSTD_WITH_HEADER):
        return segment.data().reshape(shape)
    # The header gives its own length, and whether all the low bytes come before the high ones.
    raw, dtype = segment.data(raw=True), np.dtype(block.dtype).base
    header = raw[: raw[0]] if block.compression == ZSTD_WITH_HEADER else b""
    size = int(np.prod(shape)) * dtype.itemsize
    data = np.frombuffer(imagecodecs.zstd_decode(raw[len(header) :], out=size), np.uint8)
    if header[1:3] == b"\1\1" and dtype.itemsize == 2:
        data = data.reshape(2, -1).T.ravel()
    pixels = data.view(dtype).reshape(shape)
    return pixels[..., 2::-1] if shape[2] >= 3 else pixels
