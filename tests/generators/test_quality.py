"""What a fully trained FairDiffuseVQVAE has learnt, against the table's true distribution."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from synthcity_fairvq import FairDiffuseVQVAE


@pytest.fixture(scope="module")
def plain(model):
    return model.sample(10_000, random_state=1, fairness="none")


def approval(rows):
    return (rows.approved == "yes").groupby(rows.sex).mean()


def test_columns_keep_their_distributions(plain, loans):
    for name in ("age", "income", "gains", "rate"):
        assert ks_2samp(plain[name].dropna(), loans[name].dropna()).statistic < 0.03, name
    for name in ("sex", "region", "has_loan", "approved"):
        shares = plain[name].value_counts(normalize=True) - loans[name].value_counts(normalize=True)
        assert shares.abs().max() < 0.02, name
    assert (plain.gains == 0).mean() == pytest.approx((loans.gains == 0).mean(), abs=0.015)


def test_relations_are_kept(plain, loans):
    assert plain.age.corr(plain.income) == pytest.approx(loans.age.corr(loans.income), abs=0.05)
    assert (plain.rate.notna() == plain.has_loan).all()
    assert (approval(plain) - approval(loans)).abs().max() < 0.04


def test_no_row_is_copied(plain, loans):
    assert len(plain[plain.has_loan].merge(loans)) == 0


def test_parity_is_the_default_and_changes_only_the_outcome(model, plain, loans):
    fair = model.sample(10_000, random_state=1)
    pd.testing.assert_frame_equal(fair.drop(columns="approved"), plain.drop(columns="approved"))
    assert (fair.approved == "yes").mean() == pytest.approx((loans.approved == "yes").mean(), abs=0.02)
    assert approval(fair).min() / approval(fair).max() > 0.8 > 0.4 > approval(plain).min() / approval(plain).max()


def test_a_model_trained_on_fair_rows_treats_real_groups_alike(model, unseen_loans):
    def features(rows):
        return np.c_[rows.age, rows.income, rows.sex == "man"]

    def parity(strength):
        rows = model.sample(10_000, random_state=1, strength=strength)
        said = LogisticRegression(max_iter=500).fit(features(rows), rows.approved).predict(features(unseen_loans))
        rates = approval(unseen_loans.assign(approved=said))
        return rates.min() / rates.max()

    none, half, full = parity(0), parity(0.5), parity(1)
    assert none < half < full
    assert none < 0.4
    assert full > 0.8


def test_other_columns_follow_a_given_label_or_number(model):
    island = model.sample(1000, random_state=0, given={"region": " island"})
    assert island.income.mean() == pytest.approx(20 + 0.6 * 44.5 + 5.6 + 40, abs=8)
    for age in (25, 65):
        rows = model.sample(1000, random_state=0, given={"age": age, "sex": "woman", "region": "north"})
        assert rows.income.mean() == pytest.approx(20 + 0.6 * age, abs=2.5)
        assert rows.income.std() == pytest.approx(5, abs=2)


def test_a_blank_can_be_given(model):
    rows = model.sample(200, random_state=0, given={"rate": None})
    assert rows.rate.isna().all()
    assert not rows.has_loan.any()


def test_complete_fills_gaps_from_the_rest_of_the_row(model, unseen_loans):
    truth = unseen_loans[:1000].set_axis(range(7000, 8000))
    filled = model.complete(truth.drop(columns="income").assign(age=truth.age.where(truth.index % 2 == 0)))
    assert filled.age.notna().all()
    kept = ["sex", "region", "gains", "has_loan", "approved"]
    pd.testing.assert_frame_equal(filled[kept], truth[kept])
    # One draw from the true conditional misses by √2 × 5, and one from the column alone by about 17.
    assert (filled.income - truth.income)[::2].std() < 9


def test_a_consensus_of_draws_is_the_closer_guess(model, unseen_loans):
    truth = unseen_loans[:400]
    one, many = (model.complete(truth.drop(columns="income"), draws=k, random_state=0).income for k in (1, 9))
    assert (many - truth.income).std() < 0.85 * (one - truth.income).std()


def test_complete_leaves_only_what_is_blank_by_nature(model, unseen_loans):
    rows = unseen_loans[:300].assign(rate=np.nan)
    assert model.complete(rows, random_state=0).rate.notna().equals(rows.has_loan)
    assert model.complete(rows.drop(columns="has_loan"), random_state=0).rate.notna().mean() > 0.97


def test_a_rare_condition_is_met_at_the_full_count(model):
    rows = model.sample(3000, random_state=0, where=[("age", ">", 68), ("sex", "!=", "man")])
    assert len(rows) == 3000
    assert set(zip(rows.age, rows.sex, strict=True)) == {(69, "woman")}
    assert rows.income.median() == pytest.approx(20 + 0.6 * 69, abs=4)


def test_guidance_pushes_rows_further_along_the_condition(loans):
    """With one code, the tokens say nothing of the given age, and all of its effect is the refiner's to scale."""
    config = {"n_codes": 1, "trees": False}  # the trees would restore the effect that guidance takes away
    model = FairDiffuseVQVAE(random_state=0, verbose=False, config=config).fit(loans[["age", "income"]][:1500])
    none, usual, strong = (model.sample(2000, given={"age": 25}, guidance=w).income.mean() for w in (0, 1, 2))
    assert strong + 2 < usual < none - 2


