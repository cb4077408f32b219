import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

DATA = Path(os.environ.get("RISKBOUND_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public tables; tests that need it skip where it is absent."""
    if not DATA.is_dir():
        pytest.skip("set RISKBOUND_DATA to the folder of public tables")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    # Test processes already fill the cores, and idle BLAS threads spin.
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def _cluster():
    from distributed import LocalCluster

    # Even with no dashboard, the scheduler would take port 8787 for its health checks.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "scheduler_kwargs": scheduler, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def cluster_client(_cluster):
    """Dask's default client, for one test, on two worker processes that the tests share."""
    with _cluster.get_client() as client:
        client.wait_for_workers(2)
        yield client
