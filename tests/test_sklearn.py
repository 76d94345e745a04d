import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import OneHotEncoder

from synthcity_fairvq.sklearn import FairSampler

QUICK = {"epochs": 2, "random_state": 0, "verbose": False}


@pytest.fixture(scope="module")
def hiring():
    """Skill is alike in both sexes, but men need far less of it to be hired."""
    rng, n = np.random.default_rng(0), 1200
    male, skill = rng.random(n) < 0.5, rng.normal(size=n).round(2)
    X = pd.DataFrame({"sex": pd.Categorical(np.where(male, "M", "F")), "skill": skill}, index=rng.permutation(n) + 7)
    return X, pd.Series(skill + rng.normal(0, 0.4, n) > np.where(male, -0.3, 0.9), X.index, int, "hired")


def gap(model, X, y=None):
    rates = pd.Series(model.predict(X), X.index).groupby(X["sex"], observed=True).mean()
    return rates["M"] - rates["F"]


def test_under_cross_validation_a_pipeline_treats_real_groups_alike(hiring):
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    pipeline = make_pipeline(FairSampler(protected="sex", favorable=1, **QUICK), encoder, LogisticRegression())
    pipeline.set_params(fairsampler__epochs=20)
    scores = cross_validate(pipeline, *hiring, cv=2, scoring={"gap": gap, "auc": "roc_auc"}, error_score="raise")
    assert np.abs(scores["test_gap"]).max() < 0.15
    assert scores["test_auc"].min() > 0.8
    assert gap(pipeline[1:].fit(*hiring), hiring[0]) > 0.35


def test_top_up_keeps_the_real_rows_and_adds_likely_ones_of_the_rare_class(hiring):
    X = hiring[0]
    y = (X["skill"] > 1.3).map({True: "rare", False: "usual"}).astype("category").rename("kind")
    new_X, new_y = FairSampler(strategy="top_up", ratio=0.5, **QUICK).fit_resample(X, y)
    usual = (y == "usual").sum()
    assert new_y.value_counts().to_dict() == {"usual": usual, "rare": round(usual / 2)}
    pd.testing.assert_frame_equal(new_X[: len(X)], X.reset_index(drop=True))
    pd.testing.assert_series_equal(new_y[: len(X)], y.reset_index(drop=True))
    assert (new_X["skill"][len(X) :] > 1.2).mean() > 0.9


@pytest.mark.both_installs
@pytest.mark.parametrize("strategy", ["replace", "top_up"])
def test_rows_keep_the_types_and_the_classes_that_predict_will_meet(strategy):
    rng, n = np.random.default_rng(0), 600
    levels = pd.CategoricalDtype(["rare", "low", "high"], ordered=True)
    X = pd.DataFrame(
        {
            "grade": pd.Series(["rare"] * 2 + ["low", "high"] * 299, dtype=levels),
            "zip_code": np.where(rng.random(n) < 0.9, rng.choice([10115, 80331], n), 20000 + np.arange(n)),
        }
    )
    y = rng.choice([0, 1, 10, 20, 30, 50], n, p=[0.5, *[0.1] * 5])
    new_X, new_y = FairSampler(strategy=strategy, config={"trees": False}, **QUICK).fit_resample(X, y)
    assert new_X.dtypes.equals(X.dtypes)
    assert new_X.notna().all(axis=None)
    assert set(new_y) <= set(y)


def test_arrays_come_back_as_arrays_and_a_clone_repeats_them(hiring):
    X, y = np.c_[hiring[0]["sex"] == "M", hiring[0]["skill"]][:300], hiring[1].tolist()[:300]
    sampler = FairSampler(generator="rccgan", roles={0: "category"}, config={"trees": False}, **QUICK)
    assert clone(sampler).get_params() == sampler.get_params()
    assert sampler.get_params()["min_count"] == 5
    first, second = (each.fit_resample(X, y) for each in (sampler, clone(sampler)))
    assert (first[0].shape, first[0].dtype, first[1].shape, set(first[1])) == ((300, 2), float, (300,), {0, 1})
    np.testing.assert_equal(first, second)
    assert sampler.model_.name == "rccgan"


def test_bad_input_names_its_cause(hiring):
    X, y = hiring
    with pytest.raises(TypeError, match="Did you mean 'protected'"):
        FairSampler(protect="sex")
    for options, data, cause in (
        ({}, (X, y[:10]), "each of the 1,200 rows"),
        ({}, (sparse.eye(1200), y), "before any one-hot encoder"),
        ({"strategy": "top_up"}, (X, X["skill"]), "needs classes"),
        ({"strategy": "top_up", "epsilon": 1}, hiring, "would protect nobody"),
        ({}, (X, [2] * 3 + [0, 1, 1] * 399), "fewer than min_count=5 rows"),
        ({"strategy": "smote"}, hiring, "'replace', 'top_up'"),
        ({"generator": "ctgan"}, hiring, "'fair_diffuse_vqvae', 'rccgan'"),
        ({"outcome": "skill"}, hiring, "a name for y"),
    ):
        with pytest.raises((TypeError, ValueError), match=cause):
            FairSampler(**options).fit_resample(*data)


def test_a_private_sampler_shows_no_level_that_its_fit_withheld(hiring):
    X = pd.DataFrame({"job": pd.Categorical(["astronaut", *["cook", "vet"] * 599, "vet"])})
    sampler = FairSampler(generator="rccgan", epsilon=3, domain={"hired": [0, 1]}, config={"trees": False}, **QUICK)
    levels = set(sampler.fit_resample(X, hiring[1])[0]["job"].cat.categories)
    assert {"cook", "vet"} <= levels <= {"cook", "vet", "(other)"}