def test_an_exclusive_or_is_learnt_among_noise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((3000, 10)) < 0.5, columns=list("abcdefghij"))
    table["xor"] = (table.a ^ table.b) ^ (rng.random(3000) < 0.02)
    rows = FairDiffuseVQVAE(random_state=0, verbose=False).fit(table).sample(3000)
    assert (rows.xor == (rows.a ^ rows.b)).mean() > 0.92


def test_columns_after_the_outcome_follow_its_change(loans):
    rng = np.random.default_rng(0)
    table = loans[["sex", "age", "income", "approved"]][:2000].copy()
    table["paid_out"] = np.where(table.approved == "yes", rng.uniform(50, 90, 2000), 0).round()
    with pytest.raises(ValueError, match=r"determined exactly by 'paid_out'.*after_outcome"):
        FairDiffuseVQVAE().fit(table.assign(paid_out=table.paid_out > 0), protected="sex", outcome="approved")
    model = FairDiffuseVQVAE(random_state=0, verbose=False)
    rows = model.fit(table, protected="sex", outcome="approved", after_outcome="paid_out").sample(4000)
    assert ((rows.paid_out > 0) == (rows.approved == "yes")).mean() > 0.99
    assert approval(rows).min() / approval(rows).max() > 0.75


def test_the_covariance_of_a_short_wide_table_does_not_tell_who_was_in_it():
    rng = np.random.default_rng(0)
    people = (rng.normal(size=(400, 4)) @ rng.normal(size=(4, 60)) + rng.normal(size=(400, 60))).round(3)
    rows = FairDiffuseVQVAE(random_state=0, epochs=2, verbose=False).fit(pd.DataFrame(people[:200])).sample(3000)
    closeness = -EmpiricalCovariance().fit(rows.to_numpy()).mahalanobis(people)
    assert roc_auc_score(np.arange(400) < 200, closeness) < 0.6


def test_complete_is_fair_only_when_asked(model, unseen_loans):
    def women_approved(rows):
        return (rows.approved[rows.sex == "woman"] == "yes").mean()

    rows, overall = unseen_loans.drop(columns="approved"), (unseen_loans.approved == "yes").mean()
    assert women_approved(model.complete(rows, random_state=0)) == pytest.approx(women_approved(unseen_loans), abs=0.03)
    fair = model.complete(rows, fairness="demographic_parity", random_state=0)
    assert women_approved(fair) == pytest.approx(overall, abs=0.04)


def test_a_default_selection_rate_can_be_set_aside(model):
    aimed = copy.deepcopy(model)
    aimed.set_sampling(selection_rate=0.8)
    plain = model.sample(500, random_state=0)
    assert not aimed.sample(500, random_state=0).equals(plain)
    assert aimed.sample(500, random_state=0, selection_rate=False).equals(plain)
