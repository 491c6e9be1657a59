"""From lessons to a segmenter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.errors import TrainingError
from core.measure.runs import Runs
from core.nn.threads import one_blas_thread
from core.records import GREY, Progress
from core.segment.taught.collage import collage
from core.segment.taught.grid import for_kernels
from core.segment.taught.ink import without_ink
from core.segment.taught.lessons import BACKGROUND, BOUNDARY, OBJECT, Lesson
from core.segment.taught.segmenter import (
    COARSEST_STEP,
    MOST_SMOOTHING_CELLS,
    NETWORKS,
    Outlining,
    Segmenter,
)
from core.segment.taught.sheets import make_sheet
from core.segment.taught.sizes import Size, painted_size, stroke_size, typical_size
from core.segment.taught.tuning import fit_gains, tune_outlining

#: Past this step, in pixels, cells grow more slowly than objects, or texture would be lost.
TEXTURE_STEP = 4.0
#: A region has no shape to be known by, but only its texture.
REGION_STEP = 2.0
#: A lesser step would blur the image and save next to nothing.
LEAST_SHRINK = 1.15
#: Of more lessons than hold this many cells, an even sample is used. It bounds the memory.
MOST_CELLS = 20_000_000
TUNING_LESSONS, TUNING_CELLS = 32, 5_000_000
FINEST_TRAINING_STEP = 0.7
#: Masks of regions are also taught as collages: this many, unless they would hold more cells.
COLLAGES, COLLAGE_CELLS = 12, 4_000_000
#: The dip that parts two objects taught by strokes.
NECK_DEPTH = 0.05
SCOUT_CELLS = 200_000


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
    lessons = [_without_ink(lesson) for lesson in lessons if lesson.codes.any()]
    with one_blas_thread():
        draft, rng = _draft(lessons, candidate.method), np.random.default_rng(seed)
        if any(lesson.mask is not None and len(lesson.areas) for lesson in lessons):
            return _from_masks(draft, lessons, candidate.fine, rng, progress)
        return _from_strokes(draft, lessons, candidate.fine, rng, progress)


def _without_ink(lesson: Lesson) -> Lesson:
    clean = without_ink(lesson.image)
    return lesson if clean is lesson.image else replace(lesson, image=clean)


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
    masked = _sample(draft, masked[:: math.ceil(len(masked) / TUNING_LESSONS)], TUNING_CELLS)
    maps = []
    for lesson in masked:
        progress(1.0, "Fitting the outlines")
        maps.append(draft.whole_maps(lesson.image))
    choices: dict[str, Sequence[float]] = {
        "largest_hole": (0.0, 0.05, 1.0, 100.0),
        "least_area": (0.003, 0.01, 0.03, 0.1, 0.2, 0.35),
    }
    if draft.regions:  # The sizes of a few regions say nothing of the next one's.
        choices = dict.fromkeys(choices, (0.001, 0.003))
    if draft.step > 1:
        draft = replace(draft, gains=fit_gains(masked, maps, rng))
    if draft.outlining.depth < 1:
        choices |= {
            "smoothing": (0.7, 1.5, 3.0),
            "depth": (0.05, 0.1, 0.2, 0.35, 1.0),
            "least_peak": (0.0, 0.15, 0.3, 0.5, 0.7, 0.85),
        }
    return tune_outlining(draft, masked, maps, choices, progress)[0]


def _from_strokes(
    draft: Segmenter,
    lessons: Sequence[Lesson],
    fine: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Segmenter:
    """Strokes do not tell the objects' size, so a first, coarse perceptron scouts for them."""

    def scouting(done: float, step: str) -> None:
        progress(0.0, "Sizing up the objects")

    zooms = [draft.zoom(lesson.image) for lesson in lessons]
    size = stroke_size(lessons, zooms)
    whole = Outlining(
        MOST_SMOOTHING_CELLS, 1.0, 0.0, least_area=0.0, largest_hole=0.0, rim_inside=False
    )
    scout = _sized(replace(draft, method="perceptron", outlining=whole), size)
    pixels = max(lesson.codes.size / zoom**2 for lesson, zoom in zip(lessons, zooms, strict=True))
    step = max(min(scout.step, TEXTURE_STEP), math.sqrt(pixels / SCOUT_CELLS))
    scout = _train(replace(scout, step=step), lessons, rng, scouting)
    maps = [scout.whole_maps(lesson.image) for lesson in lessons]
    traced = [scout.trace(view) for view in maps]

    def measure(rule: Outlining) -> Size:
        trial = replace(scout, outlining=rule)
        found = [trial.assemble(view.grid, [one]) for view, one in zip(maps, traced, strict=True)]
        return painted_size(lessons, found, zooms)

    # Whoever paints a boundary wants objects apart, however far their clump may reach.
    bounded = any(len(lesson.painted[2]) for lesson in lessons)
    clump, size = measure(whole), measure(replace(whole, depth=NECK_DEPTH))
    size = replace(size, regions=clump.regions and size.regions and not bounded)
    draft = _sized(replace(draft, outlining=Outlining(rim_inside=False)), size, fine)
    if clump.regions:
        draft = replace(draft, step=min(draft.step, TEXTURE_STEP))

    # Specks and holes go, unless the strokes say that they are wanted.
    rule = draft.outlining
    cleaning = replace(whole, least_area=rule.least_area, largest_hole=rule.largest_hole)
    scout = replace(scout, object_px=draft.object_px, outlining=cleaning)
    choices = {"largest_hole": [0.0], "least_area": [rule.least_area / 10]}
    scout, guesses = tune_outlining(scout, lessons, maps, choices, scouting)
    rule = replace(rule, **{setting: getattr(scout.outlining, setting) for setting in choices})
    if rule.depth < 1:
        # Strokes teach little of the rim. A wide blur makes the neck between two objects a saddle.
        smoothing = min(max(size.diameter / draft.step / 5, 0.7), MOST_SMOOTHING_CELLS)
        rule = replace(rule, smoothing=smoothing, depth=NECK_DEPTH, least_peak=0.0)
    draft = replace(draft, outlining=rule)
    return _train(draft, lessons, rng, progress, dict(zip(lessons, guesses, strict=True)))


