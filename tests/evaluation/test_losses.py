import pickle
import re
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import evaluate


def stays(n, seed, *, nights=1.0, days=5, slope=0.3):
    """People enter on the first `days` of a week. One in a hundred has the dates the wrong way round."""
    rng = np.random.default_rng(seed)
    entered = pd.Timestamp("2018-01-01") + pd.to_timedelta(7 * rng.integers(99, size=n) + rng.choice(days, n), "D")
    length = np.ceil(nights * rng.lognormal(2, 0.6, n)) * np.where(rng.random(n) < 0.01, -1, 1)
    income = rng.normal(size=n)
    rent = 0.8 * income + 0.6 * rng.normal(size=n)
    bail = 0.8 * (1 - slope) * income + slope * rent + 0.6 * rng.normal(size=n)
    return pd.DataFrame(
        {"entered": entered, "left": entered + pd.to_timedelta(length, "D"), "charge": rng.choice(list("aabc"), n)}
    ).assign(income=(50 + 9 * income).round(1), rent=(800 + 150 * rent).round(), bail=(5000 + 900 * bail).round())


def swapped(rows, share):
    some = rows.index < share * len(rows)
    return rows.assign(entered=rows.entered.mask(some, rows.left), left=rows.left.mask(some, rows.entered))


def shuffled(rows, name):
    return rows.assign(**{name: np.random.default_rng(0).permutation(rows[name])})


def status(report):
    return report.verdict.fidelity.status


@pytest.fixture(scope="module")
def real():
    return stays(1200, 0)


@pytest.fixture(scope="module")
def fresh():
    return stays(1200, 1)


def test_fresh_rows_and_copies_are_faithful(real, fresh):
    for rows in (fresh, real):
        report = evaluate(real, rows)
        assert (status(report), len(report.losses)) == ("faithful", 0)
    assert list(report.losses) == ["kind", "columns", "sentence", "real", "synthetic", "intended"]


@pytest.mark.parametrize(
    ("plant", "kind", "words"),
    [
        (lambda t: t.drop(columns="rent"), "column", "“rent” is absent"),
        (lambda t: t.assign(charge=None), "column", "“charge” is emptied"),
        (lambda t: t.assign(rent=t.rent.mask(t.index % 4 == 0)), "column", "“rent” has more missing values"),
        (lambda t: t.assign(rent=t.index + 10**6), "column", "“rent” is replaced"),
        (lambda t: t.assign(rent="K-" + t.index.astype(str)), "column", "“rent” is replaced: .* numbers"),
        (lambda t: t.assign(charge="K-" + t.index.astype(str)), "column", "“charge” is replaced"),
        (lambda t: t.assign(rent=t.rent + 90), "column", "“rent” is shifted"),
        (lambda t: shuffled(t, "bail"), "relation", "“bail”.* is weakened.*The same goes for “bail”"),
        (lambda t: t.assign(bail=10_000 - t.bail), "relation", "“bail”.* is reversed"),
        (
            lambda t: t.assign(charge=t.charge.sort_values().to_numpy()[t.rent.argsort().argsort()]),
            "relation",
            "invented",
        ),
        (lambda t: swapped(t, 0.31), "rule", "“entered” is not after “left”. That is broken .* 3[12]% of synthetic"),
        (lambda t: stays(len(t), 1, nights=1.6), "gap", "The gap from “entered” to “left”"),
        (lambda t: stays(len(t), 1, days=7), "weekday", "Saturday or Sunday in almost no real rows"),
        (lambda t: stays(len(t), 1, slope=-0.25), "slope", "“bail” on “rent” has changed sign"),
    ],
)
def test_each_loss_is_named_first(real, fresh, plant, kind, words):
    report = evaluate(real, plant(fresh))
    assert (status(report), report.losses.kind[0]) == ("distorted", kind)
    assert re.search(words, report.verdict.fidelity.reason)
    assert kind != "column" or len(report.losses) == 1


