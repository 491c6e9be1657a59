"""Analyse a folder of images, with no data folder and no screens."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from joblib import effective_n_jobs

from core.analysis.naming import Naming
from core.analysis.outline_files import read_outlines
from core.analysis.parallel import ALL_CORES, parallel_map
from core.analysis.pipeline import ImageResult, Setup, analyse_image, result_or_cause
from core.analysis.results import AnalysedImage, Results
from core.analysis.sample_table import SampleTable
from core.analysis.sharing import shared_map
from core.analysis.sources import Duplicate, Refusal, Source, find_sources, list_files
from core.assays.colours import class_colours
from core.errors import ImageError, MicrotallyError
from core.imaging.masks import write_mask
from core.measure.runs import Runs
from core.records import Progress, no_progress

if TYPE_CHECKING:
    from core.analysis.cluster import Cluster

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

    def candidates(self, image: str) -> list[Path]:
        # The stem of `path#2` would be that of every image in the file.
        return self.by_stem.get(image) or self.by_stem.get(_stem(image), []) * ("#" not in image)


@dataclass(frozen=True, eq=False)
class SourceTask:
    """One image to analyse. `masks` are the names and files of those that could be its mask."""

    source: Source
    setup: Setup
    masks: list[tuple[str, Path]] | None

    @property
    def files(self) -> list[Path]:
        return [self.source.file, *self.source.parts.values(), *dict(self.masks or ()).values()]

    @property
    def large(self) -> bool:
        return self.source.large

    def run(self, threads: int = 1, progress: Progress = no_progress) -> ImageResult | str:
        def analyse() -> ImageResult:
            image = self.setup.read(self.source.content, self.source.index)
            return analyse_image(image, self.setup, self._outlines(), threads, progress)

        return result_or_cause(analyse)

    def _outlines(self) -> Runs | None:
        if self.masks is None:
            return None
        if len(self.masks) != 1:
            found = " and ".join(name for name, _ in self.masks) or "none"
            raise ImageError(f"expected one mask, {self.source.name}{MASK_SUFFIX}; found {found}")
        name, file = self.masks[0]
        try:
            return read_outlines(file)
        except ImageError as error:
            raise ImageError(f"its mask {name}: {error}") from error


def analyse_folder(
    folder: Path,
    setup: Setup,
    *,
    masks: Path | None = None,
    skip: Collection[Path] = (),
    naming: Naming | None = None,
    table: SampleTable | None = None,
    jobs: int = ALL_CORES,
    cluster: "Cluster | None" = None,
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

    def task(source: Source) -> SourceTask:
        files = mask_folder.candidates(source.name) if mask_folder else []
        return SourceTask(source, setup, [(file.name, file) for file in files] if masks else None)

    # Fields are shared out among the threads; then all of them take one large image at a time.
    outcomes: dict[Source, ImageResult | str] = {}
    fields = [task(source) for source in sources if not source.large]
    for done, outcome in shared_map(SourceTask.run, fields, jobs, cluster):
        outcomes[done.source] = outcome
        progress(len(outcomes) / len(sources), "Analysing")

    def within(name: str, share: float, step: str) -> None:
        progress(len(outcomes) / len(sources), f"{step} in {name}: {share:.0%}")

    for source in (one for one in sources if one.large):
        threads = min(effective_n_jobs(jobs), MOST_THREADS)
        outcomes[source] = task(source).run(threads, partial(within, source.name))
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
