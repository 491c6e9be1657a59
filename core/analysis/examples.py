"""Labelled objects to learn from: sorted crops, generated fields, or any observations."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.analysis.groups import folder_groups
from core.analysis.observation import Observation, crop_labels, observe
from core.analysis.parallel import ALL_CORES, parallel_map
from core.analysis.pipeline import Setup
from core.analysis.sources import Refusal, is_companion, list_files
from core.assays.recipe import Assay, GeneratedField
from core.errors import ImageError, TrainingError
from core.measure.regions import measure_regions
from core.records import Array, ObjectClass, Progress, Role, no_progress

USUAL_ROLES: dict[str, Role] = {"normal": "normal", "debris": "ignore"}


@dataclass(frozen=True, eq=False)
class Examples:
    """`y` indexes `classes`. `random` marks objects labelled without regard to a model's answer."""

    classes: tuple[ObjectClass, ...]
    y: Array
    observation: Observation
    groups: Array | None
    random: Array
    origin: str  #: where they come from, in words, for the card
    refusals: tuple[Refusal, ...] = ()


def gather(
    observations: Sequence[Observation],
    labels: Sequence[str],
    classes: Sequence[ObjectClass],
    origin: str,
    groups: Sequence[str] | None = None,
    random: Sequence[bool] | None = None,
) -> Examples:
    """Join several images' objects, at one pixel size if all are known. `labels` name classes."""
    if not labels:
        raise TrainingError("There are no labelled objects to learn from.")
    sizes = [part.um_per_px for part in observations if part.um_per_px]
    um_per_px = float(np.median(sizes)) if len(sizes) == len(observations) else None
    parts = [part.at_pixel_size(um_per_px) for part in observations]
    joined = replace(
        parts[0],
        values={name: np.concatenate([p.values[name] for p in parts]) for name in parts[0].values},
        conditions=np.concatenate([part.conditions for part in parts]),
        um_per_px=um_per_px,
        channels=max(part.channels for part in parts),
        generated=any(part.generated for part in parts),
    )
    numbers = {kind.name: number for number, kind in enumerate(classes)}
    return Examples(
        classes=tuple(classes),
        y=np.array([numbers[label] for label in labels]),
        observation=joined,
        groups=None if groups is None else np.array(groups),
        random=np.ones(len(labels), bool) if random is None else np.array(random),
        origin=origin,
    )


def with_roles(
    names: Sequence[str],
    normal: Collection[str] = (),
    ignore: Collection[str] = (),
    usual: Mapping[str, Role] = USUAL_ROLES,
) -> tuple[ObjectClass, ...]:
    """`normal` is normal, `debris` is ignored and the rest are abnormal, unless told otherwise."""
    known = {name.casefold() for name in names}
    if unknown := [name for name in (*normal, *ignore) if name.casefold() not in known]:
        raise TrainingError(f"There is no class “{unknown[0]}”. There are: {', '.join(names)}.")
    roles = dict(usual)
    roles.update({name.casefold(): "normal" for name in normal})
    roles.update({name.casefold(): "ignore" for name in ignore})
    return tuple(ObjectClass(name, roles.get(name.casefold(), "abnormal")) for name in names)


def examples_from_folder(
    assay: Assay,
    folder: Path,
    normal: Collection[str] = (),
    ignore: Collection[str] = (),
    jobs: int = ALL_CORES,
    progress: Progress = no_progress,
    setup: Setup | None = None,
) -> Examples:
    """Crops sorted into one subfolder per class, with an optional `groups.csv`.

    A `setup` chooses their channels and pixel size.
    """
    reading = setup or Setup(assay)
    names = sorted(path.name for path in folder.iterdir() if path.is_dir())
    names = [name for name in names if not is_companion(name)]
    if not names:
        raise TrainingError(f"{folder} should hold one subfolder of crops per class; it has none.")
    classes = with_roles(names, normal, ignore)
    files = list_files(folder)

    def look(name: str) -> Observation | Refusal:
        try:
            if "/" not in name:
                raise ImageError("it is in no class's folder")
            image = reading.read(files[name])
            judged = reading.for_classes(image)
        except ImageError as error:
            return Refusal(name.partition("/")[0], name, str(error))
        return observe(assay, judged, measure_regions(crop_labels(assay, image)[0]))

    seen, refusals = {}, []
    for done, (name, result) in enumerate(zip(files, parallel_map(look, files, jobs), strict=True)):
        progress(done / len(files), "Measuring the crops")
        if isinstance(result, Refusal):
            refusals.append(result)
        else:
            seen[name] = result
    examples = gather(
        list(seen.values()),
        [files[name].relative_to(folder).parts[0] for name in seen],
        classes,
        f"Sorted crops in “{folder.resolve().name}”",
        folder_groups(folder, list(seen)),
    )
    return replace(examples, refusals=tuple(refusals))


def examples_from_generated(
    assay: Assay, fields: Iterable[GeneratedField], classes: Sequence[ObjectClass]
) -> Examples:
    """The objects that the assay's segmenter finds in drawn fields, labelled by the drawing.

    Each field is a group. A picture of one object is outlined as a crop.
    """
    observations, labels, groups = [], [], []
    for number, field in enumerate(fields):
        image = replace(field.image, generated=True)
        if len(field.classes) == 1:
            regions, drawn = measure_regions(crop_labels(assay, image)[0]), np.ones(1, int)
        else:
            regions = measure_regions(assay.segment(image))
            x, y = np.rint(regions.centroids).astype(int).T
            drawn = field.labels[y, x] * ~regions.at_edge
        rows = np.flatnonzero(drawn)
        observations.append(observe(assay, image, regions).select(rows))
        labels += [field.classes[label - 1] for label in drawn[rows]]
        groups += [str(number)] * len(rows)
    return gather(observations, labels, classes, "Generated images only", groups)


def with_expected(
    classes: Sequence[ObjectClass], normal: Collection[str]
) -> tuple[ObjectClass, ...]:
    """The classes named are normal, and all others that are not ignored are abnormal."""
    ignored = {kind.name for kind in classes if kind.role == "ignore"} - set(normal)
    return with_roles([kind.name for kind in classes], normal, ignored, usual={})
