"""Co-occurrence against mahotas and scikit-image, size zones against plain labelling."""

import mahotas
import numpy as np
import pytest
from scipy import ndimage
from skimage.feature import graycoprops
from skimage.measure import label, regionprops

from core.measure.cooccurrence import (
    COOCCURRENCE_FEATURES,
    LEVELS,
    cooccurrence,
    haralick_features,
)
from core.measure.regions import measure_regions
from core.measure.size_zones import size_zone_features
from core.measure.texture import TEXTURE_FEATURES, texture_features


@pytest.fixture(params=[0.5, 2.0])
def levels(request):
    """Smooth noise inside a disc."""
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 60)), request.param)
    grey = np.clip(16 + 6 * noise / noise.std(), 0, LEVELS - 1)
    y, x = np.ogrid[-30:30, -30:30]
    return np.where(np.hypot(x, y) < 27, grey, LEVELS).astype(np.uint8)


def counted_pairs(levels):
    directions = [mahotas.features.texture.cooccurence(levels, way) for way in range(4)]
    return sum(directions)[:LEVELS, :LEVELS]


def test_only_pairs_inside_the_mask_count(levels):
    pairs = counted_pairs(levels)
    np.testing.assert_allclose(cooccurrence(levels), pairs / pairs.sum())


def test_haralick_features_match_other_libraries(levels):
    pairs = counted_pairs(levels)
    (expected,) = mahotas.features.texture.haralick_features([pairs], use_x_minus_y_variance=True)
    expected[[3, 6, 9]] **= 0.5  # Deviations, where mahotas gives variances.
    shares = pairs / pairs.sum()
    i, j = np.indices(pairs.shape)
    expected[4] = (shares / (1 + abs(i - j))).sum()  # The paper's appendix B.
    # mahotas departs from Haralick in the fourteenth feature, so this is his matrix Q.
    marginal = shares.sum(axis=0) + 1e-300
    q = np.einsum("ik,jk->ij", shares / marginal[:, None], shares / marginal)
    maximal = np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2])
    dissimilarity = graycoprops(pairs[..., None, None], "dissimilarity").item()
    found = haralick_features(cooccurrence(levels))
    np.testing.assert_allclose(found, [*expected, maximal, dissimilarity], rtol=1e-7)


def test_size_zones_match_labelled_patches(levels):
    coarse = np.where(levels < LEVELS, levels // 2 + 1, 0)
    zones = regionprops(label(coarse, connectivity=2), coarse)
    size, level = np.array([(zone.area, zone.intensity_max) for zone in zones]).T
    expected = (
        1 / size.mean(),
        np.mean(size**-2),
        np.log10(np.mean(size**2)),
        np.mean(level**-2),
        np.mean(level**2),
        np.mean(level == level[:, None]),
        np.mean(size == size[:, None]),
        level.std(),
    )
    np.testing.assert_allclose(size_zone_features(levels), expected)


def nucleus(radius=40, rim=0.0, mottle=0.3):
    y, x = np.ogrid[-1.6 : 1.6 : 3.2j * radius, -1.6 : 1.6 : 3.2j * radius]
    distance = np.hypot(x, y)
    stain = 1 + mottle * np.sin(9 * x) * np.sin(7 * y) + rim * (distance > 0.7)
    light = ndimage.gaussian_filter(stain * (distance < 1), radius / 60)
    return (20 + 100 * light).astype(np.float32), distance < 1


def texture(grey, mask):
    found = texture_features(np.ascontiguousarray(grey), measure_regions(mask))
    return {name: values[0] for name, values in found.items()}


@pytest.mark.parametrize(("gain", "offset"), [(16, 100), (-1, 255), (1 / 256, 0)])
def test_texture_ignores_exposure_and_polarity(gain, offset):
    grey, mask = nucleus()
    plain, changed = texture(grey, mask), texture(gain * grey + offset, mask)
    for name in TEXTURE_FEATURES:
        assert changed[name] == pytest.approx(plain[name], rel=0.01, abs=0.001), name
    assert changed["mean_intensity"] == pytest.approx(gain * grey[mask].mean() + offset, rel=1e-5)


def test_cooccurrence_ignores_magnification_and_quarter_turns():
    small, large = texture(*nucleus(60)), texture(*map(np.rot90, nucleus(150)))
    for name in COOCCURRENCE_FEATURES:
        assert large[name] == pytest.approx(small[name], rel=0.05), name


def test_stain_measures_follow_the_drawing():
    even, mottled = texture(*nucleus(mottle=0)), texture(*nucleus(mottle=0.6))
    assert mottled["stain_variation"] == pytest.approx(0.6 / 2, rel=0.1)  # sin × sin: half its peak
    assert mottled["homogeneity"] < even["homogeneity"]
    assert even["rim_over_core"] == pytest.approx(1, abs=0.05)
    assert texture(*nucleus(rim=1, mottle=0))["rim_over_core"] == pytest.approx(2, abs=0.2)
