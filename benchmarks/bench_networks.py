"""Our layers, gradients and optimiser against PyTorch's, and the time of a U-Net training step."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.harness import cpu_seconds, peer_python, print_table
from core.nn.layers import Tensor, backward, initial_weights, linear
from core.nn.losses import cross_entropy
from core.nn.optimiser import Optimiser
from core.segment.taught import unet

#: The kernels that are compared one by one. Two axes are a dense layer.
LAYERS = [(3, 3, 4, 16), (3, 3, 48, 48), (5, 5, 3, 7), (64, 32)]
TIMED_STEPS, ROUNDS = 30, 2
#: Holds PyTorch's three libraries of kernels to the instructions of OpenBLAS's Haswell kernels.
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}


def run_torch(given, environment=None):
    python = peer_python("torch", "torch==2.13.0", "numpy")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "given.npz"), Path(folder, "result.npz")
        np.savez(files[0], **given)
        script = Path(__file__).with_name("torch_peer.py")
        subprocess.run([python, script, *files], check=True, env=os.environ | (environment or {}))
        with np.load(files[1]) as result:
            return dict(result)


def difference(ours, theirs, names):
    """The greatest difference in any of the arrays, as a share of that array's greatest value."""
    return f"{max(np.abs(ours[n] - theirs[n]).max() / np.abs(theirs[n]).max() for n in names):.0e}"


def main():
    rng = np.random.default_rng(0)
    given, ours = {"layers": len(LAYERS), "steps": TIMED_STEPS}, {}
    for number, shape in enumerate(LAYERS):
        shapes = ((2, 13, 18, shape[-2]), shape, shape[-1:], (2, 13, 18, shape[-1]))
        arrays = [rng.standard_normal(shape, np.float32) for shape in shapes]
        given |= {f"{name}{number}": array for name, array in zip("xkbs", arrays, strict=True)}
        tensors = [Tensor(array, learning=True) for array in arrays[:3]]
        result = linear(*tensors, rectify=True)
        backward(result, arrays[3])
        ours[f"y{number}"] = result.value
        ours |= {f"{name}{number}": t.gradient for name, t in zip("xkb", tensors, strict=True)}

    weights = initial_weights(unet.shapes(3)[1:], rng)
    maps = rng.standard_normal((unet.BATCH, unet.CROP_CELLS, unet.CROP_CELLS, 3), np.float32)
    targets = rng.dirichlet(np.ones(3), maps.shape[:3]).astype(np.float32)
    given |= {f"weight{number}": tensor.value.copy() for number, tensor in enumerate(weights)}
    given |= {"weights": len(weights), "maps": maps, "targets": targets}
    given |= {"rate": unet.RATE, "decay": unet.DECAY}
    result = unet.forward(weights, maps)
    ours["scores"], (ours["loss"], slope) = result.value, cross_entropy(result.value, targets)
    backward(result, slope)
    ours |= {f"gradient{number}": tensor.gradient for number, tensor in enumerate(weights)}
    Optimiser(weights, 1, unet.RATE, unet.DECAY).step()
    ours |= {f"change{n}": t.value - given[f"weight{n}"] for n, t in enumerate(weights)}

    optimiser = Optimiser(weights, 10_000, unet.RATE, unet.DECAY)

    def step():
        result = unet.forward(weights, maps)
        backward(result, cross_entropy(result.value, targets)[1])
        optimiser.step()

    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    peers = {"PyTorch": None} | ({"PyTorch, held to AVX2": AVX2} if kernels == {"Haswell"} else {})
    times = {name: [] for name in ("Microtally", *peers)}
    for _ in range(ROUNDS):  # In turns, so that a busy spell of the machine hits all alike.
        times["Microtally"].append(cpu_seconds(step, TIMED_STEPS))
        for name, environment in peers.items():
            theirs = run_torch(given, environment)
            times[name].append(float(theirs["seconds"]))

    rows = [
        [f"Layer {shape} and its gradients", difference(ours, theirs, [f"{c}{n}" for c in "yxkb"])]
        for n, shape in enumerate(LAYERS)
    ]
    rows.append(["U-Net scores and loss", difference(ours, theirs, ["scores", "loss"])])
    for title, name in (("U-Net gradients", "gradient"), ("One step of the optimiser", "change")):
        rows.append([title, difference(ours, theirs, [f"{name}{n}" for n in range(len(weights))])])
    print_table("Against PyTorch", ["", "Greatest relative difference"], rows)
    print_table(
        f"A U-Net training step on one thread (OpenBLAS kernels: {', '.join(kernels)})",
        ["", "ms", "Time over ours"],
        [
            [name, f"{1000 * min(seconds):.1f}", min(seconds) / min(times["Microtally"])]
            for name, seconds in times.items()
        ],
    )
