"""The one training loop: time budget, held-out stopping, best state, history and progress."""

from __future__ import annotations

import copy
import ctypes
import math
import platform
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from synthcity_fairvq.common import notify, stop_if_abandoned
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import Settings

_BUILDING = threading.Lock()
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@stored("Stage")
@dataclass
class Stage:
    """How one network was trained. Each record has `step`, the mean losses since the last one, and any checks."""

    name: str
    records: list[dict[str, float]] = field(default_factory=list)
    stopped: Literal["finished", "held-out loss", "time budget", "diverged"] = "finished"


@dataclass
class Run:
    """What one fit may use, and the stages that it has trained.

    Attributes:
        deadline: The `time.monotonic()` by which the generator must be fitted, if any.
        rows_each: How many training rows there are for each real one, which is several under a teacher.
        epochs: The user's ceiling on passes over the real rows. It, `batch_size` and `lr` apply to the main stage.
        overrides: The fields of the configuration that the user set, which are not scaled to the table.
    """

    device: torch.device
    rng: np.random.Generator
    deadline: float | None = None
    verbose: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    rows_each: float = 1.0
    stages: list[Stage] = field(default_factory=list)

    @classmethod
    def under(cls, settings: Settings, device: torch.device, rng: np.random.Generator, deadline: float | None) -> Run:
        chosen = settings["verbose"], settings["epochs"], settings["batch_size"], settings["lr"]
        return cls(device, rng, deadline, *chosen, overrides=settings["config"] or {})

    def cap(self, steps: int, n_rows: int, batch_size: int) -> int:
        """`steps`, or fewer if the user's `epochs` says so."""
        each = math.ceil(round(n_rows / self.rows_each) / batch_size)
        return steps if self.epochs is None else min(steps, self.epochs * each)

    def train(
        self,
        name: str,
        network: nn.Module,
        step: Callable[[float], Mapping[str, Tensor]],
        steps: int,
        *,
        time_share: float = 1.0,
        check: Callable[[], Mapping[str, float]] | None = None,
        n_checks: int = 20,
        patience: int | None = None,
        tolerance: float = 0.0,
        hurried_skips: int = 0,
    ) -> Stage:
        """Call `step` up to `steps` times, and leave `network` in its best state.

        Args:
            step: Makes one update, given the share of the stage that has passed, and returns its losses.
                Under a deadline that share follows the clock, so that schedules still reach their end.
            time_share: How much of the time left until the deadline this stage may take.
            check: Measures the network, `n_checks` times in all. Its `held_out` metric, lower being
                better, chooses the best state; without one, the last finite state is the best.
            patience: Stop after this many checks in a row that chose no new state.
            tolerance: A `held_out` within this share of the lowest is as good, so the later state wins.
            hurried_skips: How many checks to skip between two while the deadline is cutting the stage short.
        """
        reuse_freed_memory()
        stage, began = Stage(name), time.monotonic()
        allowed = math.inf if self.deadline is None else max((self.deadline - began) * time_share, 1e-3)
        best, best_loss, waited, progress, checks_done = None, math.inf, 0, 0.0, 0
        pending: list[Mapping[str, Tensor]] = []
        hidden = not self.verbose or None  # None hides it from all but a terminal or a notebook
        with tqdm(total=steps, desc=f"{name} on {self.device.type}", disable=hidden, leave=False) as bar:
            for done in range(1, steps + 1):
                stop_if_abandoned()
                pending.append({key: loss.detach() for key, loss in step(progress).items()})
                # The slack keeps a slow first step from changing a fit that the budget does not bind.
                progress = min(max(done / steps, 1.1 * (time.monotonic() - began) / allowed - 0.1), 1.0)
                bar.update(round(progress * steps) - bar.n)
                due, gap = int(progress * n_checks), hurried_skips if done / steps < progress < 1 else 0
                if due <= checks_done + gap:
                    continue
                # Losses are read only here, so a GPU is not made to wait at every step.
                checks_done = due
                record = {key: torch.stack([p[key] for p in pending]).mean().item() for key in pending[0]}
                record |= check() if check else {}
                stage.records.append({"step": done, **record})
                pending.clear()
                if not all(map(math.isfinite, record.values())):
                    stage.stopped = "diverged"
                    break
                loss = record.get("held_out", -done)
                if loss - tolerance * abs(loss) < best_loss:
                    best, best_loss, waited = copy.deepcopy(network.state_dict()), min(loss, best_loss), 0
                elif (waited := waited + 1) == patience:
                    stage.stopped = "held-out loss"
                    break
                if progress == 1 and done < steps:
                    stage.stopped = "time budget"
                    break
        if best is None:
            raise RuntimeError(f"Training the {name} diverged at once: its loss is not finite. Try a lower lr.")
        if stage.stopped == "diverged":
            notify(f"Training the {name} diverged at step {done}, so its best earlier state was kept.")
        network.load_state_dict(best)
        self.stages.append(stage)
        return stage


@cache
def reuse_freed_memory() -> None:
    """Spare a loop of tensor arithmetic its page faults, which can take a fifth of its time.

    glibc hands large freed blocks back to the system. These are the limits that it moves to by itself once it has seen
    a block of 31 MB freed, unless the environment fixes them as Dask's does: see mallopt(3).
    """
    if platform.libc_ver()[0] == "glibc":
        for limit, megabytes in ((_M_MMAP_THRESHOLD, 31), (_M_TRIM_THRESHOLD, 62)):
            ctypes.CDLL(None).mallopt(limit, megabytes * 2**20)


def batches(n_rows: int, batch_size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Row indices without end, each row once an epoch. Every batch is full, even from a table smaller than it."""
    order = torch.empty(0, dtype=torch.long, device=generator.device)
    while True:
        while len(order) < batch_size:
            order = torch.cat([order, torch.randperm(n_rows, generator=generator, device=generator.device)])
        yield order[:batch_size]
        order = order[batch_size:]


def choose_device(wanted: str | torch.device | None) -> torch.device:
    device = torch.device(wanted or ("cuda" if torch.cuda.is_available() else "cpu"))
    # Each thread has a current GPU of its own, so the workers must be told which is meant.
    is_vague = device == torch.device("cuda") and torch.cuda.is_initialized()
    return torch.device("cuda", torch.cuda.current_device()) if is_vague else device


def torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


@contextmanager
def building(rng: np.random.Generator | None = None) -> Iterator[None]:
    """Construct networks in here: torch initialises them from its global generator, which this seeds and restores."""
    with _BUILDING, torch.random.fork_rng(devices=[]):
        if rng is not None:
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """A network's state in the form that is saved: plain arrays, on no device."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def restore(network: nn.Module, weights: Mapping[str, np.ndarray], device: torch.device) -> None:
    """Put saved weights into `network`, and make it ready to sample on `device`."""
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("some weights are not finite")
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    network.requires_grad_(False).eval().to(device)
