"""What all benchmarks share: the data, the clock, the peers' environments and the printout."""

import os
import re
import resource
import subprocess
import sys
import time
import venv
from collections import Counter
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("MICROTALLY_TEST_DATA", ROOT.parent / "shared" / "data"))
ENVIRONMENTS = Path(__file__).parent / ".environments"


def cpu_seconds(work, repeats=3):
    """The least processor time of `repeats` runs on one thread, after one to warm up."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats + 1):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times[1:])


def run(*arguments, cap=None, cores=None):
    """Exit status, wall and processor seconds, and peak memory in MB of a Python process.

    The memory is the sum of its peak and its children's.
    """

    def confine():
        if cap:
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, preexec_fn=confine)
    # The usage that `wait4` gives would count this process's own peak too.
    peaks, looks = Counter(), count()
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        children = psutil.Process(process.pid).children() if next(looks) % 50 == 49 else []
        peaks |= {one.pid: peak_megabytes(one) for one in (process, *children)}
        time.sleep(0.01)
    seconds = time.perf_counter() - start, ended[2].ru_utime + ended[2].ru_stime
    return os.waitstatus_to_exitcode(ended[1]), *seconds, round(peaks.total())


def peak_megabytes(process):
    """0 once the process has ended."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0.0


def peer_python(name, *requirements):
    """The interpreter of an environment of a peer's own, made on first use."""
    home = ENVIRONMENTS / name
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    ready = home / "ready"
    if not ready.exists():
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check=True)
        ready.touch()
    return python


def print_table(title, header, rows):
    """Print rows as a Markdown table; floats get three decimals."""
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
