import numpy as np
from minisom import MiniSom
from scipy.spatial import KDTree

from core.classify.som import LATTICE, adapt, train_map


def test_steps_agree_with_minisom():
    rng = np.random.default_rng(0)
    points = rng.random((300, 3), np.float32)
    rates = np.linspace(0.5, 0.01, len(points), dtype=np.float32)
    reaches = np.linspace(4, 0, len(points)).astype(np.int64)
    # MiniSom's bubble is a square that stops short of sigma.
    peer = MiniSom(
        *LATTICE,
        3,
        neighborhood_function="bubble",
        decay_function=lambda first, step, steps: rates[step],
        random_seed=0,
    )
    peer._sigma_decay_function = lambda first, step, steps: reaches[step] + 1
    weights = np.ascontiguousarray(peer.get_weights().reshape(-1, 3).T, np.float32)
    for step, point in enumerate(points):
        peer.update(point, peer.winner(point), step, len(points))
    adapt(weights, LATTICE[1], points, rates, reaches)
    np.testing.assert_allclose(weights.T, peer.get_weights().reshape(-1, 3), atol=1e-5)


def test_the_map_covers_a_rectangle_in_order():
    points = np.random.default_rng(0).random((4000, 2)) * (2, 1)
    units = train_map(points)
    # The mean distance to the centre of a square cell of side 0.1 is 0.038.
    assert KDTree(units).query(points)[0].mean() < 0.042
    lattice = units.reshape(*LATTICE, 2)
    for axis in (0, 1):
        assert np.linalg.norm(np.diff(lattice, axis=axis), axis=2).mean() < 0.15


def test_the_seed_fixes_the_map():
    points = np.random.default_rng(0).random((100, 3))
    np.testing.assert_array_equal(train_map(points, 500), train_map(points, 500))
    assert not np.array_equal(train_map(points, 500), train_map(points, 500, seed=1))
