"""Independent tasks side by side, each on one core.

The networks and the boosted trees are too small for a library to share one operation well among cores. Its threads
wait for each other so often that a second one gains a tenth, and loses several times over when another program wants
that core. Whole tasks do not wait.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
Other = TypeVar("Other")

_own = threading.local()
_outermost = threading.Lock()


def side_by_side(tasks: Iterable[Callable[[], Result]]) -> list[Result]:
    """The tasks' results, in order. They must not share a random generator.

    As many run at once as torch has threads. The calling thread takes the first, so an interrupt stops that one at
    once: it should be the longest. A lone task keeps all the threads.
    """
    if len(tasks := list(tasks)) == 1:
        return [tasks[0]()]
    with _one_core() as n_cores:
        if min(n_cores, len(tasks)) < 2:
            return [task() for task in tasks]
        with ThreadPoolExecutor(n_cores - 1, "fairvq", _start_worker) as pool:
            futures = [pool.submit(task) for task in tasks[1:]]
            try:
                own = {0: tasks[0]()}
                own |= {at: tasks[at]() for at, future in enumerate(futures, 1) if future.cancel()}
            finally:
                pool.shutdown(cancel_futures=True)
        return [own[at] if at in own else futures[at - 1].result() for at in range(len(tasks))]


def together(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """`side_by_side`, for two tasks of different kinds."""
    return cast("tuple[Result, Other]", tuple(side_by_side([first, second])))


@cache
def _libraries(kind: str) -> Any:
    """The search takes longer than a small sample, so it is made once."""
    return ThreadpoolController().select(user_api=kind)


def _start_worker() -> None:
    import torch  # here and below, so that `fairvq --help` does not wait for it

    torch.get_num_threads()  # which sets up a new thread, and would otherwise undo the next line
    torch.set_num_threads(1)
    _libraries("openmp").limit(limits=1)
    _own.n_cores = 1


@contextmanager
def _one_core() -> Iterator[int]:
    """Yields how many cores this thread had. The limits are its own, but for that of BLAS, which is the process's."""
    import torch

    if n_cores := getattr(_own, "n_cores", 0):
        yield n_cores
        return
    n_cores, is_first = torch.get_num_threads(), _outermost.acquire(blocking=False)
    limits = [_libraries(kind).limit(limits=1) for kind in ("openmp", "blas")[: 1 + is_first]]
    try:
        _own.n_cores = n_cores
        torch.set_num_threads(1)
        yield n_cores
    finally:
        _own.n_cores = 0
        torch.set_num_threads(n_cores)
        for limit in limits:
            limit.restore_original_limits()
        if is_first:
            _outermost.release()
