"""Independent tasks side by side, each on one core.

The networks and the boosted trees are too small for a library to share one operation well among cores. Its threads
wait for each other so often that a second one gains a tenth, and loses several times over when another program wants
that core. Whole tasks do not wait.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
Other = TypeVar("Other")

_own = threading.local()
_blas = threading.Lock()


def side_by_side(tasks: Iterable[Callable[[], Result]]) -> list[Result]:
    """The tasks' results, in order. They must not share a random generator.

    As many run at once as torch has threads. The calling thread takes the first, so an interrupt stops that one at
    once: it should be the longest. A lone task keeps all the threads.
    """
    if len(tasks := list(tasks)) == 1:
        return [tasks[0]()]
    with sharing_cores() as pool:
        if pool is None:
            return [task() for task in tasks]
        futures = dict(enumerate(map(pool.submit, tasks[1:]), 1))
        try:
            own = {0: tasks[0]()} if tasks else {}
            own |= {at: tasks[at]() for at in reversed(futures) if futures[at].cancel()}
        finally:
            wait([future for future in futures.values() if not future.cancel()])
        return [own[at] if at in own else futures[at].result() for at in range(len(tasks))]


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
    _own.pool = None


@contextmanager
def sharing_cores() -> Iterator[ThreadPoolExecutor | None]:
    """Keep this thread to one core, and a worker for each other one, which every `side_by_side` in here then uses."""
    import torch

    if hasattr(_own, "pool"):
        yield _own.pool
        return
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, n_cores := torch.get_num_threads())
        stack.enter_context(_libraries("openmp").limit(limits=1))
        torch.set_num_threads(1)
        # The limit on BLAS is the whole process's, so two of the user's threads must not both set and restore it.
        if _blas.acquire(blocking=False):
            stack.callback(_blas.release)
            stack.enter_context(_libraries("blas").limit(limits=1))
        _own.pool = (
            stack.enter_context(ThreadPoolExecutor(n_cores - 1, "fairvq", _start_worker)) if n_cores > 1 else None
        )
        stack.callback(delattr, _own, "pool")
        yield _own.pool
