"""Whatever goes in comes back with the same type and spelling."""

import datetime as dt
import io
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthcity_fairvq.table import fit_table

pytestmark = pytest.mark.both_installs
DAYS = pd.to_datetime(["2021-01-05", "2021-03-28", "2021-10-31", "2022-12-17"])
MOMENTS = DAYS + pd.to_timedelta(["01:30:00", "03:00:07", "04:15:00", "23:59:59"])
PLUS_TWO = dt.timezone(dt.timedelta(hours=2))

COLUMNS = {
    "attached unit": ("number", pd.Series(["56.5kg", "70.0kg", "81.2kg", "103.9kg"])),
    "compound unit": ("number", pd.Series(["67.2 mg/dL", "88.0 mg/dL", "108.6 mg/dL"])),
    "degrees": ("number", pd.Series(["-0.9°C", "10.1°C", "23.0°C"])),
    "currency code": ("number", pd.Series(["USD 644.01", "USD 1,773.90", "USD 5.00"])),
    "labels too long for a float": ("category", pd.Series([2**60 + 1, 2**60 + 3, 2**60 + 5])),
    "int8": ("number", pd.Series([-128, 0, 5, 127], dtype="int8")),
    "uint64": ("number", pd.Series([0, 1, 7, 2**40], dtype="uint64")),
    "Int64": ("number", pd.Series([1, None, 3, 9], dtype="Int64")),
    "float16": ("number", pd.Series([0.5, 1.25, 3.1, np.nan], dtype="float16")),
    "Float32": ("number", pd.Series([0.1, 2.35, None, 7.77], dtype="Float32")),
    "tiny": ("number", pd.Series([1.234567890123e-9, np.pi * 1e-9, 2e-9])),
    "sparse": ("number", pd.Series([0, 1, 5, 9], dtype="Sparse[int]")),
    "object ints": ("number", pd.Series([1, 20, None, 300], dtype=object)),
    "decimal": ("number", pd.Series([Decimal("1.10"), Decimal("2.25"), Decimal("-3.00"), None])),
    "arrow int": ("number", pd.Series([1, 2, None, 4], dtype="int32[pyarrow]")),
    "arrow decimal": (
        "number",
        pd.Series(map(Decimal, ["1.1", "2.5", "3.0"]), dtype=pd.ArrowDtype(pa.decimal128(5, 1))),
    ),
    "arrow text": ("category", pd.Series(["a", "b", None], dtype=pd.ArrowDtype(pa.string()))),
    "arrow date": ("date", pd.Series([*DAYS.date, None], dtype="date32[pyarrow]")),
    "arrow stamp": ("date", pd.Series(MOMENTS, dtype="timestamp[us][pyarrow]")),
    "bool": ("category", pd.Series([True, False])),
    "boolean": ("category", pd.Series([True, False, None], dtype="boolean")),
    "object bools": ("category", pd.Series([True, False, np.nan], dtype=object)),
    "flag": ("category", pd.Series([0, 1], dtype="uint8")),
    "string": ("category", pd.Series(["NA", " x", None], dtype="string")),
    "string[pyarrow]": ("category", pd.Series(["a", "", None], dtype="string[pyarrow]")),
    "ordered": ("category", pd.Series(pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True))),
    "int levels": ("category", pd.Series(pd.Categorical([3, 1, 2, None], [3, 2, 1]))),
    "intervals": ("category", pd.Series(pd.cut([1, 5, 9], [0, 3, 6, 10]))),
    "mixed": ("category", pd.Series(["a", 1, 2.5, b"x", (1, 2)], dtype=object)),
    "padded": ("category", pd.Series(["00501", "02134", "90210"])),
    "worded": ("category", pd.Series(["1", "2", "3", "4+"])),
    "stamps": ("date", pd.Series([*MOMENTS, None], dtype="datetime64[ns]")),
    "zoned": ("date", pd.Series(MOMENTS.tz_localize("Europe/Paris"))),
    "zoned days": ("date", pd.Series(DAYS.tz_localize("America/New_York"))),
    "offset": ("date", pd.Series(MOMENTS.tz_localize(PLUS_TWO))),
    "old": ("date", pd.Series(np.array(["1600-02-29", "1850-01-01", "2500-06-07"], dtype="datetime64[s]"))),
    "date objects": ("date", pd.Series([dt.date(1600, 1, 2), *DAYS.date, None])),
    "datetime objects": ("date", pd.Series(MOMENTS.to_pydatetime(), dtype=object)),
    "times": ("date", pd.Series(MOMENTS.time)),
    "periods": ("date", pd.Series([*DAYS.to_period("M"), None], dtype="period[M]")),
    "durations": ("number", pd.Series(pd.to_timedelta(["1.5s", "2 days", "-3h", None]))),
    "spaces": ("number", pd.Series(["29.85", "1889.5", "74", " "])),
    "money": ("number", pd.Series(["$1,200.00", "$35.50", "-$4.25"], dtype="string")),
    "decimal commas": ("number", pd.Series(["1.234,5", "12,5", "0,3"])),
    "percent": ("number", pd.Series(["12.5%", "7.0%", "100.0%"])),
    "units": ("number", pd.Series(["12 months", "36 months", "60 months"])),
    "duration text": ("number", pd.Series(["0 days 08:51:28", "2 days 00:00:01", "-1 days +23:00:00"])),
    "versions": ("category", pd.Series(["1.1", "1.10", "2.0"])),
    "packed": ("date", pd.Series([20200115, 20200220, 20210307])),
    "zoneinfo": ("date", pd.Series(MOMENTS.tz_localize("UTC").tz_convert(ZoneInfo("Europe/Paris")))),
    "months": ("date", pd.Series(["Mar-2018", "Feb-2018", "May-2019"])),
    "day first": ("date", pd.Series(["05/01/2021", "28/03/2021", "01/02/2022", np.nan])),
    "unpadded": ("date", pd.Series(["1/5/2021 3:07 PM", "3/28/2021 11:00 AM", "12/1/2022 12:30 AM"])),
    "long": ("date", pd.Series(["March 5, 2021", "July 14, 1989", "December 1, 2000"])),
    "capitals": ("date", pd.Series(["05-JAN-21", "28-MAR-21", "17-DEC-22"])),
    "iso": ("date", pd.Series(MOMENTS.strftime("%Y-%m-%dT%H:%M:%S.250Z"))),
    "iso offset": ("date", pd.Series(MOMENTS.strftime("%Y-%m-%d %H:%M:%S-05:00"))),
    "old text": ("date", pd.Series(["1600-01-02", "2020-05-17", "9999-12-31"])),
    "clock text": ("date", pd.Series(["09:30", "17:05", "23:59"])),
    "blank": ("category", pd.Series([np.nan])),
    "blank objects": ("category", pd.Series([None])),
    "blank dates": ("category", pd.Series([pd.NaT])),
    "constant": ("category", pd.Series([7.5])),
}


