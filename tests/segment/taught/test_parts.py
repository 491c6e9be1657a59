"""The steps between pixels and objects, each against SciPy or scikit-image."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure, morphology, transform

from benchmarks.matching import dice, match_objects
from core.measure.runs import Runs
from core.nn.exact import VALUE_GRAIN
from core.segment.taught import perceptron
from core.segment.taught.agreement import compare
from core.segment.taught.basins import find_basins, join
from core.segment.taught.grid import Grid
from core.segment.taught.levels import log_planes
from core.segment.taught.pyramid import LEVELS, SIGMA_CELLS, Pyramid, feature_count
from core.segment.taught.runs import ids_at, tidy
from tests.discs import disc_lesson


def hills(seed, shape=(48, 64), sigma=2):
    heights = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (heights / heights.std()).astype(np.float32)


def test_a_whole_step_gives_block_means():
    pixels = np.random.default_rng(0).integers(0, 4096, (12, 18, 2)).astype(np.uint16)
    grid = Grid((12, 18), 3.0)
    expected = np.moveaxis(transform.downscale_local_mean(pixels, (3, 3, 1)), 2, 0)
    np.testing.assert_allclose(grid.resample(pixels, grid.whole), expected, rtol=1e-6)


@pytest.mark.parametrize("channels", [1, 3, 12])
def test_the_pyramids_grey_features_are_scipys_blurs(channels):
    planes = np.stack([np.abs(hills(seed)) for seed in range(channels)])
    standard = np.full((2, feature_count(channels)), [[0], [64]], np.float32)
    features = Pyramid(planes, standard).at(np.arange(48 * 64)).reshape(48, 64, LEVELS, -1) / 64
    level = log_planes(planes)
    for k in range(LEVELS):
        level = ndimage.gaussian_filter(level, SIGMA_CELLS, mode="nearest", radius=2, axes=(1, 2))
        expected = ndimage.zoom(level, (1, 2**k, 2**k), order=1, mode="nearest", grid_mode=True)
        found = np.moveaxis(features[:, :, k, :channels], 2, 0)
        np.testing.assert_allclose(found, expected, atol=VALUE_GRAIN / 64)
        level = transform.downscale_local_mean(level, (1, 2, 2))


def test_skipping_sure_cells_leaves_the_outlines_as_they_are(taught, monkeypatch):
    image = disc_lesson(10, (121, 157)).image
    quick = taught("perceptron").segment(image)
    monkeypatch.setattr(
        perceptron,
        "_fill_in",
        lambda lattice, height, width: (
            np.zeros((3, height, width), np.float32),
            np.arange(height * width),
        ),
    )
    assert ((taught("perceptron").segment(image) > 0) != (quick > 0)).mean() < 1e-3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("depth", [0.1, 0.6])
def test_there_is_an_object_for_each_of_scikit_images_h_maxima(seed, depth):
    heights = hills(seed)
    grid = Grid(heights.shape, 1.0)
    _, basins = find_basins(heights, np.ones(heights.shape, bool), grid.whole, grid.whole, 64)
    summits = morphology.h_maxima(heights, depth, ndimage.generate_binary_structure(2, 1))
    assert len(np.unique(join([basins], depth, -np.inf)[0])) == summits.sum()


@pytest.mark.parametrize("seed", range(3))
def test_tidying_numbers_pieces_drops_specks_and_fills_holes(seed):
    mask = np.abs(hills(seed)) < 0.3
    runs = Runs.from_labels(mask)
    np.testing.assert_array_equal(tidy(runs.table, mask.shape, 0, 0).labels(), measure.label(mask))
    large = morphology.remove_small_objects(mask, max_size=19, connectivity=2)
    tidied = tidy(runs.table, mask.shape, 20, 0)
    np.testing.assert_array_equal(tidied.labels(), measure.label(large))
    np.testing.assert_array_equal(ids_at(tidied, np.arange(mask.size)), tidied.labels().ravel())

    one = tidied.labels() == np.bincount(tidied.table[:, 3]).argmax()
    filled = tidy(Runs.from_labels(one).table, mask.shape, 0, np.inf).labels()
    assert filled.sum() > one.sum()
    np.testing.assert_array_equal(filled, ndimage.binary_fill_holes(one))


def test_more_than_65535_objects_get_an_id_each():
    dots = np.indices((600, 600)).prod(axis=0) % 2 == 1
    labels = tidy(Runs.from_labels(dots).table, dots.shape, 0, 1).labels()
    np.testing.assert_array_equal(labels[dots], np.arange(1, 90_001))


@pytest.mark.parametrize("shift", [0, 5, 9])
def test_agreement_is_the_benchmarks_f1_and_dice(shift):
    lesson = disc_lesson(0)
    found = np.roll(lesson.mask, shift, 1)
    found[:60] = lesson.mask[:60]
    found = measure.label(found)
    agreement = compare(lesson, Runs.from_labels(found))
    assert agreement.f1 == pytest.approx(match_objects(lesson.mask, found, False).f1)
    assert agreement.dice == pytest.approx(dice(lesson.mask, found))
