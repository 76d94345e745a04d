"""Damaged files are refused, and saving harms nothing that was there."""

import json
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from saving.test_version_1 import SAVED

from synthcity_fairvq import RCCGAN, load
from synthcity_fairvq.cli import main
from synthcity_fairvq.common import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and signals")


@pytest.fixture(scope="module")
def model():
    return load(SAVED / "every-type.fairvq")


def edited(source, target, pattern, replacement):
    """Version 1 has no checksum, so only the checks of the values themselves stand in the way."""
    data = source.read_bytes()
    size = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + size])
    header["__metadata__"]["tree"], count = re.subn(pattern, replacement, header["__metadata__"]["tree"])
    assert count
    text = json.dumps(header).encode()
    target.write_bytes(len(text).to_bytes(8, "little") + text + data[8 + size :])
    return target


def test_any_changed_byte_of_the_weights_or_the_tree_is_refused(model, tmp_path):
    model.save(path := tmp_path / "model.fairvq")
    whole = path.read_bytes()
    in_tree = whole.index(b"city 3") + 5
    for at in (in_tree, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ValueError, match="checksum"):
            load(path)


def test_overwritten_weights_of_version_1_are_refused(tmp_path):
    data = bytearray((SAVED / "rccgan-v1.fairvq").read_bytes())
    size = int.from_bytes(data[:8], "little")
    tensors = [each for each in json.loads(data[8 : 8 + size]).values() if each.get("dtype") == "F32"]
    start = 8 + size + max(tensors, key=lambda each: np.prod(each["shape"]))["data_offsets"][0]
    data[start : start + 4096] = b"\xff" * 4096
    (tmp_path / "model.fairvq").write_bytes(data)
    with pytest.raises(ValueError, match=r"damaged.*not finite"):
        load(tmp_path / "model.fairvq")


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *(("every-type", each) for each in ("n_blocks", "d_refiner", "sampler_steps", "n_groups", "n_tokens")),
        *(("every-type", each) for each in ("length", "extra", "n_waves")),
        ("paper-gan", "width"),
        ("paper-gan", "n_blocks"),
    ],
)
def test_an_absurd_size_is_refused(name, field, tmp_path):
    path = edited(SAVED / f"{name}.fairvq", tmp_path / "model", rf'"{field}": \d+', f'"{field}": {10**9}')
    with pytest.raises(ValueError, match=f"damaged.*{field} must be"):
        load(path)


def test_sizes_that_do_not_suit_the_weights_are_refused_at_load(tmp_path):
    with pytest.raises(ValueError, match="damaged"):
        load(edited(SAVED / "every-type.fairvq", tmp_path / "model", r'"d_refiner": \d+', '"d_refiner": 48'))


def test_braces_in_a_date_layout_are_text(tmp_path):
    path = edited(SAVED / "every-type.fairvq", tmp_path / "model", '"%d/%m/%Y"', '"%d {0.__class__} %Y"')
    assert load(path).sample(5)["end"].str.fullmatch(r"\d\d \{0\.__class__\} 202\d").all()


def test_an_absurd_request_is_refused(model, tmp_path, capsys):
    for request in (model.sample, model.batches):
        with pytest.raises(ValueError, match="number of rows must be"):
            request(10**12)
    with pytest.raises(ValueError, match=r"need at least .* GB.*batches"):
        model.sample(10**10)
    with pytest.raises(ValueError, match="draws must be"):
        model.complete(model.sample(2), draws=10**9)
    assert main(["sample", str(SAVED / "paper-gan.fairvq"), "-n", str(10**12), "-o", str(tmp_path / "out.csv")]) == 1
    assert "number of rows must be" in capsys.readouterr().err


@posix
def test_saving_keeps_the_mode_and_writes_through_a_link(model, tmp_path):
    (tmp_path / "store").mkdir()
    target, link = tmp_path / "store" / "model.fairvq", tmp_path / "latest.fairvq"
    target.touch(0o600)
    link.symlink_to(target)
    model.save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert load(target).outcome == "pay"


@posix
def test_a_pipe_is_not_replaced(model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a file"):
        model.save(tmp_path / "pipe")


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGKILL"])
def test_a_killed_run_leaves_no_scratch_behind_the_next(name, model, tmp_path):
    line = ["sample", SAVED / "two-classes-xgboost2.fairvq", "-n", str(10**9), "-o", tmp_path / "out.csv", "-q"]
    with subprocess.Popen(
        [sys.executable, "-m", "synthcity_fairvq", *line],
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not list(tmp_path.glob(".fairvq-*/out.csv")):
            time.sleep(0.05)
        run.send_signal(getattr(signal, name))
    assert bool(list(tmp_path.iterdir())) == (name == "SIGKILL")
    model.save(tmp_path / "model.fairvq")
    assert [path.name for path in tmp_path.iterdir()] == ["model.fairvq"]


def test_the_scratch_of_a_live_run_is_left_alone(model, tmp_path):
    with replacing(tmp_path / "slow.txt") as scratch:
        scratch.write_text("half")
        model.save(tmp_path / "model.fairvq")
    assert (tmp_path / "slow.txt").read_text() == "half"


@pytest.fixture(scope="module", params=[None, 0])
def keyed(request):
    table = pd.DataFrame({"customer_id": range(200), "x": np.random.default_rng(0).random(200)})
    return RCCGAN(epochs=1, verbose=False, random_state=request.param).fit(table)


def test_pickled_copies_give_other_rows_and_keys(keyed):
    pickled = pickle.dumps(keyed)
    rows = pd.concat([keyed.sample(50), *(pickle.loads(pickled).sample(50) for _ in range(3))])
    assert rows.customer_id.is_unique
    assert rows.x.nunique() > 190


@posix
def test_forked_copies_give_other_rows_and_keys(keyed):
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    for _ in range(2):
        # Only the request is made in the child, as torch's threads may not survive a fork.
        child = context.Process(target=lambda: queue.put(pickle.dumps(keyed.batches(50))))
        child.start()
        rows = pd.concat([*pickle.loads(queue.get()), keyed.sample(50)])
        child.join()
        assert rows.customer_id.is_unique
        assert rows.x.nunique() > 95
