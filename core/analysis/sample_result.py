"""One sample: its images' counted objects, and every figure that follows from them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.analysis.draws import SpotCheck, draw, draw_keys
from core.analysis.model import Model
from core.analysis.observation import length_power
from core.analysis.pipeline import INCLUDED, ImageResult
from core.analysis.protocol import FRACTION, MEDIAN, SHARE
from core.analysis.samples import NO_CLASS, Counted, Estimator, Fraction, estimator
from core.assays.recipe import OBLIQUE
from core.estimate.intervals import Interval, median_interval
from core.records import Array, Image, ObjectClass

NO_ABNORMAL = "No class has the role abnormal. Name the expected classes to get a fraction."
NO_NORMAL = "The classifier needs both a normal and an abnormal class."


@dataclass(frozen=True, eq=False)
class AnalysedImage:
    """Objects are named by their ids."""

    sample: str
    name: str
    result: ImageResult
    read: Callable[[], Image]
    labels: Mapping[int, str] = field(default_factory=dict)  #: class names
    known: Collection[int] = ()  #: labelled before the spot check was drawn
    trained: Collection[int] = ()  #: those that the classifier learnt from

    def label_numbers(self, classes: Sequence[ObjectClass]) -> Array:
        """For each object, its label's position in `classes`, or NO_CLASS."""
        numbers = np.full(len(self.result.ids), NO_CLASS)
        if self.labels:
            position = {kind.name: number for number, kind in enumerate(classes)}
            numbers[self.marks(self.labels)] = [
                position[self.labels[i]] for i in sorted(self.labels)
            ]
        return numbers

    def marks(self, ids: Collection[int]) -> Array:
        marked = np.zeros(len(self.result.ids), bool)
        marked[np.searchsorted(self.result.ids, list(ids))] = True
        return marked


