"""QuaPy's quantifiers on given scores. Run in QuaPy's own environment: IN.npz, then OUT.npz."""

import sys

import numpy as np
from quapy.method import aggregative
from sklearn.base import BaseEstimator, ClassifierMixin


class Given(ClassifierMixin, BaseEstimator):
    """A classifier whose inputs are already its probabilities."""

    classes_ = np.arange(3)

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def quantifiers():
    fixed = {"fit_classifier": False, "val_split": None}
    return {
        "ACC": aggregative.ACC(Given(), **fixed),
        "PACC": aggregative.PACC(Given(), **fixed),
        "EMQ": aggregative.EMQ(Given(), fit_classifier=False),
        "DMy": aggregative.DMy(Given(), **fixed),
        "KDEyML": aggregative.KDEyML(Given(), **fixed),
    }


if __name__ == "__main__":
    given, shares = np.load(sys.argv[1]), {}
    for held_out, truth, samples in zip(
        given["held_out"], given["truth"], given["samples"], strict=True
    ):
        for name, quantifier in quantifiers().items():
            quantifier.fit(held_out, truth)
            shares.setdefault(name, []).extend(map(quantifier.predict, samples))
    np.savez(sys.argv[2], **shares)
