"""Choosing a method and a resolution, and judging them on lessons that were held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.errors import TrainingError
from core.records import Progress, no_progress
from core.segment.taught.agreement import Agreement, compare
from core.segment.taught.lessons import Lesson
from core.segment.taught.segmenter import NETWORKS, Segmenter
from core.segment.taught.training import Candidate, check_lessons, train

AUTO = "auto"
#: The method that is quick enough to follow the brush.
INSTANT = "perceptron"
METHOD_NAMES = (AUTO, *NETWORKS)
#: What `auto` tries, cheapest to run first. A fixed order, unlike a stopwatch, is repeatable.
CANDIDATES = (
    Candidate("perceptron"),
    Candidate("perceptron", fine=True),
    Candidate("unet"),
    Candidate("unet", fine=True),
)
#: A cheaper candidate is preferred if it comes this close to the best.
TOLERANCE = 0.01
#: One group in this many is held out.
FOLDS = 4


@dataclass(frozen=True)
class Trial:
    """How one candidate did on the held-out lessons."""

    method: str
    step: float
    f1: float
    dice: float


@dataclass(frozen=True)
class Validation:
    """Held-out results. Images that judge a choice took no part in it, unless `flattered`."""

    images: int
    groups: int
    f1: float
    dice: float
    regions: bool  #: the masks show regions, not objects, so it is Dice that counts
    flattered: bool
    trials: tuple[Trial, ...]


def fit_segmenter(
    lessons: Sequence[Lesson],
    method: str = INSTANT,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Segmenter:
    """Teach a segmenter by one of `METHOD_NAMES`. The same lessons and seed give the same one.

    Raises `TrainingError`, saying what is missing, if the lessons do not show both objects
    and background.
    """
    if method == AUTO:
        return fit_and_validate(lessons, method, seed, progress)[0]
    return train(lessons, _candidates(method)[0], seed, progress)


def fit_and_validate(
    lessons: Sequence[Lesson], method: str = AUTO, seed: int = 0, progress: Progress = no_progress
) -> tuple[Segmenter, Validation | None]:
    """Judge the candidates on a quarter of the groups, then teach the winner all the lessons.

    Only complete masks can judge. With none to spare there is no validation, and `auto` is
    the perceptron for strokes and the U-Net for masks.
    """
    candidates = _candidates(method)
    check_lessons(lessons)
    taught, held = hold_out(lessons, seed)
    if not held:
        if method == AUTO and any(lesson.mask is not None for lesson in lessons):
            candidates = [Candidate("unet")]
        return train(lessons, candidates[0], seed, progress), None

    efforts = np.array([NETWORKS[one.method].effort for one in [*candidates, candidates[-1]]])
    starts = np.append(0, np.cumsum(efforts)) / efforts.sum()

    def part(number: int) -> Progress:
        start, stop = starts[number : number + 2]
        return lambda done, step: progress(float(start + done * (stop - start)), step)

    trials, scores, regions = [], [], False
    for number, candidate in enumerate(candidates):
        segmenter = train(taught, candidate, seed, part(number))
        by_group = [
            sum((compare(lesson, segmenter.find(lesson.image)) for lesson in group), Agreement())
            for group in held
        ]
        total, regions = sum(by_group, Agreement()), segmenter.regions
        trials.append(Trial(candidate.method, segmenter.step, total.f1, total.dice))
        scores.append(by_group)
        if _merit(total, regions) >= 1 - TOLERANCE:
            break  # No dearer candidate could win.

    def winner(groups: slice) -> int:
        merits = np.array([_merit(sum(one[groups], Agreement()), regions) for one in scores])
        return int(np.argmax(merits >= merits.max() - TOLERANCE))

    # Each half of the held-out groups is scored by the candidate that the other half chose.
    even, odd, chosen = slice(0, None, 2), slice(1, None, 2), winner(slice(None))
    judged = scores[winner(odd)][even] + scores[winner(even)][odd]
    total = sum(judged if len(held) > 1 else scores[chosen], Agreement())
    flattered = len(held) == 1 and len(trials) > 1
    validation = Validation(
        sum(map(len, held)), len(held), total.f1, total.dice, regions, flattered, tuple(trials)
    )
    return train(lessons, candidates[chosen], seed, part(len(candidates))), validation


def hold_out(
    lessons: Sequence[Lesson], seed: int, fold: int = 0
) -> tuple[list[Lesson], list[list[Lesson]]]:
    """The lessons to learn from and, group by group, the masks to be judged on."""
    keys = [index if lesson.group is None else lesson.group for index, lesson in enumerate(lessons)]
    masks: dict[int | str, list[Lesson]] = {}
    for key, lesson in zip(keys, lessons, strict=True):
        if lesson.mask is not None:
            masks.setdefault(key, []).append(lesson)
    names = list(masks)
    held = [
        names[index] for index in np.random.default_rng(seed).permutation(len(names))[fold::FOLDS]
    ]
    taught = [lesson for key, lesson in zip(keys, lessons, strict=True) if key not in held]
    try:
        check_lessons(taught)
    except TrainingError:
        return list(lessons), []
    return taught, [masks[key] for key in held]


def _candidates(method: str) -> Sequence[Candidate]:
    if method not in METHOD_NAMES:
        names = ", ".join(METHOD_NAMES)
        raise TrainingError(f"There is no segmentation method “{method}”. There are: {names}.")
    return CANDIDATES if method == AUTO else [Candidate(method)]


def _merit(agreement: Agreement, regions: bool) -> float:
    return agreement.dice if regions else agreement.f1
