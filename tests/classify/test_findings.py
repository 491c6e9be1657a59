import numpy as np

from core.analysis.examples import with_roles
from core.classify.findings import FindingsLogistic, findings_of

CLASSES = with_roles(["normal", "vacuoles", "loss", "Vacuoles + loss"])


def test_a_joined_name_has_each_finding():
    assert findings_of(CLASSES) == ((False, False), (False, True), (True, False), (True, True))


def test_classes_always_differ():
    names = ["stage I", "stage II", "a+b", "b+a", "+", "debris"]
    assert len(set(findings_of(with_roles(names, normal=names[:2])))) == len(names)


def test_a_combination_is_learnt_from_its_parts():
    rng, corners = np.random.default_rng(0), np.array([[0, 0], [0, 6], [6, 0], [6, 6]])
    y, unseen = np.repeat(np.arange(4), [60, 60, 60, 1]), np.repeat(np.arange(4), 50)
    model = FindingsLogistic(findings_of(CLASSES)).fit(corners[y] + rng.normal(size=(181, 2)), y)
    answers = model.predict(corners[unseen] + rng.normal(size=(200, 2)))
    assert (answers == unseen)[unseen == 3].mean() > 0.7
    assert (answers == unseen).mean() > 0.9


def test_a_fold_may_lack_classes():
    X, y = np.arange(8.0)[:, None], np.repeat([1, 3], 4)
    assert FindingsLogistic(findings_of(CLASSES)).fit(X, y).predict(X).tolist() == y.tolist()
