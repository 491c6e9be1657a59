"""The fixed random order of a sample's objects, whose start is its spot check."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.records import Array


@dataclass(frozen=True)
class SpotCheck:
    """`size` objects of each sample are drawn; if it is None, as many as were labelled in a row."""

    size: int | None = None
    extensions: int = 0  #: how often the size was raised after a result had been seen
    #: In the random fields that a person searched: the objects outlined, and those missed.
    outlined: int | None = None
    missed: int = 0


def draw_keys(names: Sequence[str], fields: Array, boxes: Array) -> Array:
    """A uniform random number per object, by which objects are ordered.

    It follows from the name of its file, `names[field]`, and from its place alone, so no label,
    model, correction to another object or choice of samples can change it.
    """
    seeds = [zlib.crc32(name.rpartition("/")[2].encode()) for name in names]
    keys = np.array(seeds, np.uint64)[fields]
    for side in boxes.T.astype(np.uint64):  # The SplitMix64 generator.
        keys = (keys ^ side) + np.uint64(0x9E3779B97F4A7C15)
        keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        keys ^= keys >> np.uint64(31)
    return keys / 2.0**64


def draw(keys: Array, known: Array, labelled: Array, size: int | None) -> Array:
    """The positions of a sample's drawn objects, in order; none was `known` beforehand."""
    order = np.argsort(keys, kind="stable")
    order = order[~known[order]]
    return order[: np.append(labelled[order], False).argmin() if size is None else size]
