from threadpoolctl import threadpool_info, threadpool_limits

from core.nn.threads import one_blas_thread


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_holder_leaves():
    with threadpool_limits(2):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == before
