"""The notebooks and the README's examples, run at a small size."""

import re
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALL = {"ROWS": 800, "EPOCHS": 2, "TIMESTEPS": 10, "EPSILONS": [10]}


def hosts_in(code):
    return set(re.findall(r"(?:from|import) (?:synthcity_fairvq\.)?(synthcity|sdv|rdt)\b", code))


def needs_absent_host(code):
    return not all(map(find_spec, hosts_in(code)))


def marked(path):
    return pytest.param(path, id=path.stem, marks=[pytest.mark.host] * bool(hosts_in(path.read_text(encoding="utf-8"))))


@pytest.mark.parametrize("path", [marked(path) for path in NOTEBOOKS])
def test_notebook(path, run):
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


@pytest.mark.both_installs
@pytest.mark.usefixtures("small")
def test_readme(blocks_of, run):
    names = {"__name__": "__main__"}
    for place, _, code in blocks_of("README.md", "python"):
        if not needs_absent_host(code):
            run(code, place, names)
