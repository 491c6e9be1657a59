"""Compile every kernel, so that no user's click waits for it.

`microtally set-up` does this after installing; the job worker does it too, in the background.
"""

from core.analysis.painting import warm_up_brush
from core.analysis.warm_up import warm_up
from core.assays import ASSAY_NAMES, get_assay
from core.records import Progress, no_progress


def compile_kernels(progress: Progress = no_progress) -> None:
    for done, name in enumerate(ASSAY_NAMES):
        progress(done / (len(ASSAY_NAMES) + 1), f"Preparing the {name} assay")
        warm_up(get_assay(name))
    warm_up_brush()
