"""The one path from an image file to its classified objects."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.analysis.model import Model
from core.analysis.observation import Observation, crop_labels, join_observations
from core.analysis.windows import Measured, measure_objects
from core.assays.recipe import Assay
from core.errors import Cancelled, ImageError, MicrotallyError
from core.imaging.channels import COLOURS, in_colours, pick_channel
from core.imaging.files import read_image
from core.imaging.parts import read_parts
from core.measure.regions import touch_edge
from core.measure.runs import Runs
from core.records import RGB, Array, Image, Progress, no_progress

if TYPE_CHECKING:
    from core.analysis.segmenters import SegmenterModel

#: Why an object is not counted, by the code in `ImageResult.exclusions`. Codes are stored.
EXCLUSIONS = ("", "cut by the edge", "unmeasurable", "no outline", "left out")
INCLUDED, AT_EDGE, UNMEASURABLE, NO_OUTLINE, LEFT_OUT = range(len(EXCLUSIONS))
#: As `Setup.class_channel`: classify on all the channels, whichever one gives the outlines.
ALL_CHANNELS = "all"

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
    channel: str | None = None  #: for outlines, and for classes unless the next two say otherwise
    #: Measure grey images without classifying them, where they would be refused for lack of colour.
    allow_grey: bool = False
    class_channel: str | None = None
    #: The channels that stand for red, green, blue and far red, with "" for none.
    colours: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_pixel_size(self.um_per_px)
        if len(self.colours) > len(COLOURS):
            raise MicrotallyError(
                f"Give at most one channel each for {', '.join(COLOURS)}; got {len(self.colours)}."
            )

    def read(self, source: Path | bytes | Mapping[str, Path | bytes], index: int = 0) -> Image:
        """An image as it is outlined and shown. Several files, by name, are its parts."""
        image = (
            read_parts(source, index) if isinstance(source, Mapping) else read_image(source, index)
        )
        if self.um_per_px:
            image = replace(image, um_per_px=self.um_per_px, pixel_size_source="the user")
        return pick_channel(image, self.channel) if self.channel else self._all_channels(image)

    def for_classes(self, image: Image) -> Image:
        """An image from `read` as it is measured and classified."""
        original = image.original or image
        if self.class_channel and self.class_channel.casefold() != ALL_CHANNELS:
            return pick_channel(original, self.class_channel)
        if self.channel and (self.class_channel or self.colours):
            return self._all_channels(original)
        return image

    def _all_channels(self, image: Image) -> Image:
        if self.colours or self.assay.needs_colour:
            return in_colours(image, self.colours)
        if image.channels == 1 or image.channel_names == RGB:
            return image
        note = f"the channels {', '.join(image.channel_names)} together, as none was chosen"
        return replace(image, notes=(*image.notes, note))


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
    pixel_size_source: str = ""


def find_outlines(
    image: Image, setup: Setup, progress: Progress = no_progress, threads: int = 1
) -> Runs:
    """A field's objects, by the setup's segmenter or else the assay's untrained one."""
    if setup.segmenter:
        segmenter, original = setup.segmenter.segmenter, image.original
        if original and not setup.channel and segmenter.channel_names == original.channel_names:
            image = original  # It was taught before the channels were put in order of colour.
        return segmenter.find(image, threads=threads, progress=progress)
    if image.large:
        from core.analysis.tiles import segment_in_tiles

        return segment_in_tiles(setup.assay.segment, image, threads, progress)
    return Runs.from_labels(setup.assay.segment(image))


