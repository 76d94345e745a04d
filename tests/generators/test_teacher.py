"""What the trees pass on from a small table, and what they do not."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.table import fit_table
from synthcity_fairvq.trees import fit_chain, teacher_rows


def taught(frame):
    rng = np.random.default_rng(0)
    table, rows = fit_table(frame, rng=rng, rules=False)
    return table.decode(teacher_rows(fit_chain(table, rows, (), rng), table, rows, rng).values, rng)


def test_one_strong_relation_among_many_weak_columns_is_kept_and_no_other_is_invented():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"q{k}": rng.choice(["yes", "no"], 400) for k in range(40)})
    frame["echo"] = frame.q7.where(rng.random(400) < 0.9, "no")
    related = (taught(frame) == "yes").corr().where(~np.eye(41, dtype=bool))
    assert related.echo.q7 == pytest.approx((frame == "yes").corr().echo.q7, abs=0.02)
    assert related.drop(index="echo", columns="echo").abs().max(axis=None) < 0.07


def test_a_gap_between_groups_survives_beside_a_stronger_effect(loans):
    def gap(rows):
        rows = rows[rows.region != " island"]
        return (rows.income - 0.6 * rows.age).groupby(rows.sex).mean().diff().iloc[-1]

    assert gap(taught(loans[:500])) == pytest.approx(gap(loans[:500]), rel=0.2)


def test_no_real_amount_is_drawn_back(loans):
    frame = loans[:300].assign(income=np.random.default_rng(0).lognormal(11, 0.5, 300).round(2))
    assert taught(frame).income.isin(frame.income).mean() < 0.001


def test_what_varies_within_people_is_judged_by_their_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"patient_id": np.arange(30).repeat(60), "dose": rng.uniform(0, 10, 1800).round(1)})
    frame["response"] = (frame.dose / 2 + rng.normal(0, 2, 1800)).round(2)
    rows = taught(frame)
    assert rows.dose.corr(rows.response) == pytest.approx(frame.dose.corr(frame.response), abs=0.08)


def test_each_of_a_hundred_labels_keeps_its_level():
    rng = np.random.default_rng(0)
    job = rng.integers(100, size=4000)
    frame = pd.DataFrame(
        {"job": [f"job {k}" for k in job], "pay": rng.normal(50, 10, 100)[job] + rng.normal(size=4000)}
    )
    assert taught(frame).groupby("job").pay.mean().corr(frame.groupby("job").pay.mean()) > 0.97
