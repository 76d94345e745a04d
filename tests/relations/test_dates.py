"""Gaps, weekdays, hours, ages and the parts of a date."""

import numpy as np
import pandas as pd
import pytest
from relations.conftest import days, make_orders

N = 800


def wait(table):
    return (table.shipped - table.ordered).dt.days


def age(born, on):
    return on.dt.year - born.dt.year - (on.dt.strftime("%m%d") < born.dt.strftime("%m%d"))


def test_a_gap_follows_its_cause_and_no_order_falls_on_a_weekend(synthesize, generator):
    orders = make_orders(N)
    rows = synthesize(orders, generator=generator)
    assert (
        wait(rows)
        .groupby(rows.service)
        .agg(["min", "max"])
        .equals(wait(orders).groupby(orders.service).agg(["min", "max"]))
    )
    assert wait(rows).mean() == pytest.approx(wait(orders).mean(), rel=0.05)
    assert rows.ordered.dt.dayofweek.max() == 4


def test_a_few_mistyped_dates_are_suppressed_and_cancel_nothing(synthesize):
    orders = make_orders(N)
    orders.loc[:2, "shipped"] -= pd.to_timedelta([40, 365, 3650], "D")
    assert wait(synthesize(orders)).between(0, 8).all()


def test_a_given_end_sets_its_start(fit):
    rows = fit(make_orders(N)).sample(300, given={"shipped": "2022-06-15", "service": "standard"})
    assert wait(rows).between(4, 8).all()
    assert (rows.ordered.dt.dayofweek > 4).mean() < 0.05


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_office_hours_are_kept_by_the_local_clock(zone, synthesize, rng):
    start = days("2022-01-01", rng.integers(700, size=N)) + pd.to_timedelta(rng.integers(9 * 60, 17 * 60, N), "min")
    start = start.tz_localize(zone)
    rows = synthesize(
        pd.DataFrame({"start": start, "end": start + pd.to_timedelta(rng.choice([15, 30, 60], N), "min")})
    )
    assert rows.start.dt.hour.between(9, 16).mean() > 0.995
    assert set((rows.end - rows.start).dt.total_seconds() / 60) == {15, 30, 60}


def test_a_placeholder_date_keeps_its_day_and_its_share(synthesize):
    ordered = make_orders(N).ordered.mask(np.arange(N) % 5 == 0, pd.Timestamp("2000-01-01"))
    rows = synthesize(ordered.to_frame()).ordered
    assert (rows == "2000-01-01").mean() == pytest.approx(0.2, abs=0.03)
    assert (rows[rows != "2000-01-01"] > "2020-12-01").all()


def test_ages_agree_with_their_dates(synthesize, rng):
    def ages(table):
        export = pd.Series(pd.Timestamp("2024-06-30"), table.index)
        return table.assign(at_visit=age(table.born, table.visit), now=age(table.born, export))

    frame = pd.DataFrame({"born": days("1940", rng.integers(18_000, size=N))})
    rows = synthesize(ages(frame.assign(visit=days("2010", rng.integers(4000, size=N)))))
    assert rows.at_visit.equals(ages(rows).at_visit.astype(rows.at_visit.dtype))
    assert (rows.now == ages(rows).now).mean() > 0.995


def test_columns_that_spell_out_a_date_agree_with_it(fit, rng):
    def spelt(table):
        visit = table.visit.dt
        names = np.array(["Mo", "Di", "Mi", "Do", "Fr", "Sa", "So"], dtype=object)
        return table.assign(day=names[visit.dayofweek], quarter="Q" + visit.quarter.astype(str), year=visit.year)

    model = fit(spelt(pd.DataFrame({"visit": days("2019", rng.integers(1800, size=N))})))
    assert "'day' follows the weekday of 'visit'." in model.table.rules
    for rows in (model.sample(2000), model.sample(300, given={"quarter": "Q3", "day": "Fr", "year": 2021})):
        pd.testing.assert_frame_equal(rows, spelt(rows))


def test_a_date_in_three_columns_exists(synthesize, rng):
    dates = days("2019", rng.integers(1800, size=N))
    rows = synthesize(pd.DataFrame({"y": dates.year, "m": dates.month, "d": dates.day}), 10_000)
    assert pd.to_datetime(rows.set_axis(["year", "month", "day"], axis=1), errors="coerce").notna().all()
    assert (rows.d == 31).mean() == pytest.approx((dates.day == 31).mean(), abs=0.008)


def test_a_placeholder_end_is_no_gap(synthesize):
    orders = make_orders(N)[["ordered", "shipped"]]
    orders.loc[::7, "shipped"] = pd.Timestamp("2099-12-31")
    rows = synthesize(orders)
    is_open = rows.shipped == "2099-12-31"
    assert is_open.mean() == pytest.approx(1 / 7, abs=0.025)
    assert wait(rows[~is_open]).between(0, 8).all()


def test_a_year_beside_its_date_is_not_cut_at_other_days(fit, rng):
    born = days("1940", rng.integers(18_000, size=N))
    rules = fit(pd.DataFrame({"born": born, "year": born.year, "age": 2024 - born.year})).table.rules
    assert "'age' equals 2024 - the year of 'born'." in rules
    assert not any("exactly when" in rule for rule in rules)
