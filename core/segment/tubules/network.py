"""The U-Net that knows tubules, and what it is shown: the density of stain, whatever its colour.

`models/build_tubule_segmenter.py` trains it.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import expit

from core.locations import APP_FOLDER
from core.nn.layers import Tensor
from core.records import Array
from core.segment.taught import unet
from core.segment.taught.network import pad_to_alignment

WEIGHTS_FILE = APP_FOLDER / "models" / "tubules-segmenter.npz"
#: The network's maps: in a tubule; in its lumen; and how far in, from 0 at the wall to 1.
INSIDE, LUMEN, DEPTH = MAPS = range(3)
#: A typical tubule is this many cells wide on the network's grid.
TUBULE_CELLS = 56.0
#: The depth map reaches 1 at this share of a tubule's inscribed radius.
FULL_DEPTH = 0.6


def network_input(density: Array) -> Array:
    """Centre and bound a density that is 0 on bare glass and about 1 in tissue."""
    return (2 * np.clip(density, -0.2, 3) - 1.6).astype(np.float32)


def predict(density: Array, views: int = 1) -> Array:
    """(3, height, width) maps from 0 to 1, averaged over up to four quarter turns of `density`."""
    total = np.zeros((*density.shape, len(MAPS)), np.float32)
    for turns in range(0, 4, 4 // views):
        turned = network_input(np.rot90(density, turns))
        padded = pad_to_alignment(turned[None], repeat_edge=False)
        scores = unet.forward(_weights(), padded[..., None]).value
        total += np.rot90(expit(scores[0, : turned.shape[0], : turned.shape[1]]), -turns)
    return np.ascontiguousarray(np.moveaxis(total / views, 2, 0))


@cache
def _weights() -> Sequence[Tensor]:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as file:
        return [Tensor(file[name].astype(np.float32)) for name in file.files]
