import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from synthcity_fairvq import load


@pytest.fixture(scope="module")
def rows(model):
    return model.sample(5000, random_state=0)


def test_each_column_has_its_real_distribution(staff, rows):
    shares = [frame["job"].value_counts(normalize=True) for frame in (staff, rows)]
    assert (shares[0] - shares[1]).abs().max() < 0.025
    assert rows["bonus"].isna().mean() == pytest.approx(staff["bonus"].isna().mean(), abs=0.025)
    for name in ("age", "pay", "bonus"):
        assert ks_2samp(staff[name].dropna(), rows[name].dropna()).statistic < 0.035


def test_relations_between_columns_are_learnt(staff, rows):
    real, fake = (frame.groupby("job")[["pay", "union"]].mean().drop("director") for frame in (staff, rows))
    np.testing.assert_allclose(fake["pay"], real["pay"], atol=3)
    np.testing.assert_allclose(fake["union"], real["union"], atol=0.1)
    assert rows["age"].corr(rows["pay"]) == pytest.approx(staff["age"].corr(staff["pay"]), abs=0.1)
    assert (rows["job"][rows["bonus"].isna()] == "driver").mean() > 0.85


def test_rows_equal_real_ones_hardly_more_often_than_real_ones_equal_each_other(staff, rows):
    assert len(rows.merge(staff.drop_duplicates())) / len(rows) < staff.duplicated(keep=False).mean() + 0.01


@pytest.mark.parametrize(
    ("given", "pay"),
    [
        ({"job": "engineer"}, 50 + 0.8 * 42),
        ({"job": "director"}, 65 + 0.8 * 42),
        ({"job": "clerk", "age": 58}, 35 + 0.8 * 58),
        ({"job": "clerk", "age": 27}, 35 + 0.8 * 27),
    ],
)
def test_given_cells_are_kept_and_the_others_follow(model, given, pay):
    rows = model.sample(300, given=given, random_state=0)
    assert (rows[list(given)] == pd.Series(given)).all(axis=None)
    assert rows["pay"].mean() == pytest.approx(pay, abs=7)
    assert rows["pay"].nunique() > 200


def test_each_row_may_fix_different_cells(model, staff):
    truth = staff[["job", "age", "pay"]].head(300)
    incomplete = truth.astype({"pay": float})
    incomplete.loc[0::3, "pay"] = incomplete.loc[1::3, "job"] = np.nan
    incomplete.loc[2::3] = np.nan
    filled = model.complete(incomplete, random_state=0)
    assert ((filled[list(incomplete)] == incomplete) | incomplete.isna()).all(axis=None)
    assert filled["pay"][0::3].corr(truth["pay"][0::3]) > 0.8
    assert (filled["job"] == truth["job"])[1::3].mean() > 0.7


def test_a_combination_that_never_occurs_still_ends(model):
    rows = model.sample(20, given={"job": "director", "union": True, "pay": 45.0}, random_state=0)
    assert rows[["job", "union", "pay"]].drop_duplicates().to_numpy().tolist() == [["director", True, 45.0]]
    assert rows["age"].between(18, 70).all()


def test_a_saved_model_gives_the_same_rows(model, tmp_path):
    model.save(tmp_path / "staff.fairvq")
    for options in ({}, {"given": {"age": 30}}):
        rows = [each.sample(50, random_state=3, **options) for each in (model, load(tmp_path / "staff.fairvq"))]
        pd.testing.assert_frame_equal(*rows)
