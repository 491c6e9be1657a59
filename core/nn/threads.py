"""Keeping BLAS to one thread. The networks' matrices are too small to gain from more."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  Kernels call SciPy's BLAS, which must be loaded to be found.
from threadpoolctl import ThreadpoolController

#: Finding the libraries takes milliseconds, as long as a small image does.
_controller = cache(ThreadpoolController)
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread has left."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
