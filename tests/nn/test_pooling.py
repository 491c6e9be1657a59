import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.measure import block_reduce

from core.nn.layers import Tensor, backward
from core.nn.pooling import max_pool, mean_pool

ORACLES = {
    max_pool: lambda maps: block_reduce(maps, (1, 2, 2, 1), np.max),
    mean_pool: lambda maps: maps.mean(axis=(1, 2)),
}


@pytest.mark.parametrize("layer", ORACLES)
def test_values_match_the_oracle_and_gradients_its_differences(layer):
    rng, oracle = np.random.default_rng(0), ORACLES[layer]
    x = Tensor(rng.normal(size=(2, 4, 6, 19)).astype(np.float32), learning=True)
    result = layer(x)
    assert_allclose(result.value, oracle(x.value), atol=1e-6)
    slope = rng.normal(size=result.value.shape).astype(np.float32)
    backward(result, slope)
    for nudge in rng.normal(0, 1e-7, (5, *x.value.shape)):
        change = oracle(x.value + nudge) - oracle(x.value.astype(float))
        assert np.vdot(x.gradient, nudge) == pytest.approx(np.vdot(slope, change), rel=1e-4)


def test_odd_maps_are_refused():
    with pytest.raises(ValueError, match="even"):
        max_pool(Tensor(np.zeros((1, 3, 4, 2), np.float32)))
