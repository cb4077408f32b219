"""`--scheduler`: the only way in which a command reaches a Dask cluster, or opens a port."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from riskbound.checks import InputError
from riskbound.extras import import_extra

_SECONDS_TO_CONNECT = 10


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Return a client of the scheduler, which must have a worker, or None without an address."""
    if address is None:
        yield None
        return
    # Given no address, a client would start a cluster of its own.
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    distributed = import_extra("distributed", extra="dask", feature="--scheduler")
    # The client would log tracebacks of failures that reach the user as one message.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at --scheduler {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise InputError(f"The cluster at --scheduler {address} has no workers.") from None
        try:
            yield client
        except Exception as error:
            # Dask has many errors for this, depending on the call that was cut short.
            if client.status == "running" and not isinstance(
                error, distributed.comm.CommClosedError
            ):
                raise
            raise InputError(
                f"The cluster at --scheduler {address} stopped answering, so nothing was saved."
            ) from None
