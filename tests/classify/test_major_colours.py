import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from core.classify.major_colours import ClusterMeanNetwork, MapNetwork, major_colour_histograms

DYES = np.array([[1, 0.2, 0], [0.2, 1, 0.1], [0, 0.2, 1]])
#: The paper's eight classes, by the dyes of the beads in a cut-out.
CLASSES = [(0,), (1,), (2,), (), (1, 2), (0, 1), (0, 2), (0, 1, 2)]


def cut_outs(seed, classes=CLASSES):
    rng = np.random.default_rng(seed)
    y = np.arange(20 * len(classes)) % len(classes)
    pixels = rng.normal(0, 0.03, (len(y), 64, 3))
    for sample, kind in zip(pixels, y, strict=True):
        if dyes := classes[kind]:
            sample[:48] += DYES[np.resize(dyes, 48)] * rng.uniform(0.5, 1, (48, 1))
    return pixels.reshape(len(y), -1), y


def unit(colours):
    return colours / np.linalg.norm(colours, axis=1, keepdims=True)


def test_votes_by_hand():
    colours = unit(np.array([[1, 0, 0], [1, 1, 0]]))
    # Products: 1 against 0.85; 0.3 against 0.42; 0.5 against 0.64; too dark to vote.
    pixels = np.array([[1, 0.2, 0, 0.3, 0.3, 0, 0.5, 0.4, 0, 0.1, 0, 0]])
    np.testing.assert_allclose(major_colour_histograms(pixels, colours), [[0.25, 0.5, 0.25]])


@pytest.mark.parametrize(
    ("network", "layers"), [(ClusterMeanNetwork((0, 1, 2)), (5, 4, 8)), (MapNetwork(), (8, 9, 8))]
)
def test_the_networks_have_the_papers_layers_and_learn_its_classes(network, layers):
    network.fit(*cut_outs(0))
    # The inputs are the colours, the background and the bias.
    assert (len(network.colours_) + 2, *network.weights_.shape) == layers
    assert (unit(DYES) @ network.colours_.T).max(axis=1).min() > 0.995
    assert network.score(*cut_outs(1)) >= 0.98


@pytest.mark.parametrize("classes", [CLASSES, CLASSES[:2]], ids=["eight", "two"])
def test_stored_weights_answer_as_scikit_learns_network_does(classes, monkeypatch):
    seen = {}
    partial_fit = MLPClassifier.partial_fit

    def watch(self, X, y, classes):
        seen["network"] = self
        return partial_fit(self, X, y, classes=classes)

    monkeypatch.setattr(MLPClassifier, "partial_fit", watch)
    X, y = cut_outs(0, classes)
    fitted = MapNetwork().fit(X, y)
    restored = MapNetwork().restore(fitted.state(), len(classes), X.shape[1])
    histograms = major_colour_histograms(X, fitted.colours_)
    inputs = (histograms - histograms.mean(axis=0)) / histograms.std()
    odds = np.exp(restored.class_scores(X))
    expected = seen["network"].predict_proba(inputs)
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), expected, atol=1e-6)


@pytest.mark.parametrize("network", [ClusterMeanNetwork(), MapNetwork()])
def test_examples_without_light_give_finite_scores(network):
    X = np.zeros((4, 192))
    assert np.isfinite(network.fit(X, [0, 1, 0, 1]).class_scores(X)).all()
