"""Which objects the gallery shows, and in what order.

Labelling the least sure objects teaches a model fastest, but says nothing true about its error
rates. So the queue takes every second object from a fixed random order, and the labelled start
of that order is a random sample however the other labels were picked.
"""

from dataclasses import dataclass, replace

import numpy as np

from core.analysis.draws import draw_keys
from core.analysis.pictures import crop_side
from core.analysis.pipeline import INCLUDED
from core.analysis.sample_result import predicted_classes
from core.analysis.samples import NO_CLASS
from core.lab.results import BatchResults, StoredImage
from core.records import Array

QUEUE, SPOT_CHECK = "queue", "spot check"
#: The labelled start of the random order may have this share of gaps: objects nobody could judge.
SKIPPED_SHARE = 0.2


@dataclass(frozen=True)
class Item:
    """One object, known by a pixel inside it. Classes are ids."""

    image: int
    version: str  #: changes whenever its picture could
    x: int
    y: int
    name: str
    predicted: int | None
    probability: float | None
    label: int | None


@dataclass(frozen=True)
class Page:
    items: list[Item]
    total: int  #: in this view, beyond the page too
    side: int  #: of a crop, in image pixels
    counted: int
    labels: dict[int, int]  #: how many, by class id


class Objects:
    """A batch's counted objects as flat arrays. Class numbers index `batch.classes`."""

    def __init__(self, batch: BatchResults, sample: str | None = None) -> None:
        self.batch = batch
        parts = [
            self._rows(number, image)
            for number, image in enumerate(batch.images)
            if sample in (None, image.sample)
        ]
        table = np.concatenate(parts) if parts else np.empty((0, 6))
        self.image, self.index, self.predicted, self.labelled = table[:, :4].T.astype(int)
        self.certainty, self.draw = table[:, 4:].T

    def _rows(self, number: int, image: StoredImage) -> Array:
        result = image.result
        count = len(result.ids)
        columns = (
            np.full(count, number),
            np.arange(count),
            predicted_classes(result.probabilities),
            self.batch.results.label_numbers(image),
            np.nan_to_num(result.probabilities).max(axis=1, initial=0),
            draw_keys([image.name], np.zeros(count, int), result.boxes),
        )
        return np.column_stack(columns)[result.exclusions == INCLUDED]

    def queue(self) -> Array:
        """The unlabelled objects: by turns the next of the random order, and the least sure."""
        waiting = np.flatnonzero(self.labelled == NO_CLASS)
        random = waiting[np.argsort(self.draw[waiting])]
        unsure = random[np.argsort(self.certainty[random], kind="stable")]
        both = np.column_stack([random, unsure]).ravel()
        return both[np.sort(np.unique(both, return_index=True)[1])]

    def spot_check(self) -> Array:
        """The drawn objects that have no label yet, with all the samples shuffled together."""
        waiting = {
            (sample.members[field], index)
            for sample in self.batch.results.samples
            for field, index in zip(
                sample.fields[sample.waiting], sample.indices[sample.waiting], strict=True
            )
        }
        places = zip(self.image.tolist(), self.index.tolist(), strict=True)
        rows = np.flatnonzero(
            [(self.batch.images[image], index) in waiting for image, index in places]
        )
        # The keys' leading digits would put the larger samples first.
        return rows[np.argsort(self.draw[rows] * 2**20 % 1)]

    def of_class(self, number: int) -> Array:
        """A class's objects: first those that only the model put there, least sure first."""
        labelled = self.labelled != NO_CLASS
        rows = np.flatnonzero(np.where(labelled, self.labelled, self.predicted) == number)
        return rows[np.lexsort((self.certainty[rows], labelled[rows]))]

    def labelled_at_random(self) -> Array:
        """Which objects lie in the labelled start of their sample's random order."""
        names = [image.sample for image in self.batch.images]
        samples = np.unique(names, return_inverse=True)[1][self.image]
        order = np.lexsort((self.draw, samples))
        random = np.zeros(len(order), bool)
        for rows in np.split(order, np.flatnonzero(np.diff(samples[order])) + 1):
            labelled = self.labelled[rows] != NO_CLASS
            dense = np.cumsum(labelled) >= (1 - SKIPPED_SHARE) * np.arange(1, len(rows) + 1)
            end = np.flatnonzero(dense & labelled).max(initial=-1) + 1
            random[rows[:end]] = labelled[:end]
        return random

    def item(self, row: int) -> Item:
        image = self.batch.images[self.image[row]]
        ids = [*(kind.id for kind in self.batch.classes), None]  # the last is NO_CLASS's
        x, y = image.result.mask.inner_point(image.result.ids[self.index[row]])
        probability = round(float(self.certainty[row]), 3) or None
        predicted, label = ids[self.predicted[row]], ids[self.labelled[row]]
        return Item(
            image.id, image.picture_version, x, y, image.name, predicted, probability, label
        )


def gallery_page(batch: BatchResults, view: str, sample: str | None, count: int) -> Page:
    """The first objects of the `QUEUE`, the `SPOT_CHECK`, or the class whose id is `view`."""
    objects = Objects(batch, sample)
    numbers = {kind.id: number for number, kind in enumerate(batch.classes)}
    if view in (QUEUE, SPOT_CHECK):
        rows = objects.queue() if view == QUEUE else objects.spot_check()
        # The model's answer, or the sample, would sway the labels.
        items = [
            replace(objects.item(row), name="", predicted=None, probability=None)
            for row in rows[:count]
        ]
    else:
        by_view = {str(class_id): number for class_id, number in numbers.items()}
        rows = objects.of_class(by_view.get(view, len(numbers)))
        items = [objects.item(row) for row in rows[:count]]
    labels = np.bincount(objects.labelled + 1, minlength=len(numbers) + 1)[1:]
    return Page(
        items=items,
        total=len(rows),
        side=crop_side([image.result for image in batch.images]),
        counted=len(objects.draw),
        labels=dict(zip(numbers, labels.tolist(), strict=True)),
    )
