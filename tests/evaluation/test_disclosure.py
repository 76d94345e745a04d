import io

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.evaluation import evaluate, privacy_figures
from synthcity_fairvq.evaluation.metrics import distances


@pytest.fixture(scope="module")
def train(loans):
    return loans(1200, 0)


@pytest.fixture(scope="module")
def holdout(loans):
    return loans(600, 1)


def coarse(n, seed):
    """So few combinations that every row has twins."""
    return pd.DataFrame(np.random.default_rng(seed).choice(list("abc"), (n, 3)), columns=list("xyz"))


def test_fresh_rows_score_as_the_holdout_does(loans, train, holdout):
    found = privacy_figures(train, loans(1200, 2), holdout)
    assert found["memorised"] == pytest.approx(0, abs=0.15)
    assert found["membership_auc"] == pytest.approx(0.5, abs=0.05)
    assert found["dcr"] == pytest.approx(found["holdout_dcr"], rel=0.15)
    assert found["nndr"] == pytest.approx(found["holdout_nndr"], rel=0.15)
    assert found["copies"] < 0.01


def test_a_copy_is_found_behind_a_changed_outcome(train, holdout):
    found = privacy_figures(
        train, train.sample(frac=1, random_state=0).assign(approved="no"), holdout, outcome="approved"
    )
    assert (found["copies"], found["dcr"], found["nndr"]) == (1, 0, 0)
    assert min(found["memorised"], found["membership_auc"]) > 0.99


def test_a_copy_is_found_behind_what_follows_from_the_outcome(train, holdout):
    rng = np.random.default_rng(0)
    real, held, made = (rows.assign(paid=rng.random(len(rows))) for rows in (train[:300], holdout[:150], train[:300]))
    told = {"outcome": "approved", "after_outcome": ["paid"]}
    assert privacy_figures(real, made, held, **told)["copies"] == 1
    assert evaluate(real, made, provenance=told).figures["copies"] == 1


def test_a_copy_is_found_after_a_trip_through_csv(train):
    exact = train.assign(debt=np.random.default_rng(0).random(len(train)))
    assert privacy_figures(exact, pd.read_csv(io.StringIO(exact.to_csv(index=False))))["copies"] > 0.99


def test_near_copies_are_signs_of_copying(train, holdout):
    report = evaluate(train, train.assign(income=train["income"] + 0.01), holdout=holdout)
    assert report.figures["copies"] < 0.01
    assert report.verdict.copying.status == "signs found"


def test_copies_are_signs_even_without_a_holdout(train):
    assert evaluate(train, train).verdict.copying.status == "signs found"


def test_a_handful_of_rows_cannot_clear_a_generator(loans, train, holdout):
    assert evaluate(train[:80], loans(80, 2), holdout=holdout[:20]).verdict.copying.status == "inconclusive"


def test_serial_keys_are_no_sign_but_scattered_numbers_are(loans, train):
    for keys, share in ((np.arange(1200), 0), (np.arange(1200) * 7919, 1)):
        found = privacy_figures(train.assign(key=keys), loans(1200, 2).assign(key=keys), roles={"key": "identifier"})
        assert found["rare_values"] == share


def test_reused_identifiers_are_signs_of_copying(loans, train, holdout):
    emails = [f"person{k}@example.org" for k in range(1800)]
    report = evaluate(
        train.assign(email=emails[:1200]),
        loans(1200, 2).assign(email=emails[:1200]),
        holdout=holdout.assign(email=emails[1200:]),
    )
    assert (report.figures["rare_values"], report.figures["holdout_rare_values"]) == (1, 0)
    assert "email" in report.verdict.copying.reason
    assert "example.org" not in str(report)


@pytest.mark.parametrize("n_shared", [60, 600])
def test_a_holdout_that_overlaps_is_not_used(loans, train, holdout, n_shared):
    tainted = pd.concat([holdout[n_shared:], train[:n_shared]], ignore_index=True)
    assert privacy_figures(train, loans(300, 2), tainted)["memorised"] is None


def test_natural_duplicates_are_neither_overlap_nor_copying():
    report = evaluate(coarse(1000, 0), coarse(1000, 1), holdout=coarse(300, 2))
    assert report.figures["copies"] == report.figures["holdout_copies"] == 1
    assert report.figures["memorised"] == pytest.approx(0, abs=0.1)
    assert report.verdict.copying.status == "no sign"


@pytest.mark.parametrize("seed", range(4))
def test_some_natural_duplicates_are_not_overlap(loans, seed):
    rows = loans(1000, seed).round({"income": 0, "debt": 1})
    found = privacy_figures(rows[:800], rows[:50], rows[800:].reset_index(drop=True))
    assert found["holdout_copies"] > 0.02


