import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from core.measure.crops import DENSEST, REACH, SIDE, SQUEEZE, aligned_crops
from core.measure.regions import measure_regions
from core.records import Image


def ellipse(scale=1.0, angle=0.0):
    """Semi-axes of 24 and 14 pixels at scale 1: the mask, and its softened picture from 0 to 1."""
    y, x = (np.mgrid[: int(160 * scale), : int(160 * scale)] - 80.3 * scale) / scale
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    mask = np.hypot(along / 24, across / 14) < 1
    return mask, ndimage.gaussian_filter(mask.astype(np.float32), scale)


def crop_of(mask, pixels, angles=None):
    return aligned_crops(Image.from_array(pixels), measure_regions(mask), angles)[0]


def test_an_ellipse_stands_upright_where_geometry_puts_it():
    crop = crop_of(*ellipse(angle=0.7))
    places = (np.arange(SIDE) + 0.5) * 2 / SIDE - 1
    down, across = np.meshgrid(places, places, indexing="ij")
    stretch = (REACH + SQUEEZE * (down**2 + across**2)) * np.sqrt((24**2 + 14**2) / 2)
    radius = stretch * np.hypot(down / 24, across / 14)
    assert_allclose(crop[radius < 0.8], 1 / np.hypot(1, 1 / DENSEST), atol=0.07)
    assert_allclose(crop[radius > 1.2], 0, atol=0.02)


@pytest.mark.parametrize(("scale", "angle"), [(1, 1.1), (0.6, 2.0), (4, 0.3)])
def test_magnification_and_direction_change_little(scale, angle):
    assert np.abs(crop_of(*ellipse(scale, angle)) - crop_of(*ellipse())).mean() < 0.01


def test_exposure_polarity_and_background_colour_change_nothing():
    mask, picture = ellipse()
    stained = np.float32([250, 170, 200]) - picture[..., None] * np.float32([150, 120, 60])
    for pixels in (picture * 4000 + 90, 1 - picture, stained, stained * np.float32([0.7, 1.2, 1])):
        assert_allclose(crop_of(mask, pixels), crop_of(mask, picture), atol=1e-3)


def test_rows_advance_along_the_angle_given():
    mask, picture = ellipse()
    picture[:, 80:] *= 2
    right, left = (crop_of(mask, picture, np.array([angle])) for angle in (0, np.pi))
    assert right[SIDE // 2 :].sum() > 1.5 * right[: SIDE // 2].sum()
    assert_allclose(left, right[::-1, ::-1], atol=1e-4)


@pytest.mark.parametrize("level", [0, 200])
def test_odd_objects_on_a_blank_image_are_blank(level):
    image, labels = Image.from_array(np.full((7, 9), level, np.uint8)), np.zeros((7, 9), np.int32)
    assert aligned_crops(image, measure_regions(labels)).shape == (0, SIDE, SIDE)
    labels[0, 0], labels[3], labels[6, 0], labels[6, 8] = 1, 2, 3, 3
    assert_allclose(aligned_crops(image, measure_regions(labels)), 0, atol=0.02)
