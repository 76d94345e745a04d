import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import evaluate
from synthcity_fairvq.evaluation.metrics import shapes


@pytest.fixture(scope="module")
def train(loans):
    return loans(1500, 0, gap=3)


@pytest.fixture(scope="module")
def holdout(loans):
    return loans(3000, 1, gap=3)


@pytest.fixture(scope="module")
def faithful(loans, train, holdout, named):
    return evaluate(train, loans(1500, 2, gap=3), holdout=holdout, **named)


@pytest.fixture(scope="module")
def fair_rows(loans):
    return loans(3000, 3, gap=0)


@pytest.fixture(scope="module")
def fair(train, fair_rows, holdout, named):
    return evaluate(train, fair_rows, holdout=holdout, **named)


def test_a_perfect_generator_scores_as_real_rows_do(faithful):
    found = faithful.figures
    assert max(found["shape_error"], found["trend_error"]) < 0.08
    assert found["detection_auc"] == pytest.approx(0.5, abs=0.04)
    assert found["auc"] == pytest.approx(found["real_auc"], abs=0.02)
    assert found["precision"] == pytest.approx(found["holdout_precision"], abs=0.03)
    assert faithful.verdict.copying.status == "no sign"


def test_faithful_rows_keep_the_disparity_and_miss_the_rule(faithful):
    found = faithful.figures
    assert found["parity_ratio_low"] < found["parity_ratio"] < found["parity_ratio_high"] < 0.8
    assert found["parity_ratio"] < found["blind_parity_ratio"]
    assert faithful.verdict.parity.status == "missed"


def test_fair_rows_meet_the_rule_at_a_cost(fair):
    assert fair.verdict.parity.status == "met"
    assert fair.figures["real_parity_ratio"] < 0.7
    assert (
        fair.verdict.accuracy.status == f"{round(fair.figures['real_auc'], 3) - round(fair.figures['auc'], 3):.3f} AUC"
    )


def test_group_rates_are_those_of_the_tables(fair, train, fair_rows):
    for side, rows in (("real", train), ("synthetic", fair_rows)):
        expected = (rows["approved"] == "yes").groupby("sex=" + rows["sex"]).mean()
        assert fair.groups[f"{side}_rate"].to_dict() == pytest.approx(expected.to_dict())


def test_independent_columns_are_caught_though_each_looks_right(train, holdout):
    rng = np.random.default_rng(0)
    shuffled = train.apply(lambda column: rng.permutation(column))
    report = evaluate(train, shuffled, holdout=holdout, outcome="approved")
    assert report.figures["shape_error"] == pytest.approx(0)
    assert report.figures["detection_auc"] > 0.8
    assert report.figures["auc"] < 0.7
    assert report.figures["precision"] < report.figures["holdout_precision"] - 0.1
    assert {"income"} <= set(report.pairs.loc[0, ["first", "second"]])
    assert report.verdict.parity.status == "not assessed"


def test_a_withheld_extreme_does_not_head_the_worst_pairs(train):
    real = train.assign(debt=train["debt"].mask(train.index == 0, 1e4))
    report = evaluate(real, train.assign(job=train["job"].to_numpy()[::-1]))
    assert report.pairs.loc[0, ["first", "second"]].tolist() == ["sex", "job"]


def test_a_small_holdout_is_inconclusive(train, fair_rows, holdout, named):
    assert evaluate(train, fair_rows[:600], holdout=holdout[:80], **named).verdict.parity.status == "inconclusive"