def repeated(series, times=10):
    return pd.DataFrame({"x": series.repeat(times).reset_index(drop=True)})


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_comes_back_as_it_was(kind, fit, rng):
    role, series = COLUMNS[kind]
    frame = repeated(series)
    table, rows = fit(frame)
    assert table.roles.role.tolist() == [role]
    output = table.decode(rows.values, rng)
    pd.testing.assert_frame_equal(output, frame, check_exact=True)
    assert list(map(type, output.x)) == list(map(type, frame.x))
    np.testing.assert_array_equal(table.read(frame), rows.values)
    pd.testing.assert_frame_equal(table.decode(rows.values[::-1], rng, given=frame), frame, check_exact=True)
    assert table.decode(rows.values[:0], rng).x.dtype == table.domains()["x"].dtype == frame.x.dtype


@pytest.mark.parametrize(
    "kind", sorted(set(COLUMNS) - {"mixed", "intervals", "string", "string[pyarrow]", "float16", "versions"})
)
def test_a_column_reads_the_same_from_a_csv_file(kind, fit):
    frame = repeated(COLUMNS[kind][1]).assign(y="y")
    table, rows = fit(frame)
    again = pd.read_csv(io.StringIO(frame.to_csv(index=False)), float_precision="round_trip")
    np.testing.assert_array_equal(table.read(again), rows.values)


@pytest.mark.parametrize(
    "names", [[0, 1], ["a", 2.5], [("a", 1), "b"], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["p", "q"])]
)
def test_column_names_need_not_be_text(names, fit, rng):
    frame = pd.DataFrame(np.tile([[1, 5], [2, 6], [3, 8]], (5, 1)), columns=names)
    table, rows = fit(frame.set_axis(list("abcdefghijklmno")))
    pd.testing.assert_frame_equal(table.decode(rows.values, rng), frame)


@pytest.mark.parametrize(
    ("numbers", "step"),
    [
        (np.arange(100) * 25, 25),
        (np.arange(100) / 4, 0.25),
        (np.arange(100) * 0.01 + 0.1, 0.01),
        (np.arange(100, dtype="float32") / 100, 0.01),
        (np.sqrt(np.arange(100)), 0),
        (np.sqrt(np.arange(100)) * 1e-9, 0),
        (pd.date_range("2020-01-01", periods=100), 86_400),
    ],
)
def test_the_grid_is_found(numbers, step, fit):
    assert fit(pd.DataFrame({"x": numbers}))[0].columns[0].step == step


