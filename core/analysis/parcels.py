"""Images' tasks packed for another process, several at a time so that models travel less often."""

import io
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import core
from core.analysis.parallel import Result, parallel_map
from core.assays import get_assay
from core.assays.recipe import Assay
from core.errors import ClusterError

MOST_TASKS = 16


class FileTask(Protocol):
    @property
    def files(self) -> Sequence[Path]:
        """All that the task reads."""

    @property
    def large(self) -> bool:
        """Whether its image is worked through in tiles, which one process at a time may do."""


Task = TypeVar("Task", bound=FileTask)


def parcel_size(tasks: int, workers: int) -> int:
    """Small enough for every worker to get several."""
    return min(tasks // (4 * workers) + 1, MOST_TASKS)


def pack(function: Callable[[Task], Result], parcel: Sequence[Task], contents: bool) -> bytes:
    """With `contents`, each path travels as its file's content, which every reader takes too."""

    class Packer(pickle.Pickler):
        def reducer_override(self, value: object) -> Any:
            if contents and isinstance(value, Path):
                return bytes, (value.read_bytes(),)
            if isinstance(value, Assay) and value is get_assay(value.name):
                return get_assay, (value.name,)
            return NotImplemented

    Packer(packed := io.BytesIO()).dump((function, parcel))
    return packed.getvalue()


def do_parcel(version: str, packed: bytes) -> bytes:
    """The pickled list of results. `version` is the sender's."""
    if version != core.__version__:
        raise ClusterError(f"a worker has Microtally {core.__version__}, not {version}")
    function, tasks = pickle.loads(packed)
    return pickle.dumps(list(parallel_map(function, tasks, jobs=1)))
