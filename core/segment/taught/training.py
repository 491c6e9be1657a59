"""From lessons to a segmenter."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from core.errors import TrainingError
from core.records import GREY, Progress, no_progress
from core.segment.taught.grid import for_kernels
from core.segment.taught.lessons import BACKGROUND, BOUNDARY, OBJECT, Lesson
from core.segment.taught.levels import survey
from core.segment.taught.network import Sheet
from core.segment.taught.segmenter import (
    COARSEST_STEP,
    MOST_SMOOTHING_CELLS,
    NETWORKS,
    Outlining,
    Segmenter,
)
from core.segment.taught.sizes import Size, painted_size, stroke_size, typical_size
from core.segment.taught.tuning import fit_gains, tune_outlining

METHOD_NAMES = (*NETWORKS,)
#: The diameter that a typical object has on the working grid.
OBJECT_CELLS = {"perceptron": 16.0, "unet": 24.0}
#: Past this step, in pixels, cells grow more slowly than objects, or texture would be lost.
TEXTURE_STEP = 4.0
TUNING_LESSONS = 32
SCOUT_CELLS = 300_000


def fit_segmenter(
    lessons: Sequence[Lesson],
    method: str = "perceptron",
    seed: int = 0,
    progress: Progress = no_progress,
    object_cells: float | None = None,
) -> Segmenter:
    """Teach a segmenter. The same lessons and seed give the same one.

    Raises `TrainingError`, saying what is missing, if the lessons do not show both objects
    and background.
    """
    if method not in METHOD_NAMES:
        raise ValueError(f"method must be one of {', '.join(METHOD_NAMES)}; got {method!r}")
    lessons = [lesson for lesson in lessons if lesson.mask is not None or lesson.codes.any()]
    _check(lessons)
    with threadpool_limits(1):
        draft, rng = _draft(lessons, method), np.random.default_rng(seed)
        object_cells = object_cells or OBJECT_CELLS.get(method)
        if any(lesson.mask is not None and lesson.objects.any() for lesson in lessons):
            return _from_masks(draft, lessons, object_cells, rng, progress)
        return _from_strokes(draft, lessons, object_cells, rng, progress)


def _from_masks(
    draft: Segmenter,
    lessons: Sequence[Lesson],
    object_cells: float | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Segmenter:
    masked = [lesson for lesson in lessons if lesson.mask is not None]
    size = typical_size(masked, [draft.zoom(lesson.image) for lesson in masked])
    draft = _train(_sized(draft, size, object_cells), lessons, rng, progress)
    progress(1.0, "Fitting the outlines")
    masked = masked[:: math.ceil(len(masked) / TUNING_LESSONS)]
    maps = [draft.whole_maps(lesson.image) for lesson in masked]
    area = size.area / draft.step**2
    choices = {
        "largest_hole": (0, 0.05 * area, area, 100 * area),
        "least_area": [share * area for share in (0.003, 0.01, 0.03, 0.1, 0.2, 0.35)],
    }
    if draft.method != "jensen":
        draft = replace(draft, gains=fit_gains(masked, maps, rng))
    if draft.outlining.depth < 1:
        choices |= {
            "smoothing": (0.7, 1.5, 3.0),
            "depth": (0.05, 0.1, 0.2, 0.35, 1.0),
            "least_peak": (0.0, 0.15, 0.3, 0.5, 0.7, 0.85),
        }
    return tune_outlining(draft, masked, maps, choices)


def _from_strokes(
    draft: Segmenter,
    lessons: Sequence[Lesson],
    object_cells: float | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Segmenter:
    """Strokes do not tell the objects' size, so a first, coarse perceptron measures it."""
    zooms = [draft.zoom(lesson.image) for lesson in lessons]
    scout = replace(draft, method="perceptron")
    scout = _sized(scout, stroke_size(lessons, zooms), OBJECT_CELLS["perceptron"])
    pixels = max(lesson.codes.size / zoom**2 for lesson, zoom in zip(lessons, zooms, strict=True))
    scout = replace(scout, step=max(scout.step, math.sqrt(pixels / SCOUT_CELLS)))
    scout = _train(scout, lessons, rng, lambda done, step: progress(0.0, step))
    size = painted_size(lessons, [scout.find(lesson.image) for lesson in lessons], zooms)
    draft = _train(_sized(draft, size, object_cells), lessons, rng, progress)
    rule = draft.outlining
    if not any((lesson.codes == BOUNDARY).any() for lesson in lessons):
        # With no rim to go by, a wide blur makes the neck between two objects a saddle.
        smoothing = min(max(size.diameter / draft.step / 5, 0.7), MOST_SMOOTHING_CELLS)
        rule = replace(rule, smoothing=smoothing, depth=1.0 if size.regions else 0.1, least_peak=0)
    draft = replace(draft, outlining=rule)
    maps = [draft.whole_maps(lesson.image) for lesson in lessons[:TUNING_LESSONS]]
    choices = {"largest_hole": [0.0], "least_area": [rule.least_area / 10]}
    return tune_outlining(draft, lessons[:TUNING_LESSONS], maps, choices)


