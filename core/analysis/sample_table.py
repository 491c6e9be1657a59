"""A sample table: which files make each sample, and its group, replicate and first slide."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from core.analysis.naming import IMAGE_NUMBER
from core.analysis.user_tables import keyword, read_table
from core.errors import TableError

CONTROL_NAMES = ("control", "ctrl", "untreated", "vehicle")


@dataclass(frozen=True)
class Placing:
    """Where one sample stands in the experiment. Each part may be empty."""

    group: str = ""
    replicate: str = ""
    repeat_of: str = ""  #: the sample of which this is a second slide


@dataclass(frozen=True)
class SampleTable:
    samples: Mapping[str, Placing] = field(default_factory=dict)  #: in the table's order
    files: Mapping[str, str] = field(default_factory=dict)  #: the sample of each path, if given
    order: tuple[str, ...] = ()  #: of the groups, the control first, if it was chosen

    def __post_init__(self) -> None:
        for name, placing in self.samples.items():
            first = self.samples.get(placing.repeat_of, Placing())
            if placing.repeat_of == name or first.repeat_of:
                raise TableError(f"“{name}” must be a repeat of a first slide, not of a repeat.")
            own = placing.group or first.group, placing.replicate or first.replicate
            if placing.repeat_of and own != (first.group, first.replicate):
                raise TableError(
                    f"“{name}” repeats “{placing.repeat_of}”, so it needs its group and replicate."
                )

    @property
    def groups(self) -> list[str]:
        """The control first. Unless an order was chosen, it is the one so named or the first."""
        names = list(dict.fromkeys(one.group for one in self.samples.values() if one.group))
        names.sort(key=lambda name: keyword(name) not in CONTROL_NAMES)
        return list(dict.fromkeys([*(name for name in self.order if name in names), *names]))

    def slides(self, sample: str) -> list[str]:
        """A sample's first slide and its repeats."""
        first = self.samples.get(sample, Placing()).repeat_of or sample
        return [first, *(name for name, one in self.samples.items() if one.repeat_of == first)]

    def check(self, paths: Collection[str], samples: Collection[str]) -> None:
        """Raise unless the table fits a batch with these files and, so far, these samples."""
        named = [*self.samples, *(one.repeat_of for one in self.samples.values() if one.repeat_of)]
        if self.files:
            present = {*paths, *(IMAGE_NUMBER.sub("", path) for path in paths)}
            if unknown := [path for path in self.files if path not in present]:
                raise TableError(
                    f"The sample table names the file {unknown[0]}, which is not in the batch. "
                    f"Paths are written like {next(iter(paths), 'A/1.png')}."
                )
            samples = {*self.files.values(), *samples}
        if unknown := [name for name in named if name not in samples]:
            raise TableError(
                f"The sample table names “{unknown[0]}”, which is not a sample of the batch. The "
                f"samples are: {', '.join(sorted(samples)[:12])}. A spreadsheet may have turned a "
                "name such as 007 into a number."
            )


def read_sample_table(content: bytes, name: str) -> SampleTable:
    """Needs the column `sample`; reads `file` or `image`, `group`, `replicate`, `repeat_of`."""
    samples: dict[str, Placing] = {}
    files: dict[str, str] = {}
    spellings: dict[str, str] = {}
    rows = read_table(content, name, ("sample",))
    for row in rows:
        if not (sample := row["sample"]):
            raise row.error("the sample is missing")
        placing = _placing([row["group"], row["replicate"], row.path("repeat_of")], spellings)
        file = row.path("file") or row.path("image")
        sample = sample if file else row.path("sample")
        if samples.setdefault(sample, placing) != placing:
            raise row.error(f"“{sample}” has another group, replicate or first slide further up")
        if file and files.setdefault(file, sample) != sample:
            raise row.error(f"{file} is in two samples")
    if not files and set(samples.values()) <= {Placing()}:
        raise TableError(
            f"{name} says nothing about its samples. Besides “sample”, it needs one of the "
            "columns file, group, replicate and repeat_of, filled in."
        )
    return SampleTable(samples, files)


def typed_table(rows: Iterable[Sequence[str]]) -> SampleTable:
    """From rows of sample, group, replicate and first slide."""
    spellings: dict[str, str] = {}
    return SampleTable(
        {
            sample: placing
            for sample, *cells in rows
            if (placing := _placing(cells, spellings)) != Placing()
        }
    )


def _placing(cells: Sequence[str], spellings: dict[str, str]) -> Placing:
    """“Control” and “control” are one group, spelt as it first was."""
    group, replicate = (spellings.setdefault(keyword(cell), cell.strip()) for cell in cells[:2])
    return Placing(group, replicate, cells[2])
