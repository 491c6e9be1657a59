import numpy as np

from core.classify.threshold import PrototypeThreshold


def column(*values):
    return np.array(values, float)[:, None]


def test_limit_worked_by_hand():
    # The normal mean is 10. Normal distances reach 2 and the others start at 4: the limit is 3.
    fitted = PrototypeThreshold(normal=1).fit(column(8, 10, 12, 6, 15), [1, 1, 1, 0, 0])
    assert fitted.predict(column(6.9, 7.1, 12.9, 13.1)).tolist() == [0, 1, 1, 0]


def test_no_other_limit_makes_fewer_training_errors():
    random = np.random.default_rng(0)
    y = random.integers(2, size=200)
    X = random.normal(size=(200, 3)) * (1 + y[:, None])
    distances = np.linalg.norm(X - X[y == 0].mean(axis=0), axis=1)
    best = max(np.mean((distances > limit) == y) for limit in distances)
    assert PrototypeThreshold().fit(X, y).score(X, y) == best


def test_far_objects_go_to_the_commonest_other_class():
    fitted = PrototypeThreshold().fit(column(-1, 0, 1, 9, -9, -10), [0, 0, 0, 1, 2, 2])
    assert fitted.predict(column(0, 9)).tolist() == [0, 2]
