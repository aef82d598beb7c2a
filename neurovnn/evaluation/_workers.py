"""Running independent fits: through joblib, or on a dask.distributed cluster."""

import os
import socket
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any

import joblib
import torch
from threadpoolctl import threadpool_limits

from neurovnn._messages import import_extra, some, warn
from neurovnn._version import __version__
from neurovnn.exceptions import InputError, NeuroVNNWarning
from neurovnn.models import NetworkRegressor
from neurovnn.nn import resolve_device

# run(function, regressors, splits) calls function(data, regressor, split) for every pair. As the
# calls finish, it yields the regressor's position, the split's, and the result.
Results = Iterator[tuple[int, int, Any]]
Run = Callable[[Callable[..., Any], Sequence[Any], Sequence[Any]], Results]

_CONNECT_SECONDS = 10


@contextmanager
def open_workers(data: object, n_jobs: int | None, scheduler: str | None) -> Iterator[Run]:
    """Yield a way to run fits that all take `data` as their first argument."""
    _check_jobs(n_jobs)
    if scheduler is None:
        yield partial(_run_locally, data, n_jobs)
        return
    if n_jobs not in (None, 1):
        raise InputError("Give --jobs or --scheduler (n_jobs or scheduler in Python), not both.")
    with _connect(scheduler) as client:
        _check_cluster(client, scheduler)
        # As a task the data stay with the scheduler. Scattered, which is what joblib's dask
        # backend does, they would be lost with the worker that holds them.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(lambda each: each, data, pure=False)
        yield partial(_run_on_cluster, client, scheduler, shared)


def kind_of_device(regressor: Any, n_jobs: int | None, scheduler: str | None) -> str:
    """Where `open_workers` will fit this regressor: "cpu", "cuda" or "mps"."""
    _check_jobs(n_jobs)
    if (device := str(getattr(regressor, "device", "cpu"))) != "auto":
        return device.partition(":")[0]
    is_spread = scheduler is not None or joblib.effective_n_jobs(n_jobs) > 1
    return "cpu" if is_spread else resolve_device(device).type


def _check_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(
            f"--jobs (n_jobs in Python) must be a number of processes, or -1 for all cores; "
            f"got {n_jobs!r}."
        )


def _run_locally(
    data: object, n_jobs: int | None, function: Any, regressors: Sequence, splits: Sequence
) -> Results:
    if joblib.effective_n_jobs(n_jobs) > 1:
        regressors, n_jobs = _keep_gpu_to_one_process(regressors, n_jobs)
    pairs = product(enumerate(regressors), enumerate(splits))
    calls = (joblib.delayed(_call)(function, data, *pair) for pair in pairs)
    try:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(calls)
    except BrokenProcessPool as error:
        raise ChildProcessError(
            "A worker process died, which usually means too little memory. Use fewer jobs."
        ) from error


def _keep_gpu_to_one_process(
    regressors: Sequence, n_jobs: int | None
) -> tuple[Sequence, int | None]:
    """Each process that used a GPU would hold its own context there, of hundreds of megabytes."""
    copies, named = _off_the_gpu(regressors)
    if not named:
        return copies, n_jobs
    warn(
        f"Fits on {some(named)} run one after another, so --jobs (n_jobs in "
        "Python) is not used. To spread them over cores, use the device cpu.",
        NeuroVNNWarning,
    )
    return regressors, 1


def _off_the_gpu(regressors: Sequence) -> tuple[Sequence, list[str]]:
    """Copies in which "auto" means the CPU, even inside a pipeline; and the GPUs that they name."""
    copies, devices = deepcopy(regressors), set()
    for each in copies:
        for part in (each, *getattr(each, "get_params", dict)().values()):
            if isinstance(part, NetworkRegressor):
                part.device = "cpu" if part.device == "auto" else part.device
                devices.add(str(part.device))
    return copies, sorted(devices - {"cpu"})


def _gpus_in_sight() -> tuple[str, str | None]:
    return socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES")


def _run_on_cluster(
    client: Any, address: str, data: object, function: Any, regressors: Sequence, splits: Sequence
) -> Results:
    from distributed import KilledWorker, as_completed
    from distributed.client import ClosedClientError

    regressors, named = _off_the_gpu(regressors)
    if named:
        client.wait_for_workers(1)
        places = list(client.run(_gpus_in_sight).values())
        if len(set(places)) < len(places):
            raise InputError(
                f"Several workers of {address} would share {some(named)}. Start one worker for "
                "each GPU, with its own CUDA_VISIBLE_DEVICES, or use the device cpu."
            )
    try:
        futures = [
            client.submit(_call, function, data, *pair, pure=False, priority=-at)
            for at, pair in enumerate(product(enumerate(regressors), enumerate(splits)))
        ]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except KilledWorker as error:
        raise ChildProcessError(
            f"Several workers of {address} died on the same fit. Give them more memory or time."
        ) from error
    except (CancelledError, ClosedClientError) as error:
        raise ConnectionError(
            f"The scheduler at {address} went away, or cancelled the work. Restart it, and run "
            "this again."
        ) from error


def _connect(address: str) -> Any:
    distributed = import_extra("distributed", "A scheduler", "cluster")
    if not isinstance(address, str) or not address.strip():  # dask would start its own cluster
        raise InputError(
            f"The scheduler must be an address, such as tcp://node1:8786; got {address!r}."
        )
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No dask scheduler answers at {address}: {error}. Start one with `dask scheduler` "
            "and give the address that it prints, such as tcp://node1:8786."
        ) from error


def _check_cluster(client: Any, address: str) -> None:
    found = client.get_versions(packages=["neurovnn"])
    others = [
        f"{name} has {version or 'none'}"
        for name, facts in ({"the scheduler": found["scheduler"]} | found["workers"]).items()
        if (version := facts["packages"]["neurovnn"]) != __version__
    ]
    if others:
        raise InputError(
            f"The cluster at {address} needs neurovnn {__version__}, but {some(others, 3)}. "
            "Start the scheduler and the workers in this environment."
        )
    if not found["workers"]:
        warn(f"The scheduler at {address} has no workers yet. Waiting for one.", NeuroVNNWarning)


class _OneThread:
    """One thread per fit, so that rounding does not depend on where the fit runs.

    The limits belong to the process, so the last of a dask worker's threads lifts them.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.callback(torch.set_num_threads, torch.get_num_threads())
                self._limits.enter_context(threadpool_limits(1))
            self._users += 1
            torch.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


_one_thread = _OneThread()


def _call(function: Any, data: object, numbered: tuple, numbered_split: tuple) -> tuple:
    (which, regressor), (at, split) = numbered, numbered_split
    with _one_thread:
        return which, at, function(data, regressor, split)
