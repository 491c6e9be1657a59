"""Measuring the objects of an image of any size, a window at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from core.analysis.observation import Observation, observe
from core.analysis.parallel import parallel_map
from core.assays.recipe import Assay
from core.imaging.display import within
from core.measure.intensity import mean_intensities
from core.measure.regions import Regions, measure_regions, regions_of
from core.measure.runs import Extents, Runs
from core.records import Array, Box, Image, Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Objects that start in one square of this side share a window, unless they are half as long.
SQUARE_PX = 2048
#: Nothing looks further from an object than a crop's corners do: so many of its lengths, plus the
#: least margin. The greatest margin keeps a shared window within `WINDOW_PX`.
MARGIN_LENGTHS, LEAST_MARGIN_PX, GREATEST_MARGIN_PX = 4, 16, 512
#: An object whose window has more pixels than this is measured on every second or third...
WINDOW_PX = 4096**2


@dataclass(frozen=True, eq=False)
class Measured:
    """Some of an image's objects, in the order of their ids, placed in the whole image."""

    extents: Extents
    observation: Observation
    intensities: Array  #: (objects, the file's channels): means above the background


def measure_objects(
    assay: Assay,
    image: Image,
    outlines: Runs,
    ids: Array | None = None,
    threads: int = 1,
    progress: Progress = no_progress,
) -> Iterator[Measured]:
    """Every object, or those with the `ids`, once each, in at least one instalment."""
    extents = outlines.extents
    rows = np.arange(len(extents.ids)) if ids is None else np.flatnonzero(np.isin(extents.ids, ids))

    def measured(part: Image, original: Image, regions: Regions, own: Array) -> Measured:
        observation = observe(assay, part, regions)
        intensities = mean_intensities(original.pixels, regions)
        if len(own) < len(regions):
            places = np.searchsorted(regions.ids, extents.ids[own])
            observation, intensities = observation.select(places), intensities[places]
        return Measured(extents.select(own), observation, intensities)

    def in_window(own: Array) -> Measured:
        box = _window(extents.boxes[own], image.shape)
        step = int(np.ceil(np.sqrt((box[2] - box[0]) * (box[3] - box[1]) / WINDOW_PX)))
        labels = outlines.labels(box, step)
        if step > 1:
            labels[labels != extents.ids[own]] = 0
            # However thin the object, one pixel of it is kept.
            x, y = outlines.inner_point(int(extents.ids[own[0]]))
            labels[(y - box[0]) // step, (x - box[1]) // step] = extents.ids[own[0]]
        part = image.part(box, step)
        original = image.original.part(box, step) if image.original else part
        found = measured(part, original, measure_regions(labels), own)
        return found if step == 1 else _at_full_size(found, step, image)

    if not image.large:
        yield measured(image, image.original or image, regions_of(outlines), rows)
        return
    groups = _neighbourhoods(extents.boxes, rows)
    for done, found in enumerate(in_threads(in_window, groups, threads), 1):
        progress(done / len(groups), "Measuring objects")
        yield found


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """A map that leaves the thread pools alone if it is to run within another's thread."""
    return map(function, items) if threads == 1 else parallel_map(function, items, threads)


def _neighbourhoods(boxes: Array, rows: Array) -> list[Array]:
    """The rows in groups that share a window, in reading order; one empty group if none."""
    long = (boxes[rows, 2:] - boxes[rows, :2]).max(axis=1) > SQUARE_PX // 2
    squares = boxes[rows[~long], :2] // SQUARE_PX @ [2**32, 1]
    order = np.argsort(squares, kind="stable")
    shared = np.split(rows[~long][order], np.flatnonzero(np.diff(squares[order])) + 1)
    return [*shared, *rows[long, None]]


def _window(boxes: Array, shape: tuple[int, int]) -> Box:
    if not len(boxes):
        return within((0, 0, LEAST_MARGIN_PX, LEAST_MARGIN_PX), shape)
    lengths = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)
    margins = np.minimum(LEAST_MARGIN_PX + MARGIN_LENGTHS * lengths, GREATEST_MARGIN_PX).astype(int)
    top, left = (boxes[:, :2] - margins).min(axis=0).tolist()
    bottom, right = (boxes[:, 2:] + margins).max(axis=0).tolist()
    return within((top, left, bottom, right), shape)


def _at_full_size(found: Measured, step: int, image: Image) -> Measured:
    observation = found.observation.enlarged(step)
    values = {**observation.values, "area_px": found.extents.area}
    return replace(
        found, observation=replace(observation, values=values, um_per_px=image.um_per_px)
    )
