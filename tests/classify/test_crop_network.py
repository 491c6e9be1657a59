import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from core.classify.crop_network import NETWORKS, CropNetwork
from core.classify.views import FIXED_VIEWS, SPAN, VIEW, changed_views, fixed_views
from core.errors import ModelError
from core.measure.crops import SIDE

NAMES = np.array(["full", "hollow", "large"])


def discs(count, seed):
    """Noisy discs. The hollow differ in their crop alone, and the large in their area alone."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 3
    radius = np.hypot(*(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2))
    crops = (radius < 10) & (radius > np.where(y == 1, 5, 0)[:, None, None])
    crops = crops + rng.normal(0, 0.2, crops.shape)
    X = np.column_stack([crops.reshape(count, -1), np.where(y == 2, 900, 300)])
    return X.astype(np.float32), NAMES[y]


@pytest.fixture(scope="module")
def networks():
    return [CropNetwork(lessons=250, seed=seed).fit(*discs(60, seed)) for seed in range(2)]


def test_it_learns_from_pictures_and_from_sizes(networks):
    X, names = discs(90, 9)
    assert np.mean(networks[0].predict(X) == names) > 0.95


def test_a_committee_is_no_surer_than_its_networks(networks):
    X = discs(90, 9)[0]
    X[:, :-1] = (X[:, :-1] + np.roll(X[:, :-1], 1, axis=0)) / 2  # Doubtful cases.
    alone = np.array([np.exp(one.class_scores(X)) for one in networks])
    # With each network given each view once, the two committees hold the same ten answers.
    committees = [CropNetwork().joined(order) for order in (networks, networks[::-1])]
    together = np.array([np.exp(one.class_scores(X)) for one in committees])
    assert np.abs(together[0] - alone[0]).max() > 0.01
    assert_allclose(together.mean(axis=0), alone.mean(axis=0), atol=1e-5)


def test_an_answer_does_not_depend_on_the_other_objects(networks):
    X = discs(70, 9)[0]
    assert_allclose(
        networks[0].class_scores(X[40:41]), networks[0].class_scores(X)[40:41], atol=1e-4
    )


def test_weights_that_do_not_fit_are_refused(networks):
    state, features = networks[0].state(), SIDE**2 + 1
    weights = state["weights_"]
    crowd = {name: array.repeat(NETWORKS + 1, axis=0) for name, array in state.items()}
    spoilt = (weights[:, 1:], weights.astype(float), weights * 1e6)
    for wrong in (crowd, *(state | {"weights_": one} for one in spoilt)):
        with pytest.raises(ModelError):
            CropNetwork().restore(wrong, 3, features)
    for sizes in ((4, features), (3, features + 1)):
        with pytest.raises(ModelError):
            CropNetwork().restore(state, *sizes)


@pytest.mark.parametrize("number", range(len(FIXED_VIEWS)))
def test_fixed_views_match_scipys_affine_transform(number):
    crop = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    turn, across, down = FIXED_VIEWS[number]
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    matrix = rotation * [down, across] * SPAN * SIDE / VIEW
    offset = (SIDE - 1) / 2 - matrix.sum(axis=1) * (VIEW - 1) / 2
    expected = ndimage.affine_transform(crop, matrix, offset, (VIEW, VIEW), order=1)
    assert_allclose(fixed_views(crop[None], number, upright=False)[0], expected, atol=1e-4)


def test_upright_objects_are_seldom_shown_upside_down():
    crops = np.zeros((400, SIDE, SIDE), np.float32)
    crops[:, : SIDE // 2] = 1
    for upright, share in ((True, 0.1), (False, 0.5)):
        views = changed_views(crops, upright, np.random.default_rng(0))
        turned = views[:, -8:].sum(axis=(1, 2)) > views[:, :8].sum(axis=(1, 2))
        assert turned.mean() == pytest.approx(share, abs=0.07)
