"""Exact relations are found where they exist, and hold in the output."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.table import fit_table

N = 1000


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(2)
    city, age, has_loan = rng.integers(12, size=N), rng.uniform(18, 80, N).round(1), rng.random(N) < 0.4
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=N), "D")
    middle = start + pd.to_timedelta(rng.integers(90, size=N), "D")
    net, tax = rng.lognormal(4, 0.5, N).round(2), rng.lognormal(2, 0.5, N).round(2)
    return pd.DataFrame(
        {
            "city": [f"city {chr(97 + c)}" for c in city],
            "country": [f"land {chr(97 + c // 3)}" for c in city],
            "coast": city % 3 == 0,
            "age": age,
            "band": np.select([age < 30, age < 65], ["young", "adult"], "senior"),
            "has_loan": has_loan,
            "rate": np.where(has_loan, rng.uniform(1, 3, N).round(2), np.nan),
            "bank": np.where(has_loan, rng.choice(["north", "south"], N), "none"),
            "start": start,
            "middle": middle.where(rng.random(N) < 0.7),
            "end": middle + pd.to_timedelta(rng.integers(1, 90, N), "D"),
            "net": net,
            "tax": tax,
            "total": net + tax,
        }
    )


def assert_rules_hold(rows, loans):
    assert rows.merge(loans[["city", "country", "coast"]].drop_duplicates()).shape == rows.shape
    assert (rows.band == np.select([rows.age < 30, rows.age < 65], ["young", "adult"], "senior")).all()
    assert (rows.rate.notna() == rows.has_loan).all()
    assert ((rows.bank != "none") == rows.has_loan).all()
    assert not ((rows.start > rows.middle) | (rows.middle >= rows.end) | (rows.start >= rows.end)).any()
    np.testing.assert_allclose(rows.total, rows.net + rows.tax)


def test_rules_are_told_and_can_be_turned_off(loans, fit):
    table, _ = fit(loans)
    assert set(table.rules) >= {
        "'city' determines 'country'.",
        "'age' determines 'band'.",
        "'rate' is missing exactly when 'bank' is 'none'.",
        "'start' is never after 'middle'.",
        "'middle' is before 'end'.",
        "'total' equals 'net' + 'tax'.",
    }
    assert set(table.dependants("city")) == {"country", "coast"}
    with pytest.raises(ValueError, match="derived from 'city'"):
        table.index("country")
    table, rows = fit(loans, rules=False)
    assert table.rules == ()
    assert rows.values.shape == loans.shape


@pytest.mark.parametrize("keep", [(), ("country", "band", "has_loan", "total", "start")])
def test_rules_hold_in_training_rows_and_in_scrambled_ones(keep, loans, fit, generate, rng):
    table, rows = fit(loans, keep=keep)
    assert_rules_hold(table.decode(rows.values, rng), loans)
    table, output = generate(loans, keep=keep)
    assert_rules_hold(output, loans)
    for name in ["start", "end", "net", "tax", "total"]:
        assert output[name].between(*table.domains()[name].bounds).all()
    assert (output.start == output.middle).mean() < 0.03


def test_enforcing_leaves_fixed_cells_sound_rows_and_its_argument_alone(loans, fit, scramble, rng):
    table, rows = fit(loans)
    values = scramble(rows, N)
    fixed = rng.random(values.shape) < 0.4
    values[fixed] = rows.values[fixed]
    values[:, table.index("middle")] = np.where(fixed, rows.values, values)[:, table.index("middle")]
    fixed[:, table.index("middle")] &= ~np.isnan(rows.values[:, table.index("middle")])
    before = values.copy()
    mended = table.enforce(values, fixed, rng)
    np.testing.assert_array_equal(values, before)
    np.testing.assert_array_equal(mended[fixed], values[fixed])
    np.testing.assert_array_equal(table.enforce(mended, fixed, rng), mended)
    assert_rules_hold(table.decode(mended, rng), loans)


def test_columns_to_keep_are_changed_last(loans, fit, scramble, rng):
    keep = ["country", "has_loan", "total", "band"]
    table, rows = fit(loans, keep=keep)
    values, kept = scramble(rows), [table.index(name) for name in keep]
    np.testing.assert_array_equal(table.enforce(values, np.zeros(values.shape, bool), rng)[:, kept], values[:, kept])


def test_determinants_of_a_kept_column_are_named(loans, fit):
    table, _ = fit(loans, keep=["has_loan", "total", "city"])
    assert table.determinants("has_loan") == ("rate", "bank")
    assert table.determinants("total") == ("net", "tax")
    assert table.determinants("city") == ()


def test_given_derived_columns_fix_their_parent(loans, fit, rng):
    table, _ = fit(loans)
    given = pd.DataFrame({"country": ["land b"] * 200, "coast": True, "band": "young"})
    known = table.known(given, rng, missing_fixed=True)
    city, age = known.values[:, [table.index("city"), table.index("age")]].T
    assert known.fixed.sum() == 2 * 200
    assert set(city) == {3}
    assert age.max() < 30
    assert len(set(age)) > 50


def test_contradictory_givens_win_with_a_notice(loans, fit, rng, caplog):
    table, rows = fit(loans)
    given = pd.DataFrame({"city": ["city a"], "country": ["land d"], "start": ["2021-05-01"], "end": ["2020-05-01"]})
    known = table.known(given, rng, missing_fixed=True)
    values = table.enforce(np.where(known.fixed, known.values, rows.values[:1]), known.fixed, rng)
    row = table.decode(values, rng, given=given).iloc[0]
    assert (row.city, row.country, row.end) == ("city a", "land d", pd.Timestamp("2020-05-01"))
    assert "win over a rule" in caplog.text


def test_a_rare_city_is_replaced_within_its_country(loans, fit, rng):
    frame = loans[["city", "country"]].copy()
    frame.loc[:29, "city"] = [f"hamlet {i}" for i in range(30)]
    table, rows = fit(frame)
    assert table.decode(rows.values, rng).country.equals(frame.country)


def test_a_column_with_two_parents_suits_both(generate, rng):
    state = rng.integers(5, size=N)
    frame = pd.DataFrame(
        {"state": state, "town": state * 4 + rng.integers(4, size=N), "area": state * 3 + rng.integers(3, size=N)}
    )
    _, output = generate(frame.astype("category"))
    output = output.astype(int)
    assert ((output.town // 4 == output.state) & (output.area // 3 == output.state)).all()


def test_a_count_of_days_matches_its_dates(loans, generate):
    _, output = generate(loans[["start", "end"]].assign(days=(loans.end - loans.start).dt.days))
    assert ((output.end - output.start).dt.days == output.days).all()


def test_an_order_holds_between_months_and_days(loans, generate):
    frame = loans[["end"]].assign(start=loans.start.dt.strftime("%b-%Y"))
    _, output = generate(frame)
    assert (pd.to_datetime(output.start, format="%b-%Y") < output.end).all()


def test_the_gaps_of_surrogates_keep_their_link(loans, generate):
    frame = loans[["bank"]].assign(email=[f"p{i}@firm.test" if loan else None for i, loan in enumerate(loans.has_loan)])
    _, output = generate(frame)
    assert (output.email.isna() == (output.bank == "none")).all()


@pytest.mark.parametrize("n", [12, 60, 300, 2000])
def test_no_rule_is_invented(n, rng):
    frame = pd.concat(
        [
            pd.DataFrame(rng.random((n, 40)) < rng.choice([0.003, 0.02, 0.5], 40)),
            pd.DataFrame(rng.poisson(rng.choice([0.01, 0.3, 30], 20), (n, 20))),
            pd.DataFrame(rng.normal(np.arange(20) * 3, size=(n, 20))).mask(rng.random((n, 20)) < 0.02),
            pd.DataFrame(rng.integers(n // 6, size=(n, 5))).astype("category"),
        ],
        axis=1,
        ignore_index=True,
    )
    assert fit_table(frame, rng=rng, quiet=True)[0].rules == ()


def test_a_persons_constants_do_not_determine_each_other(fit, rng):
    each = pd.DataFrame({"who": range(80), "height": rng.normal(size=80), "job": rng.choice(["cook", "vet"], 80)})
    visits = each.loc[each.index.repeat(8)]
    assert fit(visits)[0].rules == fit(visits, entity="who")[0].rules == ()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_sums_are_found_among_numbers_of_any_size(size, fit, rng):
    net, tax = rng.normal(size=(2, 300)) * size
    table, _ = fit(pd.DataFrame({"net": net, "tax": tax, "total": net + tax, "other": rng.normal(size=300)}))
    assert [rule[:14] for rule in table.rules] == ["'total' equals"]
