"""Codes, measures, labels and people that look like one another."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.table import people_in

N = 1000


def test_codes_that_were_given_out_in_order_are_still_codes(fit, rng):
    place, codes = rng.integers(40, size=N), np.sort(rng.choice(np.arange(1000, 9999), 40, replace=False))
    beside = {"Breite": (47 + place / 6 + rng.normal(0, 0.05, N)).round(2)}
    beside["salary"] = (30_000 + 900 * place + rng.normal(0, 3000, N)).round()
    table, _ = fit(pd.DataFrame({"plz": codes[place] * 10 + 1, "grade": codes[place], **beside}), entity=False)
    assert table.roles.role.tolist() == ["category", "category", "number", "number"]


def test_a_score_that_repeats_in_a_persons_rows_is_no_code(fit, rng):
    customers = pd.DataFrame({"customer_id": range(400), "score": rng.normal(650, 70, 400).astype(int)})
    customers["area"] = rng.choice(np.arange(100, 999), 25)[rng.integers(25, size=400)]
    table, _ = fit(customers.loc[np.repeat(range(400), 1 + rng.poisson(1.5, 400))])
    assert table.roles.role.tolist() == ["identifier", "number", "category"]


def orders(rng):
    frame = pd.DataFrame({"qty": 1 + rng.poisson(1.2, N), "postage": rng.choice([0, 3.5, 4.99, 7], N)})
    frame["price"] = rng.choice([24.5, 31, 49.9, 12, 38.75, 89.99, 15.2, 210], N)
    return frame.assign(total=(frame.qty * frame.price + frame.postage).round(2))


def test_rows_that_share_a_total_are_not_one_person(rng):
    assert people_in(orders(rng)).count == N


def test_a_column_that_resembles_a_product_hides_no_formula(fit, rng):
    frame = orders(rng)
    frame["commission"] = (frame.qty * frame.price * rng.uniform(0.04, 0.09, N)).round(2)
    assert "'total' equals 'qty' * 'price' + 'postage'." in fit(frame, entity=False)[0].rules


def test_a_few_lower_case_letters_are_no_groups_of_their_own(fit):
    table, _ = fit(pd.DataFrame({"sex": ["F", "M"] * 200 + ["f ", "m"] * 10}), keep=["sex"])
    assert table.field("sex").labels == ("F", "M")


def test_codes_that_look_like_dates_in_both_orders_can_be_labels(fit):
    frame = pd.DataFrame({"bin": ["03-14-02", "14-03-02", "05-06-01"] * 10})
    with pytest.raises(ValueError, match="role 'category'"):
        fit(frame)
    assert len(fit(frame, roles={"bin": "category"})[0].field("bin").labels) == 3
