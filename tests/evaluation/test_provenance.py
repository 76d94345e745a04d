import json

import numpy as np
import pytest

from synthcity_fairvq import FairDiffuseVQVAE, evaluate

STEP = {"fairness": "demographic_parity", "protected": ["sex"], "outcome": "approved", "favorable": "yes"}


@pytest.fixture(scope="module")
def tables(loans):
    """Real, fair and held-out rows, with a sum that only the approved are paid."""

    def draw(seed, gap):
        rows = loans(1000, seed, gap=gap).drop(columns="debt")
        paid = np.random.default_rng(seed).integers(10, 99, len(rows))
        return rows.assign(paid=paid * (rows["approved"] == "yes"))

    return draw(0, 6), draw(1, 0), draw(2, 6)


def test_what_follows_from_the_outcome_is_no_loss_and_no_feature(tables):
    real, fair, holdout = tables
    report = evaluate(real, fair, holdout=holdout, provenance=STEP | {"after_outcome": ["paid"]})
    assert report.verdict.fidelity.status == "faithful"
    assert {"sex", "paid"} in map(set, report.losses["columns"])
    assert report.figures["parity_ratio"] > 0.8  # a model that read `paid` would repeat the real decisions
    assert report.figures["real_auc"] < 0.99
    assert report.subject.alteration.endswith("With it changed “paid”.")

    loose = fair.assign(paid=fair["paid"].to_numpy()[::-1])
    lost = evaluate(real, loose, provenance=STEP, after_outcome="paid").losses.query("not intended")
    assert any({"approved", "paid"} <= set(columns) for columns in lost["columns"])


@pytest.mark.parametrize("audited", [{}, {"protected": "job"}, {"outcome": "income"}, {"protected": "approved"}])
def test_the_stated_step_is_excused_whatever_is_audited(tables, audited):
    real, fair = (rows.drop(columns="paid") for rows in tables[:2])
    report = evaluate(real, fair, provenance=STEP | {"after_outcome": ["paid"]}, **audited)
    assert report.verdict.fidelity.status == "faithful"
    assert "altered the outcome column “approved”" in report.subject.alteration


def test_a_model_states_what_its_fit_was_told(tables):
    real = tables[0][:300].assign(grade=np.random.default_rng(0).integers(3, size=300), code=np.arange(300) % 14)
    real = real.assign(top=real["grade"].eq(2).map({True: "top", False: "other"})).drop(columns=["approved", "paid"])
    told = {"protected": ["sex", "job"], "outcome": "grade", "favorable": np.int64(2), "roles": {"code": "category"}}
    model = FairDiffuseVQVAE(random_state=0, max_seconds=0.1, min_count=8, verbose=False).fit(real, **told)
    stated = model.provenance(group_shares={("man", "nurse"): 1})
    assert (told | {"after_outcome": ["top"], "min_count": 8}).items() <= stated.items()
    read = json.loads(evaluate(real, real, provenance=stated).to_json())
    assert (read["subject"]["protected"], read["subject"]["min_count"]) == (["sex", "job"], 8)
    assert evaluate(real[["sex"]], real[["sex"]], provenance=stated | {"min_count": 1}).subject.min_count == 5


def test_no_guess_at_a_real_cell_can_be_tested_against_the_provenance(tables):
    real, fair, holdout = (rows[["sex", "income"]][:100] for rows in tables)
    first, second = (evaluate(real[k:], fair, holdout=holdout[k:]) for k in (0, 1))
    assert first.provenance == second.provenance
