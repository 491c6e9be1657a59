"""A batch's results, by sample and by object. Screens, tables and the PDF all read these."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd

from core.analysis.comparison import Comparison, compare_groups
from core.analysis.draws import SpotCheck
from core.analysis.observation import length_power
from core.analysis.pipeline import EXCLUSIONS, INCLUDED, ImageResult, Setup
from core.analysis.protocol import FRACTION, MEDIAN, SHARE, Protocol
from core.analysis.sample_result import (
    AnalysedImage,
    SampleResult,
    in_um,
    joined,
    parts,
    predicted_classes,
)
from core.analysis.sample_table import SampleTable
from core.analysis.samples import NO_CLASS
from core.analysis.sources import Duplicate, Refusal, natural_order
from core.analysis.verdict import Verdict, judge
from core.assays.exhibits import Exhibit
from core.assays.recipe import Findings, Specimen
from core.imaging.display import square_around, within
from core.measure.regions import measure_regions
from core.records import Array, Image, ObjectClass

UNCLASSIFIED = "unclassified"
FIRST_MEASURES = ("x", "y", "area_px", "length_px", "width_px")
#: A specimen's cut-out is this many times as large as the object.
SPECIMEN_CONTEXT = 2
STRAY = re.compile(r"\.(txt|md|log|csv|tsv|xlsx?|docx?|pdf|xml|json|ini|html?)$", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    """Who answers for a report. Each part may be empty."""

    lab: str = ""
    operator: str = ""
    status: str = ""  #: a draft, a release or an amendment, in words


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
    imported_masks: bool = False
    truth: Mapping[str, float] = field(default_factory=dict)  #: of an example's samples
    spot_check: SpotCheck | None = None
    protocol: Protocol | None = None
    table: SampleTable = field(default_factory=SampleTable)
    compare: tuple[str, ...] = ()  #: figures, besides the usual ones and the protocol's
    heading: Heading = Heading()

    @cached_property
    def samples(self) -> list[SampleResult]:
        # A sample whose images were all refused must not vanish, but a stray note makes none.
        members: dict[str, list[AnalysedImage]] = {
            refusal.sample: [] for refusal in self.refusals if not STRAY.search(refusal.name)
        }
        for image in self.images:
            members.setdefault(image.sample, []).append(image)
        counts = {
            "Files not analysed": Counter(refusal.sample for refusal in self.refusals),
            "Duplicate files, counted once": Counter(copy.sample for copy in self.duplicates),
        }
        return [
            SampleResult(
                *(name, members[name], self.classes, self.setup.classifier, self.spot_check),
                tuple(f"{words}: {n[name]}." for words, n in counts.items() if n[name]),
                expects_classes=not self.counts_only,
            )
            for name in sorted(members, key=natural_order)
        ]

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """By sample."""
        named = {sample.name: sample for sample in self.samples}
        return {
            name: judge(
                sample,
                self.protocol,
                [named[s] for s in self.table.slides(name) if s != name and s in named],
            )
            for name, sample in named.items()
        }

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Of the abnormal fraction, the median area and any figures asked for."""
        if len(self.table.groups) < 2:
            return []
        named = {sample.name: sample for sample in self.samples}
        calibrated = all(image.result.um_per_px for image in self.images)
        usual = [FRACTION] * bool(self.classes) + [f"{MEDIAN}area_{'um2' if calibrated else 'px'}"]
        figures = dict.fromkeys(
            [*usual, *self.compare, *(self.protocol.compare if self.protocol else ())]
        )
        return [row for figure in figures for row in compare_groups(named, self.table, figure)]

    @property
    def counts_only(self) -> bool:
        """Whether objects are just counted and measured, with no classes to make a fraction of."""
        return self.setup.assay.name == "general" and not self.classes

    @property
    def figures(self) -> list[str]:
        """Every figure that limits and comparisons can be about."""
        columns = dict.fromkeys(
            name for layout in {i.result.columns for i in self.images} for name in layout[2:]
        )
        names = [
            one
            for name in columns
            for one in ([in_um(name), name] if length_power(name) else [name])
        ]
        return [
            FRACTION,
            *(SHARE + name for name in parts(self.classes)),
            *(MEDIAN + name for name in names),
        ]

    def note(self, sample: SampleResult) -> str:
        return f"{self.verdicts[sample.name].reason} {sample.note}".strip()

    def only(self, sample: str) -> "Results":
        """One sample, with its repeat slides."""
        kept = self.table.slides(sample)
        placings = {name: one for name, one in self.table.samples.items() if name in kept}
        return replace(
            self,
            title=f"{self.title}: {sample}",
            images=[image for image in self.images if image.sample in kept],
            refusals=[refusal for refusal in self.refusals if refusal.sample in kept],
            duplicates=[copy for copy in self.duplicates if copy.sample in kept],
            table=SampleTable(placings),
        )

    @cached_property
    def objects(self) -> pd.DataFrame:
        """One row per object, image after image: the content of `objects.csv`."""
        images, results = self.images, [image.result for image in self.images]
        sizes = [len(result.ids) for result in results]
        names = np.array([kind.name for kind in self.classes] + [""], object)
        known = len(self.setup.classifier.card.classes) if self.setup.classifier else 0
        probabilities = joined([result.probabilities for result in results], known)
        exclusions = joined([result.exclusions for result in results]).astype(int)
        measures = _measures(results)
        um_per_px = np.repeat([result.um_per_px or np.nan for result in results], sizes)
        table = {
            "sample": np.repeat(np.array([image.sample for image in images], object), sizes),
            "image": np.repeat(np.array([image.name for image in images], object), sizes),
            "object": joined([result.ids for result in results]).astype(int),
            "x": measures.pop("x"),
            "y": measures.pop("y"),
            "included": exclusions == INCLUDED,
            "exclusion": np.array(EXCLUSIONS, object)[exclusions],
            "class": names[predicted_classes(probabilities)],
            "probability": probabilities.max(axis=1) if known else np.nan,
            "label": names[joined([self.label_numbers(image) for image in images]).astype(int)],
        }
        pairs = list(measures.items())
        for group in (pairs[:3], pairs[3:]):
            table |= dict(group)
            for name, values in group:
                if power := length_power(name):
                    table[in_um(name)] = values * um_per_px**power
        table["trained"] = joined([image.marks(image.trained) for image in images]).astype(bool)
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
        members = sorted(model.card.members if model else (), key=lambda one: -one.weight)
        return Findings(
            objects.assign(**{"class": shown.replace("", UNCLASSIFIED)}),
            self.classes,
            {one.method: model.classifiers[one.method] for one in members} if model else {},
            partial(self._specimen, lru_cache(maxsize=1)(lambda image: image.read())),
        )

    @cached_property
    def panel(self) -> list[Exhibit]:
        return self.setup.assay.panel(self.findings) if self.findings else []

    def locate(self, row: int) -> tuple[AnalysedImage, int]:
        """The image of a row of `objects`, and the object's position in its result."""
        number = int(np.searchsorted(self.starts, row, side="right")) - 1
        return self.images[number], row - int(self.starts[number])

    def label_numbers(self, image: AnalysedImage) -> Array:
        return image.label_numbers(self.classes)

    def class_numbers(self, image: AnalysedImage) -> Array:
        """Each object's position in `classes`: by its label, or else by the prediction."""
        labelled = self.label_numbers(image)
        predicted = predicted_classes(image.result.probabilities)
        return np.where(labelled == NO_CLASS, predicted, labelled)

    @cached_property
    def starts(self) -> Array:
        """The row of `objects` at which each image begins."""
        return np.cumsum([0] + [len(image.result.ids) for image in self.images])

    def _specimen(self, read: Callable[[AnalysedImage], Image], row: int) -> Specimen:
        analysed, index = self.locate(row)
        image, result = read(analysed), analysed.result
        top, left, bottom, right = result.boxes[index].tolist()
        side = SPECIMEN_CONTEXT * max(bottom - top, right - left) + 8
        top, left, bottom, right = box = within(
            square_around((top, left, bottom, right), side), image.shape
        )
        cut_out = replace(image, pixels=np.ascontiguousarray(image.pixels[top:bottom, left:right]))
        return Specimen(cut_out, measure_regions(result.mask.labels(box) == result.ids[index]))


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
