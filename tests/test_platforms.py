"""What Windows and macOS do differently, imitated on any platform."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saving.test_version_1 import SAVED

from synthcity_fairvq import load
from synthcity_fairvq.common import replacing


@pytest.mark.both_installs
def test_keys_and_names_are_the_same_where_numpy_counts_in_32_bits(monkeypatch):
    model, arange = load(SAVED / "rccgan-v1.fairvq"), np.arange
    expected = model.sample(2000, random_state=0)

    def arange_as_on_windows(*bounds, dtype=None):
        steps = arange(*bounds, dtype=dtype)
        return steps.astype(np.int32) if dtype is None and steps.dtype.kind == "i" else steps

    monkeypatch.setattr(np, "arange", arange_as_on_windows)
    pd.testing.assert_frame_equal(model.sample(2000, random_state=0), expected)


def test_an_empty_folder_is_replaced_as_windows_requires(tmp_path, monkeypatch):
    def replace_as_on_windows(source, target):
        if target.is_dir():
            raise PermissionError("Access is denied")
        source.rename(target)

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    (tmp_path / "out").mkdir()
    with replacing(tmp_path / "out") as scratch:
        scratch.mkdir()
        (scratch / "part").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "part"]


@pytest.mark.parametrize("first", ["", "import torch; torch.set_num_threads(2)"])
def test_on_macos_no_copy_of_openmp_has_worker_threads(first):
    script = f"""
{first}
from unittest.mock import patch
with patch("platform.system", return_value="Darwin"):
    import synthcity_fairvq
import torch, threadpoolctl, xgboost
pools = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
print(torch.get_num_threads(), {{pool["num_threads"] for pool in pools}})
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "1 {1}"