@dataclass(frozen=True, eq=False)
class SampleResult:
    """Arrays have a row for each counted object, image after image."""

    name: str
    members: Sequence[AnalysedImage]
    classes: Sequence[ObjectClass]
    model: Model | None
    spot_check: SpotCheck | None = None
    file_notes: tuple[str, ...] = ()
    expects_classes: bool = True  #: False where objects may just be counted

    @property
    def images(self) -> int:
        return len(self.members)

    @property
    def counted(self) -> int:
        return len(self.fields)

    @property
    def excluded(self) -> int:
        return len(self._included) - self.counted

    @property
    def labelled(self) -> int:
        return int((self.label_numbers != NO_CLASS).sum())

    @property
    def judged(self) -> int:
        """How many counted objects are not ignored."""
        return int(self._judged.sum())

    @property
    def class_counts(self) -> list[int]:
        """By a person's label where there is one, else by the prediction."""
        return np.bincount(self._shown + 1, minlength=len(self.classes) + 1)[1:].tolist()

    @property
    def covered(self) -> float | None:
        """The share of the fields that objects cover, counted or not."""
        area = sum(image.result.field_px for image in self.members)
        return sum(image.result.covered_px for image in self.members) / area if area else None

    @cached_property
    def fields(self) -> Array:
        """Each object's position in `members`."""
        sizes = [len(image.result.ids) for image in self.members]
        return np.repeat(np.arange(self.images), sizes)[self._included]

    @cached_property
    def indices(self) -> Array:
        """Each object's position in its image's result."""
        return self._gather(lambda image: np.arange(len(image.result.ids))).astype(int)

    @cached_property
    def label_numbers(self) -> Array:
        return self._gather(lambda image: image.label_numbers(self.classes)).astype(int)

    @cached_property
    def keys(self) -> Array:
        """Each object's place in the random order, from 0 to 1."""
        boxes = self._gather(lambda image: image.result.boxes, 4)
        return draw_keys([image.name for image in self.members], self.fields, boxes)

    @cached_property
    def drawn(self) -> Array:
        """The positions of the spot check's objects, in its order."""
        if self.spot_check is None:
            return np.empty(0, int)
        return draw(self.keys, self._known, self.label_numbers != NO_CLASS, self.spot_check.size)

    @property
    def waiting(self) -> Array:
        """Those of `drawn` that have no label yet."""
        return self.drawn[self.label_numbers[self.drawn] == NO_CLASS]

    @cached_property
    def objects(self) -> Counted:
        probabilities = self._gather(lambda image: image.result.probabilities, 0)
        drawn = np.zeros(self.counted, bool)
        drawn[self.drawn] = not len(self.waiting)
        return Counted(
            predicted=predicted_classes(probabilities),
            labelled=self.label_numbers,
            probabilities=probabilities,
            conditions=self._gather(lambda image: image.result.conditions),
            fields=self.fields,
            generated=all(image.result.generated for image in self.members),
            drawn=drawn,
            known=self._known,
            trained=self._gather(lambda image: image.marks(image.trained)).astype(bool),
        )

    @cached_property
    def estimator(self) -> Estimator:
        return estimator(self.objects, self.classes, self.model)

    @property
    def lacks_abnormal(self) -> bool:
        """Labels that are all normal are a result; a classifier with no other class gives none."""
        return bool(self.model) and not any(kind.role == "abnormal" for kind in self.classes)

    @cached_property
    def fraction(self) -> Fraction:
        """The abnormal share."""
        if self.lacks_abnormal:
            return Fraction(None, None, "none")
        abnormal = np.array([kind.role == "abnormal" for kind in self.classes], bool)
        return self.estimator.fraction(abnormal)

    @cached_property
    def shares(self) -> dict[str, Fraction]:
        """The share of each class and finding that is not ignored."""
        return {name: self.estimator.fraction(part) for name, part in parts(self.classes).items()}

    def figure(self, figure: str) -> Interval | None:
        """The estimate of one of a protocol's figures."""
        if figure == FRACTION:
            return self.fraction.interval
        if figure.startswith(SHARE):
            share = self.shares.get(figure.removeprefix(SHARE))
            return share.interval if share else None
        values = self._gather(lambda image: _column(image.result, figure.removeprefix(MEDIAN)))
        oblique = self._gather(lambda image: _column(image.result, OBLIQUE)) == 1
        used = self._judged & np.isfinite(values) & ~oblique
        return median_interval(values[used], self.fields[used]) if used.any() else None

    @property
    def note(self) -> str:
        notes = [self.estimator.note if self.expects_classes or not self.counted else ""]
        if self.counted and not self.fraction.interval and self.model:
            if self.lacks_abnormal:
                notes = [NO_ABNORMAL]
            elif self.estimator.basis == "model":
                notes = [NO_NORMAL]
        if len(self.waiting):
            notes = [f"The spot check lacks {len(self.waiting)} of its {len(self.drawn)} labels."]
        notes += [*self.file_notes, *reading_notes(self.members)]
        if any(image.result.generated for image in self.members):
            notes.append("Generated images.")
        return " ".join(filter(None, notes))

    @cached_property
    def _included(self) -> Array:
        return joined([image.result.exclusions for image in self.members]) == INCLUDED

    @cached_property
    def _known(self) -> Array:
        return self._gather(lambda image: image.marks(image.known)).astype(bool)

    @cached_property
    def _shown(self) -> Array:
        return np.where(self.label_numbers == NO_CLASS, self.objects.predicted, self.label_numbers)

    @cached_property
    def _judged(self) -> Array:
        return np.array([*(kind.role != "ignore" for kind in self.classes), True])[self._shown]

    def _gather(self, of_image: Callable[[AnalysedImage], Array], *columns: int) -> Array:
        return joined([of_image(image) for image in self.members], *columns)[self._included]


def reading_notes(images: Sequence[AnalysedImage]) -> list[str]:
    notes = dict.fromkeys(note for image in images for note in image.result.notes)
    return [f"Read as {note}." for note in notes]


def parts(classes: Sequence[ObjectClass]) -> dict[str, Array]:
    """Which classes make up each share. A name such as `a+b` also counts towards “any a”."""
    names = [kind.name if kind.role != "ignore" else "" for kind in classes]
    found = {name: np.array([name == other for other in names]) for name in names if name}
    split = [name.split("+") for name in names]
    for finding in dict.fromkeys(
        one for name in split if len(name) > 1 and all(name) for one in name
    ):
        found.setdefault(f"any {finding}", np.array([finding in name for name in split]))
    return found


def predicted_classes(probabilities: Array) -> Array:
    """Each object's likeliest class, or NO_CLASS if it could not be classified."""
    if not probabilities.size:
        return np.full(len(probabilities), NO_CLASS)
    return np.where(np.isnan(probabilities[:, 0]), NO_CLASS, probabilities.argmax(axis=1))


def joined(arrays: list[Array], *columns: int) -> Array:
    return np.concatenate(arrays) if arrays else np.empty((0, *columns))


def in_um(name: str) -> str:
    """The name, in micrometres, of a size in pixels."""
    return name.removesuffix("px") + ("um2" if length_power(name) == 2 else "um")


def _column(result: ImageResult, name: str) -> Array:
    """A column of `objects.csv` for one image; NaN if it has none such."""
    for column, values in zip(result.columns, result.measures.T, strict=True):
        if column == name:
            return values
        if (power := length_power(column)) and in_um(column) == name:
            return values * (result.um_per_px or np.nan) ** power
    return np.full(len(result.ids), np.nan)
