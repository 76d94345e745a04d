"""Format version 2 keeps opening whole. The files in v2/ were written by that version: never replace them."""

import json
import re
from pathlib import Path

import pytest
from safetensors import safe_open
from saving import fixtures
from saving.test_version_1 import assert_same_rows

from synthcity_fairvq import load

pytestmark = pytest.mark.both_installs
SAVED = Path(__file__).parent / "v2"
MODELS = sorted(SAVED.glob("*.fairvq"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_model_file_gives_its_seeded_rows(path):
    assert_same_rows(fixtures.model_rows(load(path, device="cpu")), path, strays=1)


def test_a_private_model_keeps_its_ledger():
    ledger = load(SAVED / "private.fairvq").privacy
    assert (ledger.epsilon, ledger.n_rows) == (10, pytest.approx(3000, abs=30))


def test_every_stored_class_is_in_some_fixture():
    """If a new class fails this, add a model that has it to fixtures.py, for the version that is being written."""
    missing = set(json.loads(SAVED.with_name("format.json").read_text())["fields"])
    for path in SAVED.parent.glob("v*/*.fairvq"):
        with safe_open(path, "numpy") as file:
            missing -= set(re.findall(r'"([\w.]+)":', " ".join(file.metadata().values())))
    assert missing == set()
