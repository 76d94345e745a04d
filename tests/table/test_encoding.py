"""From `Values` to the networks' codes and scores, and back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthcity_fairvq.neural.encoding import Encoding
from synthcity_fairvq.table.disclosure.quantiles import Quantiles
from synthcity_fairvq.table.rows.values import Column, TrainingRows

N = 5000


def round_trip(columns, *cells):
    rng, values = np.random.default_rng(0), np.column_stack(cells).astype(float)
    n = len(values)
    encoding = Encoding.fit(TrainingRows(columns, values, np.arange(n), np.zeros(n, bool), 5), rng)
    return encoding, encoding.decode(*encoding.encode(values, rng), rng)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(-(10**6), 10**6) | st.integers(0, 5), min_size=1, max_size=200), st.sampled_from([1, 100]))
def test_quantiles_give_back_common_numbers_and_keep_the_rest_on_their_grid(whole, per_unit):
    numbers = np.array(whole) / per_unit
    quantiles = Quantiles.fit(numbers, 1 / per_unit, 5)
    back = quantiles.numbers(quantiles.ranks(numbers, np.random.default_rng(0)))
    common = (numbers[:, None] == numbers).sum(1) >= 5
    assert np.array_equal(back[common], numbers[common])
    assert np.array_equal(back, (back * per_unit).round() / per_unit)
    assert numbers.min() <= back.min() <= back.max() <= numbers.max()


def test_quantiles_give_back_every_number_between_their_round_ends():
    numbers = np.sort(np.random.default_rng(0).lognormal(10, 1, 500).round(2))
    quantiles = Quantiles.fit(numbers, 0.01, 5)
    assert np.array_equal(quantiles.numbers(quantiles.ranks(numbers, np.random.default_rng(0)))[1:-1], numbers[1:-1])
    assert not np.isin(numbers, np.r_[quantiles.low, quantiles.high]).any()


def test_one_persons_repeated_value_is_not_kept():
    numbers = np.r_[np.linspace(0, 1, 200), [0.123456] * 30]
    quantiles = Quantiles.fit(numbers, 0, 5, np.r_[np.arange(200), [200] * 30])
    assert 0.123456 not in np.r_[quantiles.low, quantiles.high]


def test_a_bin_holds_several_people_however_many_rows_each_has():
    salaries = np.random.default_rng(0).uniform(20_000, 90_000, 100)
    assert len(Quantiles.fit(salaries.repeat(12), 0, 5, np.arange(100).repeat(12)).low) == 20


def test_spikes_placeholders_and_gaps_come_back_exactly():
    rng = np.random.default_rng(1)
    hours = rng.choice([40, -999, np.nan, 0], N, p=[0.45, 0.03, 0.1, 0.42])
    hours = np.where(hours == 0, rng.uniform(1, 80, N).round(1), hours)
    _, back = round_trip((Column("hours", step=0.1),), hours)
    special = np.isin(hours, [40, -999]) | np.isnan(hours)
    assert np.array_equal(back[special, 0], hours[special], equal_nan=True)
    assert np.abs(back[~special, 0] - hours[~special]).max() < 1


def test_an_amount_that_repeats_another_column_does_so_exactly():
    rng = np.random.default_rng(1)
    bill, other = rng.lognormal(8, 1, (2, N)).round()
    in_full = rng.random(N) < 0.3
    columns = tuple(Column(name, step=1) for name in ("other", "bill", "paid"))
    encoding, back = round_trip(columns, other, bill, np.where(in_full, bill, (bill * rng.random(N)).round()))
    assert [coder.sources for coder in encoding.coders] == [(), (), (1,)]
    assert (back[in_full, 1] == back[in_full, 2]).mean() > 0.995


def test_thousands_of_labels_share_few_codes_and_keep_their_shares():
    labels = np.random.default_rng(1).zipf(1.2, 10 * N) % 3000
    encoding, back = round_trip((Column("code", labels=tuple(range(3000))),), labels)
    assert encoding.sizes == (128,)
    assert np.array_equal(back[labels == 1, 0], labels[labels == 1])
    assert np.mean(back < 500) == pytest.approx(np.mean(labels < 500), abs=0.01)


def test_rare_values_of_a_short_list_have_no_code_but_keep_their_shares():
    rng, grades = np.random.default_rng(0), np.arange(30.0) ** 2
    cells = grades.repeat([30_000, *[280] * 27, 6, 6])
    n = len(cells)
    rows = TrainingRows((Column("grade", step=1),), cells[:, None], np.arange(n), np.zeros(n, bool), 5)
    encoding = Encoding.fit(rows, rng, ample=300)
    assert encoding.sizes == (2,)
    values, counts = np.unique(encoding.decode(*encoding.encode(rows.values, rng), rng), return_counts=True)
    assert values.tolist() == grades.tolist()
    assert counts[:-2] == pytest.approx([30_000, *[280] * 27], rel=0.1)


def test_one_persons_number_between_two_round_ones_is_not_kept():
    numbers = np.r_[np.linspace(1, 900, 500).round(2), np.repeat([1000.0, 2000.0], 22), 1371.53]
    quantiles = Quantiles.fit(numbers, 0.01, 5)
    assert 1371.53 not in np.r_[quantiles.low, quantiles.high]
    assert (quantiles.low[-2], quantiles.high[-2]) == (1000.01, 1200)


def test_a_spike_that_is_a_tiny_share_of_a_long_column_stays_exact():
    rng = np.random.default_rng(0)
    numbers = np.r_[rng.uniform(0, 10_000, 100_000).round(2), [5000.0] * 60]
    quantiles = Quantiles.fit(numbers, 0.01, 5)
    assert (quantiles.numbers(quantiles.ranks(numbers, rng)) == 5000).sum() == (numbers == 5000).sum()


def test_a_number_beyond_the_last_bin_has_a_rank_of_one_and_no_more():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        numbers = rng.lognormal(3, 2, 600).round()
        assert 0.999 < Quantiles.fit(numbers, 1, 5).ranks(numbers.max(keepdims=True) + 1, rng)[0] <= 1
