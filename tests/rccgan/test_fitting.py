import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from synthcity_fairvq import RCCGAN
from synthcity_fairvq.rccgan import Config
from synthcity_fairvq.rccgan.trainer import Trainer

QUICK = {"steps": 5, "max_modes": 2, "calibrate": False}


def quick(frame, preset="default", config=(), **options):
    return RCCGAN(random_state=0, verbose=False, preset=preset, config=QUICK | dict(config), **options).fit(frame)


@pytest.fixture(scope="module")
def small(staff):
    return staff.head(300)


@pytest.fixture(scope="module")
def baseline(small):
    return quick(small, config={"n_blocks": 3}).sample(100, random_state=0)


def test_a_seed_repeats_the_fit_and_global_state_is_left_alone(small, baseline):
    before = torch.get_rng_state()
    pd.testing.assert_frame_equal(quick(small, config={"n_blocks": 3}).sample(100, random_state=0), baseline)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "change",
    [
        {"nvmm": False},
        {"scale": "values"},
        {"condition": "one-hot"},
        {"regularizer": 0},
        {"skips": False},
        {"non_local": False},
        {"n_blocks": 2},
        {"n_discriminators": 3},
        {"temperature": 0.16},
    ],
    ids=str,
)
def test_each_ablation_trains_a_different_model(small, baseline, change):
    rows = quick(small, config={"n_blocks": 3} | change).sample(100, random_state=0)
    assert rows["pay"].between(small["pay"].min(), small["pay"].max()).all()
    assert not rows.equals(baseline)


def test_a_low_rate_gets_more_steps_unless_epochs_forbid_it(small, caplog):
    def steps(**options):
        config = {"steps": None, "teacher_people": 0}
        return quick(small[["job", "union"]], config=config, batch_size=30, **options).history["step"].max()

    assert steps(lr=5e-4) == 2 * steps() == 200
    assert "Leave either out" not in caplog.text
    assert steps(lr=2e-4, epochs=2) == 20
    assert "needs 500 steps" in caplog.text


def test_the_paper_preset_runs_with_convolutions(small):
    model = quick(small, "paper", {"width": 32, "discriminator_width": 4}, batch_size=1)
    assert sum(weight.ndim == 4 for weight in model.fitted.engine.weights.values()) == 3 * 7
    rows = model.sample(20, given={"job": "clerk"})
    assert rows["pay"].between(small["pay"].min(), small["pay"].max()).all()


@pytest.mark.parametrize("names", [["pay"], ["union"], ["job", "pay"], ["union", "bonus"]], ids=str)
def test_tables_that_lack_a_kind_of_column(small, names):
    rows = quick(small[names], config={"calibrate": True}).sample(2000, random_state=0)
    assert rows.dtypes.equals(small[names].dtypes)
    assert (rows.nunique() > 1).all()


def test_a_short_fit_of_a_dozen_rows_is_not_taken_for_a_collapse():
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=12)})
    assert set(quick(frame).history["stopped"]) == {"finished"}


def test_epochs_and_batch_size_set_the_number_of_steps(small):
    assert quick(small, config={"steps": None}, epochs=2, batch_size=100).history["step"].max() == 6


def test_a_fit_that_diverges_at_once_is_an_error(small):
    with pytest.raises(RuntimeError, match="diverged"):
        quick(small, config={"steps": 100}, lr=1e3)


def test_a_fit_that_collapses_later_falls_back_and_says_so(small, monkeypatch, caplog):
    step = Trainer.step

    def collapsing(game, progress):
        losses = step(game, progress)
        if game.n_steps > 4:
            game.ema.gaussian.bias.fill_(50)
        return losses

    monkeypatch.setattr(Trainer, "step", collapsing)
    model = quick(small, config={"steps": 6})
    assert "diverged, so its state at step" in caplog.text
    assert set(model.history["stopped"]) == {"diverged"}
    assert model.history["unstable"].tolist() == [0, 0, 0, 0, 1, 1]
    assert model.sample(200)["pay"].nunique() > 150


def test_the_condition_keeps_no_rare_pair_even_by_subtraction():
    cells = [("a", 0)] * 60 + [("a", 1)] * 50 + [("b", 0)] * 30 + [("b", 1)] * 20 + [("c", 0)] * 20 + [("c", 1)] * 2
    frame = pd.DataFrame(cells, columns=["kind", "flag"]).astype(str)
    counts = quick(frame, config={"teacher_people": 0}, rules=False).fitted.engine.condition.counts
    # Were only c folded, the flag's total of 72 less a's 50 and b's 20 would give its 2 away.
    assert sorted(counts[:, 1:][counts[:, 1:] > 0]) == [50, 60]
    assert np.sort(counts[:, 0]).tolist() == [0, 0, 22, 50]
    # A teacher's rows are many for each person, so that the 2 would otherwise pass for a crowd.
    taught = quick(frame, rules=False).fitted.engine.condition.counts
    assert taught[taught > 0].min() / taught.sum() > 5 / len(frame)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"condition": "binary"}, "condition must be one of"),
        ({"n_discriminators": 0}, "n_discriminators must be a whole number from 1 to 100, not 0"),
        ({"skips": "no"}, "skips must be True or False"),
        ({"regularizer": -1}, "regularizer must be a number of at least 0"),
        ({"temperature": 0}, "temperature must be a number above 0"),
        ({"width": 50}, "width must be a multiple of 16"),
    ],
)
def test_bad_settings_name_the_field(change, message):
    with pytest.raises(ValueError, match=message):
        Config(**change)


def test_importing_it_does_not_load_rdt():
    script = "import sys, synthcity_fairvq.rccgan; assert 'rdt' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