def analyse_image(
    image: Image,
    setup: Setup,
    outlines: Runs | None = None,
    threads: int = 1,
    progress: Progress = no_progress,
) -> ImageResult:
    """Find, measure and classify an image's objects; or those of the `outlines` given.

    `threads` and `progress` matter for a large image, which is worked through in windows.
    """
    assay, model, judged = setup.assay, setup.classifier, setup.for_classes(image)
    colourless = model is not None and assay.needs_colour and judged.channels == 1
    if model and colourless and not setup.allow_grey:
        raise ImageError(
            f"the classifier needs colour: expected {model.card.channels} channels, found 1"
        )
    outlined = True
    if outlines is None and setup.crops:
        if image.large:
            raise ImageError("it is too large to be a crop of one object; analyse it as a field")
        labels, outlined = crop_labels(assay, image)
        outlines = Runs.from_labels(labels)
    outlines = outlines or find_outlines(image, setup, progress, threads)
    if outlines.shape != image.shape:
        found, expected = ("{1} × {0}".format(*one.shape) for one in (outlines, image))
        raise ImageError(f"the image is {expected} pixels, but its mask is {found}")

    # What classifiers read is large, so it is dropped window by window.
    instalments = []
    for part in measure_objects(assay, judged, outlines, None, threads, progress):
        instalments.append(_columns(part, model, classify=not colourless))
    ids, measures, intensities, probabilities, conditions = map(
        np.concatenate, zip(*instalments, strict=True)
    )
    order, extents = np.argsort(ids), outlines.extents
    cut = touch_edge(extents.boxes, image.shape) & (not setup.crops)
    exclusions = np.where(cut, AT_EDGE, INCLUDED).astype(np.uint8)
    exclusions[~np.isfinite(measures).all(axis=1)[order]] = UNMEASURABLE
    measures = np.hstack([measures, intensities])[order]
    if not outlined:
        exclusions[:], measures[:, 2:] = NO_OUTLINE, np.nan
    channels = (image.original or image).channel_names
    lights = [f"intensity_{name}_{kind}" for kind in ("mean", "total") for name in channels]
    return ImageResult(
        mask=outlines,
        ids=extents.ids,
        boxes=extents.boxes,
        exclusions=exclusions,
        columns=("x", "y", *part.observation.exported, *lights),
        measures=measures,
        probabilities=probabilities[order],
        conditions=conditions[order],
        um_per_px=image.um_per_px,
        notes=tuple(dict.fromkeys(image.notes + judged.notes)),
        generated=image.generated,
        field_px=image.shape[0] * image.shape[1],
        covered_px=int(extents.area.sum()) * outlined,
        pixel_size_source=image.pixel_size_source,
    )


def observe_objects(
    image: Image, setup: Setup, outlines: Runs, ids: Sequence[int] | Array
) -> Observation:
    """What a classifier would read of the objects with these `ids`, in their order.

    Of a large image, only the surroundings of those objects are read.
    """
    if unknown := np.setdiff1d(ids, outlines.extents.ids).tolist():
        raise ValueError(f"ids must be among the outlines'; got {unknown[0]}")
    parts = list(measure_objects(setup.assay, setup.for_classes(image), outlines, np.asarray(ids)))
    found = np.concatenate([part.extents.ids for part in parts])
    order = np.argsort(found)
    joined = join_observations([part.observation for part in parts])
    return joined.select(order[np.searchsorted(found[order], ids)])


def _columns(part: Measured, model: Model | None, classify: bool) -> tuple[Array, ...]:
    """Ids, measures, intensities, class probabilities and conditions."""
    extents, observation = part.extents, part.observation
    measures = [extents.centroids, *(observation.values[name] for name in observation.exported)]
    intensities = np.hstack([part.intensities, part.intensities * extents.area[:, None]])
    probabilities = np.full((len(observation), len(model.card.classes) if model else 0), np.nan)
    if model and classify:
        observation = observation.at_pixel_size(model.card.um_per_px)
        probabilities = model.probabilities(observation)
    return (
        extents.ids,
        np.column_stack(measures),
        intensities,
        probabilities,
        observation.conditions,
    )


def result_or_cause(work: Callable[[], ImageResult]) -> ImageResult | str:
    """An image's result, or else the cause of its refusal: one image never stops a batch."""
    try:
        return work()
    except MicrotallyError as error:
        return str(error)
    except Cancelled:
        raise
    except Exception as error:
        log.exception("An image's analysis failed")
        return f"its analysis failed ({type(error).__name__}: {error})"