@pytest.mark.parametrize("frequency", ["MS", "ME", "YS", "W-MON"])
def test_dates_keep_to_their_calendar(frequency, fit, rng):
    dates = pd.date_range("1950-01-01", periods=60, freq=frequency)
    table, rows = fit(pd.DataFrame({"x": dates}))
    days = rng.integers(rows.values.min() // 86_400, rows.values.max() // 86_400, (300, 1))
    assert table.decode(days * 86_400.0, rng).x.isin(dates[4:-4]).all()


def test_ambiguous_dates_stay_valid_in_both_orders(fit, rng, caplog):
    texts = [f"{a:02}/{b:02}/2020" for a in range(1, 13) for b in range(1, 13)]
    table, rows = fit(pd.DataFrame({"x": texts}))
    days = rng.integers(rows.values.min() // 86_400, rows.values.max() // 86_400, (300, 1))
    assert table.decode(days * 86_400.0, rng).x.isin(texts).all()
    assert "whether day or month comes first" in caplog.text


def test_firsts_of_the_month_settle_the_order(fit):
    _, rows = fit(repeated(pd.Series([f"01/{month:02}/2020" for month in range(1, 13)])))
    assert pd.Timestamp(rows.values.max(), unit="s") == pd.Timestamp("2020-12-01")


def test_mixed_offsets_keep_their_instants(fit, rng):
    frame = repeated(pd.Series(["2021-01-05T10:00:00+01:00", "2021-02-05T11:00:00+01:00", "2021-07-05T10:00:00+02:00"]))
    table, rows = fit(frame)
    assert table.decode(rows.values, rng).x.iloc[-1] == "2021-07-05T09:00:00+01:00"


def test_integers_declared_as_dates_stay_dates(fit, rng):
    table, rows = fit(repeated(pd.Series([20200115, 20200220, 0])), roles={"x": "date"})
    assert table.decode(rows.values[[0, -1]] + 17 * 86_400, rng).x.tolist() == [20200201, 0]


def test_dates_that_are_partly_text_stay_dates(fit, rng):
    days = pd.date_range("2020-01-01", periods=100)
    table, rows = fit(pd.DataFrame({"x": [day if i % 2 else str(day.date()) for i, day in enumerate(days)]}))
    assert table.decode(rows.values, rng).x[4:-4].tolist() == days[4:-4].tolist()


def test_words_for_a_gap_leave_a_column_numeric(fit, rng):
    table, rows = fit(pd.DataFrame({"x": [*map(str, rng.integers(1000, size=200)), *["?"] * 20, *["n/a"] * 10]}))
    output = table.decode(rows.values, rng).x
    assert output[:200].astype(int).between(0, 999).all()
    assert output[200:].tolist() == ["?"] * 20 + ["n/a"] * 10


def test_a_few_typing_errors_leave_a_column_numeric_and_complete(fit, rng):
    texts = [f"{number:.1f}" for number in rng.normal(50, 10, 300)]
    table, rows = fit(pd.DataFrame({"x": [*texts, "5o.2", "ask Zebedee"]}))
    assert table.decode(rows.values, rng).x.astype(float).between(10, 90).all()


cents = st.integers(-(10**9), 10**9).map(lambda n: n / 100)
days = st.dates(dt.date(1700, 1, 1), dt.date(2200, 1, 1))
CELLS = [
    (st.integers(-(2**31), 2**31 - 1) | st.none(), "Int32"),
    (cents | st.none(), "float64"),
    (cents.map("{:,.2f}".format), "object"),
    (st.floats(-1e6, 1e6, width=32), "float32"),
    (st.text("abé =,'\n", max_size=4) | st.none(), "object"),
    (st.sampled_from("abc") | st.none(), "category"),
    (days | st.none(), "datetime64[s]"),
    (days.map(str), "string"),
    (st.integers(-(10**9), 10**9), "timedelta64[ms]"),
]
columns = st.one_of(
    st.lists(cells, min_size=3, max_size=3).map(lambda found, dtype=dtype: pd.Series(found, dtype=dtype))
    for cells, dtype in CELLS
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(columns, min_size=1, max_size=4))
def test_any_table_without_rare_values_survives_the_round_trip(series):
    frame = pd.concat(series, axis=1).iloc[np.arange(90) % 3].reset_index(drop=True)
    before, rng = frame.copy(), np.random.default_rng(0)
    table, rows = fit_table(frame, rng=rng, quiet=True)
    pd.testing.assert_frame_equal(table.decode(rows.values, rng), before, check_exact=True)
    pd.testing.assert_frame_equal(frame, before)
