"""Segmenters as models: trained from a folder, described by a card, and kept in a file.

lessons = read_lessons(folder)  # or `Lesson`s with paint, from the brush
model = train_segmenter("nuclei", lessons, origin=folder.name, progress=progress)
print(model.card.verdict, *model.card.cautions)
path.write_bytes(dump_segmenter(model))
labels = load_segmenter(path.read_bytes()).segmenter.segment(image)
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from core.analysis.groups import folder_groups
from core.analysis.model_file import pack, unpack
from core.analysis.sources import list_files
from core.errors import ImageError, ModelError, TrainingError
from core.imaging.files import pick_channel, read_image
from core.imaging.masks import read_mask
from core.records import Array, Progress, no_progress
from core.segment.taught import AUTO, Lesson, Segmenter
from core.segment.taught.choice import Validation, fit_and_validate
from core.segment.taught.segmenter import (
    COARSEST_STEP,
    FINEST_STEP,
    MOST_SMOOTHING_CELLS,
    NETWORKS,
    Outlining,
)

IMAGES, MASKS = "images", "masks"
#: Under this held-out F1 (or Dice, for regions) the card warns against the segmenter.
POOR_SCORE = 0.5


@dataclass(frozen=True)
class SegmenterCard:
    """What a segmenter learned from, and how it did on images that it had not seen."""

    assay: str
    method: str  #: as asked for; the segmenter says which one `auto` chose
    origin: str
    images: int
    objects: int  #: in the masks; strokes count none
    grouped: bool  #: the images came with their groups
    validation: Validation | None
    channel: str | None = None  #: the one that it learnt from, if one was chosen

    @property
    def verdict(self) -> str:
        """One sentence on how good the segmenter is."""
        result = self.validation
        if result is None:
            return "No image with a complete mask could be held out, so its accuracy is unknown."
        figures = f"Dice {result.dice:.3f}"
        if not result.regions:
            figures = f"object F1 {result.f1:.3f} and {figures}"
        images = "one image" if result.images == 1 else f"{result.images} images"
        return f"On {images} that it had not seen, it reached {figures}."

    @property
    def cautions(self) -> list[str]:
        """What a reader must know to weigh the figures."""
        result, cautions = self.validation, []
        if result is None:
            return ["Look over its outlines before you rely on them."]
        if (result.dice if result.regions else result.f1) < POOR_SCORE:
            cautions.append("That is too poor to use. Check that each mask belongs to its image.")
        if not self.grouped:
            cautions.append(
                "These figures flatter the segmenter if several images come from one sample: "
                "no groups were given."
            )
        if result.flattered:
            cautions.append(
                "These figures flatter the segmenter: the one held-out group also chose the method."
            )
        return cautions


@dataclass(frozen=True, eq=False)
class SegmenterModel:
    """A segmenter with its card."""

    card: SegmenterCard
    segmenter: Segmenter


@dataclass(frozen=True)
class _Header:
    """All of a model but its arrays."""

    card: SegmenterCard
    method: str
    channel_names: tuple[str, ...]
    dark_field: bool
    regions: bool
    step: float
    um_per_px: float | None
    object_px: float
    outlining: Outlining


def train_segmenter(
    assay: str,
    lessons: Sequence[Lesson],
    origin: str,
    method: str = AUTO,
    seed: int = 0,
    progress: Progress = no_progress,
) -> SegmenterModel:
    """Teach a segmenter by one of `METHOD_NAMES`, and judge it on lessons that were held out.

    `origin` tells the card where the lessons came from. `progress` is called several times a
    second and may raise `Cancelled`. Raises `TrainingError` if the lessons are not enough.
    From strokes, `INSTANT` gives the very segmenter that `fit_segmenter` gave the preview.
    """
    segmenter, validation = fit_and_validate(lessons, method, seed, progress)
    objects = sum(len(lesson.areas) for lesson in lessons if lesson.mask is not None)
    grouped = all(lesson.group is not None for lesson in lessons)
    card = SegmenterCard(assay, method, origin, len(lessons), objects, grouped, validation)
    return SegmenterModel(card, segmenter)


def read_lessons(
    folder: Path, channel: str | None = None, progress: Progress = no_progress
) -> list[Lesson]:
    """The lessons in a folder: `images/` and `masks/`, paired by stem, and maybe `groups.csv`."""
    images, masks = _by_stem(folder, IMAGES), _by_stem(folder, MASKS)
    # Saved masks are named after the image's whole file name, as in `A/1.png.tif`.
    partners = {stem: masks.get(stem) or masks.get(name) for stem, (name, _) in images.items()}
    if lonely := [images[stem][0] for stem, partner in partners.items() if partner is None]:
        raise TrainingError(
            f"{len(lonely)} of the images have no mask, such as {IMAGES}/{lonely[0]}. "
            f"Put one with the same name, whatever its ending, in {MASKS}/."
        )
    names = [f"{IMAGES}/{name}" for name, _ in images.values()]
    groups = folder_groups(folder, names)
    lessons = []
    for index, (stem, name) in enumerate(zip(images, names, strict=True)):
        progress(index / len(names), "Reading images and masks")
        mask_name, mask_path = partners[stem] or masks[stem]
        reading = name
        try:
            image = read_image(images[stem][1])
            image = pick_channel(image, channel) if channel else image
            reading = f"{MASKS}/{mask_name}"
            mask = read_mask(mask_path)
        except ImageError as error:
            raise TrainingError(f"{reading}: {error}.") from error
        mask = mask.astype(np.min_scalar_type(mask.max()))
        lessons.append(Lesson(image, mask=mask, name=name, group=groups[index] if groups else None))
    return lessons


def dump_segmenter(model: SegmenterModel) -> bytes:
    """The content of a segmenter file."""
    settings = dict(vars(model.segmenter))
    weights, gains = settings.pop("weights"), settings.pop("gains")
    arrays = {f"weights{number}": array for number, array in enumerate(weights)}
    return pack("segmenter", _Header(model.card, **settings), arrays | {"gains": gains})


def load_segmenter(content: bytes) -> SegmenterModel:
    """Read a segmenter file. Raises `ModelError` unless all of it is safe to hand to a kernel."""
    header, arrays = unpack(content, "segmenter", _Header)
    if header.method not in NETWORKS:
        raise ModelError(f"its method “{header.method}” is unknown; upgrade Microtally to use it")
    _check_settings(header)
    channels = len(header.channel_names)
    weights = tuple(
        _checked(arrays, f"weights{number}", shape)
        for number, shape in enumerate(NETWORKS[header.method].shapes(channels))
    )
    settings = dict(vars(header))
    card = settings.pop("card")
    gains = _checked(arrays, "gains", (channels,))
    return SegmenterModel(card, Segmenter(weights=weights, gains=gains, **settings))


def _by_stem(folder: Path, part: str) -> dict[str, tuple[str, Path]]:
    """Name and path of each file in a subfolder, by its name without the ending."""
    found: dict[str, tuple[str, Path]] = {}
    for name, path in list_files(folder / part).items():
        stem = str(PurePosixPath(name).with_suffix(""))
        if found.setdefault(stem, (name, path))[0] != name:
            raise TrainingError(
                f"{part}/{found[stem][0]} and {part}/{name} have one name but for the ending, "
                "so images and masks cannot be paired. Rename one."
            )
    if not found:
        raise TrainingError(
            f"“{folder.name}” has no files in {part}/. It needs the folders {IMAGES}/ and "
            f"{MASKS}/, with a mask of the same name for each image."
        )
    return found


def _check_settings(header: _Header) -> None:
    numbers = np.array([header.object_px, *astuple(header.outlining)])
    if not (
        header.channel_names
        and header.object_px > 0
        and FINEST_STEP <= header.step <= COARSEST_STEP
        and 0.1 <= header.outlining.smoothing <= MOST_SMOOTHING_CELLS
        and (header.um_per_px is None or 0 < header.um_per_px < np.inf)
        and (np.isfinite(numbers) & (numbers >= 0)).all()
    ):
        raise ModelError("the model file is damaged (a setting is out of range)")


def _checked(arrays: dict[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    array = arrays.get(name)
    if not isinstance(array, np.ndarray) or array.shape != shape or array.dtype != np.float32:
        raise ModelError(f"the model file is damaged ({name} should be float32 of shape {shape})")
    if not np.isfinite(array).all():
        raise ModelError(f"the model file is damaged ({name} holds values that are not finite)")
    return np.ascontiguousarray(array)
