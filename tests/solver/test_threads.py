from concurrent.futures import ThreadPoolExecutor

from sklearn.datasets import make_classification
from threadpoolctl import threadpool_info, threadpool_limits

from riskbound import RobustClassifier
from riskbound.solver.design import as_design
from riskbound.solver.threads import suitable_threads


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_concurrent_fits_leave_the_number_of_threads_as_it_was():
    X, y = make_classification(3000, 10, random_state=0)
    with threadpool_limits(2):
        before = blas_threads()
        with suitable_threads(as_design(X, intercept=True)):
            assert min(blas_threads()) == 1
        with ThreadPoolExecutor(4) as pool:
            models = list(pool.map(lambda _: RobustClassifier().fit(X, y), range(24)))
        assert blas_threads() == before
    assert len({round(model.objective_, 10) for model in models}) == 1
