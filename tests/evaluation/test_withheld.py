"""Columns that protection changes: the facts of a second kind of person, and labels that few people share."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import evaluate
from synthcity_fairvq.evaluation import privacy_figures
from synthcity_fairvq.table import fit_table

MIXED = {"salary", "hired", "rate", "fare"}


@pytest.fixture(scope="module")
def rides():
    """Training rows, the same as a fit protects them, and held-out rows. Twelve drivers serve all the customers."""
    rng, n = np.random.default_rng(0), 700
    drivers = pd.DataFrame(
        {
            "driver_id": [f"D-{k:04}" for k in range(12)],
            "driver_sex": ["F"] * 5 + ["M"] * 7,
            "salary": rng.integers(280, 690, 12) * 100 + 37,
            "hired": pd.Timestamp("2005-01-03") + pd.to_timedelta(7 * rng.integers(800, size=12), "D"),
            "rate": rng.uniform(20, 90, 12).round(2),
        }
    )
    real = drivers.iloc[rng.integers(12, size=n)].reset_index(drop=True)
    real = real.assign(hours=rng.integers(1, 9, n), miles=rng.normal(30, 5, n).round(1), tip=rng.choice(["y", "n"], n))
    real["customer_id"], real["age"] = 1000 + np.arange(n) // 2, rng.integers(18, 80, n // 2).repeat(2)
    real["fare"] = (real["hours"] * real["rate"]).round(2)
    table, rows = fit_table(real[:500], rng=rng, quiet=True)
    return real[:500], table.decode(rows.values, rng), real[500:]


def test_mixing_is_no_loss_and_no_drivers_fact_is_shown(rides):
    train, made, holdout = rides
    report = evaluate(train, made, holdout=holdout)
    assert report.verdict.fidelity.status == "faithful", report.verdict.fidelity
    assert report.figures["detection_auc"] < 0.6
    [note] = [note for note in report.notes if note.startswith("Left out of the fidelity")]
    assert all(f"“{name}”" in note for name in (*MIXED, "driver_id"))
    assert {each.name for each in report.profiles} == set(report.columns["column"]) == {"hours", "miles", "tip", "age"}
    assert MIXED.isdisjoint({*report.pairs["first"], *report.pairs["second"]})


def test_mixing_excuses_no_other_damage(rides):
    train, made, _ = rides
    damaged = made.drop(columns="hired").assign(salary=np.nan, fare=made["fare"].to_numpy()[::-1])
    report = evaluate(train, damaged)
    assert {("hired",), ("salary",)} <= set(report.losses["columns"])
    assert {"fare", "rate", "hours"} in map(set, report.losses.query("kind == 'rule'")["columns"])
    said = " ".join(report.losses["sentence"])
    assert not any(cell in said for name in ("salary", "hired", "rate") for cell in train[name].astype(str))


def test_a_group_of_drivers_is_counted_in_drivers(rides):
    train, made, _ = rides
    cut = int(np.sort(train["salary"].unique())[5] + 1)
    report = evaluate(train, made, protected=["driver_sex", "salary"], bins={"salary": [cut]})
    sizes = train.groupby(["driver_sex", train["salary"] > cut])["driver_id"].agg(["nunique", "size"])
    assert sorted(report.groups["real_rows"].dropna()) == sorted(sizes.query("nunique >= 5")["size"])


def test_a_column_that_is_suppressed_on_both_sides_is_not_passed_in_silence(loans, named):
    real, holdout = (loans(300, seed).drop(columns="debt") for seed in (0, 1))
    real, holdout = (rows.assign(income=(rows["income"] * 3).round().astype(int)) for rows in (real, holdout))
    verdict = evaluate(real, real, holdout=holdout, roles={"income": "category"}, min_count=6, **named).verdict
    assert verdict.accuracy.status == "inconclusive"
    assert "denied most of “income”" in verdict.accuracy.reason
    assert "Most of “income” is suppressed" in verdict.fidelity.reason


def test_the_interval_of_memorisation_is_as_wide_as_chance(loans):
    found = pd.DataFrame(privacy_figures(loans(150, k), loans(300, 50 + k), loans(50, 99 + k)) for k in range(8))
    margin = found["memorised_high"] - found["memorised"]
    assert 0.5 < (found["memorised"] / margin * 1.96).std() < 1.6
