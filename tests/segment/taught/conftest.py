from functools import cache
from unittest.mock import patch

import pytest

from core.segment.taught import fit_segmenter, perceptron, unet
from tests.discs import disc_lesson


@pytest.fixture(scope="session")
def taught():
    """A segmenter of discs, by method. Discs are easy, so the training is cut short."""

    @cache
    def by(method):
        with (
            patch.object(unet, "MOST_STEPS", 120),
            patch.object(perceptron, "FROM_MASKS", (30_000, 400, 512)),
        ):
            return fit_segmenter([disc_lesson(seed) for seed in range(3)], method)

    return by
