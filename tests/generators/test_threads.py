"""Work that runs side by side gives the rows that it would give alone, and leaves the process as it was."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info

from synthcity_fairvq import FairDiffuseVQVAE
from synthcity_fairvq.common import sharing_cores, side_by_side, stop_if_abandoned


@pytest.fixture(autouse=True)
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_a_seed_gives_the_same_rows_on_any_number_of_threads(rough):
    request = replace(rough.batches(700, random_state=0), pipeline=replace(rough.fitted, part_size=100))
    rows = request.joined()
    torch.set_num_threads(1)
    assert_frame_equal(rows, request.joined())
    assert not rows.drop(columns="key").duplicated().any()


def test_a_seed_repeats_a_fit_whose_stages_run_together(loans):
    def fitted():
        model = FairDiffuseVQVAE(random_state=0, epochs=2, config={"teacher_people": 0}, verbose=False)
        return model.fit(
            loans[["sex", "age", "income", "approved"]][:300], protected="sex", outcome="approved", favorable="yes"
        )

    first, second = fitted(), fitted()
    assert list(first.history.stage.unique()) == ["autoencoder", "prior", "refiner"]
    assert_frame_equal(first.history, second.history)
    assert_frame_equal(first.sample(200, selection_rate=0.3), second.sample(200, selection_rate=0.3))


@pytest.mark.both_installs
def test_tasks_run_at_once_on_one_core_each():
    all_started = threading.Barrier(3, timeout=30)

    def task():
        all_started.wait()
        return torch.get_num_threads()

    assert side_by_side([task] * 3) == [1, 1, 1]


@pytest.mark.parametrize("failing", [0, 3])
def test_a_failure_is_raised_and_the_threads_are_as_they_were(failing):
    def state():
        return torch.get_num_threads(), threading.active_count(), [each["num_threads"] for each in threadpool_info()]

    before, tasks = state(), [lambda: side_by_side([int, int])] * 5
    tasks[failing] = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        side_by_side(tasks)
    assert state() == before


def test_an_interrupt_does_not_wait_for_the_other_task():
    started, ended = threading.Event(), []

    def interrupted():
        started.wait()
        raise KeyboardInterrupt

    def slow():
        started.set()
        for _ in range(3000):
            stop_if_abandoned()
            time.sleep(0.01)
        ended.append(True)

    with pytest.raises(KeyboardInterrupt):
        side_by_side([interrupted, slow])
    assert not ended


def test_calls_that_overlap_leave_new_threads_all_the_cores():
    entered, left = threading.Event(), threading.Event()

    def second():
        with sharing_cores():
            entered.set()
            left.wait()

    with ThreadPoolExecutor(1) as pool:
        with sharing_cores():
            pool.submit(second)
            entered.wait()
        left.set()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == 3
