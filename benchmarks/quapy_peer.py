"""QuaPy's quantifiers on given scores. Run in QuaPy's own environment: IN.npz, then OUT.npz."""

import sys

import numpy as np
from quapy.method import aggregative
from sklearn.base import BaseEstimator, ClassifierMixin


class Given(ClassifierMixin, BaseEstimator):
    """A classifier whose inputs are already its probabilities."""

    def fit(self, X=None, y=None):
        self.classes_ = np.arange(3)
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def quantifiers():
    fixed = {"fit_classifier": False, "val_split": None}
    return {
        "ACC": aggregative.ACC(Given().fit(), **fixed),
        "PACC": aggregative.PACC(Given().fit(), **fixed),
        "EMQ": aggregative.EMQ(Given().fit(), fit_classifier=False),
        "DMy": aggregative.DMy(Given().fit(), **fixed),
        "KDEyML": aggregative.KDEyML(Given().fit(), **fixed),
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
