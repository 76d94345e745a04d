"""Small parts of a table: a group that was drawn too often, and a value of the outcome that is too rare to show."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, load

WEIGHT = 0.05
QUICK = {"trees": False}


@pytest.fixture(scope="module")
def oversampled():
    """A third of these rows are of a group that is 2.4% of the population."""
    rng = np.random.default_rng(0)
    small = np.arange(600) % 3 == 0
    job = np.where(rng.random(600) < np.where(small, 0.8, 0.2), "vet", "cook")
    return pd.DataFrame({"small": small, "job": job, "x": rng.normal(small, 1).round(1), "y": rng.random(600) < 0.5})


def weighed(model, rows, path):
    model.fit_weighed(rows, np.where(rows["small"], WEIGHT, 1), protected="small", outcome=model.outcome)
    model.save(path)
    return load(path)


def test_rows_follow_restored_shares_whatever_else_is_asked(generator, oversampled, tmp_path):
    model = generator(random_state=0, epochs=1, verbose=False, fairness="none", config=QUICK)
    model.fit(oversampled, protected="small", outcome="y")
    requests = [
        lambda model: model.sample(2000, given={"job": "vet"}, random_state=0),
        lambda model: model.sample(2000, where=[("x", ">", 1)], random_state=0),
        lambda model: model.complete(pd.DataFrame({"job": ["vet"] * 2000}), random_state=0),
    ]
    before = np.array([request(model)["small"].mean() for request in requests])
    model = weighed(model, oversampled, tmp_path / "model.fairvq")
    assert model.sample(2050, random_state=0)["small"].sum() == pytest.approx(50, abs=1)
    by_bayes = WEIGHT * before / (WEIGHT * before + 1 - before)
    assert [request(model)["small"].mean() for request in requests] == pytest.approx(by_bayes, abs=0.025)
    assert model.sample(100, where=[("small", "in", [True])], random_state=0)["small"].all()
    assert model.sample(100, group_shares="uniform", random_state=0)["small"].sum() == 50


def test_shares_are_restored_without_an_outcome(oversampled, tmp_path):
    model = RCCGAN(random_state=0, epochs=1, verbose=False).fit(oversampled[["small", "job"]], protected="small")
    model = weighed(model, oversampled, tmp_path / "model.fairvq")
    assert model.sample(2050, random_state=0)["small"].sum() == pytest.approx(50, abs=1)


WORDS = np.array(["", "awful", "poor", "fair", "good", "great"])
SPELLINGS = {
    "numbers": lambda stars: stars,
    "text": lambda stars: WORDS[stars],
    "categorical": lambda stars: pd.Categorical(WORDS[stars], WORDS[1:], ordered=True),
}


def ratings(spelling, common=(2, 3, 4, 5), rare=1):
    """Men are rated higher, and two people have the `rare` rating."""
    rng = np.random.default_rng(0)
    man = rng.random(600) < 0.5
    stars = np.array(common)[np.digitize(rng.normal(1.2 * man, 1), [-0.3, 0.6, 1.5])]
    stars[:2] = rare
    return pd.DataFrame({"man": man, "rating": SPELLINGS[spelling](stars)})


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_rating_with_one_rare_value_is_made_fair_without_it(spelling):
    table = ratings(spelling)
    model = FairDiffuseVQVAE(random_state=0, epochs=1, verbose=False).fit(table, protected="man", outcome="rating")
    rows = model.sample(4000, random_state=0)
    assert set(rows["rating"]) == set(table["rating"][2:])
    real, made = (pd.crosstab(each["rating"], each["man"], normalize="columns") for each in (table, rows))
    assert (made[True] - made[False]).abs().max() < 0.1 < 0.25 < (real[True] - real[False]).abs().max()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_rare_value_is_refused_where_fairness_would_need_it(spelling):
    table, roles = ratings(spelling, common=(1, 2, 3, 4), rare=5), {"protected": "man", "outcome": "rating"}
    with pytest.raises(ValueError, match=r"1 value\(s\) that fewer than 5 people hold"):
        FairDiffuseVQVAE().fit(table, favorable=table["rating"].tolist()[0], **roles)
    with pytest.raises(ValueError, match="fewer than two values that 5 or more people hold"):
        FairDiffuseVQVAE().fit(ratings(spelling, common=(3, 3, 3, 3)), **roles)


@pytest.fixture(scope="module")
def fair_pay():
    """A weighed fit in which most bonuses are a tenth of the outcome, its rows, and the population's mean salary."""
    rng = np.random.default_rng(0)
    small, car = np.arange(300) % 3 == 0, rng.integers(500, 5000, 300)
    salary, weights = rng.normal(40_000 + 15_000 * small, 5000).round(), np.where(small, 0.25, 1)
    bonus = np.where(rng.random(300) < 0.9, (salary / 10).round(), 0)
    real = pd.DataFrame({"small": small, "salary": salary, "bonus": bonus, "car": car, "perks": bonus + car})
    model = RCCGAN(random_state=0, epochs=1, verbose=False, fairness="demographic_parity")
    model.fit_weighed(real, weights, protected="small", outcome="salary")
    return model, model.sample(500), np.average(salary, weights=weights)


def test_a_weighed_fit_keeps_the_outcomes_of_the_population(fair_pay):
    _, rows, mean = fair_pay
    assert rows.salary.mean() == pytest.approx(mean, rel=0.02)  # the sample's is 8% more


def test_what_a_formula_ties_to_the_outcome_changes_with_it(fair_pay):
    model, rows, _ = fair_pay
    assert model.provenance()["after_outcome"] == ["bonus", "perks"]
    assert np.isclose(rows.bonus, rows.salary / 10, atol=0.5).mean() > 0.8
    assert (rows.perks == rows.bonus + rows.car).all()
