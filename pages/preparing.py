"""At the app's start, load what the first visitor would otherwise wait for."""

import gc
from contextlib import suppress

import numpy as np

from core.assays.exhibits import Shares
from core.errors import MicrotallyError
from core.imaging.filters import shrink
from core.lab.batches import list_batches
from core.lab.opening import Store
from core.lab.results import batch_results
from core.report import sections
from pages.widgets.charts import shares_figure


def prepare_screens(store: Store) -> None:
    shares_figure(Shares("", ("",), (0.0,), (None,))).to_json()
    shrink(np.zeros((2, 2), np.float32), 2)  # Numba loads most of itself with its first kernel.
    # Streamlit collects garbage after every click, and would sift the libraries' objects each time.
    gc.freeze()
    for newest in list_batches(store)[:1]:
        with suppress(MicrotallyError):  # Its screen will tell of that.
            results = batch_results(store, newest.id).results
            _ = sections.main_table(results), results.panel
