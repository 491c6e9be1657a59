"""The hyperlayer network in PyTorch, run in an environment of its own by `bench_tubules`."""

import io
import sys
import time

import numpy as np
import torch
from torch.nn import functional

STRIDES = (2, 1, 1)


def to_torch(array):
    """Kernels as (outputs, inputs, size, size), in the layout that is quickest on a CPU."""
    tensor = torch.from_numpy(array)
    if array.ndim == 4:
        tensor = tensor.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return tensor.requires_grad_()


def forward(weights, x, padding):
    layers, units = list(zip(weights[::2], weights[1::2], strict=True)), []
    for (kernel, bias), (matrix, offset), stride in zip(layers, layers[3:], STRIDES, strict=False):
        reach = kernel.shape[-1] // 2
        if padding == "circular":
            x, reach = functional.pad(x, (reach,) * 4, padding), 0
        x = x.contiguous(memory_format=torch.channels_last)
        x = functional.conv2d(x, kernel, bias, stride, reach)
        x = functional.max_pool2d(x, 2, ceil_mode=True).tanh()
        units.append(torch.addmm(offset, x.permute(0, 2, 3, 1).flatten(1), matrix))
    x = torch.cat(units, 1)
    for matrix, offset in layers[6:]:
        x = torch.addmm(offset, x.tanh(), matrix)
    return x


def main(given):
    torch.set_num_threads(1)
    weights = [to_torch(given[f"weight{number}"]) for number in range(int(given["weights"]))]
    patches, y = torch.from_numpy(given["patches"])[:, None], torch.from_numpy(given["y"])
    scores = forward(weights, patches, "circular")
    functional.cross_entropy(scores, y).backward()
    result = {"scores": scores.detach().numpy()}
    for number, weight in enumerate(weights):
        gradient = weight.grad.permute(2, 3, 1, 0) if weight.ndim == 4 else weight.grad
        result[f"gradient{number}"] = gradient.numpy().copy()

    # Timed at its best: zero padding, and a fused optimiser that keeps one number per weight.
    optimiser, times = torch.optim.SGD(weights, 1e-4, momentum=0.9, fused=True), []
    for _ in range(int(given["steps"]) + 1):
        start = time.process_time()
        optimiser.zero_grad()
        functional.cross_entropy(forward(weights, patches, "zeros"), y).backward()
        optimiser.step()
        times.append(time.process_time() - start)
    return result | {"seconds": min(times)}


if __name__ == "__main__":
    np.savez(sys.stdout.buffer, **main(np.load(io.BytesIO(sys.stdin.buffer.read()))))
