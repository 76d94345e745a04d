"""Independent tasks side by side, each on one core.

The networks and the boosted trees are too small for a library to share one operation well among cores. Its threads
wait for each other so often that a second one gains a tenth, and loses several times over when another program wants
that core. Whole tasks do not wait.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
Other = TypeVar("Other")

_own = threading.local()  # `pool`, or None where tasks run in turn; and the event that `abandoned` tasks see


def side_by_side(tasks: Iterable[Callable[[], Result]]) -> list[Result]:
    """The tasks' results, in order. They must not share a random generator.

    As many run at once as torch has threads. The calling thread takes the first, which should be the longest.
    """
    if len(tasks := list(tasks)) < 2:
        return [task() for task in tasks]
    with sharing_cores():
        if _own.pool is None:
            return [task() for task in tasks]
        futures = dict(enumerate(map(_own.pool.submit, tasks[1:]), 1))
        try:
            own = {0: tasks[0]()}
            own |= {at: tasks[at]() for at in reversed(futures) if futures[at].cancel()}
            return [own[at] if at in own else futures[at].result() for at in range(len(tasks))]
        except BaseException:
            _own.abandoned.set()
            wait([future for future in futures.values() if not future.cancel()])
            _own.abandoned.clear()
            raise


def stop_if_abandoned() -> None:
    """For the loop of a long task to call, so that Ctrl-C or another task's failure does not wait for its end."""
    if hasattr(_own, "abandoned") and _own.abandoned.is_set():
        raise CancelledError


def together(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """`side_by_side`, for two tasks of different kinds."""
    return cast("tuple[Result, Other]", tuple(side_by_side([first, second])))


@cache
def _libraries(kind: str) -> Any:
    """The search takes longer than a small sample, so it is made once."""
    return ThreadpoolController().select(user_api=kind)


def _start_worker(abandoned: threading.Event) -> None:
    import torch  # here and below, so that `fairvq --help` does not wait for it

    torch.get_num_threads()  # which sets up a new thread, and would otherwise undo the next line
    torch.set_num_threads(1)
    _libraries("openmp").limit(limits=1)
    _own.pool, _own.abandoned = None, abandoned


class _Process:
    """What all threads share is set by the first of the user's threads to enter, and restored by the last to leave."""

    def __init__(self) -> None:
        self._lock, self._undo, self._n_inside, self._n_cores = threading.Lock(), ExitStack(), 0, 1

    def __enter__(self) -> int:
        import torch

        with self._lock:
            if not self._n_inside:
                self._n_cores = torch.get_num_threads()
                self._undo.enter_context(_libraries("blas").limit(limits=1))
                # Tasks that filter warnings at the same time would leave each other's filters behind.
                self._undo.enter_context(warnings.catch_warnings())
            self._n_inside += 1
            return self._n_cores

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._undo.close()


_process = _Process()


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Keep this thread to one core, and a worker for each other one, which every `side_by_side` in here then uses."""
    import torch

    with ExitStack() as stack:
        if not hasattr(_own, "pool"):
            n_cores = stack.enter_context(_process)
            stack.callback(torch.set_num_threads, n_cores)
            stack.enter_context(_libraries("openmp").limit(limits=1))
            torch.set_num_threads(1)
            stack.callback(vars(_own).clear)
            _own.pool, _own.abandoned = None, threading.Event()
            if n_cores > 1:
                pool = ThreadPoolExecutor(n_cores - 1, "fairvq", _start_worker, (_own.abandoned,))
                _own.pool = stack.enter_context(pool)
        yield
