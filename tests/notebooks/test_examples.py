"""The notebooks and the README's examples, run at a small size."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

from synthcity_fairvq import demo
from synthcity_fairvq.neural.training import Run

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALL = {"ROWS": 800, "EPOCHS": 2, "TIMESTEPS": 10, "EPSILONS": [10]}
MOST_STEPS = 20


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().savefig(os.devnull, format="png", dpi=20))
    yield
    plt.close("all")


def hosts_in(code):
    return set(re.findall(r"(?:from|import) (?:synthcity_fairvq\.)?(synthcity|sdv|rdt)\b", code))


def needs_absent_host(code):
    return not all(map(find_spec, hosts_in(code)))


def run(code, name, names):
    exec(compile(re.sub(r"(?m)^%matplotlib.*", "", code), name, "exec"), names)


def marked(path):
    return pytest.param(path, id=path.stem, marks=[pytest.mark.host] * bool(hosts_in(path.read_text(encoding="utf-8"))))


@pytest.mark.parametrize("path", [marked(path) for path in NOTEBOOKS])
def test_notebook(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "Clear the outputs before committing a notebook."
    if any(needs_absent_host(cell.source) for cell in cells):
        pytest.skip("SDV is not installed")
    names = {"__name__": "__main__"}
    for cell in cells:
        run(cell.source, f"{path.name}, {cell.id}", names)
        if "parameters" in cell.metadata.get("tags", ()):
            names |= SMALL
    assert len(names["adult"]) <= SMALL["ROWS"]
    if "means" in names:  # Synthcity logs a plugin that fails, and leaves it out
        assert names["means"]["stats.ks_test.marginal"].notna().sum() == 5
        assert names["privacy"].notna().sum().tolist() == [6] * 6


def test_readme(monkeypatch):
    load_adult, train = demo.load_adult, Run.train
    monkeypatch.setattr(demo, "load_adult", lambda rows=None: load_adult(2 * SMALL["ROWS"]))
    monkeypatch.setattr(Run, "train", lambda *given, **options: train(*given[:4], min(given[4], MOST_STEPS), **options))
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert blocks
    names = {"__name__": "__main__"}
    for number, block in enumerate(blocks, 1):
        if not needs_absent_host(block):
            run(block, f"README.md, example {number}", names)
