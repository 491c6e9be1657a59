"""Lessons brought to a segmenter's working grid."""

import numpy as np
from scipy import ndimage

from core.measure.runs import Runs
from core.records import Array
from core.segment.taught.grid import Grid
from core.segment.taught.lessons import BACKGROUND, BOUNDARY, OBJECT, Lesson
from core.segment.taught.network import CLASSES, Sheet
from core.segment.taught.segmenter import Segmenter

#: A cell is a contact if a square of this side around it meets two objects.
CONTACT_CELLS = 5
#: Boundary strokes are thin and many; at full weight they would crowd out the other two kinds.
BOUNDARY_WEIGHT = 0.5


def make_sheet(draft: Segmenter, lesson: Lesson, guess: Runs | None = None) -> Sheet:
    """A lesson on the grid. A `guess` at its objects fills in what the strokes leave open.

    People paint what is rare and hard, so strokes alone misjudge how common each look is. The
    guess mends that: all its cells together weigh as much as the strokes.
    """
    grid, pixels = draft.grid(lesson.image), draft.read(lesson.image)
    planes = draft.levels(lesson.image).apply(grid.resample(pixels, grid.whole))
    shares = np.zeros((CLASSES, *grid.shape), np.float32)
    # Across an outline lies no class that a segmenter which parts nothing could learn.
    rims = draft.outlining.rim_inside or draft.outlining.depth < 1
    for plane, code in zip(shares, (BACKGROUND, OBJECT, BOUNDARY)[: 2 + rims], strict=False):
        plane[:] = _share(lesson.codes == code, grid)
    if lesson.mask is not None:
        if draft.regions:  # Nothing has to be parted, so the rim is no class of its own.
            shares[1:] = shares[1] + shares[2], np.zeros(grid.shape)
        return Sheet(planes, shares, len(lesson.areas), _contacts(lesson.objects, grid))
    shares[2] *= BOUNDARY_WEIGHT
    if guess is not None:
        painted = shares.sum(axis=0)
        weights = (painted == 0) * painted.mean()
        inside = weights * _share(guess.labels() > 0, grid)
        shares[0] += np.maximum(weights - inside, 0)
        shares[1] += inside
    return Sheet(planes, shares, len(lesson.areas))


def _share(marked: Array, grid: Grid) -> Array:
    return grid.resample(np.ascontiguousarray(marked).view(np.uint8)[..., None], grid.whole)[0]


def _contacts(objects: Array, grid: Grid) -> Array:
    rows, columns = (
        np.minimum((np.arange(cells) + 0.5) * grid.step, size - 1).astype(int)
        for cells, size in zip(grid.shape, objects.shape, strict=True)
    )
    labels = objects[rows][:, columns]
    highest = ndimage.maximum_filter(labels, CONTACT_CELLS)
    return ndimage.minimum_filter(np.where(labels, labels, labels.max()), CONTACT_CELLS) < highest
