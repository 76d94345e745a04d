import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rdt import HyperTransformer

from synthcity_fairvq.transformers import CantorConditionalEncoder, NVMMVGMNormalizer


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(300) < 0.1, np.nan, rng.lognormal(3, 1, 300).round(2))
    return pd.DataFrame({"amount": amount, "kind": rng.choice(list("abcde"), 300), "paid": rng.random(300) < 0.3})


def ours():
    return {
        "amount": NVMMVGMNormalizer(max_modes=3),
        "kind": CantorConditionalEncoder(),
        "paid": CantorConditionalEncoder(),
    }


def hyper_transformer(frame):
    hyper = HyperTransformer()
    hyper.detect_initial_config(frame)
    hyper.update_transformers(ours())
    hyper.fit(frame)
    return hyper


def test_round_trip_in_a_hyper_transformer(frame):
    hyper = hyper_transformer(frame)
    numbers = hyper.transform(frame)
    assert np.isfinite(numbers.to_numpy(dtype=float)).all()
    pd.testing.assert_frame_equal(hyper.reverse_transform(numbers), frame)


def test_seeding_follows_rdt(frame):
    hyper = hyper_transformer(frame)
    first, second = hyper.transform(frame), hyper.transform(frame)
    assert (first != second).any()[["amount.component", "kind.digit0"]].all()
    hyper.reset_randomization()
    pd.testing.assert_frame_equal(hyper.transform(frame), first)
    pd.testing.assert_frame_equal(hyper_transformer(frame).transform(frame), first)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "options"),
    [("GaussianCopulaSynthesizer", {"default_distribution": "norm"}), ("TVAESynthesizer", {"epochs": 1})],
)
def test_in_sdvs_own_synthesizers(frame, name, options):
    single_table = pytest.importorskip("sdv.single_table")
    import torch
    from sdv.metadata import Metadata

    torch.manual_seed(0)  # SDV leaves TVAE's first weights unseeded, and after one epoch they decide its share of gaps
    tables = {"table": frame}
    synthesizer = getattr(single_table, name)(Metadata.detect_from_dataframes(tables), **options)
    synthesizer.auto_assign_transformers(tables)
    synthesizer.update_transformers(ours())
    synthesizer.fit(tables)
    rows = synthesizer.sample(200)["table"]
    assert isinstance(synthesizer.get_transformers()["amount"], NVMMVGMNormalizer)
    assert rows.dtypes.equals(frame.dtypes)
    assert set(rows["kind"]) <= set("abcde")
    assert rows["amount"].dropna().between(frame["amount"].min(), frame["amount"].max()).all()
    assert rows["amount"].nunique() > 50


def test_the_cores_need_no_rdt_and_the_transformers_no_torch():
    script = """
import sys
from synthcity_fairvq.transformers import cantor, nvmm
assert "rdt" not in sys.modules
from synthcity_fairvq.transformers import CantorConditionalEncoder, NVMMVGMNormalizer
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
