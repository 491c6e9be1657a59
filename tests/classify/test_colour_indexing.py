import numpy as np

from core.classify.colour_indexing import BACKGROUND_LEVEL, SCORE_RANGE, ColourIndexing


def histogram(pixels):
    """NumPy's 64 × 64 rg histogram of the lit pixels, then the background's share."""
    lit = pixels[pixels.max(axis=1) > BACKGROUND_LEVEL]
    r, g, _ = (lit / lit.sum(axis=1, keepdims=True)).T
    counts = np.histogram2d(r, g, 64, [(0, 1), (0, 1)])[0]
    return np.append(counts, len(pixels) - len(lit)) / len(pixels)


def test_scores_are_intersections_with_the_mean_histograms():
    rng = np.random.default_rng(0)
    y = np.arange(30) % 3
    pixels = rng.random((30, 200, 1)) * (np.eye(3)[y, None] + 0.3 * rng.random((30, 200, 3)))
    pixels = pixels.astype(np.float32)
    histograms = np.array([histogram(one) for one in pixels.astype(float)])
    models = np.array([histograms[:21][y[:21] == kind].mean(axis=0) for kind in range(3)])
    expected = np.minimum(histograms[21:, None], models).sum(axis=2)

    X = pixels.reshape(30, -1)
    fitted = ColourIndexing().fit(X[:21], y[:21])
    np.testing.assert_allclose(fitted.class_scores(X[21:]) / SCORE_RANGE, expected, atol=1e-5)
    np.testing.assert_array_equal(fitted.predict(X[21:]), y[21:])


def test_pure_dyes_at_any_brightness_and_background():
    X = np.vstack([np.eye(3), np.zeros(3)])
    fitted = ColourIndexing().fit(X, np.arange(4))
    np.testing.assert_allclose(fitted.class_scores(0.4 * X) / SCORE_RANGE, np.eye(4))
