"""Keeping torch and XGBoost from crashing each other on macOS.

There each brings its own copy of OpenMP, and the worker threads of one copy crash in the other's code, in either
order of import (dmlc/xgboost#7518 and #11500). With one thread, no worker is started.
"""

from __future__ import annotations

import os
import platform
import sys


def avoid_worker_threads() -> None:
    if platform.system() != "Darwin" or "OMP_NUM_THREADS" in os.environ:
        return
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = "1"
    # A library that is already loaded has read that variable.
    threadpool_limits(1, "openmp")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
