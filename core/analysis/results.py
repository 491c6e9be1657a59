"""A batch's results, by sample and by object. Screens, tables and the PDF all read these."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from core.analysis.observation import length_power
from core.analysis.pipeline import EXCLUSIONS, INCLUDED, ImageResult, Setup
from core.analysis.samples import NO_CLASS, Counted, Fraction, estimate_fraction
from core.analysis.sources import Duplicate, Refusal, natural_order
from core.assays.recipe import Findings, Specimen
from core.imaging.display import square_around, within
from core.measure.regions import measure_regions
from core.records import Array, Image, ObjectClass

UNCLASSIFIED = "unclassified"
FIRST_MEASURES = ("x", "y", "area_px", "length_px", "width_px")
#: A specimen's cut-out is this many times as large as the object.
SPECIMEN_CONTEXT = 2
STRAY = re.compile(r"\.(txt|md|log|csv|tsv|xlsx?|docx?|pdf|xml|json|ini|html?)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class AnalysedImage:
    sample: str
    name: str
    result: ImageResult
    read: Callable[[], Image]
    labels: Mapping[int, str] = field(default_factory=dict)  #: class name by object id


@dataclass(frozen=True)
class SampleResult:
    """`class_counts` go by a person's label where there is one, else by the prediction."""

    name: str
    images: int
    counted: int
    excluded: int
    labelled: int
    fraction: Fraction
    class_counts: tuple[int, ...]
    note: str
    covered: float | None  #: the share of the fields that objects cover, counted or not