def refusals(good, bad):
    """1 of 20 men is refused and 3 of 20 women: a ratio of 1/3 in refusals, and of 17/19 in approvals."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"sex": ["man", "woman"] * 1000, "score": np.arange(2000) // 2 % 20})
    rows["decision"] = np.where(rows["score"] < rows["sex"].map({"man": 1, "woman": 3}), bad, good)
    return [rows.assign(noise=rng.random(2000))[:n] for n in (400, 400, 2000)]


def judged(tables, **options):
    train, made, holdout = tables
    return evaluate(train, made, holdout=holdout, protected="sex", outcome="decision", **options)


def test_an_unnamed_favourable_outcome_gives_the_worse_figures_however_it_is_spelt():
    first, *others = (judged(refusals(*labels)) for labels in (("granted", "denied"), ("no", "yes"), (0, 1)))
    assert first.figures["parity_ratio"] == first.figures["table_parity_ratio"] == pytest.approx(1 / 3)
    assert first.figures["favorable_rate"] == pytest.approx(0.1)
    assert all(other.figures == pytest.approx(first.figures) for other in others)
    assert first.verdict.parity.status == "inconclusive"
    # Over nine in ten are granted, which is too many for the rule to be met.
    assert "missed for “decision” equal to “denied”; inconclusive for “decision” equal to “granted”" in (
        first.verdict.parity.reason
    )
    assert "takes it to be “decision” equal to “denied”" in first.notes[0]
    assert "favorable= settles it" in first.notes[0]

    good, bad = (judged(refusals("granted", "denied"), favorable=label) for label in ("granted", "denied"))
    assert (good.verdict.parity.status, bad.verdict.parity.status) == ("inconclusive", "missed")
    assert judged(refusals("granted", "denied"), favorable="granted", selection_rate=0.9).verdict.parity.status == "met"
    assert good.figures["parity_ratio"] == pytest.approx(17 / 19)
    assert "not named" not in str(good)
    for name, figure in first.figures.items():
        if figure is not None and ("ratio" in name or "f1" in name):
            assert figure == min(good.figures[name], bad.figures[name]), name


def test_a_finding_that_holds_for_either_outcome_needs_no_name(train, fair_rows, holdout):
    options = {"holdout": holdout[:1500], "protected": "sex", "outcome": "approved"}
    assert evaluate(train[:600], train[600:], **options).verdict.parity.status == "missed"
    assert evaluate(train[:600], fair_rows, **options | {"holdout": holdout}).verdict.parity.status == "met"


@pytest.mark.parametrize(("sign", "side"), [(1, "below"), (-1, "above")])
def test_neither_end_of_a_number_is_assumed_to_be_good(sign, side):
    """Of 400 men, 220 lie below the median, and of 100 women 30: ratios of 6/11 below it, and of 9/14 above."""
    sex = np.repeat(["man", "woman", "man", "woman"], [220, 30, 180, 70])
    rows = pd.DataFrame({"sex": sex, "wait": sign * (np.arange(500) // 10 + 0.5)})
    report = evaluate(rows, rows, protected="sex", outcome="wait")
    assert report.figures["table_parity_ratio"] == pytest.approx(6 / 11)
    assert f"{side} the median" in report.notes[0]


@pytest.mark.parametrize(("n_people", "name"), [(2, "(rare or unknown values)"), (12, "sex=other")])
def test_a_group_too_small_to_measure_keeps_the_rule_from_being_met(train, fair_rows, holdout, named, n_people, name):
    real = train.assign(sex=train["sex"].mask(train.index < n_people, "other"))
    report = evaluate(real, fair_rows, holdout=holdout, **named)
    assert report.figures["parity_ratio_low"] > 0.8
    assert report.verdict.parity.status == "inconclusive"
    assert name in report.verdict.parity.reason
    assert report.decisions.loc[report.decisions["group"] == name, "rate"].isna().all()


def test_approving_everyone_is_not_parity(train, fair_rows, holdout, named):
    report = evaluate(train[:400], fair_rows[:400].assign(approved="yes"), holdout=holdout[:400], **named)
    assert (report.figures["parity_ratio"], report.figures["favorable_rate"]) == (None, 1)
    assert report.verdict.parity.status == "inconclusive"


@pytest.mark.parametrize("overlapping", [False, True])
def test_without_a_usable_holdout_nothing_is_claimed(faithful, train, fair_rows, named, overlapping):
    report = evaluate(train, fair_rows[:500], holdout=train[:300] if overlapping else None, **named)
    assert report.figures.keys() == faithful.figures.keys()
    assert {report.figures[name] for name in ("detection_auc", "auc", "parity_ratio", "memorised")} == {None}
    assert {getattr(report.verdict, name).status for name in ("parity", "accuracy", "copying")} == {"not assessed"}
    assert ("overlaps" in report.to_html()) == overlapping
    assert report.figures["table_parity_ratio"] > 0.8


def test_a_disadvantaged_pairing_is_found_though_each_attribute_looks_fair(loans):
    rows = loans(2400, 4).assign(age=np.random.default_rng(0).integers(20, 60, 2400))
    rows["approved"] = rows["income"] > np.where((rows["sex"] == "man") ^ (rows["age"] < 40), 42, 58)
    options = {"protected": ["sex", "age"], "bins": {"age": [40]}, "outcome": "approved", "favorable": True}
    report = evaluate(rows[:800], rows[800:1600], holdout=rows[1600:], **options)
    assert len(report.groups) == 4
    assert report.figures["parity_ratio"] == pytest.approx(1 / 3, abs=0.12)


def test_several_classes_are_judged_by_the_least_equal(loans):
    rows = loans(1800, 5).drop(columns="approved")
    top = np.where(rows["sex"] == "man", 50, 62)
    rows["grade"] = np.select([rows["income"] < 42, rows["income"] > top], ["low", "top"], "middle")
    report = evaluate(rows[:600], rows[600:1200], holdout=rows[1200:], protected="sex", outcome="grade")
    assert min(report.figures["auc"], report.figures["f1"]) > 0.95
    assert report.figures["parity_ratio"] < 0.5
    assert "low" not in report.subject.selected


def test_a_continuous_outcome_gets_errors_and_no_odds(loans):
    rows = loans(1800, 6).drop(columns="approved")
    rows["pay"] = rows["income"] + 15 * (rows["sex"] == "man")
    options = {"protected": "sex", "outcome": "pay", "favorable": "low"}
    report = evaluate(rows[:600], rows[600:1200], holdout=rows[1200:], **options)
    assert report.figures["r2"] > 0.95
    assert report.figures["mae"] ** 2 <= report.figures["mse"] < 10
    assert (report.figures["auc"], report.figures["odds_ratio"]) == (None, None)
    assert report.groups["real_rate"].idxmax() == "sex=woman"
    assert report.verdict.parity.status == "missed"
    assert "below the median" in report.to_html()


def test_a_wide_table_is_scored_on_every_column_and_some_pairs(monkeypatch):
    monkeypatch.setattr(shapes, "_MOST_PAIRS", 12)
    real, made = (pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 12))) for seed in (0, 1))
    made[7] += 3
    report = evaluate(real, made)
    assert (len(report.columns), len(report.pairs)) == (12, 12)
    assert report.columns.loc[0, "column"] == 7
    assert "12 of the 66 pairs" in str(report)


def test_a_single_column_and_a_column_left_blank(train):
    report = evaluate(train[["income"]], train[["income"]].assign(income=np.nan))
    assert (report.figures["shape_error"], report.figures["trend_error"]) == (1, None)


def test_a_seed_repeats_the_figures(train, holdout, named):
    first, second = (evaluate(train[:200], train[200:400], holdout=holdout[:200], **named) for _ in range(2))
    assert first.figures == second.figures


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": "gender"}, "no column 'gender'"),
        ({"protected": "sex", "outcome": "sex"}, "both the outcome and protected"),
        ({"outcome": "approved", "favorable": "Yes"}, "'Yes' is not a value of 'approved'"),
        ({"outcome": "income", "favorable": 50}, "'high' or 'low'"),
        ({"favorable": "yes"}, "they need outcome="),
        ({"bins": {"income": [50]}}, "bins are for protected columns"),
        ({"holdout": pd.DataFrame({"sex": ["man"]})}, "holdout: .* lacks .*'job'"),
        ({"holdout": pd.DataFrame(columns=["sex", "job", "income", "debt", "approved"])}, "holdout has no rows"),
    ],
)
def test_bad_arguments_are_named(train, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(train, train, **options)
