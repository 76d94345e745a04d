"""Numbers and dates are found in any fixed text, and codes are told from measures, by the values."""

import datetime as dt
import re
import time
import traceback

import numpy as np
import pandas as pd
import pytest

N = 600
RNG = np.random.default_rng(3)
SIZES = RNG.lognormal(7, 1, N).round()
SIGNED = RNG.normal(0, 2000, N).round()
COUNTS = RNG.integers(60, 3000, N)
INCHES = RNG.normal(68, 4, N).astype(int)
QUARTERS = RNG.integers(4 * 2005, 4 * 2024, N)
ROUNDED = RNG.integers(100, 1000, N) * RNG.choice([1, 100, 1000, 10_000], N)
DAYS = pd.Timestamp("2020") + pd.to_timedelta(RNG.integers(0, 1500, N), "D")
MOMENTS = DAYS + pd.to_timedelta(RNG.integers(0, 1440, N), "min")
BIRTHS = pd.Timestamp("1940") + pd.to_timedelta(RNG.integers(0, 22_000, N), "D")
EXPIRIES = pd.Timestamp(dt.date.today()) + pd.to_timedelta(RNG.integers(-700, 3000, N), "D")
YEARLESS = pd.Timestamp("1900") + pd.to_timedelta(COUNTS % 365, "D")
ENDINGS = ["th", "st", "nd", "rd", *["th"] * 17, "st", "nd", "rd", *["th"] * 7, "st"]


def seconds(stamps):
    return (stamps - pd.Timestamp(0)).total_seconds()


def written(form, *bounds):
    return [form.format(*row) for row in zip(*(RNG.integers(*each, N) for each in bounds), strict=True)]


