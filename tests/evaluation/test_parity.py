import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from synthcity_fairvq import evaluate

ROLES = {"protected": "group", "outcome": "ok", "favorable": "yes"}
BY_TEST = make_pipeline(make_column_transformer(("passthrough", ["test"])), LogisticRegression())


def applicants(n, seed, bar=-2.2, direct=0.0):
    """Group B scores 1 lower on the test, and needs `direct` more than the `bar`."""
    rng = np.random.default_rng(seed)
    b = rng.random(n) < 0.4
    test = rng.normal(-1.0 * b, 1).round(2)
    ok = test + rng.normal(0, 0.2, n) > bar + direct * b
    return pd.DataFrame({"group": np.where(b, "B", "A"), "test": test, "ok": np.where(ok, "yes", "no")})


def judged(population=None, **options):
    train, made, holdout = (applicants(n, seed, **population or {}) for seed, n in enumerate((500, 500, 2000)))
    return evaluate(train, made, holdout=holdout, **ROLES | options)


def test_selecting_nearly_everyone_is_inconclusive_and_the_passing_rates_are_given():
    report = judged(estimator=BY_TEST)
    assert report.figures["parity_ratio_low"] > 0.8
    assert report.figures["selection_rate"] > 0.9
    assert report.verdict.parity.status == "inconclusive"
    assert "selection rates of 90% to 95%." in report.verdict.parity.reason


def test_the_users_model_is_judged_at_the_users_rate():
    report, holdout = judged(selection_rate=0.3, estimator=BY_TEST), applicants(2000, 2)
    rates = (holdout["test"].rank(ascending=False) <= 600).groupby(holdout["group"]).mean()
    assert report.figures["parity_ratio"] == pytest.approx(rates["B"] / rates["A"], abs=0.01)
    assert report.figures["blind_parity_ratio"] == report.figures["parity_ratio"]
    assert report.verdict.parity.status == "missed"
    assert "your LogisticRegression that selects 30% of real people" in report.verdict.parity.reason
    assert f"real rows give {report.figures['real_blind_parity_ratio']:.2f})." in report.verdict.parity.reason
    assert not hasattr(BY_TEST[-1], "coef_")
    assert "refused" not in str(report)


def test_a_bare_model_gets_encoded_columns_and_a_wrong_one_is_refused():
    report = judged({"bar": 0}, estimator=LinearSVC())
    assert report.figures["auc"] > 0.98
    assert "one-hot labels" in report.notes[-1]
    with pytest.raises(ValueError, match="must be a classifier, unlike LinearRegression"):
        judged(estimator=LinearRegression())
    with pytest.raises(ValueError, match="estimator failed on the synthetic rows"):
        judged(estimator=LogisticRegression(C=-1))
    with pytest.raises(TypeError, match="must be a scikit-learn model"):
        judged(estimator=LogisticRegression)


@pytest.mark.parametrize(("direct", "status"), [(0, "explained"), (1, "missed")])
def test_only_a_gap_that_the_factors_leave_is_a_miss(direct, status):
    report = judged({"bar": -0.5, "direct": direct}, legitimate="test")
    assert report.figures["parity_ratio_high"] < 0.8
    assert report.verdict.parity.status == status
    assert ("raw ratio does not clear it" in report.verdict.parity.reason) == (direct == 0)


def test_a_known_pay_gap_is_split_into_its_parts():
    rng = np.random.default_rng(0)
    woman = rng.random(2000) < 0.4
    hours = rng.uniform(20, 40, 2000).round(1) + 5 * ~woman
    pay = (100 * hours - 200 * woman + rng.normal(0, 50, 2000)).round()
    rows = pd.DataFrame({"sex": np.where(woman, "F", "M"), "hours": hours, "pay": pay})
    fair = rows.assign(pay=pay + 200 * woman)
    report = evaluate(rows, fair, protected="sex", outcome="pay", favorable="high", legitimate="hours")
    real, made = (report.gaps.set_index("rows").loc[side] for side in ("real", "synthetic"))
    assert real["raw"] == pytest.approx(pay[woman].mean() - pay[~woman].mean(), abs=1)
    assert real["explained"] == pytest.approx(100 * (hours[woman].mean() - hours[~woman].mean()), abs=10)
    assert real["low"] < -200 < real["high"] < real["low"] + 15
    assert made["remaining"] == pytest.approx(0, abs=10)
    assert "legitimate factors explain" in report.to_html()


