"""Given values are read in the user's terms, and bad input gets an error that names the cause."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.both_installs

GOOD = pd.DataFrame(
    {
        "sex": pd.Categorical([" Female", "Male"] * 20 + ["Unstated"]),
        "age": np.arange(20, 61, dtype="int8") // 2,
        "month": ["Jan-2018", "Feb-2018", "Mar-2018", None] * 10 + [None],
        "code": ["007", "010", "010", "007", "007"] * 8 + ["007"],
    }
)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (GOOD.to_numpy(), {}, "Expected a pandas DataFrame"),
        (GOOD.iloc[:0], {}, "empty"),
        (GOOD.iloc[:9], {}, "Too few rows: 9.*at least 10"),
        (GOOD, {"entity": "code"}, "Too few people in 'code': 2"),
        (GOOD[["age", "age"]], {}, "More than one column is named 'age'"),
        (GOOD.assign(x=np.inf), {}, "'x' holds infinite"),
        (GOOD.assign(x=1j), {}, "'x'.*unsupported type complex"),
        (GOOD.assign(x=[[1]] * 41), {}, "'x' holds lists"),
        (pd.DataFrame(np.zeros((10, 5001))), {}, "limit is 5,000"),
        (GOOD, {"roles": {"agee": "number"}}, "no column 'agee'.*Did you mean 'age'"),
        (GOOD, {"keep": ["Sex"]}, "Did you mean 'sex'"),
        (GOOD, {"roles": {"age": "numeric"}}, "not a role. Did you mean 'number'"),
        (GOOD, {"roles": {"sex": "date"}}, "'sex' has the role 'date'"),
        (GOOD, {"roles": {"age": "identifier"}, "keep": ["age"]}, "'age' cannot both"),
        (GOOD, {"min_count": 0}, "min_count must be"),
    ],
)
def test_a_bad_fit_names_its_cause(frame, options, message, fit):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(frame, **options)


def test_near_spellings_are_read_and_come_back_in_the_columns_own(fit, rng):
    table, rows = fit(GOOD)
    given = pd.DataFrame({"age": [20.0, "21"], "month": ["2018-02-01", None], "code": [7, "010"]}, index=[9, 3])
    known = table.known(given, rng, missing_fixed=True)
    assert known.fixed.tolist() == [[False, True, True, True]] * 2
    output = table.decode(np.where(known.fixed, known.values, rows.values[:2]), rng, given=given)
    missing = GOOD["month"].dtype.na_value if GOOD["month"].dtype != object else None
    assert output.iloc[:, 1:].to_numpy().tolist() == [[20, "Feb-2018", "007"], [21, missing, "010"]]
    assert output.dtypes.iloc[1:].equals(GOOD.dtypes.iloc[1:])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sex": "Female"}, "Did you mean ' Female'"),
        ({"sex": "Unstated"}, "too few people"),
        ({"sex": None}, "has none in the source"),
        ({"age": 20.5}, "'age' cannot hold"),
        ({"age": 300}, "'age' cannot hold"),
        ({"month": "soon"}, "'month' cannot hold"),
        ({"month": "02/03/2018"}, "'month' cannot hold"),
        ({"moth": 1}, "Did you mean 'month'"),
    ],
)
def test_a_bad_given_fails_at_once(given, message, fit, rng):
    with pytest.raises(ValueError, match=message):
        fit(GOOD)[0].known(pd.DataFrame([given]), rng, missing_fixed=True)


def test_rows_to_complete_keep_their_own_rare_labels_and_have_their_blanks_filled(fit, rng):
    table, rows = fit(GOOD)
    given = pd.DataFrame({"sex": ["Unstated", None], "age": [np.nan, 99]})
    assert table.known(given, rng, missing_fixed=False).fixed[:, :2].tolist() == [[False, False], [False, True]]
    output = table.decode(rows.values[[20, 21]], rng, given=given, missing_fixed=False)
    assert output[["sex", "age"]].to_numpy().tolist() == [["Unstated", 20], ["Male", 99]]


def test_reading_names_a_missing_or_unreadable_column(fit):
    table, _ = fit(GOOD)
    with pytest.raises(ValueError, match=r"lacks.*'age'"):
        table.read(GOOD.drop(columns="age"))
    with pytest.raises(ValueError, match="'age' should hold"):
        table.read(GOOD.assign(age="old"))
