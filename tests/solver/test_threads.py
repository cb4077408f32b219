import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from sklearn.datasets import make_classification
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from riskbound import ChiSquare, InputError, RobustClassifier
from riskbound.solver import constants
from riskbound.solver.design import as_design
from riskbound.solver.pool import map_runs, thread_pool
from riskbound.solver.threads import suitable_threads

X, y = make_classification(3000, 10, random_state=0)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def on_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def threads_under_a_limit_of_three():
    with threadpool_limits(3):
        return blas_threads()


@pytest.fixture(autouse=True)
def _two_threads_and_no_thread_in_control():
    original = threadpool_limits(2)
    # The test session holds a limit on the main thread, so the tests set theirs on others.
    getattr(OpenBLASController, "clear_controlling_thread", lambda: None)()
    try:
        if on_another_thread(blas_threads) != {2} or blas_threads() != {2}:
            pytest.skip("BLAS has no pool of threads for the whole process")
        yield
    finally:
        original.restore_original_limits()


def test_fits_in_a_pool_leave_the_number_of_threads_as_it_was():
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: RobustClassifier().fit(X, y), range(24)))
        assert blas_threads() == {2}
        assert on_another_thread(threads_under_a_limit_of_three) == {3}
    assert len({round(model.objective_, 10) for model in models}) == 1


def test_another_thread_can_set_a_limit_after_a_fit():
    with ThreadPoolExecutor(1) as still_alive:
        still_alive.submit(RobustClassifier().fit, X, y).result()
        assert on_another_thread(threads_under_a_limit_of_three) == {3}
    assert blas_threads() == {2}


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_overlapping_fits_may_end_in_either_order(first_to_end):
    data = as_design(X, intercept=True)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        fits = [(first, ExitStack()), (second, ExitStack())]
        for thread, stack in fits:
            thread.submit(stack.enter_context, suitable_threads(data)).result()
            assert blas_threads() == {1}
        for thread, stack in (fits[first_to_end], fits[1 - first_to_end]):
            thread.submit(stack.close).result()
        assert blas_threads() == {2}


def test_a_fit_does_not_bring_back_a_limit_that_another_thread_has_lifted():
    data, limit, fit = as_design(X, intercept=True), ExitStack(), ExitStack()
    with ThreadPoolExecutor(1) as limiting, ThreadPoolExecutor(1) as fitting:
        limiting.submit(lambda: limit.enter_context(threadpool_limits(3))).result()
        fitting.submit(fit.enter_context, suitable_threads(data)).result()
        overridden = blas_threads() == {1}
        limiting.submit(limit.close).result()
        fitting.submit(fit.close).result()
    if overridden:
        pytest.skip("This threadpoolctl lets any thread override a limit")
    assert blas_threads() == {2}


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32])
def test_threads_do_not_change_a_digit(store, monkeypatch):
    expected = RobustClassifier(ChiSquare(0.1)).fit(store(X), y)
    for name, value in ("FEWEST_ROWS_THREADED", 1), ("CELLS_IN_RUN", 1), ("FEWEST_ROWS_IN_RUN", 70):
        monkeypatch.setattr(constants, name, value)
    one, *others = (
        RobustClassifier(ChiSquare(0.1), n_jobs=n).fit(store(X), y) for n in (1, 3, -1, None)
    )
    assert one.objective_ == pytest.approx(expected.objective_, rel=2e-8)
    for other in others:
        np.testing.assert_array_equal(other.coef_, one.coef_)


def test_runs_are_shared_and_a_helper_s_error_is_raised():
    both = threading.Barrier(2, timeout=10)

    def work(run):
        both.wait()
        return 1 / (threading.current_thread() is threading.main_thread())

    with thread_pool(2), pytest.raises(ZeroDivisionError):
        map_runs(work, [slice(1)] * 2)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_number_of_threads_is_refused(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        RobustClassifier(n_jobs=n_jobs).fit(X, y)
