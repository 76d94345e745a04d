"""Format version 1 keeps opening whole. The files in v1/ were written by that version: never replace them."""

from pathlib import Path

import pandas as pd
import pytest
from generators.conftest import make_loans
from saving import fixtures

from synthcity_fairvq import load

SAVED = Path(__file__).parent / "v1"


def assert_same_rows(rows, path):
    """Another processor or torch rounds differently, which moves a rare cell across the edge of a bin."""
    expected = pd.read_csv(fixtures.rows_path(path), dtype=str, keep_default_na=False)
    same = (fixtures.as_text(rows) == expected).mean()
    assert same.min() >= 0.99, same[same < 0.99].to_dict()


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.fairvq")), ids=lambda path: path.stem)
def test_a_model_file_gives_its_seeded_rows(path):
    assert_same_rows(fixtures.model_rows(load(path)), path)


@pytest.mark.parametrize("name", ["fair_diffuse_vqvae", "rccgan"])
def test_a_model_file_keeps_what_it_learnt(name):
    """Each was fitted on 1,500 loans, with a key, a name, a date and a column derived from the region."""
    model = load(SAVED / f"{name}-v1.fairvq")
    assert (model.name, model.protected, model.outcome) == (name, ("sex",), "approved")
    rows = model.sample(3000, random_state=0, fairness="none")
    loans = make_loans(4000)
    assert rows[list(loans)].dtypes.equals(loans.dtypes)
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
