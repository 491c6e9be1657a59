"""One sweep of sklvq's GLVQ. Runs in sklvq's own environment: `python sklvq_peer.py IN OUT`."""

import copy
import sys
import time

import numpy as np
from sklearn.utils import shuffle
from sklvq import GLVQ
from threadpoolctl import threadpool_limits

REPEATS = 3


def one_sweep(per_class, step, callback=None):
    return GLVQ(
        activation_type="identity",
        solver_params={"max_runs": 1, "batch_size": 1, "step_size": step, "callback": callback},
        prototype_n_per_class=per_class,
        random_state=0,
    )


def main(source, target):
    """Save the prototypes after a sweep from those given, its order, and the time of a sweep."""
    given = np.load(source)
    X, y, per_class, step = given["X"], given["y"], int(given["per_class"]), float(given["step"])
    seen = {}

    def set_start(state):
        if state["nit"] == "Initial":
            watched.set_prototypes(given["start"].astype(float))
            random = copy.deepcopy(watched.random_state_)
            seen["order"] = shuffle(np.arange(len(y)), random_state=random)

    watched = one_sweep(per_class, step, set_start)
    watched.fit(X, y)
    seconds = []
    with threadpool_limits(1):
        for _ in range(REPEATS):
            start = time.process_time()
            one_sweep(per_class, step).fit(X, y)
            seconds.append(time.process_time() - start)
    owners = watched.prototypes_labels_
    np.savez(target, end=watched.prototypes_, owners=owners, seconds=min(seconds), **seen)


if __name__ == "__main__":
    main(*sys.argv[1:])
