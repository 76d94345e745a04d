"""Months in other languages, mixed zones, and the order of day and month."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import RCCGAN

N = 150
RNG = np.random.default_rng(5)
DAYS = pd.Timestamp("2021") + pd.to_timedelta(RNG.integers(0, 700, N), "D")
MOMENTS = DAYS + pd.to_timedelta(RNG.integers(8 * 60, 18 * 60, N), "min")
MONTHS = {
    "{d}. {m} {y}": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "{d:02}-{m}-{y}": "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "{d} {m} {y}": "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "{d} de {m} de {y}": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "{d:02}{m}{y}": "GEN FEB MAR APR MAG GIU LUG AGO SET OTT NOV DIC",
    "{m} {d}, {y}": "Jan. Feb. March April May June July Aug. Sept. Oct. Nov. Dec.",
    "{d} {m} {y} r.": "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada "
    "grudnia",
}


def seconds(stamps):
    return (stamps - pd.Timestamp(0)).total_seconds()


@pytest.mark.parametrize("form", MONTHS)
def test_months_are_read_and_written_in_their_own_words(form, fit, rng):
    names = MONTHS[form].split()
    frame = pd.DataFrame({"x": [form.format(d=day.day, m=names[day.month - 1], y=day.year) for day in DAYS]})
    table, _ = fit(frame)
    np.testing.assert_array_equal(table.read(frame)[:, 0], seconds(DAYS))
    assert table.decode(table.read(frame), rng).x.tolist() == frame.x.tolist()
    np.testing.assert_array_equal(fit(frame, roles=table.declarations)[0].read(frame)[:, 0], seconds(DAYS))


@pytest.mark.parametrize("layout", ["%m/%d/%Y %H:%M {}", "%a %b %d %H:%M:%S {} %Y", "%Y/%m/%d %I:%M %p {}"])
def test_each_time_keeps_the_name_of_its_zone(layout, fit, rng):
    zones = rng.choice(["EST", "EDT", "GMT+1", "CET", "PST", "UTC"], N)
    frame = pd.DataFrame({"x": [each.strftime(layout.format(zone)) for each, zone in zip(MOMENTS, zones, strict=True)]})
    frame.loc[:20, "x"] = None
    for roles in (None, fit(frame)[0].declarations):
        table, _ = fit(frame, roles=roles)
        np.testing.assert_array_equal(table.read(frame)[21:, 0], seconds(MOMENTS[21:]))
        pd.testing.assert_frame_equal(table.decode(table.read(frame), rng), frame)


def test_summer_time_is_generated_in_summer():
    real = pd.DataFrame({"x": MOMENTS.tz_localize("America/New_York").strftime("%Y-%m-%d %H:%M %Z")})
    rows = RCCGAN(random_state=0, epochs=1, verbose=False).fit(real).sample(500).x
    due = pd.to_datetime(rows.str[:10] + " 12:00").dt.tz_localize("America/New_York").dt.strftime("%Z")
    assert (rows.str[-3:] == due).mean() > 0.97


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_column_with_both_orders_of_day_and_month_is_refused(share, fit, rng):
    frame = pd.DataFrame({"x": np.where(rng.random(N) < share, DAYS.strftime("%m/%d/%Y"), DAYS.strftime("%d/%m/%Y"))})
    with pytest.raises(ValueError, match=r"'x' has \d+ dates with the day first and \d+ with the month first"):
        fit(frame)
    assert fit(frame, roles={"x": "date:%d/%m/%Y"})[0].field("x").role == "date"


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y"])
def test_another_column_settles_the_order_of_day_and_month(layout, fit, rng, caplog):
    billed = pd.DatetimeIndex([day.replace(day=1 + day.day % 12) for day in DAYS])
    frame = pd.DataFrame({"billed": billed.strftime(layout), "paid": (billed + pd.Timedelta(days=9)).strftime(layout)})
    np.testing.assert_array_equal(fit(frame)[0].read(frame)[:, 0], seconds(billed))
    assert "whether day or month" not in caplog.text
