"""What the three kinds of network have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.imaging.filters import gaussian
from core.records import Array, Progress
from core.segment.taught.levels import log_planes

#: Networks halve their maps four times, so a tile starts at a multiple of this.
ALIGNMENT_CELLS = 16
#: No cell further away than this sways a cell's class, or the blur of its probability.
REACH_CELLS = 128
CLASSES = 3
CONTACT_WEIGHT = 4


@dataclass(frozen=True, eq=False)
class Sheet:
    """A lesson on the working grid."""

    planes: Array  #: (channels, height, width), from 0 at black to 1 at white
    shares: Array  #: (3, height, width): how much of a cell is background, core and rim
    objects: int  #: or object strokes
    #: (height, width): cells close to two objects, where a slip would join them. Only from a mask.
    contacts: Array | None = None

    @property
    def complete(self) -> bool:
        return self.contacts is not None

    @cached_property
    def interest(self) -> Array:
        """How often to learn from each cell, in any unit.

        Of a mask, a third goes to all cells alike, a third to objects and their surroundings, and
        a third to whatever has contrast, since debris is what gets mistaken for objects.
        """
        known = self.shares.sum(axis=0)
        if not self.complete:
            return known
        grey = log_planes(self.planes)[0]
        contrast = gaussian(np.square(grey - gaussian(grey, 3.0)), 3.0)
        near = np.minimum(gaussian(self.shares[1] + self.shares[2], 4.0), np.float32(0.1))
        interest = sum(part / max(part.sum(), 1e-9) for part in (known, near, np.sqrt(contrast)))
        return np.multiply(interest, self.emphasis)

    @property
    def emphasis(self) -> Array | float:
        """Each cell's weight in the loss, after Ronneberger et al. (2015)."""
        if self.contacts is None:
            return 1.0
        return np.where(self.contacts, np.float32(CONTACT_WEIGHT), np.float32(1))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Flat indices of cells, in order, drawn by their interest."""
        cumulative = np.cumsum(self.interest, dtype=np.float64)
        return np.searchsorted(cumulative, np.sort(rng.random(count)) * cumulative[-1], "right")


@dataclass(frozen=True)
class Network:
    """A way to classify cells."""

    fit: Callable[[Sequence[Sheet], np.random.Generator, Progress], tuple[Array, ...]]
    #: From weights and planes to (3, height, width) probabilities of background, core and rim.
    classify: Callable[[Sequence[Array], Array], Array]
    shapes: Callable[[int], list[tuple[int, ...]]]  #: of the weights, by number of channels
    object_cells: float  #: a typical object's diameter on its grid; infinite for full resolution
    effort: float  #: of training, relative to the others; it only paces the progress bar


def attention(sheets: Sequence[Sheet]) -> Array:
    """Each sheet's share of the training. A crowded image has more to teach than an empty one."""
    roots = np.sqrt([sheet.objects + 1 for sheet in sheets])
    return roots / roots.sum()


def pad_to_alignment(planes: Array, repeat_edge: bool) -> Array:
    """Extend (channels, height, width) planes down and right, so that they halve evenly."""
    _, height, width = planes.shape
    down, right = -height % ALIGNMENT_CELLS, -width % ALIGNMENT_CELLS
    padded = np.zeros((len(planes), height + down, width + right), np.float32)
    padded[:, :height, :width] = planes
    if repeat_edge:
        padded[:, height:, :width] = planes[:, -1:]
        padded[:, :, width:] = padded[:, :, width - 1 : width]
    return padded