QUANTITIES = {
    "won": ([f"₩{x:,.0f}" for x in SIZES], SIZES),
    "zloty": ([f"{x / 4:,.2f} zł".replace(",", " ").replace(".", ",") for x in SIZES], SIZES / 4),
    "rupees": ([f"Rs. {x:,.0f}" for x in SIZES], SIZES),
    "brackets": ([f"${x:,.0f}" if x >= 0 else f"(${-x:,.0f})" for x in SIGNED], SIGNED),
    "minus last": ([f"{abs(x):.0f}" + "-" * int(x < 0) for x in SIGNED], SIGNED),
    "plus": ([f"{x / 10:+.1f}%" if x else "0.0%" for x in SIGNED], SIGNED / 10),
    "thousands": ([f"{x / 10:.1f}K" for x in SIZES], SIZES / 10),
    "shortened": (
        [f"${x:.0f}" if x < 1e3 else f"${x / 1e3:.1f}K" if x < 1e6 else f"${x / 1e6:.2f}M" for x in ROUNDED],
        ROUNDED,
    ),
    "minutes": ([f"{x // 60}:{x % 60:02}" for x in COUNTS], COUNTS),
    "hours": ([f"{x // 60}h {x % 60}m" for x in COUNTS], COUNTS),
    "feet": ([f"{x // 12}'{x % 12}\"" for x in INCHES], INCHES),
    "quarters": ([f"{x // 4}Q{x % 4 + 1}" for x in QUARTERS], QUARTERS),
    "top-coded": ([str(x) if x < 80 else "80+" for x in COUNTS // 30], (COUNTS // 30).clip(max=80)),
    "undetected": ([f"{x / 10:.1f}" if x >= 400 else "<40.0" for x in SIZES], SIZES.clip(min=399) / 10),
    "calls": (
        [f"{x // 3600}:{x // 60 % 60:02}:{x % 60:02}".removeprefix("0:").removeprefix("0") for x in COUNTS * 3],
        COUNTS * 3,
    ),
    "trips": ([f"{x // 60}h {x % 60}m".removeprefix("0h ") for x in COUNTS // 9], COUNTS // 9),
    "short trips": ([f"{x // 60}h {x % 60}m".removeprefix("0h ") for x in COUNTS // 45], COUNTS // 45),
    "ledger": ([f"{abs(x):,.2f} {'Dr' if x < 0 else 'Cr'}" for x in SIGNED], SIGNED),
    "credits": ([f"{abs(x):,.2f}" + " CR" * int(x < 0) for x in SIGNED], SIGNED),
    "overdrawn": ([f"£{abs(x):,.2f}" + " OD" * int(x < 0) for x in SIGNED], SIGNED),
    "dash": ([f"$ {x:,.2f}" if x > 0 else "$ -" for x in SIGNED], SIGNED.clip(min=0)),
    "lakhs": ([f"Rs. {x // 100},{x % 100:02},500" for x in COUNTS + 100], (COUNTS + 100) * 1000 + 500),
    "mostly censored": ([str(x) if x <= 60 else ">60" for x in COUNTS // 25 + 36], (COUNTS // 25 + 36).clip(max=61)),
    "zone": (MOMENTS.strftime("%Y/%m/%d %I:%M:%S %p GMT+1"), seconds(MOMENTS)),
    "oracle": (MOMENTS.strftime("%d-%b-%y %I.%M.%S.%f %p").str.upper(), seconds(MOMENTS)),
    "ordinals": ([f"{day:%B} {day.day}{ENDINGS[day.day]}, {day.year}" for day in DAYS], seconds(DAYS)),
    "no year": (YEARLESS.strftime("%d %b"), seconds(YEARLESS)),
    "month and year": (DAYS.strftime("%b-%y"), seconds(DAYS.to_period("M").to_timestamp())),
    "pm": (MOMENTS.strftime("%I.%M%p").str.lower(), seconds(pd.Timestamp("1900") + (MOMENTS - DAYS))),
    "sas": (DAYS.strftime("%d%b%Y").str.upper(), seconds(DAYS)),
    "chinese": ([f"{day.year}年{day.month}月{day.day}日" for day in DAYS], seconds(DAYS)),
    "german": (MOMENTS.strftime("%d.%m.%y %H:%M"), seconds(MOMENTS)),
    "births": (BIRTHS.strftime("%m/%d/%y"), seconds(BIRTHS)),
    "expiries": (EXPIRIES.strftime("%d-%b-%y"), seconds(EXPIRIES)),
    "hhmm": (MOMENTS.hour * 100 + MOMENTS.minute, seconds(pd.Timestamp("1900") + (MOMENTS - DAYS))),
}


@pytest.mark.parametrize("kind", QUANTITIES)
def test_a_quantity_is_read_by_size_and_written_as_it_was(kind, fit, rng):
    cells, numbers = QUANTITIES[kind]
    frame = pd.DataFrame({"x": cells})
    table, _ = fit(frame)
    values = table.read(frame)
    np.testing.assert_allclose(values[:, 0], numbers)
    pd.testing.assert_frame_equal(table.decode(values, rng), frame)
    np.testing.assert_array_equal(fit(frame, roles=table.declarations)[0].read(frame), values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "layouts",
    [
        ("%Y-%m-%d", "%d/%m/%Y"),
        ("%d/%m/%Y", "%Y-%m-%d", "%d %b %Y"),
        ("%m/%d/%Y", "%m/%d/%y"),
        ("%m/%d/%Y %H:%M", "%m/%d/%Y"),
        ("%d%b%Y", "UN%b%Y"),
    ],
)
def test_dates_are_read_in_each_spelling_and_written_in_the_commonest(layouts, fit, rng):
    own = [layouts[max(0, at % 5 - 2) % len(layouts)] for at in range(N)]
    texts = [moment.strftime(layout) for moment, layout in zip(MOMENTS, own, strict=True)]
    frame = pd.DataFrame({"x": [text.upper() if text.startswith("UN") else text for text in texts]})
    meant = pd.DatetimeIndex(list(map(dt.datetime.strptime, texts, own)))
    table, _ = fit(frame)
    np.testing.assert_array_equal(table.read(frame)[:, 0], seconds(meant))
    assert table.decode(table.read(frame), rng).x.tolist() == meant.strftime(layouts[0]).tolist()
    np.testing.assert_array_equal(fit(frame, roles=table.declarations)[0].read(frame)[:, 0], seconds(meant))


@pytest.mark.filterwarnings("error")
def test_a_spelling_of_few_people_is_neither_kept_nor_quoted(fit, tmp_path):
    rare = ["2021-03-04 by Zebedee", "2021-03-05 by Zebedee", "2021-03-04 10:00 XYZT"]
    fit(pd.DataFrame({"x": [*rare, *DAYS[:400].strftime("%Y-%m-%d")]}))
    assert not re.search(b"Zebedee|XYZT", (tmp_path / "table").read_bytes())


def test_a_run_of_days_settles_the_order_of_day_and_month(fit, rng):
    moments = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 10 * 1440, N), "min")
    for layout in ("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"):
        frame = pd.DataFrame({"x": moments.strftime(layout)})
        np.testing.assert_array_equal(fit(frame)[0].read(frame)[:, 0], seconds(moments))


def test_a_monthly_date_keeps_its_day(fit, rng):
    frame = pd.DataFrame({"x": [f"05/{month:02}/{year}" for year in range(2018, 2024) for month in range(1, 13)]})
    table, rows = fit(frame)
    days = rng.integers(rows.values.min() // 86_400, rows.values.max() // 86_400, (300, 1))
    assert table.decode(days * 86_400.0, rng).x.isin(frame.x).all()


def favoured(values):
    weights = 1 / np.arange(1, len(values) + 1)
    return np.random.default_rng(0).choice(values, N, p=weights / weights.sum())


STREWN = np.random.default_rng(0).permutation(np.arange(1, 1000))[:80]
CODES = {
    "group": favoured(STREWN),
    "diagnosis": favoured(STREWN + STREWN % 9 / 10),
    "diagnosis_code": STREWN.repeat(8)[:N] + 0.1,
    "icd": favoured(["401.9", "250.00", "V58.69", *(f"{700 + x // 5}.{x % 97}" for x in STREWN)]),
    "CostCentre": favoured([f"{x * 9}.{x % 4 + 1}0" for x in STREWN]),
    "limits": RNG.choice(["100/300", "250/500", "500/1000"], N),
    "bands": RNG.choice(["18 - 29", "30 - 44", "45 - 59"], N),
    "under": RNG.choice(["<5", "<10", "<20"], N),
    "stores": written("Store {}", (1, 60)),
    "diagnoses": written("E{}.{}", (10, 15), (0, 10)),
    "sites": RNG.choice([101, 103, 104, 105, 108, 109, 110, 113, 116, 118, 121, 125, 130, 133], N),
    "trades": RNG.choice(RNG.integers(1000, 9999, 150), N),
    "Zip": RNG.choice(RNG.integers(10_000, 99_999, 300), N),
}
MEASURES = {
    "instalment": favoured(np.random.default_rng(0).lognormal(5.5, 0.8, 80).round(2)),
    "distance": favoured(np.random.default_rng(0).lognormal(6, 0.8, 80).astype(int)),
    "shelf": favoured(STREWN + 0.99),
    "typed": [f"{x / 20 + 100:.{1 + x % 2}f}" for x in COUNTS],
    "weight": RNG.normal(170, 20, N).clip(100).astype(int),
    "heaped": np.where(RNG.random(N) < 0.6, RNG.integers(24, 44, N) * 5, RNG.integers(120, 220, N)),
    "score": np.append(RNG.integers(130, 170, N - 6) * 5 + 4, [850] * 6),
    "year": RNG.choice([2004, 2007, 2008, 2013, 2019], N),
    "salary": RNG.choice(RNG.integers(2000, 9000, 60), N),
    "lines_of_code": RNG.lognormal(5, 2, N).astype(int),
    "rent": RNG.integers(8, 48, N) * 50,
}


@pytest.mark.parametrize("name", [*CODES, *MEASURES])
def test_codes_are_labels_and_measures_are_numbers(name, fit):
    table, _ = fit(pd.DataFrame({name: (CODES | MEASURES)[name]}))
    assert table.roles.role.tolist() == ["category" if name in CODES else "number"]


IDENTIFIERS = {
    "social": written("{}-{}-{}", (100, 900), (10, 99), (1000, 9999)),
    "abroad": written("+49 {} {}", (150, 180), (10**6, 10**7)),
    "local": written("({}) {}-{}", (200, 999), (200, 999), (1000, 9999)),
    "host": written("10.{}.{}.{}", (0, 4), (0, 255), (0, 255)),
    "order": written("ORD-{}", (1000, 9999)),
    "subject": written("01-{}-{}", (701, 718), (1000, 1400)),
    "address": written("{} Main St", (1, 9000)),
}


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_a_formatted_identifier_is_no_quantity(kind, fit):
    assert not fit(pd.DataFrame({"x": IDENTIFIERS[kind]}))[0].is_quantity("x")


@pytest.mark.parametrize(
    ("cells", "role", "first"),
    [
        (["007", "012", "345"], "number", 7),
        (["Week 3", "Week 10", "Week 12"], "number", 3),
        (["250/500", "100/300", "500/1000"], "number", 250),
        (["2020Q1", "2020Q2", "2020Q3", "2021Q4"], "date", 4 * 2020),
        (["03/27", "11/24", "01/30"], "date", pd.Timestamp("2027-03").timestamp()),
        (["03/27", "11/02", "01/30"], "date", pd.Timestamp("1900-03-27").timestamp()),
        (["Q4 2019", "Q1 2020", "Q3 2021"], "date", pd.Timestamp("2019-10").timestamp()),
        (["3.48am", "11.05pm", "12.30pm"], "date", pd.Timestamp("1900-01-01 03:48").timestamp()),
        ([1_700_000_000_250, 1_710_000_000_000, 1_650_000_123_000], "date", 1_700_000_000.25),
        (["44927", "45000", "45291"], "date", pd.Timestamp("2023").timestamp()),
        ([2011970, 28031999, 15112001], "date:%d%m%Y", 86_400),
        (["02|01|70", "28|03|99", "15|11|01"], "date:%d|%m|%y", 86_400),
    ],
)
def test_a_declared_role_is_followed(cells, role, first, fit, rng):
    frame = pd.DataFrame({"x": cells * 10})
    table, rows = fit(frame, roles={"x": role}, rules=False)
    assert (table.roles.role[0], rows.values[0, 0]) == (role.partition(":")[0], first)
    pd.testing.assert_frame_equal(table.decode(rows.values, rng), frame)


@pytest.mark.parametrize("piece", ["1", "1,", "1 ", "a", "a@", "Jan ", "1:", " ", "(", "0", "a;"])
def test_a_very_long_cell_takes_no_time(piece, fit):
    columns = {kind: [piece * 100_000 + "!", *QUANTITIES[kind][0][1:]] for kind in ("won", "sas", "minutes")}
    began = time.process_time()
    assert fit(pd.DataFrame(columns))[0].roles.role.tolist() == ["number", "date", "number"]
    assert time.process_time() - began < 5


def test_no_error_quotes_a_cell_of_rows_to_complete(fit, rng):
    table, rows = fit(pd.DataFrame({"x": COUNTS, "flag": COUNTS % 2}))
    secret = "Zebedee"
    for attempt in (
        lambda: table.known(pd.DataFrame({"x": [secret]}), rng, missing_fixed=False),
        lambda: table.decode(rows.values[:1], rng, given=pd.DataFrame({"flag": [secret]}), missing_fixed=False),
    ):
        with pytest.raises(ValueError, match="olumn") as caught:
            attempt()
        assert secret not in "".join(traceback.format_exception(caught.value))


def test_an_integer_day_of_the_year_may_have_lost_its_leading_zero(fit):
    days = pd.Series(pd.date_range("2005-01-01", periods=700))
    table, _ = fit(pd.DataFrame({"day": days.dt.strftime("%y%j").astype(int)}), roles={"day": "date:%y%j"})
    assert table.cells("day", pd.Series([5032]))[0, 0] == pd.Timestamp("2005-02-01").timestamp()


def test_a_tariff_is_told_from_codes_by_its_cents_or_by_what_it_rises_with(fit, rng):
    route = favoured(np.arange(80))
    km = rng.uniform(20, 900, 80)[route]
    frame = pd.DataFrame(
        {
            "minutes": (km / 9 + rng.normal(10, 3, N)).round(),
            "Preis": (120 + 0.9 * km).round(),
            "Zuschlag": rng.uniform(5, 600, 80).round(2)[route],
            "Linie": STREWN[route],
            "Zip": (10_000 + 90 * km).round(),
        }
    )
    table, rows = fit(frame, entity=False)
    assert table.roles.role.tolist() == ["number", "number", "number", "category", "category"]
    assert table.decode(rows.values, rng)[["Preis", "Zuschlag"]].notna().all(axis=None)
