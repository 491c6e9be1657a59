"""Compile every kernel, so that no user's click waits for it.

`microtally set-up` does this after installing; the job worker does it too, in the background.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import numba
from platformdirs import user_cache_path

import core
from core.analysis.painting import warm_up_brush
from core.analysis.warm_up import warm_up
from core.assays import ASSAY_NAMES, get_assay
from core.records import Progress, no_progress
from core.segment.taught.warm_up import warm_up_networks


def compile_kernels(progress: Progress = no_progress) -> None:
    for done, name in enumerate(ASSAY_NAMES):
        progress(done / (len(ASSAY_NAMES) + 1), f"Preparing the {name} assay")
        warm_up(get_assay(name))
    warm_up_brush()
    warm_up_networks()
    with suppress(OSError):  # Without the mark, the work is only done again.
        _mark().parent.mkdir(parents=True, exist_ok=True)
        _mark().touch()


def compile_once() -> None:
    if not _mark().exists():
        compile_kernels()


def _mark() -> Path:
    """A file that stands for this code, as Numba's own cache tells it from any other."""
    sources = sorted(Path(core.__file__).parent.rglob("*.py"))
    state = numba.__version__, [(str(path), path.stat().st_mtime_ns) for path in sources]
    return (
        user_cache_path("microtally")
        / f"compiled-{hashlib.sha256(repr(state).encode()).hexdigest()[:16]}"
    )
