import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio, equalized_odds_ratio

from synthcity_fairvq.evaluation import downstream_ratios
from synthcity_fairvq.evaluation.metrics.ratios import Decisions, Rates, Ratio


def interval(hits, totals, repeats=1):
    return Ratio((Rates(np.array(hits), np.array(totals), repeats),)).interval(np.random.default_rng(0))


def test_ratios_are_fairlearns():
    rng = np.random.default_rng(0)
    group, truth = rng.integers(3, size=2000), rng.random(2000) < 0.4
    said = rng.random(2000) < 0.15 + 0.1 * group + 0.3 * truth
    decisions = Decisions.count(group, truth, said, 3)
    assert decisions.parity.value == pytest.approx(demographic_parity_ratio(truth, said, sensitive_features=group))
    assert decisions.odds.value == pytest.approx(equalized_odds_ratio(truth, said, sensitive_features=group))


def test_interval_covers_the_true_ratio_about_95_times_in_100():
    rng = np.random.default_rng(1)
    bounds = np.array([interval(rng.binomial([300, 500], [0.2, 0.4]), [300, 500]) for _ in range(300)])
    assert 0.92 <= ((bounds[:, 0] <= 0.5) & (bounds[:, 1] >= 0.5)).mean() <= 0.98


def test_noise_among_many_equal_groups_does_not_miss_the_rule():
    rng = np.random.default_rng(2)
    hits = rng.binomial(100, 0.2, size=(30, 12))
    assert (hits.min(axis=1) / hits.max(axis=1)).mean() < 0.6
    assert min(interval(row, [100] * 12)[1] for row in hits) > 0.8


def test_no_selection_in_a_small_group_is_not_certainty():
    low, high = interval([0, 40], [20, 1000])
    assert low == 0
    assert high > 0.8


def test_repeated_rows_of_one_person_do_not_narrow_the_interval():
    assert interval([200, 400], [1000, 1000], repeats=10) == pytest.approx(interval([20, 40], [100, 100]))


def test_a_group_without_positives_is_left_out_of_the_odds_only():
    group, truth = np.repeat([0, 1], 100), np.arange(200) < 50
    decisions = Decisions.count(group, truth, np.arange(200) % 2 == 0, 2)
    assert (decisions.parity.value, decisions.odds.value) == (1, None)


@pytest.fixture(scope="module")
def arrays():
    rng = np.random.default_rng(3)
    group, merit = rng.integers(2, size=2000), rng.random(2000)
    return np.column_stack([group, merit]), group, merit


def test_downstream_ratios_find_a_planted_gap(arrays):
    features, group, merit = arrays
    biased, fair = merit > np.where(group, 0.4, 0.8), merit > 0.5
    found = downstream_ratios(features, biased, features, biased, group, categorical=[True, False])
    assert found["parity_ratio"] == pytest.approx(1 / 3, abs=0.05)
    assert downstream_ratios(features, fair, features, biased, group)["parity_ratio"] > 0.9


@pytest.mark.parametrize("label", [True, False])
def test_one_decision_for_everyone_has_no_ratio(arrays, label):
    features, group, merit = arrays
    found = downstream_ratios(features, np.full(2000, label), features, merit > 0.5, group)
    assert (found["parity_ratio"], found["odds_ratio"]) == (None, None)


def test_a_tiny_group_is_counted_not_scored(arrays):
    features, _, merit = arrays
    found = downstream_ratios(features, merit > 0.5, features, merit > 0.5, [None] * 3 + ["many"] * 1997)
    assert found == {"parity_ratio": None, "odds_ratio": None, "unmeasured_groups": 1}


def test_mismatched_arrays_are_refused(arrays):
    features, group, merit = arrays
    with pytest.raises(ValueError, match="same columns"):
        downstream_ratios(features, merit > 0.5, features[:, :1], merit > 0.5, group)
