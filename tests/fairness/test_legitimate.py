"""Conditional parity: the direct gap goes, and the effect of the legitimate factors stays."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from synthcity_fairvq import FairDiffuseVQVAE
from synthcity_fairvq.table.rows.values import Column

COLUMNS = (Column("sex", ("m", "f")), Column("hours", ("part", "full")), Column("tenure"), Column("office"))


def staff(n, seed):
    """Women work part time more often and have less tenure. `office` is no cause, but hints at sex."""
    rng = np.random.default_rng(seed)
    woman = rng.random(n) < 0.5
    full = rng.random(n) < np.where(woman, 0.5, 0.9)
    table = np.column_stack([woman, full, rng.normal(size=n) - 0.5 * woman, rng.normal(size=n) + woman])
    return table, table[:, :3] @ [-0.8, 1.5, 1.0] - 0.4, rng


def promotions(n, seed):
    table, merit, rng = staff(n, seed)
    return np.column_stack([table, rng.random(n) < expit(merit)])


def grades(n, seed):
    table, merit, rng = staff(n, seed)
    return np.column_stack([table, np.digitize(merit + rng.logistic(size=n), [-1, 1])])


def log_odds(rows, outcome):
    return LogisticRegression(C=1e4).fit(rows[:, :3], outcome).coef_[0]


def test_a_two_valued_outcome_loses_only_its_direct_gap(world, release):
    step = world.fit(promotions(20_000, 0), promotions(20_000, 1), columns=COLUMNS, legitimate=[1, 2], favorable="yes")
    rows = release(step, promotions(60_000, 2))
    gap, *slopes = log_odds(rows, rows[:, -1])
    assert gap == pytest.approx(0, abs=0.15)
    assert slopes == pytest.approx([1.5, 1.0], rel=0.1)
    assert rows[rows[:, 0] == 1, -1].mean() < 0.8 * rows[rows[:, 0] == 0, -1].mean()
    assert not any("gives the protected group away" in note for note in step.notes_for("demographic_parity"))


def test_every_class_loses_only_its_direct_gap(make_world, release):
    world = make_world(Column("grade", ("c", "b", "a")))
    step = world.fit(grades(15_000, 0), grades(15_000, 1), columns=COLUMNS, legitimate=[1, 2])
    rows = release(step, grades(60_000, 2))
    for least in (1, 2):
        gap, *slopes = log_odds(rows, rows[:, -1] >= least)
        assert gap == pytest.approx(0, abs=0.15)
        assert slopes == pytest.approx([1.5, 1.0], rel=0.15)


def test_pay_keeps_what_hours_and_tenure_earn():
    table, _, rng = staff(4000, 0)
    frame = pd.DataFrame(table[:, :3].round(2), columns=["woman", "full", "tenure"])
    frame["pay"] = np.exp(10 + frame @ [-0.1, 0.7, 0.2] + rng.normal(0, 0.25, len(frame))).round()
    model = FairDiffuseVQVAE(random_state=0, verbose=False)
    rows = model.fit(frame, protected="woman", outcome="pay", legitimate=["full", "tenure"]).sample(20_000)
    gap, *slopes = LinearRegression().fit(rows.drop(columns="pay"), np.log(rows.pay)).coef_
    assert gap == pytest.approx(0, abs=0.02)
    assert slopes == pytest.approx([0.7, 0.2], rel=0.1)


def test_a_factor_that_gives_the_group_away_is_pointed_out(world):
    real, generated = promotions(2000, 0), promotions(3000, 1)
    for rows in (real, generated):
        rows[:, 3] += 4 * rows[:, 0]
    notes = world.fit(real, generated, columns=COLUMNS, legitimate=[1, 3]).notes_for("demographic_parity")
    assert [note.split(" all but")[0] for note in notes if "gives the protected group away" in note] == ["'office'"]


@pytest.mark.parametrize(
    ("named", "reason"),
    [
        ({"protected": "sex", "legitimate": "hours"}, "need outcome="),
        ({"outcome": "pay", "legitimate": "hours"}, "needs protected="),
        ({"protected": "sex", "outcome": "pay", "legitimate": "sex"}, "cannot be legitimate"),
        ({"protected": "sex", "outcome": "pay", "legitimate": "grade"}, "'grade'"),
    ],
)
def test_factors_that_make_no_sense_are_refused(named, reason):
    frame = pd.DataFrame({"sex": ["m", "f"] * 50, "hours": [20, 40, 40, 30] * 25, "pay": range(100)})
    with pytest.raises(ValueError, match=reason):
        FairDiffuseVQVAE(verbose=False).fit(frame, **named)


def test_gaps_that_cancel_between_departments_both_go():
    rng, n = np.random.default_rng(0), 2000
    frame = pd.DataFrame(
        {"sex": rng.choice(["F", "M"], n), "dept": rng.choice(["sales", "eng"], n), "x": rng.normal(size=n)}
    )
    favoured = (frame.sex == "F") == (frame.dept == "sales")
    frame["hired"] = rng.random(n) < expit(2 * frame.x + np.where(favoured, 2, -2))
    model = FairDiffuseVQVAE(random_state=0, verbose=False)
    rows = model.fit(frame, protected="sex", outcome="hired", favorable=True, legitimate="dept").sample(10_000)
    rates = rows.groupby(["dept", "sex"]).hired.mean().unstack()
    assert (rates.min(axis=1) / rates.max(axis=1)).min() > 0.8
    assert "like-for-like ratio" in model.fitted.outcome_step.notes_for("demographic_parity", 0.3)[-1]
