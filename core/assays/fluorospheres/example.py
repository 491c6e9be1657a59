"""The example batch, and the generated beads that the starter learns from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from core.assays.fluorospheres.drawing import (
    BACKGROUND,
    COLOURS,
    Optics,
    draw_cut_out,
    draw_field,
)
from core.assays.recipe import Example, GeneratedField
from core.records import ObjectClass

BEADS_PER_FIELD = 70
#: The example's lab mixes beads with one dye each; any with several are off-colour.
EXPECTED = ("red", "green", "blue")
STARTER_CLASSES = (
    *(ObjectClass(colour, "normal") for colour in COLOURS),
    ObjectClass(BACKGROUND, "ignore"),
)
STARTER_MICROSCOPES = 80
#: The most that a dye shows in another's channel, on the starter's microscopes.
STARTER_BLEED = 0.3


def starter_fields(seed: int = 0) -> Iterator[GeneratedField]:
    """A field and a cut-out of every class from each of many different microscopes.

    They range from 3-pixel, saturated, pseudo-coloured beads to large, dim and blurred ones.
    A picture with one class is a cut-out, to be outlined as a crop and not segmented.
    """
    rng = np.random.default_rng(seed)
    for _ in range(STARTER_MICROSCOPES):
        peak = np.exp(rng.uniform(np.log(35), np.log(300)))
        bleed = rng.uniform(0, STARTER_BLEED, (3, 3)) * (rng.random() < 0.7)
        optics = Optics(
            um_per_px=np.exp(rng.uniform(np.log(0.6), np.log(4))),
            blur_um=rng.uniform(0.4, 2.5),
            peak=peak,
            background=tuple(rng.uniform(0.7, 1, 3) * rng.choice([0, 10, 40])),
            noise=rng.uniform(0.5, 4),
            dyes=tuple(map(tuple, np.maximum(bleed, np.eye(3)))),
            weakest_dye=0.45,
            dome=rng.uniform(0, 0.5),
        )
        yield draw_field(rng, COLOURS * 2, optics)
        for colour in (*COLOURS, BACKGROUND, BACKGROUND):
            yield draw_cut_out(rng, colour, optics)


def _draw(rng: np.random.Generator, shares: Mapping[str, float]) -> GeneratedField:
    colours = rng.choice(list(shares), BEADS_PER_FIELD, p=list(shares.values())).tolist()
    optics = replace(Optics(), blur_um=rng.uniform(0.6, 1.1), peak=rng.uniform(140, 180))
    return draw_field(rng, colours, optics)


EXAMPLE = Example(
    classes=(
        *(ObjectClass(name, "normal" if name in EXPECTED else "abnormal") for name in COLOURS),
        ObjectClass(BACKGROUND, "ignore"),
    ),
    samples={
        "fresh lot": dict(zip(COLOURS, (0.33, 0.33, 0.3, 0.01, 0.01, 0.01, 0.01), strict=True)),
        "stored lot": dict(zip(COLOURS, (0.32, 0.28, 0.22, 0.08, 0.03, 0.04, 0.03), strict=True)),
        "heated lot": dict(zip(COLOURS, (0.2, 0.2, 0.15, 0.17, 0.1, 0.1, 0.08), strict=True)),
    },
    fields_per_sample=3,
    draw=_draw,
)
