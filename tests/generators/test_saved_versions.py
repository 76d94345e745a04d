"""Every released format version keeps opening. The files in saved/ were written by that version: never replace them."""

from pathlib import Path

import pytest

from synthcity_fairvq import load

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", ["fair_diffuse_vqvae", "rccgan"])
def test_a_version_1_file_opens_whole(name, loans):
    """Each was fitted on the first 1,500 loans, with a key, a name, a date and a column derived from the region."""
    model = load(SAVED / f"{name}-v1.fairvq")
    assert (model.name, model.protected, model.outcome) == (name, ("sex",), "approved")
    rows = model.sample(3000, random_state=0, fairness="none")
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
