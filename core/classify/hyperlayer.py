"""Training the tubule paper's network, and the two that it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from core.classify.base import Classifier
from core.classify.findings import ONE_FINDING, Findings, telling_findings
from core.errors import ModelError
from core.nn import hyperlayer
from core.nn.hyperlayer import CONVOLUTION_WEIGHTS, KERNELS, PAPER_SHARES, PATCH_PX
from core.nn.layers import Tensor, backward, initial_weights
from core.nn.losses import cross_entropy
from core.nn.rmsprop import RMSprop
from core.nn.threads import one_blas_thread
from core.records import Array

BATCH, RATE, MOST_STEPS = 32, 0.01, 1_000
PRETRAINING_BATCH, PRETRAINING_RATE, MOST_PRETRAINING_STEPS = 8, 0.05, 150


class HyperlayerNetwork(Classifier):
    """X holds 100 × 100 patches from −1 to 1.

    `shares` divides the hyperlayer's units among the layers; `TOP_ONLY` gives the auto-encoder
    stack without a hyperlayer, and with no `pretraining_epochs` the plain network.
    """

    #: Weights are kept flat and in half precision, as there are 14 million.
    shapes = {
        "findings_": ("classes", "findings"),
        "units_": (len(KERNELS),),
        "pretrained_": ("convolution weights",),
        "tuned_": ("weights",),
    }

    def __init__(
        self,
        findings: Findings = ONE_FINDING,
        shares: Sequence[float] = PAPER_SHARES,
        pretraining_epochs: float = 2,
        epochs: float = 16,
        seed: int = 0,
    ) -> None:
        self.findings = findings
        self.shares = shares
        self.pretraining_epochs = pretraining_epochs
        self.epochs = epochs
        self.seed = seed

    def _fit(self, X: Array, y: Array) -> None:
        patches, rng = _patches(X), np.random.default_rng(self.seed)
        self.findings_ = telling_findings(self.findings, self.classes_)
        self.units_ = np.array(hyperlayer.hyper_units(self.shares))
        weights = initial_tanh_weights(self._shapes(), rng)
        targets = np.eye(2, dtype=np.float32)[self.findings_[y].astype(int)]
        with one_blas_thread():
            pretrain(weights, patches, self.pretraining_epochs, rng)
            self.pretrained_ = _flat(weights[:CONVOLUTION_WEIGHTS])
            steps = _steps(self.epochs, len(X), BATCH, MOST_STEPS)
            optimiser = RMSprop(weights, steps, RATE)
            for rows, batch in _batches(patches, steps, BATCH, rng):
                scores = hyperlayer.forward(weights, batch)
                backward(scores, cross_entropy(scores.value, targets[rows])[1])
                optimiser.step()
        self.tuned_ = _flat(weights)

    def _scores(self, X: Array) -> Array:
        weights, patches = self._unflat(self.tuned_), _patches(X)
        batches = np.split(patches, range(BATCH, len(X), BATCH))
        with one_blas_thread():
            scores = np.concatenate([hyperlayer.forward(weights, one).value for one in batches])
        return (scores[..., 1] - scores[..., 0]) @ self.findings_.T

    def reconstructions(self, patches: Array) -> Array:
        """(patches, 4, 100, 100): from each pre-trained layer, then from the tuned classifier."""
        early, tuned = self._unflat(self.pretrained_), self._unflat(self.tuned_)
        stacks = [early[:end] for end in range(2, CONVOLUTION_WEIGHTS + 1, 2)]
        return np.array(
            [
                [hyperlayer.reconstruct_from_layer(stack, patch) for stack in stacks]
                + [hyperlayer.reconstruct_from_classifier(tuned, patch)]
                for patch in patches
            ]
        )

    def restore(self, state: Mapping[str, Array], classes: int, features: int) -> Self:
        super().restore(state, classes, features)
        if self.units_.min() < 0 or self.units_.sum() != hyperlayer.HYPER_UNITS:
            raise ModelError(f"units_ should add up to {hyperlayer.HYPER_UNITS}")
        sizes = [np.prod(shape) for shape in self._shapes()]
        expected = PATCH_PX**2, sum(sizes[:CONVOLUTION_WEIGHTS]), sum(sizes)
        if (features, len(self.pretrained_), len(self.tuned_)) != expected:
            raise ModelError("the weights do not fit the network")
        return self

    def _shapes(self) -> list[tuple[int, ...]]:
        return hyperlayer.shapes(self.units_.tolist(), self.findings_.shape[1])

    def _unflat(self, flat: Array) -> list[Tensor]:
        shapes = self._shapes()
        parts = np.split(flat.astype(np.float32), np.cumsum([np.prod(one) for one in shapes]))
        return [Tensor(p.reshape(one)) for p, one in zip(parts, shapes, strict=False) if p.size]


def initial_tanh_weights(
    shapes: Sequence[tuple[int, ...]], rng: np.random.Generator
) -> list[Tensor]:
    """Variance 1 / inputs, which keeps tanh out of saturation (LeCun et al. 1998)."""
    weights = initial_weights(shapes, rng)
    for tensor in weights:
        tensor.value *= np.float32(0.5**0.5)
    return weights


def pretrain(
    weights: Sequence[Tensor], patches: Array, epochs: float, rng: np.random.Generator
) -> list[list[float]]:
    """Teach each convolution in turn to reproduce its input. Returns each one's squared errors."""
    steps = _steps(epochs, len(patches), PRETRAINING_BATCH, MOST_PRETRAINING_STEPS)
    errors: list[list[float]] = []
    for layer, shape in enumerate(KERNELS):
        below = [Tensor(tensor.value) for tensor in weights[: 2 * layer]]
        own = [*weights[2 * layer : 2 * layer + 2], Tensor(np.zeros(shape[2], np.float32), True)]
        optimiser = RMSprop(own, steps, PRETRAINING_RATE)
        errors.append([])
        for _, batch in _batches(patches, steps, PRETRAINING_BATCH, rng):
            x = hyperlayer.encode(below, batch)[-1]
            y = hyperlayer.autoencode(x, *own)
            error = y.value - x.value
            backward(y, 2 * error / error.size)
            optimiser.step()
            errors[-1].append(float(np.square(error).mean()))
    return errors


def _steps(epochs: float, count: int, batch: int, most: int) -> int:
    return min(int(np.ceil(epochs * count / batch)), most)


def _batches(
    patches: Array, steps: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Rows and their patches, each turned and mirrored anew: no copy can reach another fold."""
    for _ in range(steps):
        rows = rng.choice(len(patches), min(size, len(patches)), replace=False)
        turned = [
            np.rot90(patches[row], int(rng.integers(4)))[:: rng.choice([-1, 1])] for row in rows
        ]
        yield rows, np.array(turned)


def _patches(X: Array) -> Array:
    if X.shape[1] != PATCH_PX**2:
        raise ValueError(f"rows must be {PATCH_PX} × {PATCH_PX} patches; got {X.shape[1]} values")
    return X.reshape(-1, PATCH_PX, PATCH_PX)


def _flat(weights: Sequence[Tensor]) -> Array:
    return np.concatenate([tensor.value.ravel() for tensor in weights], dtype=np.float16)
