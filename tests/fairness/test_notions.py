"""Models trained on released rows must treat fresh real people as the notion says."""

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio, equalized_odds_ratio, true_positive_rate_ratio
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

from synthcity_fairvq.table.rows.values import Column

AWARE, BLIND = slice(0, -1), slice(1, -1)


def chances(train, people, columns=AWARE, linear=False):
    model = LogisticRegression() if linear else XGBClassifier(n_estimators=40, max_depth=3, learning_rate=0.25)
    return model.fit(train[:, columns], train[:, -1]).predict_proba(people[:, columns])[:, 1]


def judged(metric, train, people, cut=0.5, **model):
    return metric(people[:, -1], chances(train, people, **model) > cut, sensitive_features=people[:, 0])


def by_sex(values):
    return values[values[:, 0] == 0, -1], values[values[:, 0] == 1, -1]


@pytest.fixture(scope="module")
def generated(world):
    return world.draw(20_000, 2)


@pytest.fixture(scope="module")
def people(world):
    return world.draw(10_000, 3)


@pytest.fixture(scope="module")
def large_step(world):
    """False positives are few, so their ratio needs many rows to be steady."""
    return world.fit(world.draw(40_000, 0), world.draw(40_000, 1), favorable="yes")


@pytest.mark.parametrize(("columns", "least"), [(AWARE, 0.88), (BLIND, 0.8)])
@pytest.mark.parametrize("linear", [False, True])
def test_parity_holds_with_and_without_the_protected_column(step, release, generated, people, columns, least, linear):
    model = {"columns": columns, "linear": linear}
    assert judged(demographic_parity_ratio, generated, people, **model) < 0.5
    assert judged(demographic_parity_ratio, release(step, generated), people, **model) > least


@pytest.mark.parametrize("cut", [0.3, 0.7])
def test_parity_is_not_tied_to_one_cut_off(step, release, generated, people, cut):
    assert judged(demographic_parity_ratio, release(step, generated), people, cut) > 0.8


def test_parity_keeps_most_of_the_accuracy(step, release, generated, people):
    plain, fair = (roc_auc_score(people[:, -1], chances(t, people)) for t in (generated, release(step, generated)))
    assert fair > plain - 0.06


@pytest.mark.parametrize(
    ("fairness", "metric"), [("equalized_odds", equalized_odds_ratio), ("equal_opportunity", true_positive_rate_ratio)]
)
@pytest.mark.parametrize("columns", [AWARE, BLIND], ids=["aware", "blind"])
def test_odds_notions_hold(world, release, large_step, fairness, metric, columns):
    generated, people = world.draw(100_000, 2), world.draw(100_000, 3)
    assert judged(metric, generated, people, columns=columns) < 0.75
    assert judged(metric, release(large_step, generated, fairness), people, columns=columns) > 0.8


@pytest.mark.parametrize("fairness", ["demographic_parity", "equalized_odds", "equal_opportunity"])
@pytest.mark.parametrize("strength", [0.5, 1])
def test_the_positive_rate_is_kept(step, release, generated, world, fairness, strength):
    real = world.draw(10_000, 0)[:, -1].mean()
    assert release(step, generated, fairness, strength)[:, -1].mean() == pytest.approx(real, abs=0.02)


def test_the_gap_falls_as_strength_rises(step, release, generated):
    rates = [by_sex(release(step, generated, strength=strength)) for strength in (0, 0.25, 0.5, 0.75, 1)]
    gaps = [men.mean() - women.mean() for men, women in rates]
    assert (np.diff(gaps) < -0.03).all()
    assert abs(gaps[-1]) < 0.04


def test_nearly_everyone_favoured_keeps_the_ranking(make_world, release):
    world = make_world(base=5)
    released, people = release(world.fit(), world.draw(20_000, 2)), world.draw(10_000, 3)
    men, women = by_sex(released)
    assert men.mean() == pytest.approx(women.mean(), abs=0.02)
    assert released[:, -1].mean() == pytest.approx(people[:, -1].mean(), abs=0.01)
    assert roc_auc_score(people[:, -1], chances(released, people)) > 0.8


def test_a_pairing_that_neither_column_shows_alone_is_evened_out(world, release):
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        a, b = rng.integers(2, size=(2, n))
        return np.column_stack([a, b, rng.normal(size=(n, 2)), rng.random(n) < np.where(a == b, 0.5, 0.1)])

    released = release(world.fit(draw(4000, 0), draw(8000, 1), protected=(0, 1)), draw(20_000, 2))
    cell = (2 * released[:, 0] + released[:, 1]).astype(int)
    assert np.bincount(cell, released[:, -1]) / np.bincount(cell) == pytest.approx(0.3, abs=0.04)


def test_every_class_gets_equal_shares(make_world, release):
    world = make_world(Column("grade", ("d", "c", "b", "a")))
    step, generated = world.fit(), world.draw(20_000, 2)
    real = np.bincount(generated[:, -1].astype(int)) / len(generated)
    for outcomes in by_sex(release(step, generated)):
        assert np.bincount(outcomes.astype(int)) / len(outcomes) == pytest.approx(real, abs=0.02)
    with pytest.raises(ValueError, match="favorable="):
        step.check("equal_opportunity")


def test_a_continuous_outcome_gets_one_distribution_on_its_grid(make_world, release):
    world = make_world(Column("limit", step=0.1))
    step, generated, real = world.fit(), world.draw(20_000, 2), world.draw(10_000, 0)[:, -1]
    released = release(step, generated)
    for outcomes in by_sex(released):
        assert np.quantile(outcomes, [0.1, 0.5, 0.9]) == pytest.approx(np.quantile(real, [0.1, 0.5, 0.9]), rel=0.08)
    assert (released[:, -1] == released[:, -1].round(1)).all()
    assert real.min() <= released[:, -1].min() < released[:, -1].max() <= real.max()
    assert np.corrcoef(released[:, 2], np.log(released[:, -1]))[0, 1] > 0.7
    with pytest.raises(ValueError, match="continuous"):
        step.check("equalized_odds")