def _sized(draft: Segmenter, size: Size, fine: bool = False) -> Segmenter:
    """Set the working resolution, and the outlining that suits most objects of that size."""
    step = size.diameter / NETWORKS[draft.method].object_cells
    if step > TEXTURE_STEP:
        step = REGION_STEP if size.regions else math.sqrt(step * TEXTURE_STEP)
    step = min(step, COARSEST_STEP) if step > LEAST_SHRINK else 1.0
    if fine:
        step = max(step / 2, FINEST_TRAINING_STEP)
    rule = draft.outlining
    if size.regions:
        rule = replace(rule, least_area=0.01, largest_hole=0.01)
    if size.regions or draft.method == "jensen":
        rule = replace(rule, depth=1.0, least_peak=0.0)
    return replace(draft, regions=size.regions, step=step, object_px=size.diameter, outlining=rule)


def _train(
    draft: Segmenter,
    lessons: Sequence[Lesson],
    rng: np.random.Generator,
    progress: Progress,
    guesses: Mapping[Lesson, Runs] | None = None,
) -> Segmenter:
    sheets = []
    for lesson in _sample(draft, lessons, MOST_CELLS):
        progress(0.0, "Reading the lessons")
        sheets.append(make_sheet(draft, lesson, guesses[lesson] if guesses else None))
    sheets = [sheet for sheet in sheets if sheet.shares.any()]
    if not (any(s.shares[0].any() for s in sheets) and any(s.shares[1:].any() for s in sheets)):
        raise TrainingError("Too little is marked to learn from. Mark more objects and background.")
    if draft.regions and draft.method != "jensen" and all(sheet.complete for sheet in sheets):
        count = min(COLLAGES, COLLAGE_CELLS // sheets[0].planes[0].size)
        sheets += [collage(sheets[number % len(sheets)], rng) for number in range(count)]
    return replace(draft, weights=NETWORKS[draft.method].fit(sheets, rng, progress))


def _sample(draft: Segmenter, lessons: Sequence[Lesson], most_cells: int) -> list[Lesson]:
    """As many lessons as hold about that many cells, evenly spread. One at least has objects."""
    cells = sum(math.prod(draft.grid(lesson.image).shape) for lesson in lessons)
    count = math.ceil(len(lessons) * min(most_cells / cells, 1))
    ordered = sorted(lessons, key=lambda lesson: len(lesson.areas) == 0)
    return [ordered[round(index)] for index in np.linspace(0, len(lessons) - 1, count)]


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
        (image.pixels[::4, ::4] == image.pixels[::4, ::4, :1]).all() for image in images
    ):
        names = GREY
    sizes = [image.um_per_px for image in images if image.um_per_px]
    levels = np.zeros((2, 2))  # background and object: sum of relative levels, and pixels
    for lesson in lessons:
        stride = max(1, round((np.count_nonzero(lesson.codes) / 50_000) ** 0.5))
        codes = lesson.codes[::stride, ::stride]
        painted = (codes > 0) & ((codes != BOUNDARY) | (lesson.mask is not None))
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
