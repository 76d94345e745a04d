"""The hosts' pickles: those of version 1 open after `fairvq upgrade`, and today's name none of our inner classes."""

import io
import pickle
import shutil

import pytest
from saving import fixtures
from saving.test_version_1 import SAVED, assert_same_rows

from synthcity_fairvq.cli import main

pytestmark = pytest.mark.host

HOSTS = {"synthcity": "synthcity.plugins", "synthcity-dict": "synthcity.plugins", "sdv": "sdv", "rdt": "rdt"}
# Pickles that users hold name these, so they must stay where they are.
PINNED = {
    "sdv.synthesizers.FairDiffuseVQVAESynthesizer",
    "sdv.synthesizers.RCCGANSynthesizer",
    "sdv.synthesizers.Sampler",
    "synthcity.plugins.FairDiffuseVQVAEPlugin",
    "synthcity.plugins.RCCGANPlugin",
    "synthesizer.FairDiffuseVQVAE",
    "synthesizer.RCCGAN",
    "transformers.encoder.CantorConditionalEncoder",
    "transformers.normalizer.NVMMVGMNormalizer",
}


@pytest.fixture(params=HOSTS)
def old(request, tmp_path, monkeypatch):
    pytest.importorskip(HOSTS[request.param])
    monkeypatch.chdir(tmp_path)
    return type(tmp_path)(shutil.copy(SAVED / f"{request.param}.pkl", tmp_path))


def our_names_in(path):
    names = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("synthcity_fairvq"):
                names.add(f"{module.partition('.')[2]}.{name}")
            return super().find_class(module, name)

    Watching(io.BytesIO(path.read_bytes())).load()
    return names


def test_an_upgraded_pickle_gives_its_seeded_rows(old):
    assert main(["upgrade", str(old)]) == 0
    assert_same_rows(fixtures.PICKLES[old.stem][1](old), SAVED / old.name)
    assert old.with_suffix(".pkl.bak").read_bytes() == (SAVED / old.name).read_bytes()
    assert our_names_in(old) <= PINNED

    upgraded = old.read_bytes()
    assert main(["upgrade", str(old)]) == 0
    assert old.read_bytes() == upgraded


def test_an_old_pickle_opens_or_names_the_upgrade(old):
    read = fixtures.PICKLES[old.stem][1]
    if old.stem == "rdt":
        assert_same_rows(read(old), SAVED / old.name)
    else:
        with pytest.raises(ImportError, match="fairvq upgrade"):
            read(old)


def test_a_new_pickle_names_only_the_public_classes(old):
    write, read = fixtures.PICKLES[old.stem]
    write(old)
    assert set() < our_names_in(old) <= PINNED
    assert len(read(old)) >= fixtures.ROWS


def test_a_pickle_that_is_cut_short_is_left_alone(old, capsys):
    old.write_bytes(cut := old.read_bytes()[:-200])
    assert main(["upgrade", str(old)]) == 1
    assert "cut short" in capsys.readouterr().err
    assert [path.read_bytes() for path in old.parent.glob("*.pkl*")] == [cut]


@pytest.mark.parametrize("name", HOSTS)
def test_a_pickle_of_version_2_gives_its_seeded_rows(name, tmp_path, monkeypatch):
    pytest.importorskip(HOSTS[name])
    monkeypatch.chdir(tmp_path)
    path = SAVED.with_name("v2") / f"{name}.pkl"
    assert_same_rows(fixtures.PICKLES[name][1](path), path, strays=0 if name == "rdt" else 1)
