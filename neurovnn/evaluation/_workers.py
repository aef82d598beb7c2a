"""Running independent fits: through joblib, or on a dask.distributed cluster."""

import os
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import partial
from numbers import Integral
from typing import Any

import joblib
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from neurovnn._messages import import_extra, some, warn
from neurovnn._version import __version__
from neurovnn.exceptions import InputError, NeuroVNNWarning
from neurovnn.models import NetworkRegressor
from neurovnn.nn import resolve_device

# run(function, tasks) yields (position, function(data, *task)) as the tasks finish.
Run = Callable[[Callable[..., Any], Sequence[tuple]], Iterator[tuple[int, Any]]]

_CONNECT_SECONDS = 10


@contextmanager
def open_workers(data: object, n_jobs: int | None, scheduler: str | None) -> Iterator[Run]:
    """Yield a way to run tasks that all take `data` as their first argument."""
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
            shared = client.submit(_unchanged, data, pure=False)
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
    data: object, n_jobs: int | None, function: Callable[..., Any], tasks: Sequence[tuple]
) -> Iterator[tuple[int, Any]]:
    if joblib.effective_n_jobs(n_jobs) > 1:
        tasks, n_jobs = _keep_gpu_to_one_process(tasks, n_jobs)
    calls = (joblib.delayed(_call)(at, function, data, *task) for at, task in enumerate(tasks))
    try:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(calls)
    except BrokenProcessPool as error:
        raise ChildProcessError(
            "A worker process died, which usually means too little memory. Use fewer jobs."
        ) from error


def _keep_gpu_to_one_process(
    tasks: Sequence[tuple], n_jobs: int | None
) -> tuple[Sequence[tuple], int | None]:
    """Each process that used a GPU would hold its own context there, of hundreds of megabytes."""
    if named := _named_gpus(tasks):
        warn(
            f"Fits on {some(named)} run one after another, so --jobs (n_jobs in "
            "Python) is not used. To spread them over cores, use the device cpu.",
            NeuroVNNWarning,
        )
        return tasks, 1
    return _off_the_gpu(tasks), n_jobs


def _named_gpus(tasks: Sequence[tuple]) -> list[str]:
    return sorted({str(each.device) for each in _networks(tasks)} - {"auto", "cpu"})


def _off_the_gpu(tasks: Sequence[tuple]) -> list[tuple]:
    """Copies in which the device "auto" means the CPU."""
    copies = [tuple(deepcopy(x) if isinstance(x, BaseEstimator) else x for x in t) for t in tasks]
    for network in _networks(copies):
        network.device = "cpu" if network.device == "auto" else network.device
    return copies


def _gpus_in_sight() -> tuple[str, str | None]:
    return socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES")


def _networks(tasks: Sequence[tuple]) -> list[NetworkRegressor]:
    """Those among the tasks' arguments, or inside them as in a pipeline."""
    given = [each for task in tasks for each in task if isinstance(each, BaseEstimator)]
    nested = [part for each in given for part in (each, *each.get_params().values())]
    return [each for each in nested if isinstance(each, NetworkRegressor)]


def _run_on_cluster(
    client: Any, address: str, data: object, function: Callable[..., Any], tasks: Sequence[tuple]
) -> Iterator[tuple[int, Any]]:
    from distributed import KilledWorker, as_completed
    from distributed.client import ClosedClientError

    if named := _named_gpus(tasks):
        client.wait_for_workers(1)
        places = list(client.run(_gpus_in_sight).values())
        if len(set(places)) < len(places):
            raise InputError(
                f"Several workers of {address} would share {some(named)}. Start one worker for "
                "each GPU, with its own CUDA_VISIBLE_DEVICES, or use the device cpu."
            )
    try:
        futures = [
            client.submit(_call, at, function, data, *task, pure=False, priority=-at)
            for at, task in enumerate(_off_the_gpu(tasks))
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


def _unchanged(data: object) -> object:
    return data


class _OneThread:
    """One thread per fit, so that rounding does not depend on where the fit runs.

    The limits belong to the process, so the last of a dask worker's threads lifts them.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        torch = sys.modules.get("torch")
        with self._lock:
            if not self._users:
                if torch:
                    self._limits.callback(torch.set_num_threads, torch.get_num_threads())
                self._limits.enter_context(threadpool_limits(1))
            self._users += 1
            if torch:
                torch.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


_one_thread = _OneThread()


def _call(position: int, function: Callable[..., Any], *arguments: object) -> tuple[int, Any]:
    with _one_thread:
        return position, function(*arguments)
