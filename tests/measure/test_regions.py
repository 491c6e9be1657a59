"""Runs, outlines and regions, against exact geometry, scikit-image and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from scipy.special import ellipe
from skimage.measure import regionprops

from core.measure.basics import basic_shapes
from core.measure.conditions import measure_conditions
from core.measure.intensity import mean_intensities
from core.measure.outline import calipers, convex_hull, polygon_area
from core.measure.regions import measure_regions
from core.measure.runs import Runs
from core.records import Image

LABELS = arrays(
    np.int32,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([0, 0, 3, 7, 70_000]),
)


def ellipse(a, b, angle=0.0, side=160):
    y, x = np.mgrid[:side, :side] - side / 2 + 0.3
    turned = (x + 1j * y) * np.exp(-1j * angle)
    return (turned.real / a) ** 2 + (turned.imag / b) ** 2 <= 1


@given(LABELS, st.integers(0, 5), st.integers(0, 5), st.integers(1, 4))
def test_runs_give_back_any_part_at_any_step(labels, top, left, step):
    runs = Runs.from_labels(labels)
    np.testing.assert_array_equal(runs.labels(), labels)
    part = runs.labels((top, left, *labels.shape), step)
    np.testing.assert_array_equal(part, labels[top::step, left::step])
    for number in runs.extents.ids:
        assert runs.at(*runs.inner_point(number)) == number


@given(LABELS)
def test_regions_agree_with_scikit_image(labels):
    regions, expected = measure_regions(labels), regionprops(labels)
    assert regions.ids.tolist() == [one.label for one in expected]
    for i, one in enumerate(expected):
        assert (tuple(regions.boxes[i]), regions.area[i]) == (one.bbox, one.area)
        np.testing.assert_allclose(regions.centroids[i], one.centroid[::-1], atol=1e-9)
        (xx, xy), (_, yy) = one.inertia_tensor
        np.testing.assert_allclose(
            regions.covariances[i], [xx + 1 / 12, yy + 1 / 12, -xy], atol=1e-9
        )
        np.testing.assert_array_equal(regions.mask(i), one.image)


@given(LABELS)
def test_any_speck_has_finite_measures(labels):
    regions, image = measure_regions(labels), Image.from_array((labels % 251).astype(np.uint8))
    assert (regions.width > 0).all()
    assert (regions.length >= regions.width - 1e-9).all()
    assert np.isfinite([regions.perimeter, *basic_shapes(regions).values()]).all()
    assert np.isfinite(measure_conditions(image, regions)).all()


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4, 1.2])
@pytest.mark.parametrize(("a", "b"), [(60, 60), (60, 25), (14, 9)])
def test_an_ellipse_has_its_exact_size_and_shape(a, b, angle):
    regions = measure_regions(ellipse(a, b, angle))
    assert (regions.length[0], regions.width[0]) == pytest.approx((2 * a, 2 * b), abs=0.7)
    perimeter = 4 * a * ellipe(1 - (b / a) ** 2)
    assert regions.perimeter[0] == pytest.approx(perimeter, rel=0.01)
    assert polygon_area(regions.outlines[0]) == pytest.approx(np.pi * a * b, rel=0.015)
    shapes = {name: value[0] for name, value in basic_shapes(regions).items()}
    assert shapes["circularity"] == pytest.approx(4 * np.pi**2 * a * b / perimeter**2, abs=0.01)
    assert shapes["eccentricity"] ** 2 == pytest.approx(1 - (b / a) ** 2, abs=0.02)
    assert shapes["solidity"] == pytest.approx(1, abs=0.01)


def test_a_ring_and_a_three_quarter_disc():
    ring = basic_shapes(measure_regions(ellipse(60, 60) & ~ellipse(30, 30)))
    assert ring["filled_share"][0] == pytest.approx(0.75, abs=0.01)
    bitten = ellipse(60, 60)
    bitten[:80, :80] = False
    solidity = (0.75 * np.pi) / (0.75 * np.pi + 0.5)
    assert basic_shapes(measure_regions(bitten))["solidity"][0] == pytest.approx(solidity, abs=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_hull_and_calipers_agree_with_brute_force(seed):
    points = np.random.default_rng(seed).normal(size=(40, 2)) * (5, 2)
    hull, expected = convex_hull(points), ConvexHull(points)
    assert sorted(map(tuple, hull)) == sorted(map(tuple, points[expected.vertices]))
    least = np.ptp(points @ expected.equations[:, :2].T, axis=0).min()
    assert calipers(hull) == pytest.approx((pdist(points).max(), least))


def test_only_an_object_in_the_outermost_pixels_is_at_the_edge():
    labels = np.zeros((7, 9), int)
    labels[0, 4], labels[6, 4], labels[3, 0], labels[3, 8], labels[1, 1], labels[5, 7] = range(1, 7)
    assert measure_regions(labels).at_edge.tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_intensity_is_above_the_local_background_whatever_the_neighbours(dtype):
    labels = np.zeros((40, 120), int)
    labels[10:20, 10:20], labels[10:20, 20:30], labels[15:25, 90:100] = 1, 2, 3
    background = np.where(np.arange(120) < 60, 10, 80)[:, None] + (0, 5)
    heights = np.array([[0, 0], [20, 3], [150, 0], [-30, 60]])
    pixels = (background + heights[labels]).astype(dtype)
    pixels[7:9, 7:9] = 250  # A speck of dirt that is no object.
    np.testing.assert_allclose(mean_intensities(pixels, measure_regions(labels)), heights[1:])


def test_without_any_background_intensity_is_unknown():
    regions = measure_regions(np.ones((5, 5), int))
    assert np.isnan(mean_intensities(np.ones((5, 5, 1), np.uint8), regions)).all()


def test_conditions_follow_size_and_not_exposure():
    mask = ellipse(20, 12)
    pixels = np.random.default_rng(0).normal(40 + 100 * mask, 3).astype(np.float32)
    dim, bright = (
        measure_conditions(Image.from_array(pixels * gain), measure_regions(mask))
        for gain in (1, 16)
    )
    np.testing.assert_allclose(dim, bright, atol=1e-5)
    assert np.exp(dim[0, [0, 2]]) == pytest.approx((np.sqrt(mask.sum()), 100 / 140), rel=0.02)
