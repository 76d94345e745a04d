"""`rules=[...]`."""

import numpy as np
import pandas as pd
import pytest
from relations.conftest import make_orders

from synthcity_fairvq import RCCGAN


@pytest.fixture(scope="module")
def orders():
    table, rng = make_orders(400).rename(columns={"ordered": "Order `Date`"}), np.random.default_rng(1)
    postage = rng.uniform(2, 9, 400).round(2)
    return table.assign(postage=postage, due=(table.total + postage).round(2)).drop(columns="total")


def test_declared_rules_hold_and_the_source_rows_that_break_them_are_counted(orders, fit, generator, caplog):
    rules = ["due == quantity * price + postage", "0 <= shipped - `Order ``Date``` <= 6", "shipped > '2021-03-01'"]
    rows = fit(orders, generator, rules=rules).sample(3000)
    np.testing.assert_allclose(rows.due, rows.quantity * rows.price + rows.postage, atol=0.0051)
    assert (rows.shipped - rows["Order `Date`"]).dt.days.between(0, 6).all()
    assert rows.shipped.min() > pd.Timestamp("2021-03-01")
    late = ((orders.shipped - orders["Order `Date`"]).dt.days > 6).sum()
    assert f"{late} of the source's 400 rows break the rule {rules[1]!r}" in caplog.text
    assert rules[0] not in caplog.text


def test_a_rule_holds_in_a_table_too_small_to_show_it(orders, fit):
    rows = fit(orders[:30], rules=["due >= price", "price * price >= 2 * price + quantity"]).sample(500)
    assert ((rows.due >= rows.price) & (rows.price**2 >= 2 * rows.price + rows.quantity)).all()


@pytest.mark.parametrize(
    ("given", "words"),
    [({"due": 5.0, "price": 40.0}, "win over a rule"), ({"due": 0.5}, "leave no way to keep a rule")],
)
def test_a_rule_that_given_cells_make_impossible_is_reported(given, words, orders, fit, caplog):
    rows = fit(orders, rules=["due > price"]).sample(20, given=given)
    assert (rows.due == given["due"]).all()
    assert words in caplog.text


def test_a_rule_on_the_outcome_survives_the_fairness_step(fit, rng):
    sex, cap = rng.choice(["f", "m"], 800), rng.uniform(50, 100, 800).round()
    frame = pd.DataFrame({"sex": sex, "cap": cap, "pay": (cap - rng.uniform(0, 9, 800) - 20 * (sex == "f")).round()})
    model = fit(
        frame, rules=["pay <= cap"], fairness="demographic_parity", named={"protected": "sex", "outcome": "pay"}
    )
    rows = model.sample(2000)
    assert (rows.pay <= rows.cap).all()


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("prize > 0", "no column 'prize'.*'price'"),
        ("price", "cannot be read"),
        ("price = 3", "cannot be read"),
        ("price != 3", "cannot be read"),
        ("price > 0 and due > 0", "cannot be read"),
        ("service == 3", "holds labels"),
        ("price > 'due'", "backticks"),
        ("shipped >= 2021-10-10", "a date with a number"),
        ("price < 50 # 60", "cannot be read"),
        ("1 < 2", "no column"),
        ("open('made-by-a-rule', 'w') > price", "functions can be"),
        ("price.real > 0", "cannot be read"),
        ("year(price) > 0", "date columns"),
        ("price > 1e9", "cannot be kept"),
        ("price > " + "1 + " * 1000 + "1", "longer than"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause_and_is_not_run(rule, words, orders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=words):
        RCCGAN(rules=[rule]).fit(orders)
    assert not list(tmp_path.iterdir())


def test_one_text_in_place_of_a_list_is_refused():
    with pytest.raises(ValueError, match="a list of texts"):
        RCCGAN(rules="a > b")


def test_a_declared_rule_cancels_none_that_is_found(fit, rng):
    frame = make_orders(400)[["ordered", "shipped"]]
    frame["days"] = (frame.shipped - frame.ordered).dt.days
    rows = fit(frame, rules=["shipped - ordered <= 6", "weekday(shipped) <= 4"]).sample(2000)
    assert rows.days.between(0, 6).all()
    assert (rows.shipped.dt.dayofweek <= 4).all()
    assert ((rows.shipped - rows.ordered).dt.days == rows.days).all()
    with pytest.raises(ValueError, match="400 of the source's 400 rows break it"):
        fit(frame, rules=["shipped < ordered"])


def test_an_exact_rule_stays_exact_whichever_column_stands_alone(fit, rng):
    frame = pd.DataFrame({"net": rng.uniform(10, 90, 400).round(2), "fee": rng.choice([5, 10, 15], 400)})
    rows = fit(frame.assign(due=frame.net + frame.fee), rules=["fee == due - net"]).sample(1000)
    np.testing.assert_allclose(rows.fee, rows.due - rows.net)


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
def test_a_quoted_date_is_read_in_its_columns_zone(zone, fit, rng):
    moments = pd.Timestamp("2020-01-01", tz=zone) + pd.to_timedelta(rng.integers(20 * 1440, size=400), "min")
    rows = fit(pd.DataFrame({"at": moments}), rules=["'2020-01-05' <= date(at) <= '2020-01-15'"]).sample(2000)
    assert set(rows["at"].dt.day) == set(range(5, 16))
