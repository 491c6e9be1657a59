"""From lessons to a segmenter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from core.errors import TrainingError
from core.records import GREY, Progress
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

#: Past this step, in pixels, cells grow more slowly than objects, or texture would be lost.
TEXTURE_STEP = 4.0
#: Of more lessons than hold this many cells, an even sample is used. It bounds the memory.
MOST_CELLS = 40_000_000
TUNING_LESSONS = 32
FINEST_TRAINING_STEP = 0.7
SCOUT_CELLS = 300_000


@dataclass(frozen=True)
class Candidate:
    """A method at its usual resolution or, if `fine`, at about twice that."""

    method: str
    fine: bool = False


def train(
    lessons: Sequence[Lesson], candidate: Candidate, seed: int, progress: Progress
) -> Segmenter:
    """Size up the objects, train the network, and fit the outlining to it."""
    check_lessons(lessons)
    lessons = [lesson for lesson in lessons if lesson.codes.any()]
    with threadpool_limits(1):
        draft, rng = _draft(lessons, candidate.method), np.random.default_rng(seed)
        if any(lesson.mask is not None and len(lesson.areas) for lesson in lessons):
            return _from_masks(draft, lessons, candidate.fine, rng, progress)
        return _from_strokes(draft, lessons, candidate.fine, rng, progress)


def _from_masks(
    draft: Segmenter,
    lessons: Sequence[Lesson],
    fine: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Segmenter:
    masked = [lesson for lesson in lessons if lesson.mask is not None]
    size = typical_size(masked, [draft.zoom(lesson.image) for lesson in masked])
    draft = _train(_sized(draft, size, fine), lessons, rng, progress)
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
    fine: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Segmenter:
    """Strokes do not tell the objects' size, so a first, coarse perceptron measures it."""
    zooms = [draft.zoom(lesson.image) for lesson in lessons]
    scout = replace(draft, method="perceptron")
    scout = _sized(scout, stroke_size(lessons, zooms))
    pixels = max(lesson.codes.size / zoom**2 for lesson, zoom in zip(lessons, zooms, strict=True))
    scout = replace(scout, step=max(scout.step, math.sqrt(pixels / SCOUT_CELLS)))
    scout = _train(scout, lessons, rng, lambda done, step: progress(0.0, step))
    size = painted_size(lessons, [scout.find(lesson.image) for lesson in lessons], zooms)
    draft = _train(_sized(draft, size, fine), lessons, rng, progress)
    rule = draft.outlining
    if not any((lesson.codes == BOUNDARY).any() for lesson in lessons):
        # With no rim to go by, a wide blur makes the neck between two objects a saddle.
        smoothing = min(max(size.diameter / draft.step / 5, 0.7), MOST_SMOOTHING_CELLS)
        rule = replace(rule, smoothing=smoothing, depth=1.0 if size.regions else 0.1, least_peak=0)
    draft = replace(draft, outlining=rule)
    maps = [draft.whole_maps(lesson.image) for lesson in lessons[:TUNING_LESSONS]]
    choices = {"largest_hole": [0.0], "least_area": [rule.least_area / 10]}
    return tune_outlining(draft, lessons[:TUNING_LESSONS], maps, choices)


def _sized(draft: Segmenter, size: Size, fine: bool = False) -> Segmenter:
    """Set the working resolution, and the outlining that suits most objects of that size."""
    step = size.diameter / NETWORKS[draft.method].object_cells
    if step > TEXTURE_STEP:
        step = TEXTURE_STEP if size.regions else math.sqrt(step * TEXTURE_STEP)
    step = min(max(step, 1.0), COARSEST_STEP)
    if fine:
        step = max(step / 2, FINEST_TRAINING_STEP)
    area = size.area / step**2
    rule = Outlining(least_area=0.1 * area, largest_hole=area)
    if size.regions:
        rule = replace(rule, least_area=0.01 * area, largest_hole=0.01 * area)
    if size.regions or draft.method == "jensen":
        rule = replace(rule, depth=1.0, least_peak=0.0)
    return replace(draft, regions=size.regions, step=step, object_px=size.diameter, outlining=rule)


def _train(
    draft: Segmenter, lessons: Sequence[Lesson], rng: np.random.Generator, progress: Progress
) -> Segmenter:
    cells = sum(math.prod(draft.grid(lesson.image).shape) for lesson in lessons)
    kept = np.linspace(0, len(lessons) - 1, math.ceil(len(lessons) * min(MOST_CELLS / cells, 1)))
    sheets = []
    for lesson in (lessons[round(index)] for index in kept):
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


def check_lessons(lessons: Sequence[Lesson]) -> None:
    """Say what is missing, unless the lessons show both objects and background."""
    if not any(lesson.codes.any() for lesson in lessons):
        raise TrainingError("Nothing is painted yet. Paint an object and some background.")
    masked = all(lesson.mask is not None for lesson in lessons)
    if not any((lesson.codes == OBJECT).any() for lesson in lessons):
        raise TrainingError(
            "The masks hold no object. Objects must be above 0, on a background of 0."
            if masked
            else "There is no object stroke. Paint inside an object or two."
        )
    if not any((lesson.codes == BACKGROUND).any() for lesson in lessons):
        raise TrainingError(
            "The masks hold no background. It must have the value 0."
            if masked
            else "There is no background stroke. Paint some, close to the objects."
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
        *(method, (), names, bool(inside > background), False, 1.0),
        um_per_px=float(np.median(sizes)) if sizes else None,
        object_px=0.0,
        outlining=Outlining(),
        gains=np.zeros(len(names), np.float32),
    )