def test_overlap_among_duplicates_shows_in_the_index():
    train = coarse(1000, 0)
    assert privacy_figures(train, coarse(100, 1), train.sample(200, random_state=0))["memorised"] is None


def test_a_holdout_with_the_same_people_is_not_used(train, holdout):
    real = train.assign(person=np.arange(1200) // 2)
    for first, usable in ((0, False), (600, True)):
        found = privacy_figures(real, real, holdout.assign(person=first + np.arange(600) // 2), entity="person")
        assert (found["memorised"] is not None) == usable


def test_a_few_twins_across_the_split_are_not_overlap(loans, train, holdout):
    alike = pd.concat([holdout[:52], train[:3]], ignore_index=True)
    assert privacy_figures(train[:220], loans(50, 2), alike)["memorised"] is not None


def test_a_key_that_joins_only_some_rows_refuses_no_holdout():
    """One person has several rows, and strangers with neither pay nor debt share that person's key with each other."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pay": rng.lognormal(10, 1, 500), "debt": rng.lognormal(8, 1, 500)}).round(2)
    rows = rows.assign(job=rng.choice(list("abcdef"), 500), hours=rng.integers(10, 60, 500))
    rows.loc[:7, ["pay", "debt"]] = 20000.55, 3000.21
    rows.loc[rng.random(500) < 0.08, ["pay", "debt"]] = 0
    assert privacy_figures(rows[:400], rows[:50], rows[400:])["memorised"] is not None


def test_people_who_were_found_on_both_sides_are_named_by_their_key(train):
    patients = train[["sex", "approved"]][:200].assign(patient_id=[f"P{k:04}" for k in range(200)])
    visits = pd.concat([patients] * 3, ignore_index=True).assign(debt=train["debt"])
    reason = evaluate(visits[:500], visits[:50], holdout=visits[500:], outcome="approved").verdict.accuracy.reason
    assert "going by “patient_id” (split the table by person" in reason


def test_a_holdout_from_a_later_period_tests_models_and_accuses_nobody(loans):
    real, fresh, later = (
        loans(400, seed).assign(day=np.random.default_rng(seed).integers(*days, 400))
        for seed, days in enumerate([(0, 800), (0, 800), (800, 999)])
    )
    report = evaluate(real, fresh, holdout=later, outcome="approved")
    assert report.verdict.copying.status == "not assessed"
    assert "it differs in “day”" in report.verdict.copying.reason
    assert (report.figures["memorised"], report.figures["detection_auc"]) == (None, None)
    assert report.figures["auc"] > 0.8
    assert evaluate(real, real, holdout=later).verdict.copying.status == "signs found"


def test_searching_in_blocks_changes_nothing(loans, train, holdout, monkeypatch):
    whole = privacy_figures(train, loans(300, 2), holdout)
    monkeypatch.setattr(distances, "_CELLS_AT_ONCE", 2_000)
    assert privacy_figures(train, loans(300, 2), holdout) == pytest.approx(whole)


def test_copies_are_found_among_hundreds_of_labels(loans):
    rows = loans(3000, 0).assign(town=[f"t{k % 300}" for k in range(3000)])
    found = privacy_figures(rows[:2400], rows[:500], rows[2400:], roles={"town": "category"})
    assert found["memorised"] > 0.99
    assert found["dcr"] == 0 < found["holdout_dcr"]


def people(n, rng):
    facts = {"age": rng.integers(18, 90, n), "job": rng.choice(list("abcdef"), n)}
    return pd.DataFrame(facts).assign(pay=rng.lognormal(10, 1, n).round(2), weight=rng.normal(70, 9, n).round(1))


def repeated(rows, times):
    return rows.loc[rows.index.repeat(times)].reset_index(drop=True)


def with_copies(fresh, copies):
    return pd.concat([copies, fresh[len(copies) :]], ignore_index=True)


@pytest.mark.parametrize("seed", range(3))
def test_chance_is_judged_by_people_and_not_by_their_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    train, holdout = (repeated(people(n, rng), 15) for n in (240, 60))
    fresh = evaluate(train, people(2000, rng), holdout=holdout)
    assert fresh.verdict.copying.status == "inconclusive"  # 240 people, where 3,600 would have been enough
    assert fresh.figures["detectable_leak"] > 0.1
    assert fresh.risks[["people", "controls"]].drop_duplicates().to_numpy().tolist() == [[240, 60]]
    assert "of the 240 training people" in evaluate(train, train, holdout=holdout).verdict.copying.reason


def test_duplicates_that_are_declared_different_people_hide_no_copy():
    rng = np.random.default_rng(0)
    train, holdout = (repeated(people(n, rng), 6) for n in (200, 50))
    assert evaluate(train, train, holdout=holdout, entity=False).verdict.copying.status == "signs found"
    assert evaluate(train, people(500, rng), holdout=holdout, entity=False).verdict.copying.status == "no sign"


@pytest.fixture(scope="module")
def dealt():
    """Training, fresh and held-out rows."""
    rng = np.random.default_rng(0)
    return [people(n, rng).assign(debt=rng.lognormal(8, 1, n).round(2)) for n in (2000, 2000, 500)]


@pytest.fixture(scope="module")
def clean(dealt):
    train, fresh, holdout = dealt
    return evaluate(train, fresh, holdout=holdout)


def test_a_leak_of_the_stated_size_is_found(dealt, clean):
    train, fresh, holdout = dealt
    n = round(clean.figures["detectable_leak"] * len(train))
    assert clean.verdict.copying.status == "no sign"
    assert f"near copies of {n} people" in clean.verdict.copying.reason
    assert 5 < n < 60
    leaky = evaluate(train, with_copies(fresh, train[:n].assign(age=train["age"] + 1)), holdout=holdout)
    assert leaky.verdict.copying.status == "signs found"


@pytest.mark.parametrize("column", ["job", "pay"])
def test_a_few_copies_are_found_behind_a_replaced_cell(dealt, column):
    train, fresh, holdout = dealt
    copies = train[:60].assign(**{column: fresh[column]})
    assert evaluate(train, with_copies(fresh, copies), holdout=holdout).verdict.copying.status == "signs found"


def test_copied_outliers_are_found(dealt):
    train, fresh, holdout = dealt
    copies = train.nlargest(15, "pay").eval("pay = pay * 1.01")
    assert "Among the outliers" in evaluate(train, with_copies(fresh, copies), holdout=holdout).verdict.copying.reason


def test_a_generator_that_favours_common_rows_is_not_accused(dealt):
    train, _, holdout = dealt
    rng = np.random.default_rng(1)
    typical = people(60_000, rng).query("35 < age < 55 and 65 < weight < 75 and 10_000 < pay < 30_000")[:2000]
    report = evaluate(train, typical.assign(debt=rng.lognormal(8, 0.3, 2000).round(2)), holdout=holdout)
    assert report.figures["dcr"] < 0.8 * report.figures["holdout_dcr"]
    assert report.verdict.copying.status == "no sign"


@pytest.mark.parametrize("has_holdout", [True, False])
def test_a_few_real_names_are_a_sign_but_namesakes_are_not(dealt, has_holdout):
    rng = np.random.default_rng(0)
    train, fresh, holdout = (
        rows.assign(name=[f"P{k}" for k in rng.integers(200_000, size=len(rows))]) for rows in dealt
    )
    options = {"holdout": holdout if has_holdout else None, "roles": {"name": "text"}, "entity": False}
    namesakes = evaluate(train, fresh, **options)
    assert namesakes.figures["rare_values"] > 0
    assert namesakes.verdict.copying.status == ("no sign" if has_holdout else "not assessed")
    fresh.loc[:59, "name"] = train["name"][:60]
    assert "reappear in “name”" in evaluate(train, fresh, **options).verdict.copying.reason


def test_risks_follow_the_share_of_people_copied(dealt, clean):
    train, fresh, holdout = dealt
    none = clean.risks.set_index("attack")
    half, whole = (evaluate(train, with_copies(fresh, train[:n]), holdout=holdout).risks for n in (1000, 2000))
    assert none.index.tolist() == ["singling out", "linkability", "attribute inference"]
    assert (none["low"] == 0).all()
    assert (none["high"] < 0.1).all()
    assert half["risk"].between(0.3, 0.55).all()
    assert ((half["low"] < half["risk"]) & (half["risk"] < half["high"])).all()
    assert (whole["risk"] > 0.9).all()


def test_risks_show_which_group_was_copied(loans, train, holdout):
    synthetic = pd.concat([train.query("sex == 'woman'"), loans(1200, 2).query("sex == 'man'")])
    risks = evaluate(train, synthetic, holdout=holdout, protected="sex").risks
    assert (risks.loc[risks["group"].str.contains("woman"), "low"] > 0.3).tolist() == [True] * 3
    assert (risks.loc[risks["group"].str.contains(r"\bman"), "low"] == 0).tolist() == [True] * 3


def test_no_risk_rests_on_a_few_people_even_by_subtraction(train, holdout):
    label = "<b>x</b>"
    train, holdout = (rows.replace({"woman": label}) for rows in (train, holdout))
    train.loc[:39, "sex"], holdout.loc[:1, "sex"] = "other", "other"
    report = evaluate(train, train, holdout=holdout, protected="sex")
    counts = report.risks.query("attack == 'linkability'").set_index("group")[["people", "controls"]]
    assert counts.loc["(everyone)"].tolist() == counts.drop("(everyone)").sum().tolist() == [1160, 598]
    page = report.to_html()
    assert "&lt;b&gt;x" in page[page.index("Risk by group") :]
    assert label not in page


def test_risks_need_a_holdout(train):
    report = evaluate(train[:200], train[200:400])
    assert report.risks.empty
    assert "Not assessed. They need a usable holdout" in report.to_html()


def test_one_column_can_only_be_singled_out(train, holdout):
    report = evaluate(train[["income"]], train[["income"]][:1], holdout=holdout[["income"]])
    assert report.risks["attack"].tolist() == ["singling out"]


@pytest.fixture(scope="module")
def small(dealt):
    """Training, fresh and held-out rows, with names."""
    rng = np.random.default_rng(1)
    names = lambda n: ["{} {}".format(*map("".join, rng.choice(list("abcdefghik"), (2, 7)))).title() for _ in range(n)]  # noqa: E731
    return [rows[:n].assign(name=names(n)) for rows, n in zip(dealt, (600, 600, 150), strict=True)]


def copying(train, synthetic, holdout):
    return evaluate(train, synthetic, holdout=holdout).verdict.copying


def test_real_names_are_found_though_the_holdout_has_none(small):
    train, fresh, holdout = small
    assert "reappear in “name”" in copying(train, fresh.assign(name=train.name), holdout.drop(columns="name")).reason
    assert copying(train, fresh, holdout.drop(columns="name")).status == "no sign"


def test_real_names_are_found_in_another_spelling_or_column(small):
    train, fresh, holdout = small
    respelt = " " + train.name.str.upper().str.replace(" ", "  ")
    assert "reappear in “name”" in copying(train, fresh.assign(name=respelt), holdout).reason
    assert "reappear in “who”" in copying(train, fresh.drop(columns="name").assign(who=train.name), holdout).reason
    harmless = copying(train, fresh.assign(row=fresh.index), holdout)
    assert harmless.status == "no sign"
    assert "“row”" in harmless.reason


@pytest.mark.parametrize(
    ("n", "status", "words"), [(5, "signs found", "of 5 training"), (1, "inconclusive", "of fewer than 5 training")]
)
def test_a_few_verbatim_people_never_pass(small, n, status, words):
    train, fresh, holdout = small
    for rows in (with_copies(fresh, train.nlargest(n, "pay")), repeated(train[:n], 100)):
        found = copying(train, rows, holdout)
        assert found.status == status
        assert f"{words} people appear verbatim" in found.reason


def test_a_few_repeated_people_never_pass_where_some_rows_match_by_chance(dealt):
    train, fresh, holdout = (rows[["age", "job", "weight"]] for rows in dealt)
    assert "of 5 training people" in copying(train, repeated(train.nlargest(5, "weight"), 300), holdout).reason
    assert "verbatim" not in copying(train, fresh, holdout).reason


@pytest.mark.parametrize("n", [60, 600])
def test_a_holdout_that_was_trained_on_hides_no_copy(small, n):
    train, fresh, holdout = (rows.drop(columns="name") for rows in small)
    copies = pd.concat([train[: n * 4 // 5], holdout[: n // 5]]).eval("age = age + 1")
    found = copying(train, with_copies(fresh, copies), holdout)
    assert found.status == "signs found"
    assert "training people are closely matched" in found.reason
    assert "holdout seems to have been trained on" in found.reason


@pytest.mark.parametrize("layout", ["C{:05}", "{:05}"])
def test_serial_keys_held_as_text_are_no_sign(small, layout):
    keys = [layout.format(k) for k in np.random.default_rng(0).permutation(750)]
    own = keys[:600], sorted(keys)[:600], keys[600:]
    assert copying(*(rows.assign(customer_id=k) for rows, k in zip(small, own, strict=True))).status == "no sign"


def test_long_numbers_are_searched_whatever_their_role(small):
    numbers = np.split(np.random.default_rng(0).integers(10**8, 10**9, 1350), [600, 1200])
    train, fresh, holdout = (rows.assign(acct=own) for rows, own in zip(small, numbers, strict=True))
    assert "reappear in “acct”" in copying(train, fresh.assign(acct=train.acct), holdout).reason
    assert copying(train, fresh, holdout).status == "no sign"