def test_a_column_of_several_numbers_is_one_loss(real, fresh):
    real = real.assign(pressure=(real.rent // 7).astype(int).astype(str) + "/" + real.income.astype(int).astype(str))
    report = evaluate(real, fresh.assign(pressure="X" + fresh.index.astype(str) + "q"))
    assert report.losses.sentence.tolist() == ["“pressure” is replaced: it no longer holds numbers."]


def test_a_trifle_is_no_loss_however_sure(loans):
    real, made = (loans(40_000, seed)[["income", "debt"]] for seed in (0, 1))
    assert status(evaluate(real, made.assign(income=made.income + 1.2))) == "faithful"


def test_few_rows_are_inconclusive_unless_the_loss_is_plain(real, fresh):
    assert status(evaluate(real[:60], fresh[:60])) == "inconclusive"
    assert status(evaluate(real, fresh[:20])) == "inconclusive"
    assert status(evaluate(real[:60], fresh[:60].assign(rent=0))) == "distorted"


def test_identifiers_alone_are_not_assessed():
    rows = pd.DataFrame({"email": [f"p{k}@example.org" for k in range(200)]})
    assert status(evaluate(rows, rows)) == "not assessed"


def test_a_table_with_none_of_the_columns_is_refused(real):
    with pytest.raises(ValueError, match=r"synthetic: .* lacks"):
        evaluate(real, real.add_prefix("other "))


@pytest.mark.parametrize(("n_people", "expected"), [(130, "faithful"), (40, "inconclusive")])
def test_people_are_counted_and_not_rows(n_people, expected):
    def visits(seed):
        people = stays(n_people, seed).assign(patient_id=[f"P{seed}{k:04}" for k in range(n_people)])
        return people.loc[people.index.repeat(15)].reset_index(drop=True)

    assert status(evaluate(visits(2), visits(3))) == expected


def towns(seed):
    """Most towns are rare. Each lies in one of forty counties, which sets its prices."""
    rng = np.random.default_rng(seed)
    town = rng.geometric(1 / 120, 1500)
    price = (town % 40 % 7 + rng.normal(0, 2, 1500)).round(2)
    names = pd.DataFrame({"town": town, "county": town % 40}).astype(str)
    letters = str.maketrans("0123456789", "abcdefghij")
    return names.apply(lambda digits: digits.str.translate(letters)).assign(price=price)


def test_suppression_is_no_loss():
    real = towns(0)
    rare = real.town.map(real.town.value_counts()) < 5
    capped = real.assign(price=real.price.clip(*real.price.sort_values().iloc[[5, -6]]))
    others = real.town[~rare].sample(len(real), replace=True, random_state=0).to_numpy()
    assert rare.mean() > 0.2
    assert status(evaluate(real, towns(1))) == "faithful"
    for stand_in in ("(other)", None):
        assert status(evaluate(real, capped.assign(town=real.town.mask(rare, stand_in)))) == "faithful"
    redrawn = capped.assign(town=real.town.mask(rare, others))
    assert status(evaluate(real[["town", "price"]], redrawn[["town", "price"]])) == "faithful"


def test_many_small_labels_add_up():
    real, made = (towns(seed)[["county", "price"]] for seed in (0, 1))
    assert "is weakened" in evaluate(real, shuffled(made, "price")).verdict.fidelity.reason
    skewed = made.sample(len(made), replace=True, weights=1 + 2 * (made.county.str[-1] < "f"), random_state=0)
    assert "“county” is shifted" in evaluate(real, skewed).verdict.fidelity.reason


def test_a_measurement_taken_for_an_identifier_is_found_by_its_relations():
    rng = np.random.default_rng(0)
    branches = rng.integers(100, 800, 1200)
    firms = pd.DataFrame({"branches": branches, "assets": branches * 10**9 + rng.integers(10**11, size=1200)})
    real, fresh = firms[:600], firms[600:]
    made = fresh.assign(assets=rng.integers(10**11, 10**12, 600))
    reason = evaluate(real, made).verdict.fidelity.reason
    assert "“assets” was taken for an identifier" in reason
    assert not re.search(r"\d{6}", reason)
    assert status(evaluate(real, fresh)) == status(evaluate(real, made, roles={"assets": "identifier"})) == "faithful"


def test_a_deliberate_change_is_shown_as_such(loans, named):
    real, fair = loans(1500, 0, gap=3), loans(1500, 1, gap=0)
    report = evaluate(real, fair, altered=True, **named)
    assert status(report) == "faithful"
    assert report.losses.intended.all()
    assert {"sex", "approved"} in map(set, report.losses["columns"])
    assert "on purpose" in report.verdict.fidelity.reason
    unstated = evaluate(real, fair, **named)
    assert status(unstated) == "distorted"
    assert "altered=True" in unstated.verdict.fidelity.reason


def test_fairness_excuses_no_destroyed_outcome_though_every_column_is_a_proxy(loans, named):
    real, made = (loans(1500, seed).drop(columns="debt") for seed in (0, 1))
    real, made = (rows.assign(income=rows.income + 8 * (rows.sex == "man")) for rows in (real, made))
    for destroyed in (shuffled(made, "approved"), made.assign(approved="yes")):
        report = evaluate(real, destroyed, altered=True, **named)
        assert status(report) == "distorted"
        assert report.losses["columns"][0] == ("approved",)


def test_the_page_lists_losses_as_text_and_gives_nobody_away(real, fresh):
    name, label = "<b>charge</b>", "<script>alert(1)</script>"
    real, made = (rows.replace({"a": label}).rename(columns={"charge": name}) for rows in (real, fresh))
    real.loc[0, [name, "income"]] = "Zanzibar", 987654.0
    real.loc[1, "left"] = pd.Timestamp("2087-03-05")
    made[name], made["income"] = np.where(made.index % 9, label, "Zanzibar"), 987654.0
    report = evaluate(real, made.assign(left=made.left + pd.Timedelta(weeks=1)))
    page = re.sub(r"base64,[^\"]+", "", replace(report, profiles=()).to_html())
    assert {"column", "gap"} <= set(report.losses.kind)
    assert all(escape(sentence) in page for sentence in report.losses.sentence)
    assert not re.search("<script|<b>|Zanzibar|987,?654|2087", page)
    assert b"Zanzibar" not in pickle.dumps(report)


def test_a_share_of_fewer_than_min_count_people_is_not_shown(real, fresh):
    ordered = real.assign(left=real.entered + (real.left - real.entered).abs())[:300]
    loss = evaluate(swapped(ordered, 0.01), swapped(fresh, 0.4)).losses.query("kind == 'rule'").iloc[0]
    assert loss.real == 0
    assert "almost no real rows" in loss.sentence


@pytest.mark.parametrize("gap", [1.3, -1.3])
def test_fairness_excuses_no_wider_gap(gap):
    def hires(seed, gap):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"sex": rng.choice(["F", "M"], 1500), "score": rng.normal(size=1500).round(2)})
        return rows.assign(hired=1.5 * rows.score + np.where(rows.sex == "M", gap, -gap) > rng.logistic(size=1500))

    report = evaluate(hires(0, 0.3), hires(1, gap), protected="sex", outcome="hired", favorable=True, altered=True)
    assert status(report) == "distorted"
    assert "wider gap between groups" in report.verdict.fidelity.reason
    assert "on purpose" not in report.verdict.fidelity.reason


def test_a_vanished_label_and_impossible_numbers_count_in_few_rows():
    real, made = (stays(3000, seed)[["charge", "income"]] for seed in (0, 1))
    few = real.index < 45
    reason = evaluate(real.assign(charge=real.charge.mask(few, "d")), made).verdict.fidelity.reason
    assert re.search("“d” in [12]% of real rows and almost no synthetic rows", reason)
    reason = evaluate(real, made.assign(income=made.income.mask(few, -400))).verdict.fidelity.reason
    assert "far outside the real range in almost no real rows" in reason
    assert status(evaluate(real.assign(charge=real.charge.mask(real.index < 8, "d")), made)) == "faithful"


def test_a_large_share_of_few_people_is_not_called_almost_none(real, fresh):
    reason = evaluate(real[:24].assign(ward=["u"] * 20 + ["v"] * 4), fresh.assign(ward="v")).verdict.fidelity.reason
    assert "fewer than 5 people" in reason
    assert not re.search("(almost no|nearly all) real", reason)


def test_each_table_needs_a_hundred_people(real, fresh):
    assert [status(evaluate(real, fresh[:n])) for n in (99, 100)] == ["inconclusive", "faithful"]
    assert status(evaluate(real[:99], fresh)) == "inconclusive"
