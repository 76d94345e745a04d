"""What both generators promise, however briefly they were trained."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from safetensors.numpy import save_file

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, load
from synthcity_fairvq.pipeline import sample as batches


@pytest.mark.parametrize("n", [0, 1, 7, 501])
def test_exactly_the_rows_asked_for_in_the_same_form(rough, loans, n):
    rows = rough.sample(n)
    assert list(rows.index) == list(range(n))
    assert rows.drop(columns="key").dtypes.to_dict() == loans.dtypes.to_dict()


def test_a_seed_repeats_a_sample_and_no_seed_does_not(rough):
    assert_frame_equal(rough.sample(50, random_state=3), rough.sample(50, random_state=3))
    samples = [rough.sample(50), rough.sample(50), rough.sample(50, random_state=3), rough.sample(50, random_state=4)]
    assert len({tuple(rows.income) for rows in samples}) == 4
    assert pd.concat(samples).key.is_unique


def test_a_seed_repeats_a_fit_and_global_state_is_untouched(generator, loans):
    def state():
        legacy = np.random.get_state()[1]  # noqa: NPY002
        return random.getstate(), legacy.tolist(), torch.get_rng_state().tolist(), torch.get_num_threads()

    before, source = state(), loans[:300].copy()
    first, second = (generator(random_state=5, epochs=2, verbose=False).fit(source).sample(40) for _ in range(2))
    assert_frame_equal(first, second)
    assert_frame_equal(source, loans[:300])
    assert state() == before


def test_strength_zero_is_no_fairness(rough):
    for notion in ("demographic_parity", "equalized_odds", "equal_opportunity"):
        rows = rough.sample(300, random_state=0, fairness=notion, strength=0)
        assert_frame_equal(rows, rough.sample(300, random_state=0, fairness="none"))


@pytest.mark.parametrize(("shares", "women"), [("uniform", 200), ({"woman": 0.9, "man": 0.1}, 360)])
def test_group_shares_are_exact(rough, shares, women):
    assert (rough.sample(400, random_state=0, group_shares=shares).sex == "woman").sum() == women


def test_given_cells_win_over_fairness_and_the_user_is_told(rough, caplog):
    given = {"approved": "no", "sex": "woman", "income": 51.37}
    rows = rough.sample(100, given=given, fairness="demographic_parity")
    assert rows[list(given)].drop_duplicates().to_dict("records") == [given]
    assert "'approved' overrides the fairness step" in caplog.text


def test_conditions_hold_on_the_values_that_users_see(rough):
    where = [("age", ">=", 40), ("region", "in", ["north"]), ("has_loan", "==", True), ("rate", "<", 8)]
    rows = rough.sample(150, random_state=0, where=where)
    assert len(rows.query("age >= 40 and region == 'north' and has_loan and rate < 8")) == len(rows) == 150


def test_batches_can_be_drawn_in_any_order(rough, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", 40)
    parts = pickle.loads(pickle.dumps(rough.batches(100, random_state=2)))
    backwards = [parts[index] for index in (2, 1, 0)]
    assert_frame_equal(pd.concat(backwards[::-1]), rough.sample(100, random_state=2))
    assert pd.concat(backwards).key.is_unique


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"given": {"region": "nroth"}}, "north"),
        ({"given": {"regoin": "north"}}, "region"),
        ({"where": [("region", "in", ["nroth"])]}, "north"),
        ({"where": [("aeg", ">", 1)]}, "age"),
        ({"where": [("age", ">", 200)]}, "age > 200"),
        ({"where": [("age", "~", 200)]}, "operator"),
        ({"where": ("age", ">", 30)}, "list of"),
        ({"fairness": "parity"}, "demographic_parity"),
        ({"strength": 1.5}, "strength must be a number from 0 to 1, not 1.5"),
        ({"n": -1}, "number of rows"),
    ],
)
def test_a_bad_request_names_its_cause(rough, arguments, message):
    with pytest.raises(ValueError, match=message):
        rough.sample(**{"n": 10} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"protected": "sxe", "outcome": "approved"}, "'sxe'.*'sex'"),
        ({"protected": "sex"}, "outcome="),
        ({"outcome": "approved"}, "protected="),
        ({"protected": "sex", "outcome": "sex"}, "both protected and the outcome"),
        ({"protected": "sex", "outcome": "approved", "favorable": "YES"}, "YES"),
    ],
)
def test_a_bad_fit_names_its_cause_and_leaves_the_model_unfitted(generator, loans, arguments, message):
    model = generator(fairness="demographic_parity", epochs=1, verbose=False)
    with pytest.raises(ValueError, match=message):
        model.fit(loans[:300], **arguments)
    with pytest.raises(RuntimeError, match="call fit first"):
        model.sample(1)


def test_a_single_group_is_refused_before_training(loans):
    with pytest.raises(ValueError, match="all rows fall into one"):
        FairDiffuseVQVAE().fit(loans.query("sex == 'man'"), protected="sex", outcome="approved")


def test_an_empty_table_is_refused(generator, loans):
    with pytest.raises(ValueError, match=r"empty|no rows"):
        generator().fit(loans[:0])


def test_a_group_that_would_vanish_stops_a_fair_fit(loans):
    table = loans[:300].assign(sex=["someone", *loans.sex[1:300]])
    with pytest.raises(ValueError, match="would vanish") as error:
        FairDiffuseVQVAE().fit(table, protected="sex", outcome="approved")
    assert "someone" not in str(error.value)


@pytest.mark.parametrize(
    ("cls", "options", "line"),
    [
        (FairDiffuseVQVAE, {}, "Fairness is on (demographic_parity, strength 1) for the groups of 'sex'"),
        (RCCGAN, {}, "Fairness is off"),
        (RCCGAN, {"fairness": "equalized_odds"}, "it will change the column 'approved'"),
    ],
)
def test_each_fit_says_whether_fairness_is_on(cls, options, line, loans, caplog):
    cls(epochs=1, verbose=False, **options).fit(loans[:300], protected="sex", outcome="approved")
    assert line in caplog.text


def test_the_paper_preset_draws_groups_uniformly_with_no_fairness_step(loans, caplog):
    smaller = {"d_refiner": 32, "d_autoencoder": 32, "sampler_steps": 3}
    model = FairDiffuseVQVAE(preset="paper", config=smaller, random_state=0, epochs=4, verbose=False)
    rows = model.fit(loans[:300], protected="sex", outcome="approved").sample(100)
    assert rows.sex.value_counts().tolist() == [50, 50]
    assert set(model.history.stage) == {"autoencoder", "refiner"}
    assert "Fairness is off" in caplog.text


def test_a_spent_time_budget_still_gives_a_usable_model(generator, loans, caplog):
    model = generator(max_seconds=0.01, verbose=False).fit(loans[:500], outcome="approved")
    assert model.sample(20).age.between(20, 69).all()
    assert "time budget" in set(model.history.stopped)
    assert "cut training short" in caplog.text


@pytest.mark.parametrize("batch_size", [1, 7, 2048])
def test_any_batch_size_works_on_a_tiny_table(generator, loans, batch_size):
    table = loans[["sex", "age"]][:21]
    assert len(generator(batch_size=batch_size, epochs=2, verbose=False).fit(table).sample(30).dropna()) == 30


def test_a_saved_model_gives_the_same_rows(rough, tmp_path):
    rough.save(tmp_path / "model.fairvq")
    for copy in (load(tmp_path / "model.fairvq"), pickle.loads(pickle.dumps(rough))):
        assert type(copy) is type(rough)
        for options in ({}, {"fairness": "equalized_odds"}):
            assert_frame_equal(copy.sample(60, random_state=1, **options), rough.sample(60, random_state=1, **options))
    assert pd.concat(load(tmp_path / "model.fairvq").sample(20) for _ in range(2)).key.is_unique


def test_a_bad_file_names_its_cause(rough, tmp_path):
    path = tmp_path / "model.fairvq"
    rough.save(path)
    for content in (path.read_bytes()[:-100], b"", pickle.dumps({})):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short or damaged"):
            load(path)
    save_file({"weight": np.zeros(1)}, path)
    with pytest.raises(ValueError, match="not a synthcity_fairvq model"):
        load(path)
    save_file({}, path, {"format": "synthcity_fairvq", "version": "99"})
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        load(path)


def test_the_plain_classes_import_no_host_and_write_nothing(tmp_path):
    script = """
import sys, pandas as pd
from synthcity_fairvq import FairDiffuseVQVAE
FairDiffuseVQVAE(epochs=1).fit(pd.DataFrame({"a": ["x", "y"] * 20})).sample(3)
print(sorted({"synthcity", "sdv", "rdt"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
    assert "Fairness is off" in done.stderr
    assert not list(tmp_path.iterdir())
