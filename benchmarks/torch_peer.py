"""Our layers and U-Net in PyTorch. `bench_networks` runs this file in PyTorch's own environment.

    python torch_peer.py GIVEN.npz RESULT.npz

Arrays in both files have our layout: channels last, and kernels (size, size, inputs, outputs).
"""

import sys
import time

import numpy as np
import torch
from torch.nn import functional

LEVELS = 4


def to_maps(array):
    return torch.tensor(array).permute(0, 3, 1, 2)


def to_weight(array):
    if array.ndim == 1:
        return torch.tensor(array, requires_grad=True)
    kernel = torch.tensor(array if array.ndim == 4 else array[None, None]).permute(3, 2, 0, 1)
    return kernel.contiguous(memory_format=torch.channels_last).requires_grad_()


def from_weight(tensor, like):
    tensor = tensor.detach()
    return (tensor.permute(2, 3, 1, 0) if tensor.ndim == 4 else tensor).numpy().reshape(like.shape)


def fold(x):
    """`pixel_unshuffle`, with our order of channels: by place in the block first."""
    batch, channels, height, width = x.shape
    blocks = x.permute(0, 2, 3, 1).reshape(batch, height // 2, 2, width // 2, 2 * channels)
    return blocks.transpose(2, 3).reshape(batch, height // 2, width // 2, -1).permute(0, 3, 1, 2)


def unfold(x):
    batch, channels, height, width = x.shape
    blocks = x.permute(0, 2, 3, 1).reshape(batch, height, width, 2, channels // 2)
    return blocks.transpose(2, 3).reshape(batch, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)


def forward(weights, x):
    remaining = iter(weights)

    def layer(x, rectify=True):
        x = functional.conv2d(x, next(remaining), next(remaining), padding="same")
        return x.relu_() if rectify else x

    skips = []
    for _ in range(LEVELS):
        x = layer(layer(fold(x)))
        skips.append(x)
    x = layer(skips.pop())
    while skips:
        x = layer(unfold(layer(x, rectify=False)) + skips.pop())
    return unfold(layer(x, rectify=False))


def loss_of(scores, targets):
    return functional.cross_entropy(scores, targets, reduction="sum") / targets.sum()


class Muon:
    """As `torch.optim.Muon`, which takes no kernels, and in float32. Adam moves the biases."""

    def __init__(self, weights, rate, decay):
        self.rate, self.decay = rate, decay
        self.means = {weight: torch.zeros_like(weight) for weight in weights if weight.ndim > 1}
        biases = [weight for weight in weights if weight.ndim == 1]
        self.adam = torch.optim.Adam(biases, rate, (0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self):
        for weight, mean in self.means.items():
            ahead = weight.grad.lerp(mean.lerp_(weight.grad, 0.1), 0.9).flatten(1)
            tall = ahead.shape[0] > ahead.shape[1]
            x = (ahead.T if tall else ahead) / ahead.norm()
            for _ in range(5):
                gram = x @ x.T
                x = x.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
            weight.mul_(1 - self.rate * self.decay)
            change = (x.T if tall else x).reshape(weight.shape)
            weight.add_(change, alpha=-0.2 * self.rate * max(x.shape) ** 0.5)
            weight.grad = None
        self.adam.step()
        self.adam.zero_grad()


def main(given):
    torch.set_num_threads(1)
    result = {}
    for number in range(int(given["layers"])):
        x, kernel, bias, slope = (given[f"{name}{number}"] for name in "xkbs")
        maps, weights = to_maps(x).requires_grad_(), [to_weight(kernel), to_weight(bias)]
        y = functional.conv2d(maps, *weights, padding="same").relu()
        y.backward(to_maps(slope))
        result[f"y{number}"] = y.detach().permute(0, 2, 3, 1).numpy()
        result[f"x{number}"] = maps.grad.permute(0, 2, 3, 1).numpy()
        result[f"k{number}"] = from_weight(weights[0].grad, kernel)
        result[f"b{number}"] = weights[1].grad.numpy()

    arrays = [given[f"weight{number}"] for number in range(int(given["weights"]))]
    weights = [to_weight(array) for array in arrays]
    maps, targets = to_maps(given["maps"]), to_maps(given["targets"])
    optimiser = Muon(weights, float(given["rate"]), float(given["decay"]))
    scores = forward(weights, maps)
    loss = loss_of(scores, targets)
    loss.backward()
    result |= {"scores": scores.detach().permute(0, 2, 3, 1).numpy(), "loss": loss.item()}
    for number, (weight, array) in enumerate(zip(weights, arrays, strict=True)):
        result[f"gradient{number}"] = from_weight(weight.grad, array).copy()
    optimiser.step()
    for number, (weight, array) in enumerate(zip(weights, arrays, strict=True)):
        result[f"change{number}"] = from_weight(weight, array) - array

    times = []
    for _ in range(int(given["steps"])):
        start = time.process_time()
        loss_of(forward(weights, maps), targets).backward()
        optimiser.step()
        times.append(time.process_time() - start)
    return result | {"seconds": min(times)}


if __name__ == "__main__":
    np.savez(sys.argv[2], **main(np.load(sys.argv[1])))
