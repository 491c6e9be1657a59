"""The one path from an image file to its classified objects."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.analysis.model import Model
from core.analysis.observation import crop_labels, observe
from core.assays.recipe import Assay
from core.errors import ImageError, MicrotallyError
from core.imaging.files import pick_channel, read_image
from core.measure.regions import measure_regions
from core.measure.runs import Runs
from core.records import Array, Image, Progress, no_progress

if TYPE_CHECKING:
    from core.analysis.segmenters import SegmenterModel

#: Why an object is not counted, by the code in `ImageResult.exclusions`. Codes are stored.
EXCLUSIONS = ("", "cut by the edge", "unmeasurable", "no outline", "left out")
INCLUDED, AT_EDGE, UNMEASURABLE, NO_OUTLINE, LEFT_OUT = range(len(EXCLUSIONS))

log = logging.getLogger(__name__)


def check_pixel_size(um_per_px: float | None) -> None:
    if um_per_px is not None and not 0 < um_per_px < 1e4:
        raise MicrotallyError(f"A pixel size must be above 0 and under 10,000 µm; got {um_per_px}.")


@dataclass(frozen=True)
class Setup:
    """How images are analysed. With `crops`, each shows one object near its centre."""

    assay: Assay
    classifier: Model | None = None
    segmenter: "SegmenterModel | None" = None  #: in place of the assay's untrained one
    crops: bool = False
    um_per_px: float | None = None  #: overrides the files' own
    channel: str | None = None
    #: Measure grey images without classifying them, where they would be refused for lack of colour.
    allow_grey: bool = False

    def __post_init__(self) -> None:
        check_pixel_size(self.um_per_px)

    def read(self, source: Path | bytes, index: int = 0) -> Image:
        """An image as this setup sees it."""
        image = read_image(source, index)
        if self.channel:
            image = pick_channel(image, self.channel)
        return replace(image, um_per_px=self.um_per_px) if self.um_per_px else image


@dataclass(frozen=True)
class LeftOut:
    """A field, or a region of it, that a person took out of the count."""

    reason: str
    whole_field: bool
    objects: int


@dataclass(frozen=True, eq=False)
class ImageResult:
    """The n objects of one image, in the order of their `ids`, which are those of the `mask`."""

    mask: Runs
    ids: Array
    boxes: Array  #: (n, 4): top, left, bottom, right
    exclusions: Array
    columns: tuple[str, ...]
    measures: Array  #: (n, columns), starting with x and y; sizes in pixels
    probabilities: Array  #: (n, classes); NaN if the objects could not be classified
    conditions: Array  #: (n, conditions), at the classifier's pixel size
    um_per_px: float | None
    notes: tuple[str, ...]
    generated: bool
    field_px: int  #: the image's area, less what is left out
    covered_px: int  #: the part of that which objects cover, counted or not
    left_out: tuple[LeftOut, ...] = ()


def find_outlines(image: Image, setup: Setup, progress: Progress = no_progress) -> Runs:
    """A field's objects, by the setup's segmenter or else the assay's untrained one."""
    if setup.segmenter:
        return setup.segmenter.segmenter.find(image, progress=progress)
    return Runs.from_labels(setup.assay.segment(image))


def analyse_image(image: Image, setup: Setup, outlines: Runs | None = None) -> ImageResult:
    """Find, measure and classify an image's objects; or those of the `outlines` given."""
    assay, model = setup.assay, setup.classifier
    colourless = model is not None and assay.needs_colour and image.channels == 1
    if model and colourless and not setup.allow_grey:
        raise ImageError(
            f"the classifier needs colour: expected {model.card.channels} channels, found 1"
        )
    outlined = True
    if outlines is None and setup.crops:
        labels, outlined = crop_labels(assay, image)
        outlines = Runs.from_labels(labels)
    outlines = outlines or find_outlines(image, setup)
    if outlines.shape != image.shape:
        found, expected = ("{1} × {0}".format(*one.shape) for one in (outlines, image))
        raise ImageError(f"the image is {expected} pixels, but its mask is {found}")
    regions = measure_regions(outlines.labels())
    observation = observe(assay, image, regions)
    measures = np.column_stack(
        [regions.centroids, *(observation.values[name] for name in observation.exported)]
    )
    exclusions = np.where(regions.at_edge & (not setup.crops), AT_EDGE, INCLUDED).astype(np.uint8)
    exclusions[~np.isfinite(measures).all(axis=1)] = UNMEASURABLE
    if not outlined:
        exclusions[:], measures[:, 2:] = NO_OUTLINE, np.nan

    probabilities = np.full((len(regions), len(model.card.classes) if model else 0), np.nan)
    if model and not colourless:
        observation = observation.at_pixel_size(model.card.um_per_px)
        probabilities = model.probabilities(observation)
    return ImageResult(
        mask=outlines,
        ids=regions.ids,
        boxes=regions.boxes,
        exclusions=exclusions,
        columns=("x", "y", *observation.exported),
        measures=measures,
        probabilities=probabilities,
        conditions=observation.conditions,
        um_per_px=image.um_per_px,
        notes=image.notes,
        generated=image.generated,
        field_px=image.shape[0] * image.shape[1],
        covered_px=int(regions.area.sum()) * outlined,
    )


def result_or_cause(work: Callable[[], ImageResult]) -> ImageResult | str:
    """An image's result, or else the cause of its refusal: one image never stops a batch."""
    try:
        return work()
    except MicrotallyError as error:
        return str(error)
    except Exception as error:
        log.exception("An image's analysis failed")
        return f"its analysis failed ({type(error).__name__}: {error})"
