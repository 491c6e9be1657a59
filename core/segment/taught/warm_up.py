"""Run the kernels that the brush alone does not, so that no training or batch waits for them."""

import numpy as np

from core.records import Image, no_progress
from core.segment.taught import Lesson, fit_segmenter, unet
from core.segment.taught.agreement import compare
from core.segment.taught.sheets import make_sheet


def warm_up_networks() -> None:
    y, x = np.ogrid[-24:24, -24:24]
    disc = np.hypot(x, y) < 10
    lesson = Lesson(Image.from_array(np.where(disc, 200, 10).astype(np.uint8)), mask=disc)
    segmenter = fit_segmenter([lesson], "jensen")
    compare(lesson, segmenter.find(lesson.image))
    unet.fit([make_sheet(segmenter, lesson)], np.random.default_rng(0), no_progress, steps=1)
