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
    model = FairDiffuseVQVAE(random_state=0, max_seconds=0.1, min_count=8, rules=["income > 0"], verbose=False)
    model.fit(real, **told)
    assert "conditioned_on" not in model.provenance()
    asked = model.provenance(given={"job": "nurse"}, where=[("income", ">", 61.5)])
    assert (asked["conditioned_on"], asked["rules"]) == (["job", "income"], ["income > 0"])
    assert not any(cell in str(asked) for cell in ("nurse", "61.5"))
    stated = model.provenance(group_shares={("man", "nurse"): 1})
    assert (told | {"after_outcome": ["top"], "min_count": 8}).items() <= stated.items()
    read = json.loads(evaluate(real, real, provenance=stated).to_json())
    assert (read["subject"]["protected"], read["subject"]["min_count"]) == (["sex", "job"], 8)
    assert evaluate(real[["sex"]], real[["sex"]], provenance=stated | {"min_count": 1}).subject.min_count == 5


def test_a_protected_column_that_is_absent_leaves_parity_open(loans):
    real, made, holdout = (loans(n, seed, gap=0) for seed, n in enumerate((300, 300, 1500)))
    stated = STEP | {"protected": ["sex", "race"], "selection_rate": 0.8}
    report = evaluate(real, made, holdout=holdout, provenance=stated)
    assert report.verdict.parity.status == "inconclusive", report.verdict.parity
    assert "“race”" in report.verdict.parity.reason
    assert any("“race” as protected" in note for note in report.notes)
    assert evaluate(real, made, holdout=holdout, provenance=stated, protected="sex").verdict.parity.status == "met"


def test_conditions_are_told_and_declared_rules_are_checked(loans):
    real, made = (loans(600, seed)[["income", "debt"]] for seed in (0, 1))
    real = real.assign(debt=real["debt"].clip(upper=real["income"] / 5 + 2.5).round(2))
    stated = {"rules": ["debt <= income / 5 + 2.51", "gone > 0"], "conditioned_on": ["income"]}
    reason = evaluate(real, made, provenance=stated).verdict.fidelity.reason
    assert reason.startswith("The rule “debt <= income / 5 + 2.51” was declared. That is broken in almost no real rows")
    assert "under conditions on “income”" in reason
    assert "could not be checked: “gone > 0”" in reason


def test_no_guess_at_a_real_cell_can_be_tested_against_the_provenance(tables):
    real, fair, holdout = (rows[["sex", "income"]][:100] for rows in tables)
    first, second = (evaluate(real[k:], fair, holdout=holdout[k:]) for k in (0, 1))
    assert first.provenance == second.provenance
