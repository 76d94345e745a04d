"""Sums, products and one-hot groups hold as often as they really do."""

import numpy as np
import pandas as pd
import pytest
from relations.conftest import make_orders
from scipy.stats import ks_2samp

N = 800


def test_a_product_holds_and_shifts_no_column(fit, generator):
    orders = make_orders(2000)  # among 800, chance alone often gives a distance of 0.04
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


@pytest.mark.parametrize("placeholder", [0, -999])
def test_a_placeholder_result_keeps_its_share_and_hides_no_formula(placeholder, synthesize):
    orders = make_orders(N)[["quantity", "price", "total"]]
    orders.loc[::6, "total"] = placeholder
    rows = synthesize(orders)
    assert (rows.total == placeholder).mean() == pytest.approx(1 / 6, abs=0.025)
    assert np.isclose(rows.total, rows.quantity * rows.price)[rows.total != placeholder].mean() > 0.99


def test_three_large_typos_hide_no_small_term(synthesize, rng):
    net = rng.lognormal(4, 1.2, N).round(2)
    vat = (net * rng.uniform(0.19, 0.21, N)).round(2)
    frame = pd.DataFrame({"net": net, "vat": vat, "gross": (net + vat).round(2)})
    frame.loc[:2, "gross"] *= 10
    rows = synthesize(frame)
    np.testing.assert_allclose(rows.gross, rows.net + rows.vat)


def test_a_rate_that_a_label_sets_is_kept(synthesize, rng):
    rates = {"clerk": 0, "lead": 0.05, "head": 0.125}
    frame = pd.DataFrame({"grade": rng.choice(list(rates), N), "pay": rng.integers(300, 900, N) * 100})
    rows = synthesize(frame.assign(bonus=(frame.pay * frame.grade.map(rates)).round(2)))
    np.testing.assert_allclose(rows.bonus, rows.pay * rows.grade.map(rates), atol=0.0051)


def test_the_column_of_round_numbers_is_not_the_one_worked_out(synthesize, rng):
    loan = np.where(rng.random(N) < 0.8, rng.integers(2, 40, N) * 1000, rng.integers(80, 1600, N) * 25)
    paid = (loan * rng.uniform(0, 0.3, N)).round(2)
    rows = synthesize(pd.DataFrame({"loan": loan, "paid": paid, "balance": (loan - paid).round(2)}))
    np.testing.assert_allclose(rows.loan, rows.paid + rows.balance)
    assert (rows.loan % 1000 == 0).mean() == pytest.approx((loan % 1000 == 0).mean(), abs=0.06)


def test_given_cells_are_followed_through_two_formulas(fit, generator, rng, caplog):
    orders = make_orders(300)[["quantity", "price", "total"]].assign(postage=rng.choice([0, 4.95], 300))
    orders["paid"] = (orders.total + orders.postage).round(2)
    model = fit(orders, generator)
    pd.testing.assert_frame_equal(model.complete(orders.drop(columns=["total", "price"]))[list(orders)], orders)
    rows = model.sample(300, given={"paid": 124.95})
    np.testing.assert_allclose(rows.quantity * rows.price + rows.postage, 124.95)
    assert "no way" not in caplog.text


def test_numbers_that_are_declared_as_labels_keep_their_product(fit):
    rows = fit(make_orders(N), named={"roles": {"quantity": "category"}}).sample(2000)
    np.testing.assert_allclose(rows.total, rows.quantity * rows.price, atol=0.0051)


def test_a_fee_of_zero_in_most_rows_hides_no_formula(synthesize):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({"amount": 500 * rng.integers(4, 90, 600), "approved": rng.random(600) < 0.4})
    rows = synthesize(loans.assign(fee=(0.015 * loans.amount + 25) * loans.approved), 1000)
    assert rows.approved.mean() == pytest.approx(loans.approved.mean(), abs=0.06)
    assert np.isclose(rows.fee, (0.015 * rows.amount + 25) * rows.approved).mean() > 0.97
