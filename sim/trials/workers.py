"""Shares work among this machine's cores, or a Dask cluster's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from safety.errors import InputError
from sim.loop import Advance

CONNECT_TIMEOUT_S = 10


class Task(NamedTuple):
    work: Callable[..., Any]
    """It takes `advance` by name, and carries its own seed: where it runs makes no difference."""
    seconds: int


def run_tasks(
    tasks: Sequence[Task], advance: Advance, jobs: int | None = None, scheduler: str | None = None
) -> Iterator[Any]:
    """Results in the order of the tasks. Without `jobs`, every core works."""
    workers = min(jobs or effective_n_jobs(-1), len(tasks))
    if scheduler is None and workers <= 1:
        yield from (task.work(advance=advance) for task in tasks)
        return
    with ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(_connect(scheduler))
            stack.enter_context(parallel_config(backend="dask"))
        parallel = Parallel(-1 if scheduler else workers, return_as="generator", batch_size=1)
        for result, task in zip(parallel(delayed(task.work)() for task in tasks), tasks, strict=True):
            advance(task.seconds)
            yield result


def _connect(scheduler: str) -> Any:
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    try:
        client.wait_for_workers(1, CONNECT_TIMEOUT_S)
    except TimeoutError as error:
        client.close()
        raise InputError(f"the Dask scheduler at {scheduler} has no workers") from error
    return client
