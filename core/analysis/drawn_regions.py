"""Regions that are left out, or are samples of their own. An object lies where its centre does."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from core.analysis.areas import ids_at, inside, laid_over, only, pixel_count, polygon_runs
from core.analysis.marks import LEAVING, Mark
from core.analysis.pipeline import LEFT_OUT, ImageResult, LeftOut
from core.measure.runs import Runs
from core.records import Array


def with_left_out(result: ImageResult, marks: Iterable[Mark]) -> ImageResult:
    """A result less what `marks` leave out. Where they overlap, an object goes to the first."""
    exclusions, left_out, gone = result.exclusions.copy(), [], only(result.mask, [])
    for mark in marks:
        if mark.kind in LEAVING:
            area = _area(result, mark)
            taken = _lying_in(result, area) & (exclusions != LEFT_OUT)
            exclusions[taken], gone = LEFT_OUT, laid_over(gone, area)
            left_out.append(LeftOut(mark.text, mark.kind == "leave field", int(taken.sum())))
    if not left_out:
        return result
    return replace(
        result,
        exclusions=exclusions,
        left_out=tuple(left_out),
        field_px=result.field_px - pixel_count(gone),
        # A crop with no outline has a stand-in for one, which covers nothing.
        covered_px=max(result.covered_px - pixel_count(inside(result.mask, gone)), 0),
    )


def region_names(
    result: ImageResult, marks: Iterable[Mark], kinds: Collection[str] = ("sample",)
) -> Array:
    """For each object, the text of the first mark of these kinds that it lies in, or ""."""
    names = np.full(len(result.ids), "", object)
    for mark in marks:
        if mark.kind in kinds:
            names[_lying_in(result, _area(result, mark)) & (names == "")] = mark.text
    return names


def _area(result: ImageResult, mark: Mark) -> Runs:
    height, width = shape = result.mask.shape
    field = (0, 0), (width, 0), (width, height), (0, height)
    return polygon_runs(shape, field if mark.kind == "leave field" else mark.points)


def _lying_in(result: ImageResult, area: Runs) -> Array:
    return ids_at(area, result.measures[:, :2]) > 0


def split_by_region(result: ImageResult, marks: Sequence[Mark]) -> dict[str, ImageResult]:
    """The objects of each region that is a sample, by its name; and under "" all the others."""
    names, areas = region_names(result, marks), Counter[str]()
    for mark in marks:
        areas[mark.text] += pixel_count(_area(result, mark))
    areas[""] = max(result.field_px - areas.total(), 0)
    sizes = np.nan_to_num(result.measures[:, result.columns.index("area_px")])
    by_object = "ids", "boxes", "exclusions", "measures", "probabilities", "conditions"
    return {
        name: replace(
            result,
            **{part: getattr(result, part)[names == name] for part in by_object},
            field_px=area,
            covered_px=min(
                int(sizes[(names == name) & (result.exclusions != LEFT_OUT)].sum()), area
            ),
            left_out=() if name else result.left_out,
        )
        for name, area in areas.items()
    }
