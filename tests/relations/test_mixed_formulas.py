"""Sums of products, and least distances."""

import numpy as np
import pandas as pd
import pytest
from relations.conftest import days

from synthcity_fairvq.table import fit_table

TOTALS = {
    "quantity * price + 4.95": "'quantity' * 'price' + 4.95",
    "quantity * price * (1 - discount) + postage": "'quantity' * ('price' * (1 - 'discount')) + 'postage'",
    "quantity * (price - postage)": "'quantity' * ('price' - 'postage')",
    "quantity * price + express": "'quantity' * 'price' + 'express'",
}


def sales(rng, total, n=600):
    frame = pd.DataFrame({"quantity": rng.integers(1, 12, n), "price": rng.lognormal(3, 0.8, n).round(2)})
    frame = frame.assign(discount=rng.choice([0, 0.05, 0.1, 0.2], n), postage=rng.uniform(2, 15, n).round(2))
    frame["express"] = rng.choice([0, 4.95, 9.9], n, p=[0.8, 0.1, 0.1])
    return frame.assign(total=frame.eval(total).round(2))


@pytest.mark.parametrize("total", TOTALS)
def test_a_sum_of_products_is_found(total, rng):
    assert f"'total' equals {TOTALS[total]}." in fit_table(sales(rng, total), rng=rng)[0].rules


def test_the_rows_keep_a_sum_of_products_and_a_least_age(fit, rng):
    total, n = "quantity * price * (1 - discount) + postage", 600
    born, hired = days("1960", rng.integers(0, 15_000, 3 * n)), days("1995", rng.integers(0, 10_000, 3 * n))
    adults = np.flatnonzero(hired >= born + pd.DateOffset(years=18))[:n]
    real = sales(rng, total).assign(born=born[adults], hired=hired[adults])
    model = fit(real)
    rows = model.sample(2000)
    assert "The whole years from 'born' to 'hired' are at least 18." in model.table.rules
    assert (rows.hired >= rows.born + pd.DateOffset(years=18)).all()
    assert (rows.hired - rows.born).dt.days.mean() == pytest.approx((real.hired - real.born).dt.days.mean(), rel=0.05)
    np.testing.assert_allclose(rows.total, rows.eval(total), atol=0.0051)
    assert rows.total.mean() == pytest.approx(real.total.mean(), rel=0.1)


def test_a_least_distance_needs_an_edge(rng):
    age, score = rng.integers(20, 65, 1000), rng.normal(50, 12, 1000)
    frame = pd.DataFrame({"age": age, "tenure": rng.integers(0, age - 17), "before": score.round()})
    rules = fit_table(frame.assign(after=(score + rng.normal(25, 5, 1000)).round()), rng=rng)[0].rules
    assert [rule for rule in rules if "at least" in rule] == ["'age' - 'tenure' is at least 18."]


def test_points_stay_in_their_towns(fit, rng):
    towns, town = rng.uniform([36, -9], [55, 25], (12, 2)), rng.integers(12, size=500)
    real = pd.DataFrame(towns[town] + rng.normal(0, 0.05, (500, 2)), columns=["lat", "lon"]).round(5)
    model = fit(real.assign(fare=rng.gamma(3, 5, 500).round(2)))
    distances = np.linalg.norm(model.sample(2000)[["lat", "lon"]].to_numpy()[:, None] - towns, axis=2)
    assert model.table.rules == ("'lat' and 'lon' lie in separate clusters.",)
    assert (distances.min(1) > 0.3).mean() < 0.005
    assert np.bincount(distances.argmin(1)) / 2000 == pytest.approx(np.bincount(town) / 500, abs=0.03)