def test_a_factor_that_is_the_group_explains_nothing():
    train, made, holdout = (applicants(400, k, bar=0).assign(site=lambda rows: rows["group"] + "!") for k in range(3))
    parity = evaluate(train, made, holdout=holdout, legitimate="site", **ROLES).verdict.parity
    assert parity.status == "inconclusive"
    assert "give the group away" in parity.reason


def test_impact_ratios_are_given_by_column_and_by_crossing_with_counts_and_unknowns():
    cells = [("F", "x", 200, 80), ("F", "y", 100, 20), ("M", "x", 200, 100), ("M", "y", 100, 60), ("M", "z", 10, 10)]
    rows = pd.DataFrame(
        [(sex, race, int(k < hired)) for sex, race, n, hired in [*cells, (None, "x", 30, 6)] for k in range(n)],
        columns=["sex", "race", "merit"],
    ).eval("hired = merit")
    train, holdout = rows, rows.sample(frac=1, random_state=0, ignore_index=True)
    report = evaluate(train, rows, holdout=holdout, protected=["sex", "race"], outcome="hired", favorable=1)
    table = report.impact.query("trained_on == 'synthetic' and blind").set_index(["by", "category"])
    assert table.loc["sex", "assessed"].to_dict() == {"F": 300, "M": 310, "(unknown)": 30}
    assert table.loc[("sex", "F"), "impact_ratio"] == pytest.approx((100 / 300) / (170 / 310))
    crossed = table.loc["sex × race"]
    assert crossed["impact_ratio"].dropna().to_dict() == pytest.approx(
        {"F, x": 2 / 3, "F, y": 1 / 3, "M, x": 5 / 6, "M, y": 1}
    )
    assert crossed.loc["M, z", ["assessed", "selected", "rate"]].tolist() == [10, 10, 1]


def test_a_pipeline_that_ends_in_xgboost_takes_a_text_outcome():
    model = make_pipeline(make_column_transformer(("passthrough", ["test"])), XGBClassifier(n_estimators=10))
    assert judged({"bar": 0}, estimator=model).figures["auc"] > 0.97


def test_a_group_of_few_people_with_many_rows_is_uncertain():
    def draw(seed):
        people = applicants(1500, seed, bar=-1).assign(id=lambda rows: rows.index + 10_000 * seed)
        few = people[people["group"] == "B"][:25]
        return pd.concat([people[people["group"] == "A"], *[few] * 30], ignore_index=True)

    report = evaluate(draw(0), draw(1), holdout=draw(2), entity="id", **ROLES)
    rates = report.decisions.query("trained_on == 'synthetic' and blind").set_index("group")
    assert (rates["high"] - rates["low"])["group=B"] == pytest.approx(2 * 1.96 * 0.5 / 25**0.5, abs=0.06)


def test_gaps_that_cancel_between_departments_are_a_miss():
    def draw(seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"group": rng.choice(["A", "B"], 1500), "dept": rng.choice(["x", "y"], 1500)})
        rows["test"], favoured = rng.normal(size=1500).round(2), (rows["group"] == "A") == (rows["dept"] == "x")
        return rows.assign(ok=np.where(rows["test"] > np.where(favoured, -0.84, 0.84), "yes", "no"))

    report = evaluate(draw(0), draw(1), holdout=draw(2), legitimate="dept", **ROLES)
    assert report.figures["conditional_parity_ratio"] == pytest.approx(0.2 / 0.8, abs=0.06)
    assert report.verdict.parity.status == "missed"


def test_the_rule_is_missed_if_a_linear_model_misses_it():
    """Both groups are approved as often, but one in the middle of its scores, which no line can pick out."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        b, test = rng.random(1500) < 0.5, rng.uniform(-1, 1, 1500)
        ok = np.where(b, abs(test) < 0.3, test > 0.4)
        return pd.DataFrame({"group": np.where(b, "B", "A"), "test": test + 2 * b, "ok": np.where(ok, "yes", "no")})

    report = evaluate(draw(0), draw(1), holdout=draw(2), selection_rate=0.3, **ROLES)
    assert min(report.figures["parity_ratio_low"], report.figures["blind_parity_ratio_low"]) > 0.8
    assert report.figures["linear_blind_parity_ratio_high"] < 0.8
    assert report.verdict.parity.status == "missed"
    assert "Only a linear model" in report.verdict.parity.reason
