"""What a private fit gives its user. The noise cannot be seeded, so each margin is many standard deviations wide."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import FairDiffuseVQVAE, evaluate, load

NAMED = {"protected": "sex", "outcome": "promoted"}


@pytest.fixture(scope="module")
def model(staff, domain):
    model = FairDiffuseVQVAE(epsilon=20, domain=domain, random_state=0, epochs=5, verbose=False)
    return model.fit(staff, favorable="yes", **NAMED)


@pytest.fixture(scope="module")
def rows(model):
    return model.sample(6000, fairness="none", random_state=0)


def stand_in(table, epsilon=100, domain=None, **named):
    return FairDiffuseVQVAE(epsilon=epsilon, domain=domain).stand_in(table, **named).rows


def gap(rows):
    rates = (rows.promoted == "yes").groupby(rows.sex).mean()
    return rates["M"] - rates["F"]


def test_rows_have_the_sources_types_and_distributions(rows, staff):
    assert rows.dtypes.equals(staff.dtypes)
    assert rows.score.mean() == pytest.approx(50, abs=1.5)
    assert rows.score.std() == pytest.approx(10, abs=1.5)
    assert rows.score.equals(rows.score.round(1))
    assert gap(rows) == pytest.approx(gap(staff), abs=0.08)
    assert rows.score.corr(rows.promoted == "yes") == pytest.approx(staff.score.corr(staff.promoted == "yes"), abs=0.1)


def test_missing_values_keep_their_link_to_other_columns(rows):
    assert (rows.bonus.isna() == (rows.site == "shop")).mean() > 0.93


def test_dates_keep_their_spelling_their_range_and_the_gap_between_them(rows):
    assert rows.start.equals(rows.start.dt.normalize())
    assert rows.start.between("2014-06-01", "2023-10-01").mean() > 0.97
    assert (pd.to_datetime(rows.review, format="%d/%m/%Y") - rows.start).dt.days.between(1, 14).mean() > 0.95


def test_identifiers_are_fresh(rows):
    assert rows.email.is_unique
    assert rows.email.str.endswith("@example.org").all()


def test_every_sampling_option_works_and_spends_nothing(model, staff):
    before = model.privacy
    assert abs(gap(model.sample(6000, random_state=0))) < 0.06
    assert abs(gap(model.sample(6000, selection_rate=0.3, random_state=0))) < 0.1
    assert (model.sample(1000, group_shares="uniform", fairness="equalized_odds").sex == "F").sum() == 500
    assert (model.sample(20, given={"site": "shop"}, where=[("score", ">", 55)], guidance=2).score > 55).all()
    assert model.complete(staff[:20].drop(columns="score")).score.notna().all()
    assert model.privacy == before


def test_the_ledger_is_saved_and_shown_in_the_report(model, rows, staff, tmp_path):
    model.save(tmp_path / "model")
    ledger = load(tmp_path / "model").privacy
    assert ledger == model.privacy
    assert (ledger.epsilon, ledger.delta, ledger.unit) == (20, 1e-6, "one row")
    assert "pairs of columns" in repr(ledger)
    assert len(model.sample()) == ledger.n_rows == pytest.approx(len(staff), abs=40)
    shown = ["sex", "site"]
    evaluate(staff[shown][:300], rows[shown][:300], provenance=model.provenance()).save(tmp_path / "report.html")
    assert "epsilon 20 and delta 1e-06, for one row" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_nothing_reads_real_rows_into_a_private_model_after_the_fit(model, staff):
    with pytest.raises(ValueError, match="outside the budget"):
        model.avoid(staff)
    with pytest.raises(ValueError, match="outside the budget"):
        model.fit_weighed(staff, np.ones(len(staff)))


def test_a_table_too_small_for_its_budget_still_gives_rows_and_says_what_to_expect(staff, domain, caplog):
    groups = domain | {"sex": ["F", "M", "X"]}
    model = FairDiffuseVQVAE(epsilon=0.1, domain=groups, epochs=1, verbose=False).fit(staff[:50], **NAMED)
    assert set(model.sample(300, group_shares="uniform").sex) == {"F", "M", "X"}
    assert "The table is small for this budget" in caplog.text
    assert "for one row. Anyone with several rows is less well protected" in caplog.text


def test_declared_rules_hold(staff):
    table = pd.DataFrame({"low": staff.score, "high": staff.score + np.arange(len(staff)) % 9})
    rows = FairDiffuseVQVAE(epsilon=5, rules=["high >= low"], epochs=1, verbose=False).fit(table[:1000]).sample(500)
    assert (rows.high >= rows.low).all()


def test_an_interaction_with_the_outcome_is_kept():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (2000, 3)).astype(bool), columns=["a", "b", "c"])
    rows = stand_in(table.assign(y=table.a ^ table.b), 10, {"y": [False, True]}, outcome="y")
    assert (rows.y == (rows.a ^ rows.b)).mean() > 0.93


def test_declared_labels_and_bounds_hold_and_undeclared_rare_labels_are_pooled(caplog):
    rng, n = np.random.default_rng(0), 2000
    table = pd.DataFrame(
        {
            "grade": pd.Categorical(rng.choice(["low", "mid", "high"], n), ["low", "mid", "high", "top"], ordered=True),
            "size": pd.Categorical(rng.choice(["S", "M"], n), ["S", "M", "secret"], ordered=True),
            "age": rng.integers(0, 100, n),
            "town": [f"T{chr(97 + i % 20)}{chr(97 + i // 20 % 20)}" if i < 800 else "Leeds" for i in range(n)],
        }
    )
    rows = stand_in(table, domain={"grade": ["low", "mid", "high"], "age": (18, 65)})
    assert rows.grade.dtype == pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    assert rows["size"].dtype == pd.CategoricalDtype(["M", "S"])
    assert "The levels of 'size' lose their order" in caplog.text
    assert (rows.age.min(), rows.age.max()) == (18, 65)
    assert rows.town.value_counts(normalize=True).to_dict() == pytest.approx({"Leeds": 0.6, "(other)": 0.4}, abs=0.03)


def test_every_loss_is_named_by_its_cause(caplog):
    n = 3000
    table = pd.DataFrame(
        {
            "zip": pd.Series([10001, "10001", "00501", "94110"] * (n // 4)),
            "flag": [1] * 3 + [0] * (n - 3),
            "pie": ["cherry"] * 300 + [None] * (n - 300),
        }
    )
    rows = stand_in(table, domain={"zip": ["00501", "10001"]})
    shares = {"10001": 0.5, "00501": 0.25, "(other)": 0.25}
    assert rows.zip.value_counts(normalize=True).to_dict() == pytest.approx(shares, abs=0.03)
    assert "domain= does not list come out as (other) or as missing in 'zip' (25%)" in caplog.text
    assert "Every row gets the same value, or none, in 'flag'." in caplog.text


def test_a_thin_tail_is_not_spread_over_its_whole_decade():
    counts = np.random.default_rng(0).geometric(0.22, (6000, 6)) - 1
    rows = stand_in(pd.DataFrame(counts), epsilon=1)
    assert rows.mean().mean() == pytest.approx(counts.mean(), abs=0.6)


def test_types_and_spellings_are_measured():
    rng, n = np.random.default_rng(0), 2000
    amounts, moments = rng.uniform(100, 9000, n).round(2), pd.to_datetime(rng.integers(1.5e9, 1.6e9, n), unit="s")
    table = pd.DataFrame(
        {
            "dollars": [f"${amount:,.2f}" for amount in amounts],
            "euros": [f"{amount:.2f} €".replace(".", ",") for amount in amounts],
            "decimal": [Decimal(f"{amount:.2f}") for amount in amounts],
            "small": rng.integers(-128, 127, n).astype("int8"),
            "nullable": pd.Series(rng.integers(0, 500, n) * 100, dtype="Int64").mask(amounts < 2000),
            "latitude": rng.uniform(47.1, 47.8, n).astype("float32"),
            "zoned": moments.tz_localize("UTC").tz_convert("Europe/Paris"),
            "day": rng.permutation(moments.date),
            "packed": rng.permutation(moments.strftime("%Y%m%d").astype(int)),
            "wait": pd.to_timedelta(rng.integers(1, 900, n), "min"),
            "zip": rng.choice([10115, 80331, *range(20000, 20300)], n, p=[0.4, 0.4, *[0.2 / 300] * 300]),
            "sparse": pd.arrays.SparseArray(amounts),
            "pair": [("a", int(amount > 4000)) for amount in amounts],
            "order_id": np.arange(n),
        }
    )
    rows = stand_in(table, roles={"packed": "date:%Y%m%d"})
    assert rows.dtypes.drop("zip").equals(table.dtypes.drop("zip"))
    assert rows.dollars.str.fullmatch(r"\$(\d,)?\d{2,3}\.\d\d").all()
    assert rows.euros.str.fullmatch(r"\d{2,4},\d\d €").all()
    assert float(rows.decimal.sum()) / len(rows) == pytest.approx(amounts.mean(), rel=0.08)
    assert (rows.nullable.dropna() % 100 == 0).all()
    assert rows.latitude.between(47, 48).mean() > 0.97
    assert {type(day) for day in rows.day} == {dt.date}
    assert pd.to_datetime(rows.packed, format="%Y%m%d").dt.year.between(2017, 2020).mean() > 0.97
    assert (rows.wait.dt.seconds % 60 == 0).all()
    assert set(rows.zip.dropna()) <= set(table.zip)
    assert set(rows.pair) == {("a", 0), ("a", 1)}
    assert rows.order_id.is_unique


@pytest.mark.parametrize(
    ("options", "named", "message"),
    [
        ({"epsilon": 1}, NAMED, r"labels or the bounds of 'sex', 'promoted', as in domain=\{'sex': \['A', 'B'\]\}"),
        ({"epsilon": 0}, {}, "epsilon must be a number from 0.01"),
        ({"epsilon": 1, "delta": 0.5}, {}, "delta must be a number from"),
        ({"delta": 1e-5}, {}, "off unless you give epsilon"),
        ({"domain": {"sex": ["F"]}}, {}, "off unless you give epsilon"),
        ({"epsilon": 1, "rows_per_person": 2}, {}, "name the ID of a person"),
        ({"epsilon": 1, "domain": {"sexx": ["F"]}}, {}, "Did you mean 'sex'"),
        ({"epsilon": 1, "domain": {"sex": "FM"}}, {}, "a list of labels or a tuple"),
        ({"epsilon": 1, "domain": {"sex": ("F", "M")}}, {}, "Give the labels of 'sex' as a list"),
        ({"epsilon": 1, "domain": {"score": (90, 10)}}, {}, "the lower first"),
        ({"epsilon": 1, "domain": {"score": ["high"]}}, {}, "values of its type, float64"),
        ({"epsilon": 1, "domain": {"email": ["a"]}}, {"entity": "email"}, "gets surrogates"),
        ({"epsilon": 9, "domain": {"sex": ["f", "m"]}}, {"protected": "sex"}, "a value that domain= does not list"),
        ({"epsilon": 9, "domain": {"score": [10, 90]}}, {}, r"written as \(low, high\)"),
    ],
)
def test_a_mistake_is_named_with_no_real_value(staff, options, named, message):
    with pytest.raises(ValueError, match=message) as raised:
        FairDiffuseVQVAE(**options).fit(staff, **named)
    assert not any(label in str(raised.value) for label in ("'F'", "'M'", "'yes'", "office"))