@dataclass(frozen=True, eq=False)
class Results:
    """`classes` are the classifier's, followed by any others that labels use."""

    title: str
    setup: Setup
    classes: tuple[ObjectClass, ...]
    colours: Mapping[str, str]
    images: Sequence[AnalysedImage]
    refusals: Sequence[Refusal] = ()
    duplicates: Sequence[Duplicate] = ()
    classifier_name: str = ""
    segmenter_name: str = ""
    truth: Mapping[str, float] = field(default_factory=dict)  #: of an example's samples

    @cached_property
    def samples(self) -> list[SampleResult]:
        # A sample whose images were all refused must not vanish, but a stray note makes none.
        members: dict[str, list[AnalysedImage]] = {
            refusal.sample: [] for refusal in self.refusals if not STRAY.search(refusal.name)
        }
        for image in self.images:
            members.setdefault(image.sample, []).append(image)
        return [self._sample(name, members[name]) for name in sorted(members, key=natural_order)]

    @cached_property
    def objects(self) -> pd.DataFrame:
        """One row per object, image after image: the content of `objects.csv`."""
        images, results = self.images, [image.result for image in self.images]
        sizes = [len(result.ids) for result in results]
        names = np.array([kind.name for kind in self.classes] + [""], object)
        known = len(self.setup.classifier.card.classes) if self.setup.classifier else 0
        probabilities = _joined([result.probabilities for result in results], known)
        exclusions = _joined([result.exclusions for result in results]).astype(int)
        measures = _measures(results)
        um_per_px = np.repeat([result.um_per_px or np.nan for result in results], sizes)
        table = {
            "sample": np.repeat(np.array([image.sample for image in images], object), sizes),
            "image": np.repeat(np.array([image.name for image in images], object), sizes),
            "object": _joined([result.ids for result in results]).astype(int),
            "x": measures.pop("x"),
            "y": measures.pop("y"),
            "included": exclusions == INCLUDED,
            "exclusion": np.array(EXCLUSIONS, object)[exclusions],
            "class": names[predicted_classes(probabilities)],
            "probability": probabilities.max(axis=1) if known else np.nan,
            "label": names[_joined([self.label_numbers(image) for image in images]).astype(int)],
        }
        pairs = list(measures.items())
        for group in (pairs[:3], pairs[3:]):
            table |= dict(group)
            for name, values in group:
                if power := length_power(name):
                    unit = "um2" if power == 2 else "um"
                    table[name.removesuffix("px") + unit] = values * um_per_px**power
        table |= {f"p_{names[k]}": probabilities[:, k] for k in range(known)}
        return pd.DataFrame(table, copy=False)

    @cached_property
    def findings(self) -> Findings | None:
        """What the assay's panel draws on; None if nothing was counted."""
        objects = self.objects[self.objects["included"]]
        if objects.empty:
            return None
        shown = objects["label"].mask(objects["label"] == "", objects["class"])
        model = self.setup.classifier
        return Findings(
            objects.assign(**{"class": shown.replace("", UNCLASSIFIED)}),
            self.classes,
            model.classifiers if model else {},
            self._specimen,
        )

    def locate(self, row: int) -> tuple[AnalysedImage, int]:
        """The image of a row of `objects`, and the object's position in its result."""
        number = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self.images[number], row - int(self._starts[number])

    def label_numbers(self, image: AnalysedImage) -> Array:
        """For each object of an image, its label's position in `classes`, or NO_CLASS."""
        numbers = np.full(len(image.result.ids), NO_CLASS)
        if image.labels:
            position = {kind.name: number for number, kind in enumerate(self.classes)}
            rows = np.searchsorted(image.result.ids, list(image.labels))
            numbers[rows] = [position[name] for name in image.labels.values()]
        return numbers

    def class_numbers(self, image: AnalysedImage) -> Array:
        """Like `label_numbers`, with the prediction where there is no label."""
        labelled = self.label_numbers(image)
        predicted = predicted_classes(image.result.probabilities)
        return np.where(labelled == NO_CLASS, predicted, labelled)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0] + [len(image.result.ids) for image in self.images])

    def _specimen(self, row: int) -> Specimen:
        analysed, index = self.locate(row)
        image, result = analysed.read(), analysed.result
        top, left, bottom, right = result.boxes[index].tolist()
        side = SPECIMEN_CONTEXT * max(bottom - top, right - left) + 8
        top, left, bottom, right = box = within(
            square_around((top, left, bottom, right), side), image.shape
        )
        cut_out = replace(image, pixels=np.ascontiguousarray(image.pixels[top:bottom, left:right]))
        return Specimen(cut_out, measure_regions(result.mask.labels(box) == result.ids[index]))

    def _sample(self, name: str, images: list[AnalysedImage]) -> SampleResult:
        results = [image.result for image in images]
        included = _joined([result.exclusions for result in results]) == INCLUDED
        probabilities = _joined([result.probabilities for result in results], 0)[included]
        objects = Counted(
            predicted=predicted_classes(probabilities),
            labelled=_joined([self.label_numbers(image) for image in images])[included],
            probabilities=probabilities,
            conditions=_joined([result.conditions for result in results])[included],
            fields=np.repeat(np.arange(len(results)), [len(r.ids) for r in results])[included],
            generated=all(result.generated for result in results),
        )
        fraction = estimate_fraction(objects, self.classes, self.setup.classifier)
        labelled = objects.labelled != NO_CLASS
        shown = np.where(labelled, objects.labelled, objects.predicted).astype(int)
        notes = [fraction.note]
        if refused := sum(refusal.sample == name for refusal in self.refusals):
            notes.append(f"Files not analysed: {refused}.")
        if copies := sum(duplicate.sample == name for duplicate in self.duplicates):
            notes.append(f"Duplicate files, counted once: {copies}.")
        read = dict.fromkeys(note for result in results for note in result.notes)
        notes += [f"Read as {note}." for note in read]
        if any(result.generated for result in results):
            notes.append("Generated images.")
        area = sum(result.field_px for result in results)
        return SampleResult(
            name=name,
            images=len(images),
            counted=int(included.sum()),
            excluded=int((~included).sum()),
            labelled=int(labelled.sum()),
            fraction=fraction,
            class_counts=tuple(
                np.bincount(shown + 1, minlength=len(self.classes) + 1)[1:].tolist()
            ),
            note=" ".join(filter(None, notes)),
            covered=sum(result.covered_px for result in results) / area if area else None,
        )


def predicted_classes(probabilities: Array) -> Array:
    """Each object's likeliest class, or NO_CLASS if it could not be classified."""
    if not probabilities.size:
        return np.full(len(probabilities), NO_CLASS)
    return np.where(np.isnan(probabilities[:, 0]), NO_CLASS, probabilities.argmax(axis=1))


def _joined(parts: list[Array], *columns: int) -> Array:
    return np.concatenate(parts) if parts else np.empty((0, *columns))


def _measures(results: Sequence[ImageResult]) -> dict[str, Array]:
    """Every image's measures by name; NaN where an image lacks one, as grey ones lack colours."""
    layouts = dict.fromkeys([FIRST_MEASURES, *(result.columns for result in results)])
    names = list(dict.fromkeys(name for layout in layouts for name in layout))
    places = {layout: [names.index(name) for name in layout] for layout in layouts}
    values = np.full((len(names), sum(len(result.ids) for result in results)), np.nan)
    start = 0
    for result in results:
        values[places[result.columns], start : start + len(result.ids)] = result.measures.T
        start += len(result.ids)
    return dict(zip(names, values, strict=True))
