"""The two distributions of the one package, and what the lite one says of the parts that it leaves out."""

import email
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement

from synthcity_fairvq.table.types import DType

ROOT = Path(__file__).parents[1]
FOR_THE_HOSTS = {
    "synthcity",
    "sdv",
    "rdt",
    "opacus",
    "optuna",
    "ipython",
    "transformers",
    "datasets",
    "huggingface-hub",
}


def build(project, target, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    (built,) = folder.iterdir()
    return built


def read(wheel):
    """A wheel's installed files, and its metadata."""
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    (metadata,) = (email.message_from_bytes(data) for name, data in files.items() if name.endswith("/METADATA"))
    assert any(name.endswith("/LICENSE") for name in files)
    return {name: data for name, data in files.items() if ".dist-info/" not in name}, metadata


def requirements(metadata):
    return {each.name: each for each in map(Requirement, metadata.get_all("Requires-Dist")) if "extra" not in str(each)}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    return [read(build(project, "wheel", tmp_path_factory.mktemp("wheel"))) for project in (ROOT, ROOT / "lite")]


def test_lite_has_the_same_package_and_no_shims(wheels):
    (full, of_full), (lite, of_lite) = wheels
    assert lite == {name: data for name, data in full.items() if name.startswith("synthcity_fairvq/")}
    assert {"synthcity_fairvq/data/adult.csv.gz", "synthcity/plugins/generic/plugin_rccgan.py"} <= set(full)
    assert of_lite["Version"] == of_full["Version"]


def test_lite_builds_from_its_sdist(wheels, tmp_path):
    shutil.unpack_archive(build(ROOT / "lite", "sdist", tmp_path / "sdist"), tmp_path / "source")
    (source,) = (tmp_path / "source").iterdir()
    assert read(build(source, "wheel", tmp_path / "wheel"))[0] == wheels[1][0]


def test_lite_needs_the_same_libraries_but_for_the_hosts_and_their_caps(wheels):
    full, lite = (requirements(metadata) for _, metadata in wheels)
    assert set(lite) == set(full) - FOR_THE_HOSTS
    for name, requirement in lite.items():
        kept = {each for each in full[name].specifier if each.operator == ">=" or name == "opendp"}
        assert set(requirement.specifier) == kept


@pytest.mark.parametrize(
    ("absent", "adapter", "name", "advice"),
    [
        ("sdv", "sdv", "RCCGANSynthesizer", r"needs SDV 2.*`pip install \.`.*Python 3\.10 or 3\.11"),
        ("synthcity.metrics.eval", "synthcity", "RCCGANPlugin", r"needs Synthcity.*`pip install \.`"),
        ("rdt", "transformers", "NVMMVGMNormalizer", "needs RDT.*pip install 'rdt"),
        ("dask.dataframe", "distributed", "fit", r"needs Dask.*pip install 'dask\[dataframe,distributed\]'"),
    ],
)
def test_an_adapter_without_its_library_says_what_to_install(absent, adapter, name, advice, monkeypatch):
    monkeypatch.setitem(sys.modules, absent, None)
    monkeypatch.delitem(sys.modules, f"synthcity_fairvq.{adapter}", raising=False)
    with pytest.raises(ImportError, match=advice):
        getattr(import_module(f"synthcity_fairvq.{adapter}"), name)


@pytest.mark.both_installs
@pytest.mark.parametrize("categories", [None, ("b", "a")])
def test_text_that_was_fitted_under_pandas_3_comes_back_under_either_version(categories):
    expected = pd.Series(["a", None, "b"]).fillna(np.nan)
    expected = expected if categories is None else expected.astype(pd.CategoricalDtype(categories))
    pd.testing.assert_series_equal(DType("str", categories).build(["a", "b"], np.array([0, -1, 1])), expected)
