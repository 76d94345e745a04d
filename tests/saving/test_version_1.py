"""Format version 1 keeps opening whole. The files in v1/ were written by that version: never replace them."""

from pathlib import Path

import pandas as pd
import pytest
from generators.conftest import make_loans
from saving import fixtures

from synthcity_fairvq import load

pytestmark = pytest.mark.both_installs
SAVED = Path(__file__).parent / "v1"


def seconds(cells):
    return (pd.to_datetime(cells, utc=True, format="mixed") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


# Columns whose last digit is finer than the networks' float32, so that it differs between processors.
FINE = {
    "seen": seconds,
    "logged": seconds,
    "called": lambda cells: seconds(cells.str[:16]),
    "price": lambda cells: pd.to_numeric(cells.str.replace("[$,]", "", regex=True)),
} | dict.fromkeys(["pay", "latitude", "longitude"], pd.to_numeric)


def assert_same_rows(rows, path, strays=0):
    """Another processor or torch rounds differently, which moves a rare cell across the edge of a bin.

    In a model with trees, such a cell shifts the rest of its request's random numbers. `strays` requests may differ so.
    """
    rows, expected = fixtures.as_text(rows), pd.read_csv(fixtures.rows_path(path), dtype=str, keep_default_na=False)
    same = rows == expected
    for name in FINE.keys() & set(expected):
        got, wanted = FINE[name](rows[name]), FINE[name](expected[name])
        same[name] |= (got != wanted) & ((got - wanted).abs() < 1e-5 * (wanted.max() - wanted.min()))
    request = same.index // fixtures.ROWS
    same = same[~request.isin(same.mean(axis=1).groupby(request).mean().nsmallest(strays).index)].mean()
    assert same.min() >= 0.99, same[same < 0.99].to_dict()


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.fairvq")), ids=lambda path: path.stem)
def test_a_model_file_gives_its_seeded_rows(path):
    assert_same_rows(fixtures.model_rows(load(path, device="cpu")), path)


@pytest.mark.parametrize("name", ["fair_diffuse_vqvae", "rccgan"])
def test_a_model_file_keeps_what_it_learnt(name):
    """Each was fitted on 1,500 loans, with a key, a name, a date and a column derived from the region."""
    model = load(SAVED / f"{name}-v1.fairvq")
    assert (model.name, model.protected, model.outcome) == (name, ("sex",), "approved")
    rows = model.sample(3000, random_state=0, fairness="none")
    loans = make_loans(4000)
    assert rows[list(loans)].dtypes.equals(loans.astype({"sex": object, "region": object, "approved": object}).dtypes)
    assert rows.key.is_unique
    assert rows.name.str.fullmatch(r"\S+ \S+").all()
    assert rows.opened.between("2020-01-01", "2022-12-31").all()
    assert (rows.mainland == (rows.region != " island")).all()
    assert (rows.rate.notna() == rows.has_loan).all()
    assert rows.age.corr(rows.income) == pytest.approx(loans.age.corr(loans.income), abs=0.15)

    def parity(table):
        rates = (table.approved == "yes").groupby(table.sex).mean()
        return rates.min() / rates.max()

    assert parity(rows) < 0.5
    assert parity(model.sample(3000, random_state=0, fairness="demographic_parity")) > 0.7


def test_a_selection_rate_needs_a_new_fit():
    model = load(SAVED / "fair_diffuse_vqvae-v1.fairvq")
    with pytest.raises(ValueError, match="Fit it again"):
        model.sample(10, selection_rate=0.3)


def test_a_long_sample_is_drawn_whole_as_it_was():
    """The ages are from the release that wrote the file."""
    rows = load(SAVED / "two-classes-xgboost2.fairvq", device="cpu").sample(13_000, random_state=1)
    assert rows.age[-6:].tolist() == [59, 38, 55, 29, 37, 20]
