"""Shape indexes, gaps and curvature of drawn masks against the geometry of their shapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import pi, sqrt
from scipy.signal import fftconvolve
from scipy.special import ellipe

from core.measure.curvature import curvature_measures
from core.measure.gaps import REFERENCE_AREA_PX
from core.measure.regions import measure_regions
from core.measure.shape_indexes import SHAPE_INDEXES, shape_indexes


def disc(z):
    return abs(z) < 1


def ellipse(z):
    return z.real**2 + (2 * z.imag) ** 2 < 1


def square(z):
    return np.maximum(abs(z.real), abs(z.imag)) < 1


def notched(z):
    """A disc without the quarter whose middle points along x."""
    return disc(z) & (abs(np.angle(z)) > pi / 4)


def triangle(z):
    return np.all([(z * np.exp(2j * pi * k / 3)).real < 0.5 for k in range(3)], axis=0)


def blebbed(z):
    return ellipse(z / 1.1) | disc((z - 0.62j) / 0.22) | disc((z + 0.5 + 0.55j) / 0.18)


def measured(shape, radius=200, angle=0.3):
    y, x = np.ogrid[-1.5 * radius : 1.5 * radius, -1.5 * radius : 1.5 * radius]
    regions = measure_regions(shape((x + 0.3 + 1j * y) * np.exp(1j * angle) / radius))
    return {k: v[0] for k, v in (shape_indexes(regions) | curvature_measures(regions)).items()}


ELLIPSE_PERIMETER = 4 * ellipe(0.75)
# The notched disc's centroid lies 4√2 / 9π behind its apex, which is the nearest point of its
# outline; the farthest are its two tips. Its inscribed circle spans the radius opposite the notch.
APEX = 4 * sqrt(2) / (9 * pi)
TIP = np.hypot(sqrt(0.5) + APEX, sqrt(0.5))
NOTCHED_AREA, NOTCHED_PERIMETER, NOTCHED_WIDTH = 3 * pi / 4, 3 * pi / 2 + 2, 1 + sqrt(0.5)
# On a square's side the squared distance from the centre averages 4/3, and the distance this:
SQUARE_RADIUS = (sqrt(2) + np.arcsinh(1)) / 2
OVAL = dict.fromkeys(SHAPE_INDEXES, 1.0) | {"elliptic_deviation": 0}
EXACT = {
    disc: OVAL | {"parallelogram": pi / 4, "circular_deviation": 0},
    ellipse: {name: value for name, value in OVAL.items() if name != "circular_deviation"}
    | dict.fromkeys(("extension_by_diameter", "extension_by_radius", "circularity"), 0.5)
    | dict.fromkeys(("roundness", "axis_ratio", "inscribed_share"), 0.5)
    | {
        "deficit": 1 - pi * (0.5 / ELLIPSE_PERIMETER) ** 2,
        "parallelogram": pi / 4,
        "form_factor": 2 * pi**2 / ELLIPSE_PERIMETER**2,
    },
    square: dict.fromkeys(("extension_by_diameter", "extension_by_radius"), sqrt(0.5))
    | dict.fromkeys(("circularity", "parallelogram"), sqrt(0.5))
    | dict.fromkeys(("convexity_by_perimeter", "convexity_by_area", "symmetry", "gap_index"), 1)
    | dict.fromkeys(
        ("circular_deviation", "elliptic_deviation"), sqrt(4 / 3 / SQUARE_RADIUS**2 - 1)
    )
    | {
        "deficit": 1 - pi * ((sqrt(2) - 1) / 8) ** 2,
        "ellipse_by_radii": pi * sqrt(2) / 4,
        "form_factor": pi / 4,
        "roundness": 2 / pi,
        "axis_ratio": 1,
        "inscribed_share": pi / 4,
    },
    notched: {
        "extension_by_diameter": NOTCHED_WIDTH / 2,
        "extension_by_radius": 0.5,
        "circularity": APEX / TIP,
        "deficit": 1 - pi * (0.5 / NOTCHED_PERIMETER) ** 2,
        "convexity_by_perimeter": (3 * pi / 2 + sqrt(2)) / NOTCHED_PERIMETER,
        "convexity_by_area": NOTCHED_AREA / (NOTCHED_AREA + 0.5),
        "ellipse_by_radii": pi * APEX * TIP / NOTCHED_AREA,
        "ellipse_by_axes": pi / 4 * 2 * NOTCHED_WIDTH / NOTCHED_AREA,
        "gap_index": 0.5,
        "parallelogram": NOTCHED_AREA / (2 * NOTCHED_WIDTH),
        "form_factor": 4 * pi * NOTCHED_AREA / NOTCHED_PERIMETER**2,
        "roundness": 0.75,
        "inscribed_share": 1 / 3,
    },
    # Besicovitch (1948): no convex shape is less symmetric than a triangle, at 2/3.
    triangle: {"symmetry": 2 / 3, "extension_by_radius": 0.5},
}


@pytest.mark.parametrize("shape", EXACT)
def test_indexes_match_geometry(shape):
    found = measured(shape)
    assert {name: found[name] for name in EXACT[shape]} == pytest.approx(EXACT[shape], abs=0.015)


@pytest.mark.parametrize("shape", [ellipse, notched, blebbed])
@given(radius=st.integers(60, 130), angle=st.floats(0, 2 * pi))
def test_indexes_ignore_rotation_and_scale(shape, radius, angle):
    found, large = measured(shape, radius, angle), measured(shape, 150)
    for name in SHAPE_INDEXES:
        assert found[name] == pytest.approx(large[name], abs=0.04), name


def test_symmetry_matches_a_search_over_all_centres():
    y, x = np.ogrid[-1.5:1.5:300j, -1.5:1.5:300j]
    for shape in (notched, blebbed):
        mask = shape(x + 1j * y).astype(float)
        best = fftconvolve(mask, mask).max() / mask.sum()
        assert measured(shape)["symmetry"] == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("radius", [40, 200])
def test_gaps_are_sized_at_the_reference_area(radius):
    found = measured(notched, radius)
    assert found["largest_gap"] == pytest.approx(REFERENCE_AREA_PX * 0.5 / NOTCHED_AREA, rel=0.07)
    assert found["gap_count"] == 1


@given(radius=st.integers(8, 80), angle=st.floats(0, pi))
def test_the_pixel_staircase_makes_no_gap_or_bleb(radius, angle):
    found = measured(ellipse, radius, angle)
    assert (found["gap_count"], found["bleb_count"]) == (0, 0)


def test_curvature_of_an_ellipse():
    # Between b/a² and a/b², in units of the curvature 1/√(ab) of the disc of the same area.
    found = measured(ellipse)
    assert found["least_curvature"] == pytest.approx(0.5 * sqrt(0.5), abs=0.06)
    assert found["greatest_curvature"] == pytest.approx(4 * sqrt(0.5), rel=0.06)
    assert found["concave_share"] == 0


@pytest.mark.parametrize(("shape", "notches", "blebs"), [(notched, 1, 0), (blebbed, 4, 2)])
def test_notches_and_blebs_are_counted(shape, notches, blebs):
    found = measured(shape, 60)
    assert (found["notch_count"], found["bleb_count"]) == (notches, blebs)
