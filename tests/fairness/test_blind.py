"""Models that are not given the protected column: with several groups, and at the share that a business selects."""

import re

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

from synthcity_fairvq.table.rows.values import Column

COLUMNS = (Column("race", tuple("abcd")), Column("east"), Column("north"), Column("skill"), Column("savings"))
MODELS = {
    "boosted": lambda: XGBClassifier(n_estimators=60, max_depth=4, learning_rate=0.25),
    "forest": lambda: RandomForestClassifier(20, min_samples_leaf=20, random_state=0),
    "linear": LogisticRegression,
}


def draw(n, seed):
    """Four races, which live in overlapping parts of a town and differ in their savings."""
    rng = np.random.default_rng(seed)
    race = rng.choice(4, n, p=[0.5, 0.25, 0.15, 0.1])
    home = np.array([[0, 0], [2, 0], [0, 2], [2, 2]])[race] + rng.normal(size=(n, 2))
    skill, savings = rng.normal(size=n), rng.normal(size=n) - np.array([0, 0.5, 0.2, 0.8])[race]
    return np.column_stack([race, home, skill, savings, rng.random(n) < expit(1.5 * skill + 1.5 * savings)])


def chances(model, train, people):
    return MODELS[model]().fit(train[:, 1:-1], train[:, -1]).predict_proba(people[:, 1:-1])[:, 1]


def ratio(scores, people, rate):
    race = people[:, 0].astype(int)
    rates = np.bincount(race, scores > np.quantile(scores, 1 - rate)) / np.bincount(race)
    return rates.min() / rates.max()


@pytest.fixture(scope="module")
def step(world):
    return world.fit(draw(20_000, 0), draw(20_000, 1), columns=COLUMNS, favorable="yes")


@pytest.fixture(scope="module")
def generated():
    """A forest needs more rows than the other models to learn a repair."""
    return draw(100_000, 2)


@pytest.fixture(scope="module")
def people():
    return draw(60_000, 3)


@pytest.mark.parametrize("model", MODELS)
def test_parity_holds_for_four_groups_across_rates(step, release, generated, people, model):
    assert ratio(chances(model, generated, people), people, 0.3) < 0.55
    scores = chances(model, release(step, generated), people)
    assert min(ratio(scores, people, rate) for rate in (0.1, 0.3, 0.5, 0.7, 0.9)) > 0.8


def test_the_fit_says_at_which_rates_a_blind_model_passes(step):
    assert "selection rates: boosted trees at 5% to 95%; a linear model at" in step.notes_for("demographic_parity")[0]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rate", [0.15, 0.6])
def test_a_selection_rate_is_met(step, release, generated, people, model, rate):
    assert ratio(chances(model, release(step, generated, rate=rate), people), people, rate) > 0.8


def test_one_rate_costs_less_than_all_and_the_cost_is_stated(step, release, generated, people):
    tables = generated, release(step, generated), release(step, generated, rate=0.85)
    plain, everywhere, aimed = (roc_auc_score(people[:, -1], chances("boosted", rows, people)) for rows in tables)
    assert aimed > everywhere
    said = step.notes_for("demographic_parity", 0.85)[-1]
    assert said.startswith("With 85% selected")
    assert float(said.split("trees lose ")[1].split()[0]) == pytest.approx(plain - aimed, abs=0.01)


def test_the_stated_ratios_are_those_that_models_reach(step, release, generated, people):
    """A forest's ratio differs by 0.1 between draws of the outcomes, so the mean of several is taken."""
    said, models = step.notes_for("demographic_parity", 0.15)[-1], ("boosted", "linear", "forest")
    tables = (release(step, generated[:20_000], rate=0.15, seed=seed) for seed in range(4))
    reached = np.mean([[ratio(chances(model, rows, people), people, 0.15) for model in models] for rows in tables], 0)
    assert list(map(float, re.findall(r"(0\.\d\d) for", said))) == pytest.approx(reached, abs=0.08)


def test_figures_at_full_strength_are_not_promised_for_a_lower_one(step):
    assert step.notes_for("demographic_parity", 0.3, 0.5) == (
        "At strength=0.5, models will be less fair than the trials at full strength.",
    )


def test_a_rate_beyond_reach_is_told_which_one_it_gets(step):
    assert "With 4.74% selected, the nearest rate" in step.notes_for("demographic_parity", 0.01)[-1]


def test_a_model_that_cannot_tell_the_groups_apart_is_not_promised_parity(world):
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        sex = rng.random(n) < 0.4
        score = rng.normal(size=n) - 1.5 * sex
        return np.column_stack([sex, score, rng.random(n) < expit(3 * score)])

    step = world.fit(
        draw(5000, 0), draw(8000, 1), columns=(Column("sex", ("m", "f")), Column("score")), favorable="yes"
    )
    assert "without the protected columns reached a ratio of" in step.notes_for("demographic_parity")[-1]


def test_a_selection_rate_among_many_classes_needs_the_selected_one(make_world):
    world = make_world(Column("grade", ("c", "b", "a")))
    with pytest.raises(ValueError, match="name it with favorable="):
        world.fit(world.draw(1000, 0), world.draw(2000, 1)).check("demographic_parity", 0.3)
