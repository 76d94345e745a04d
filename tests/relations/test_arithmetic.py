"""Sums, products and one-hot groups hold as often as they really do."""

import numpy as np
import pandas as pd
import pytest
from relations.conftest import make_orders
from scipy.stats import ks_2samp

N = 800


def test_a_product_holds_and_shifts_no_column(fit, generator):
    orders = make_orders(N)
    model = fit(orders, generator)
    rows = model.sample(4000, random_state=0)
    assert "'total' equals 'quantity' * 'price'." in model.table.rules
    np.testing.assert_allclose(rows.total, rows.quantity * rows.price, atol=0.0051)
    for name in ("quantity", "price", "total"):
        assert ks_2samp(rows[name], orders[name]).statistic < 0.04, name


@pytest.mark.parametrize(
    "formula",
    [
        lambda t: (t.a * t.b * (1 - t.discount)).round(2),
        lambda t: (t.a / (t.b / 100) ** 2).round(1),
        lambda t: (100 * t.a / t.b).round(1),
        lambda t: (1.8 * t.a + 32).round(1),
        lambda t: t.a - t.b + 2 * t.discount,
    ],
    ids=["discount", "body mass", "percentage", "fahrenheit", "weights"],
)
def test_formulas_of_other_forms_are_found(formula, synthesize, rng):
    frame = pd.DataFrame({"a": rng.uniform(50, 110, N).round(1), "b": rng.integers(150, 200, N)})
    frame["discount"] = rng.choice([0, 0.1, 0.25], N)
    rows = synthesize(frame.assign(result=formula(frame)))
    assert np.isclose(rows.result, formula(rows), atol=0.011).mean() > 0.97


def test_a_score_is_the_sum_of_its_twenty_answers(synthesize, rng):
    answers = pd.DataFrame(rng.random((N, 20)) < rng.random((N, 1))).astype(int).add_prefix("q")
    rows = synthesize(answers.assign(score=answers.sum(axis=1)))
    assert (rows.score == rows.filter(like="q").sum(axis=1)).all()


@pytest.mark.parametrize("n", [N, 6000])
def test_exceptions_to_a_sum_keep_their_rate_and_their_cause(n, fit, rng):
    frame = pd.DataFrame({"net": rng.lognormal(6, 0.7, n).round(), "tax": rng.lognormal(5, 0.7, n).round()})
    frame["abroad"] = rng.random(n) < 0.2
    frame["total"] = frame.net + frame.tax + (frame.abroad & (rng.random(n) < 0.5)) * rng.integers(20, 90, n)
    model = fit(frame)
    real, made = ((t.total != t.net + t.tax).groupby(t.abroad).mean() for t in (frame, model.sample(6000)))
    assert made.tolist() == pytest.approx(real.tolist(), abs=0.05)
    assert made[False] < 0.005
    assert any(rule.startswith("'total' equals 'net' + 'tax', in about") for rule in model.table.rules)


def test_an_order_with_exceptions_keeps_their_rate(synthesize, rng):
    billed = rng.lognormal(5, 1, 1500).round(2)
    share = np.where(rng.random(1500) < 0.02, rng.uniform(1.05, 1.5, 1500), rng.uniform(0.5, 1, 1500))
    rows = synthesize(pd.DataFrame({"billed": billed, "paid": (billed * share).round(2)}), 10_000)
    assert (rows.paid > rows.billed).mean() == pytest.approx((share > 1).mean(), abs=0.008)


def test_keeping_an_order_does_not_shrink_the_smaller_column(synthesize, rng):
    records = rng.poisson(0.4, 500)
    frame = pd.DataFrame({"records": records, "bankruptcies": rng.binomial(records, 0.6), "noise": rng.random(500)})
    rows = synthesize(frame, 10_000)
    assert (rows.bankruptcies <= rows.records).all()
    assert rows.bankruptcies.mean() == pytest.approx(frame.bankruptcies.mean(), rel=0.1)


@pytest.mark.parametrize(("drop_first", "dtype"), [(False, int), (True, bool)])
def test_a_one_hot_group_keeps_one_flag_and_its_shares(drop_first, dtype, synthesize, rng):
    plan = pd.Series(rng.choice(25, 1500, p=np.arange(3, 28) / 375))
    frame = pd.get_dummies(plan, prefix="plan", drop_first=drop_first, dtype=dtype).assign(other=rng.random(1500) < 0.3)
    flags = synthesize(frame[rng.permutation(frame.columns.to_numpy())], 10_000).filter(like="plan")
    assert set(flags.sum(axis=1)) == ({0, 1} if drop_first else {1})
    assert (flags.mean() - frame.mean()).abs().max() < 0.012


def test_a_given_total_is_met_by_its_terms(fit, rng):
    frame = pd.DataFrame({"net": rng.uniform(10, 90, N).round(2), "fee": rng.choice([0, 2.5, 10], N)})
    rows = fit(frame.assign(total=frame.net + frame.fee)).sample(300, given={"total": 50})
    np.testing.assert_allclose(rows.net + rows.fee, 50)
    assert set(rows.fee) == {0, 2.5, 10}
