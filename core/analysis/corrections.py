"""Remove, add, split and merge objects. Where new outlines already agree, nothing is changed."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from core.analysis.areas import bounds, ids_at, inside, laid_over, only, placed, polygon_runs
from core.analysis.marks import CORRECTIONS, LOOPS, Mark
from core.errors import MicrotallyError
from core.imaging.display import Box
from core.measure.runs import Runs
from core.records import Array

#: Objects are split and merged within their box, which may hold this many pixels.
LARGEST_BOX_PX = 16_000_000
#: What a drawn object leaves of another is a sliver if under this share of its old thickness.
SLIVER_SHARE = 0.5
THICKNESS_GRID_PX = 512
#: A bridge between merged objects holds the pixels whose way across is this much over the gap.
BRIDGE_SLACK_PX = 2.0
LINE_SPACING_PX = 0.5


def anchored(mark: Mark, mask: Runs) -> Mark:
    """A new mark, tied to the objects that it was drawn on. Says why if it would do nothing."""
    anchors: list[tuple[int, int]] = []
    if mark.kind in LOOPS:
        if not len(polygon_runs(mask.shape, mark.points).table):
            raise MicrotallyError("That encloses nothing. Hold the button down and draw a loop.")
    elif mark.kind in CORRECTIONS:
        met = ids_at(mask, mark.walk(LINE_SPACING_PX))
        ids, lengths = np.unique(met[met > 0], return_counts=True)
        if len(ids) < 2 and mark.kind == "merge":
            raise MicrotallyError("To merge objects, draw a line from one into the other.")
        if not len(ids):
            raise MicrotallyError(f"There is no object there to {mark.kind}.")
        if mark.kind == "split":
            anchors = _sides(only(mask, ids[lengths.argmax()]), mark)
        else:
            anchors = [mask.inner_point(number) for number in ids]
        if mark.kind == "merge":
            _check_size(only(mask, ids))
    return replace(mark, anchors=tuple(anchors))


def corrected(mask: Runs, marks: Iterable[Mark]) -> Runs:
    """Outlines with the corrections among `marks`, in order. Other objects keep their ids."""
    spare = int(mask.table[:, 3].max(initial=0))
    for mark in marks:
        if mark.kind not in CORRECTIONS:
            continue
        under = ids_at(mask, mark.anchors)
        ids = np.unique(under[under > 0])
        if mark.kind == "remove":
            mask = only(mask, ids, invert=True)
        elif mark.kind == "add":
            spare += 1
            mask = _added(mask, polygon_runs(mask.shape, mark.points, spare))
        elif mark.kind == "merge" and len(ids) > 1:
            mask = _merged(mask, ids)
        elif mark.kind == "split" and len(ids) == 1 and under.all():
            spare += 1
            mask = laid_over(mask, _split_off(only(mask, ids), mark, spare))
    return mask


def _added(mask: Runs, drawn: Runs) -> Runs:
    """Drawing round an object again replaces it; a neighbour only loses the overlap."""
    after = laid_over(mask, drawn)
    slivers = []
    for number in np.unique(inside(mask, drawn).table[:, 3]):
        top, left, bottom, right = box = bounds(only(mask, number))
        step = math.ceil(max(bottom - top, right - left) / THICKNESS_GRID_PX)
        old, new = (_depths(one.labels(box, step) == number).max() for one in (mask, after))
        if new < SLIVER_SHARE * old:
            slivers.append(number)
    return only(after, slivers, invert=True)


def _merged(mask: Runs, ids: Array) -> Runs:
    """One object in one piece, unless other objects lie in between."""
    parts = only(mask, ids)
    if _too_large(box := bounds(parts)):
        return mask
    labels = mask.labels(box)
    whole = labels == ids[0]
    while (rest := np.isin(labels, ids) & ~whole).any():
        from_whole = ndimage.distance_transform_edt(~whole)
        nearest = labels == labels[rest][from_whole[rest].argmin()]
        gap = from_whole[nearest].min()
        way = from_whole + ndimage.distance_transform_edt(~nearest)
        whole |= nearest | ((way <= gap + BRIDGE_SLACK_PX) & (labels == 0) & (gap > 1))
    return laid_over(mask, placed(whole * ids[0], box, mask.shape))


def _sides(one: Runs, mark: Mark) -> list[tuple[int, int]]:
    """The deepest pixel of the two largest pieces into which a line cuts an object."""
    _check_size(one)
    box = bounds(one)
    pieces = _pieces(one.labels(box) > 0, box, mark)
    sizes = np.bincount(pieces.ravel())[1:]
    if len(sizes) < 2 or len(set(mark.points)) < 2:
        raise MicrotallyError("To split an object, draw a line right across it.")
    deepest = (_depths(pieces == index + 1).argmax() for index in np.argsort(-sizes)[:2])
    places = (divmod(int(place), pieces.shape[1]) for place in deepest)
    return [(box[1] + x, box[0] + y) for y, x in places]


def _split_off(one: Runs, mark: Mark, number: int) -> Runs:
    """The part of an object on the second anchor's side, under a new id. No pixel is lost."""
    if _too_large(box := bounds(one)):
        return only(one, [])
    body = one.labels(box) > 0
    pieces = _pieces(body, box, mark)
    kept, parted = ((y - box[0], x - box[1]) for x, y in mark.anchors)
    seeds = np.zeros(body.shape, np.uint8)
    if 0 != pieces[kept] != pieces[parted] != 0:
        seeds[pieces == pieces[kept]], seeds[pieces == pieces[parted]] = 1, 2
    else:  # New outlines run round the line's end.
        seeds[kept], seeds[parted] = 1, 2
    rows, columns = ndimage.distance_transform_edt(seeds == 0, None, False, True)
    return placed((body & (seeds[rows, columns] == 2)) * number, box, one.shape)


def _pieces(body: Array, box: Box, mark: Mark) -> Array:
    """Number what a line leaves of a body. An end that stops inside goes on to the outline."""
    line = mark.walk(LINE_SPACING_PX) - (box[1], box[0])

    def on_body(points: Array) -> Array:
        return ndimage.map_coordinates(body, points.T[::-1], order=0, mode="grid-constant")

    parts = [line]
    steps = np.arange(0, math.hypot(*body.shape), LINE_SPACING_PX)[:, None]
    for end, back in ((line[0], line[len(line) // 2]), (line[-1], line[(len(line) - 1) // 2])):
        onwards = end + steps * (end - back) / max(math.dist(end, back), 1e-9)
        parts.append(onwards[np.logical_and.accumulate(on_body(onwards))])
    line = np.concatenate(parts)
    x, y = np.floor(line[on_body(line)] + 0.5).astype(int).T
    cut = body.copy()
    cut[y, x] = False
    return ndimage.label(cut)[0]


def _depths(body: Array) -> Array:
    return ndimage.distance_transform_edt(np.pad(body, 1))[1:-1, 1:-1]


def _too_large(box: Box) -> bool:
    return (box[2] - box[0]) * (box[3] - box[1]) > LARGEST_BOX_PX


def _check_size(objects: Runs) -> None:
    if _too_large(bounds(objects)):
        raise MicrotallyError(
            f"Only what fits in {LARGEST_BOX_PX // 10**6} megapixels can be split or merged. "
            "Remove it and draw round it instead."
        )
