"""What it takes to run the code of a notebook or a page, at a small size and in an empty folder."""

import os
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from synthcity_fairvq import demo
from synthcity_fairvq.neural.training import Run

ROOT = Path(__file__).parents[2]
ROWS = 1600
MOST_STEPS = 20


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().savefig(os.devnull, format="png", dpi=20))
    yield
    plt.close("all")


@pytest.fixture
def small(monkeypatch):
    """Shrinks the Adult table and the training, for code that has no parameters to set."""
    load_adult, train = demo.load_adult, Run.train
    monkeypatch.setattr(demo, "load_adult", lambda rows=None: load_adult(ROWS))
    monkeypatch.setattr(Run, "train", lambda *given, **options: train(*given[:4], min(given[4], MOST_STEPS), **options))


@pytest.fixture
def run():
    def run(code, place, names):
        exec(compile(re.sub(r"(?m)^%matplotlib.*", "", code), place, "exec"), names)

    return run


@pytest.fixture
def blocks_of():
    """Gives the place, the language and the code of each fenced block of a page that is in one of some languages."""

    def blocks_of(page, *languages):
        found = re.findall(rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))
        assert found
        return [(f"{page}, example {number}", *block) for number, block in enumerate(found, 1)]

    return blocks_of
