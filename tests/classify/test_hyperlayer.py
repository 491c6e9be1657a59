import numpy as np
import pytest
from scipy import ndimage

from core.classify.hyperlayer import HyperlayerNetwork, initial_tanh_weights, pretrain
from core.errors import ModelError
from core.nn import hyperlayer


def rings(seed, count):
    """Grainy discs; every other one has a wide, pale middle."""
    y, radius = np.arange(count) % 2, np.hypot(*np.mgrid[-50:50, -50:50])
    grain = np.random.default_rng(seed).normal(0, 2, (count, 100, 100))
    patches = ndimage.gaussian_filter(grain, (0, 2, 2)) + (radius < 12 + 18 * y[:, None, None])
    return (patches * (radius < 48)).clip(-1, 1).astype(np.float32), y


@pytest.fixture(scope="module")
def network():
    patches, y = rings(0, 8)
    return HyperlayerNetwork(pretraining_epochs=10, epochs=40).fit(patches.reshape(8, -1), y)


def test_it_learns(network):
    patches, y = rings(1, 10)
    assert network.predict(patches.reshape(10, -1)).tolist() == y.tolist()


def test_pretraining_needs_no_labels_and_lowers_each_layers_error():
    rng = np.random.default_rng(0)
    weights = initial_tanh_weights(hyperlayer.shapes(hyperlayer.PAPER_SHARES, 1)[:6], rng)
    for errors in pretrain(weights, rings(0, 2)[0], 40, rng):
        assert errors[-1] < 0.7 * errors[0]


def test_reconstructions_resemble_the_patch(network):
    patch = rings(2, 2)[0][1]
    (pictures,) = network.reconstructions(patch[None])
    assert pictures.shape == (4, 100, 100)
    assert np.abs(pictures).max(axis=(1, 2)) == pytest.approx(1)
    assert np.corrcoef(patch.ravel(), pictures[0].ravel())[0, 1] > 0.7


def test_state_is_restored_or_refused(network):
    X, state = rings(1, 2)[0].reshape(2, -1), network.state()
    restored = HyperlayerNetwork().restore(state, 2, 10_000)
    np.testing.assert_array_equal(restored.class_scores(X), network.class_scores(X))
    for damage in ({"tuned_": state["tuned_"][1:]}, {"units_": np.array([1, 2, 3])}):
        with pytest.raises(ModelError):
            HyperlayerNetwork().restore(state | damage, 2, 10_000)


def test_the_same_seed_gives_the_same_network():
    patches, y = rings(0, 2)
    first, second = (
        HyperlayerNetwork(shares=hyperlayer.TOP_ONLY, epochs=1).fit(patches.reshape(2, -1), y)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.tuned_, second.tuned_)
