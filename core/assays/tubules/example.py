"""Generated sections of a control testis and two damaged ones."""

from collections.abc import Mapping

import numpy as np

from core.assays.recipe import Example, GeneratedField
from core.assays.tubules.drawing import (
    ABNORMAL_CELLS,
    LOSS,
    NORMAL,
    SLOUGHED,
    VACUOLES,
    Style,
    draw_section,
)
from core.records import RGB, Image, ObjectClass

FIELD_SHAPE, UM_PER_PX = (1050, 1400), 1.5
STYLE = Style(radius_px=72, oblique=0.1, interstitium=0.55, gap=0.03, crowding=0.92)
#: How the abnormal tubules divide among the classes.
FINDINGS = {
    VACUOLES: 0.3,
    LOSS: 0.2,
    f"{VACUOLES}+{LOSS}": 0.2,
    SLOUGHED: 0.15,
    ABNORMAL_CELLS: 0.15,
}


def class_shares(abnormal: float) -> dict[str, float]:
    return {NORMAL: 1 - abnormal} | {name: abnormal * share for name, share in FINDINGS.items()}


def draw_field(rng: np.random.Generator, shares: Mapping[str, float]) -> GeneratedField:
    section = draw_section(rng, shares, FIELD_SHAPE, STYLE)
    image = Image(section.pixels, RGB, UM_PER_PX, generated=True)
    return GeneratedField(image, section.labels, section.classes)


EXAMPLE = Example(
    classes=(ObjectClass(NORMAL, "normal"), *(ObjectClass(name, "abnormal") for name in FINDINGS)),
    samples={
        name: class_shares(share)
        for name, share in (("control", 0.06), ("low dose", 0.25), ("high dose", 0.6))
    },
    fields_per_sample=2,
    draw=draw_field,
)
