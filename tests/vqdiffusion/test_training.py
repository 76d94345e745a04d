"""The training loop's stopping rules, on a network of one number that each step raises by 1."""

import math
import time

import numpy as np
import pytest
import torch
from torch import nn

from synthcity_fairvq.neural.training import Run, batches


def train(held_out, steps=20, deadline=None, **options):
    network, seen = nn.Module(), []
    network.register_buffer("count", torch.zeros(()))

    def step(progress):
        seen.append(progress)
        network.count += 1
        return {"loss": network.count.clone()}

    run = Run(torch.device("cpu"), np.random.default_rng(0), deadline)
    stage = run.train(
        "counter", network, step, steps, check=lambda: {"held_out": held_out(network.count.item())}, **options
    )
    return network.count.item(), stage, seen


def test_it_stops_when_held_out_loss_rises_and_keeps_the_best_state():
    kept, stage, seen = train(lambda count: (count - 7) ** 2, patience=3)
    assert (kept, len(seen), stage.stopped) == (7, 10, "held-out loss")


def test_a_later_state_wins_while_it_is_within_the_tolerance_of_the_best():
    kept, seen = train(lambda count: 100 + abs(count - 7), patience=3, tolerance=0.025)[::2]
    assert (kept, len(seen)) == (9, 12)


def test_divergence_falls_back_to_the_best_state_and_says_so(caplog):
    kept, stage, _ = train(lambda count: -count if count < 5 else math.nan)
    assert (kept, stage.stopped) == (4, "diverged")
    assert "diverged at step 5" in caplog.text


def test_divergence_with_nothing_to_fall_back_on_is_an_error():
    with pytest.raises(RuntimeError, match="diverged at once"):
        train(lambda count: math.inf)


def test_a_deadline_that_has_passed_still_leaves_a_checked_state():
    kept, stage, _ = train(lambda count: -count, steps=10**9, deadline=time.monotonic())
    assert kept >= 1
    assert stage.stopped == "time budget"


@pytest.mark.parametrize("batch_size", [1, 7, 50])
def test_batches_are_full_and_use_every_row_equally(batch_size):
    order = batches(21, batch_size, torch.Generator().manual_seed(0))
    assert torch.cat([next(order) for _ in range(21)]).bincount().tolist() == [batch_size] * 21
