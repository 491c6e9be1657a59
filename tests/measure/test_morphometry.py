import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ellipe

from core.measure.alignment import align_heads
from core.measure.morphometry import (
    STATIONS,
    WIDTH_PROFILE,
    acrosome_share,
    head_shape,
    staining_features,
)
from core.measure.regions import measure_regions

LENGTH, WIDTH = 120, 70


def head(angle=0.7, taper=0.0, pale_until=0.0):
    """An aligned head and its region. `along` runs from -1 at the tip to 1 at the tail end."""
    y, x = np.mgrid[-110:110, -110:110] + 0.3
    along = (x * np.cos(angle) + y * np.sin(angle)) / (LENGTH / 2)
    across = (y * np.cos(angle) - x * np.sin(angle)) / (WIDTH / 2)
    mask = across**2 < (1 - along**2) * (1 - taper * along) ** 2
    grey = 200 - mask * np.where(along < pale_until, 70, 140)
    regions = measure_regions(mask)
    return align_heads(grey.astype(np.float32), regions), regions


@pytest.mark.parametrize("angle", [0, 0.7, 2, 4])
def test_indexes_of_an_ellipse(angle):
    shape = {name: value.item() for name, value in head_shape(*head(angle)).items()}
    perimeter, area = 2 * LENGTH * ellipe(1 - (WIDTH / LENGTH) ** 2), np.pi * LENGTH * WIDTH / 4
    exact = {
        "perimeter_px": perimeter,
        "ellipticity": LENGTH / WIDTH,
        "elongation": (LENGTH - WIDTH) / (LENGTH + WIDTH),
        "regularity": 1,
        "rugosity": 4 * np.pi * area / perimeter**2,
    }
    assert {name: shape[name] for name in exact} == pytest.approx(exact, rel=0.02)
    assert max(abs(shape["taper"]), shape["asymmetry"], shape["ellipse_misfit"]) < 0.02


@pytest.mark.parametrize("taper", [0, 0.35])
def test_width_profile_runs_from_the_tip(taper):
    shape, along = head_shape(*head(taper=taper)), 2 * STATIONS - 1
    exact = WIDTH * np.sqrt(1 - along**2) * (1 - taper * along)
    assert_allclose([shape[name].item() for name in WIDTH_PROFILE], exact, rtol=0.025)
    assert (shape["taper"] > 0.02) == (taper > 0)


@pytest.mark.parametrize("until", [-1, -0.4, 0, 0.3])
def test_acrosome_share_is_the_area_of_the_pale_segment(until):
    exact = 0.5 + (np.arcsin(until) + until * np.sqrt(1 - until**2)) / np.pi
    assert acrosome_share(head(pale_until=until)[0]).item() == pytest.approx(exact, abs=0.03)


def test_staining_is_the_same_for_a_mirror_image():
    heads, regions = head()
    grey = 200 - 90 * regions.labels * (1 + np.random.default_rng(0).random(regions.labels.shape))
    plain, mirrored = (
        staining_features(
            align_heads(flip(grey).astype(np.float32), measure_regions(flip(regions.labels)))
        )
        for flip in (np.asarray, np.fliplr)
    )
    assert_allclose(mirrored, plain, atol=1e-3)
    assert np.abs(plain - staining_features(heads)).max() > 0.5