def _sized(draft: Segmenter, size: Size, object_cells: float | None) -> Segmenter:
    """Set the working resolution, and the outlining that suits most objects of that size."""
    step = 1.0
    if object_cells:
        step = size.diameter / object_cells
        if size.regions:
            step = min(step, TEXTURE_STEP * OBJECT_CELLS["unet"] / object_cells)
        elif step > TEXTURE_STEP:
            step = math.sqrt(step * TEXTURE_STEP)
        step = min(max(step, min(1.0, OBJECT_CELLS["unet"] / object_cells)), COARSEST_STEP)
    area = size.area / step**2
    rule = Outlining(least_area=0.1 * area, largest_hole=area)
    if size.regions:
        rule = replace(rule, least_area=0.01 * area, largest_hole=0.01 * area)
    if size.regions or draft.method == "jensen":
        rule = replace(rule, depth=1.0, least_peak=0.0)
    return replace(draft, step=step, object_px=size.diameter, outlining=rule)


def _train(
    draft: Segmenter, lessons: Sequence[Lesson], rng: np.random.Generator, progress: Progress
) -> Segmenter:
    sheets = []
    for lesson in lessons:
        progress(0.0, "Reading the lessons")
        sheets.append(make_sheet(draft, lesson))
    return replace(draft, weights=NETWORKS[draft.method].fit(sheets, rng, progress))


def make_sheet(draft: Segmenter, lesson: Lesson) -> Sheet:
    """A lesson on a segmenter's working grid."""
    grid, pixels = draft.grid(lesson.image), draft.read(lesson.image)
    planes = survey(pixels, draft.dark_field).apply(grid.resample(pixels, grid.whole))
    shares = [
        grid.resample((lesson.codes == code).view(np.uint8)[..., None], grid.whole)
        for code in (BACKGROUND, OBJECT, BOUNDARY)
    ]
    return Sheet(planes, np.concatenate(shares), complete=lesson.mask is not None)


def _check(lessons: Sequence[Lesson]) -> None:
    if not lessons:
        raise TrainingError("nothing is painted yet: paint an object and some background")
    masked = all(lesson.mask is not None for lesson in lessons)
    if not any((lesson.codes == OBJECT).any() for lesson in lessons):
        raise TrainingError(
            "the masks hold no object: objects must be above 0, on a background of 0"
            if masked
            else "there is no object stroke: paint inside an object or two"
        )
    if not any((lesson.codes == BACKGROUND).any() for lesson in lessons):
        raise TrainingError(
            "the masks hold no background: it must be 0"
            if masked
            else "there is no background stroke: paint some background, close to the objects"
        )


def _draft(lessons: Sequence[Lesson], method: str) -> Segmenter:
    """What the lessons settle before any training: channels, polarity and pixel size."""
    images = [lesson.image for lesson in lessons]
    names = images[0].channel_names
    if any(image.channels != len(names) for image in images) or all(
        (image.pixels[::8, ::8] == image.pixels[::8, ::8, :1]).all() for image in images
    ):
        names = GREY
    sizes = [image.um_per_px for image in images if image.um_per_px]
    levels = np.zeros((2, 2))  # background and object: sum of relative levels, and pixels
    for lesson in lessons:
        stride = max(1, round((np.count_nonzero(lesson.codes) / 50_000) ** 0.5))
        codes = lesson.codes[::stride, ::stride]
        painted = codes > 0
        grey = for_kernels(lesson.image.pixels[::stride, ::stride][painted]).mean(axis=1)
        inside = codes[painted] > BACKGROUND
        scale = max(float(np.abs(for_kernels(lesson.image.pixels[::8, ::8])).mean()), 1e-30)
        levels += np.bincount(inside, grey / scale, 2), np.bincount(inside, minlength=2)
    background, inside = levels[0] / levels[1].clip(1)
    return Segmenter(
        *(method, (), names, bool(inside > background), 1.0),
        um_per_px=float(np.median(sizes)) if sizes else None,
        object_px=0.0,
        outlining=Outlining(),
        gains=np.zeros(len(names), np.float32),
    )
