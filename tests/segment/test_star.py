import numpy as np
import pytest
from skimage.measure import grid_points_in_poly

from benchmarks.exact_heads import draw_head
from core.segment.star import fit_star, paint_outline

HEAD = draw_head(45, 24, 0.6).astype(np.float32)
CENTRE = len(HEAD) / 2


def test_traits_of_an_exact_head():
    star = fit_star(HEAD, CENTRE, CENTRE, 16, -1, 20)
    assert star.radius == pytest.approx(np.sqrt(45 * 24) / 2, rel=0.01)
    assert star.aspect == pytest.approx(45 / 24, rel=0.03)
    assert star.background == pytest.approx(220, abs=1)
    assert (star.cut, star.gaps, star.ruled) == (0, 0, 0)


@pytest.mark.parametrize(("dx", "dy", "radius"), [(7, 5, 12), (-6, 0, 20), (0, 5, 16)])
def test_the_first_guess_does_not_matter(dx, dy, radius):
    centred = fit_star(HEAD, CENTRE, CENTRE, 16, -1, 20)
    shifted = fit_star(HEAD, CENTRE + dx, CENTRE + dy, radius, -1, 20)
    assert np.abs(shifted.outline - centred.outline).max() < 0.05


def test_nothing_is_fitted_to_an_even_picture():
    assert fit_star(np.zeros((40, 40), np.float32), 20, 20, 8, 1, 20) is None


def test_a_rectangle_is_ruled():
    plate = np.zeros((90, 90), np.float32)
    plate[35:55, 25:65] = 1
    assert fit_star(plate, 45, 45, 15, 1, 20).ruled > 0.8


@pytest.mark.parametrize("centre", [(20.3, 15.1), (2.2, 28.6)])
def test_painting_matches_scikit_image(centre):
    turn = np.linspace(0, 2 * np.pi, 50, endpoint=False)
    outline = centre + (9 + 3 * np.cos(3 * turn))[:, None] * np.c_[np.cos(turn), np.sin(turn)]
    labels = np.zeros((30, 40), np.int32)
    assert paint_outline(labels, outline, 1)
    assert ((labels == 1) == grid_points_in_poly(labels.shape, outline[:, ::-1])).all()


def test_painting_keeps_earlier_labels_and_refuses_a_second_copy():
    square = np.array([[0.5, 0.5], [10.5, 0.5], [10.5, 10.5], [0.5, 10.5]])
    labels = np.zeros((30, 30), np.int32)
    painted = [paint_outline(labels, square + np.array([dx, 0]), 1 + dx) for dx in (0, 1, 8)]
    assert painted == [True, False, True]
    assert [np.sum(labels == label) for label in (1, 2, 9)] == [100, 0, 80]
