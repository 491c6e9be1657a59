from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from benchmarks.drawn_samples import Pool, subset, tally
from core.analysis.examples import examples_from_folder
from core.analysis.training import train
from core.assays import get_assay
from core.estimate.mixture import fit_mixture


def test_the_fit_is_the_likelihoods_maximum():
    likelihoods = np.random.default_rng(0).gamma([1.0, 1.2], size=(300, 2))
    best = minimize_scalar(lambda p: -np.log(likelihoods @ [p, 1 - p]).sum(), bounds=(0, 1))
    assert fit_mixture(likelihoods)[0] == pytest.approx(best.x, abs=1e-3)


@pytest.fixture(scope="module")
def smids(data):
    """Half of SMIDS, scored by a model that learnt the other half."""
    assay = get_assay("sperm")
    examples = examples_from_folder(assay, data / "crops/sperm-smids", ignore=["non_sperm"])
    first = np.arange(len(examples.y)) % 2 == 0
    model = train(assay, subset(examples, first), "logistic")
    return Pool.scored(model, examples.observation.select(~first), examples.y[~first])


def test_on_real_heads_it_halves_the_error_and_covers_the_truth(smids):
    found = tally([smids], 30)
    assert found.error < found.raw_error / 2
    assert found.coverage >= 0.93
    assert found.given >= 0.98


def test_correcting_every_error_does_not_correct_twice(smids):
    def errors(pool, rows):
        return pool.probabilities[rows].argmax(axis=1) != pool.y[rows]

    assert tally([smids], 15, pick=errors).coverage >= 0.93


@pytest.mark.parametrize(("factor", "kept"), [(1.03, 1.0), (1.5, 0.0)])
def test_another_magnification_is_judged_by_its_size(smids, factor, kept):
    conditions = smids.conditions.copy()
    conditions[:, :2] += np.log(factor)
    assert tally([replace(smids, conditions=conditions)], 3).given == pytest.approx(kept, abs=0.05)
