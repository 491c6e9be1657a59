"""Analyse a folder of images, with no data folder and no screens."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

from joblib import effective_n_jobs

from core.analysis.naming import Naming
from core.analysis.outline_files import read_outlines
from core.analysis.parallel import ALL_CORES, parallel_map
from core.analysis.pipeline import ImageResult, Setup, analyse_image, result_or_cause
from core.analysis.results import AnalysedImage, Results
from core.analysis.sample_table import SampleTable
from core.analysis.sources import Duplicate, Refusal, Source, find_sources, list_files
from core.assays.colours import class_colours
from core.errors import ImageError, MicrotallyError
from core.imaging.masks import write_mask
from core.measure.runs import Runs
from core.records import Progress, no_progress

MASK_SUFFIX = ".tif"
#: At most so many threads share a large image. Each holds a tile, and two stay under 2 GB.
MOST_THREADS = 2


@dataclass(frozen=True)
class MaskFolder:
    """Masks by image: `A/1.png.tif` for `A/1.png`, or else the one file `A/1` with any ending."""

    by_stem: dict[str, list[Path]]

    @classmethod
    def open(cls, folder: Path) -> "MaskFolder":
        by_stem: dict[str, list[Path]] = {}
        for name, path in list_files(folder).items():
            by_stem.setdefault(_stem(name), []).append(path)
        return cls(by_stem)

    def read(self, image: str) -> Runs:
        # The stem of `path#2` would be that of every image in the file.
        files = self.by_stem.get(image) or self.by_stem.get(_stem(image), []) * ("#" not in image)
        if len(files) != 1:
            found = " and ".join(file.name for file in files) or "none"
            raise ImageError(f"expected one mask, {image}{MASK_SUFFIX}; found {found}")
        try:
            return read_outlines(files[0])
        except ImageError as error:
            raise ImageError(f"its mask {files[0].name}: {error}") from error


def analyse_folder(
    folder: Path,
    setup: Setup,
    *,
    masks: Path | None = None,
    skip: Collection[Path] = (),
    naming: Naming | None = None,
    table: SampleTable | None = None,
    jobs: int = ALL_CORES,
    progress: Progress = no_progress,
) -> Results:
    """Each innermost subfolder is a sample, unless `naming` says otherwise.

    The files and folders in `skip`, and `masks`, are no input.
    """
    naming, table = naming or Naming(folder.resolve().name), table or SampleTable()
    found = list(find_sources(folder, naming, [*skip, *([masks] if masks else [])], setup.crops))
    if not found:
        raise MicrotallyError(f"There are no files in {folder}.")
    table.check([one.name for one in found], {one.sample for one in found})
    sources = [one for one in found if isinstance(one, Source)]
    refusals = [one for one in found if isinstance(one, Refusal)]
    mask_folder = MaskFolder.open(masks) if masks else None

    def work(source: Source, threads: int = 1, within: Progress = no_progress) -> ImageResult | str:
        def analyse() -> ImageResult:
            image = setup.read(source.content, source.index)
            outlines = mask_folder.read(source.name) if mask_folder else None
            return analyse_image(image, setup, outlines, threads, within)

        return result_or_cause(analyse)

    def work_on_large(source: Source) -> ImageResult | str:
        def within(share: float, step: str) -> None:
            progress(len(outcomes) / len(sources), f"{step} in {source.name}: {share:.0%}")

        return work(source, min(effective_n_jobs(jobs), MOST_THREADS), within)

    # Fields are shared out among the threads; then all of them take one large image at a time.
    fields, large = ([one for one in sources if one.large == big] for big in (False, True))
    outcomes: dict[Source, ImageResult | str] = {}
    arrivals = chain(parallel_map(work, fields, jobs), map(work_on_large, large))
    for source, outcome in zip(fields + large, arrivals, strict=True):
        outcomes[source] = outcome
        progress(len(outcomes) / len(sources), "Analysing")
    images = []
    for source in sources:
        if isinstance(outcome := outcomes[source], str):
            refusals.append(Refusal(source.sample, source.name, outcome))
        else:
            read = partial(setup.read, source.content, source.index)
            images.append(AnalysedImage(source.sample, source.name, outcome, read))
    classes = setup.classifier.card.classes if setup.classifier else ()
    return Results(
        title=folder.resolve().name,
        setup=setup,
        classes=classes,
        colours=class_colours(classes),
        images=images,
        refusals=refusals,
        duplicates=[one for one in found if isinstance(one, Duplicate)],
        table=table,
    )


def save_masks(results: Results, folder: Path, jobs: int = ALL_CORES) -> None:
    """A label image per input, a duplicate's being that of its original."""
    copies = [(copy.name, copy.original) for copy in results.duplicates]

    def save(image: AnalysedImage) -> None:
        names = [image.name] + [
            name + image.name.removeprefix(original)
            for name, original in copies
            if image.name == original or image.name.startswith(f"{original}#")
        ]
        for name in names:
            path = folder / f"{name}{MASK_SUFFIX}"
            path.parent.mkdir(parents=True, exist_ok=True)
            write_mask(path, image.result.mask, image.result.um_per_px)

    list(parallel_map(save, results.images, jobs))


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))
