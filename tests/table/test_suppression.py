"""Rare labels and extreme values appear nowhere."""

import pickle

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.table import Quantiles


@pytest.fixture
def planted(rng):
    n = 400
    frame = pd.DataFrame(
        {
            "job": rng.choice(["cook", "vet"], n).astype(object),
            "salary": rng.normal(50_000, 5000, n).round(2),
            "children": rng.integers(4, size=n),
            "born": pd.Timestamp("1970-01-01") + pd.to_timedelta(rng.integers(9000, size=n), "D"),
        }
    )
    frame.loc[:3, ["job", "salary", "children", "born"]] = (
        "astronaut",
        98_765_432.1,
        987_654,
        pd.Timestamp("1899-07-23"),
    )
    return frame.assign(level=pd.Categorical(frame.job.str.upper()), pay=frame.salary.map("{:.2f}".format))


def test_planted_values_appear_nowhere(planted, fit, rng, tmp_path, caplog):
    table, rows = fit(planted)
    output = table.decode(rows.values, rng)
    shown = [
        output.to_csv(),
        output.level.dtype,
        table,
        table.roles.to_csv(),
        table.rules,
        table.domains(),
        caplog.text,
    ]
    haystack = repr(shown).encode() + pickle.dumps((table, rows)) + (tmp_path / "table").read_bytes()
    numbers = [98_765_432.1, 987_654, pd.Timestamp("1899-07-23").timestamp()]
    needles = [b"astronaut", b"ASTRONAUT", b"1899-", *(str(int(number)).encode() for number in numbers)]
    needles += [np.array(number, dtype).tobytes() for number in numbers for dtype in ("<f8", ">f8")]
    assert [needle for needle in needles if needle in haystack] == []
    assert output.notna().all(axis=None)
    assert table.suppressed_labels("job") == table.suppressed_labels("children") == 1
    assert "rare labels 2" in caplog.text


def test_bounds_are_round_numbers_inside_the_fifth_values_and_nothing_piles_on_them(fit, rng):
    numbers = np.sort(rng.normal(size=100))
    table, rows = fit(pd.DataFrame({"x": numbers}))
    low, high = table.domains()["x"].bounds
    assert (low, high) == (rows.values.min(), rows.values.max()) == (round(low, 2), round(high, 2))
    assert numbers[4] < low < numbers[5]
    assert numbers[-6] < high < numbers[-5]
    assert len(np.unique(rows.values)) == 100
    np.testing.assert_array_equal(rows.values[5:-5, 0], numbers[5:-5])


def test_a_rare_code_among_few_numbers_is_withheld(fit):
    _, rows = fit(pd.DataFrame({"x": [1, 2, 99] * 30 + [77]}))
    assert set(rows.values[:, 0]) == {1, 2, 99}


def test_sparse_amounts_are_not_taken_for_rare_codes(fit):
    _, rows = fit(pd.DataFrame({"x": np.r_[np.zeros(500), np.arange(20) + 0.5]}))
    assert np.count_nonzero(rows.values) == 20


def test_thresholds_and_holdouts_count_people(fit, rng):
    person = np.arange(100).repeat(10)
    frame = pd.DataFrame({"who": person, "job": np.where(person < 4, "spy", "cook"), "pay": person + 0.5})
    table, rows = fit(frame, entity="who")
    assert table.domains()["job"].labels == ("cook",)
    assert table.domains()["pay"].bounds == (5, 95)
    assert rows.held_out.sum() == 200
    assert not set(person[rows.held_out]) & set(person[~rows.held_out])


@pytest.mark.parametrize(("n", "held_out"), [(10, 2), (1000, 150), (5000, 500), (60_000, 4000)])
def test_the_holdout_is_a_tenth_or_more_of_a_small_table_within_limits(n, held_out, fit):
    assert fit(pd.DataFrame({"x": np.arange(n) % 2}))[1].held_out.sum() == held_out


def test_a_column_that_few_people_fill_is_left_blank(fit, rng, caplog):
    table, rows = fit(pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5, 5.5, 6.5] + [np.nan] * 94}))
    assert table.decode(rows.values, rng).x.isna().all()
    assert "the output is empty" in caplog.text


def test_common_labels_keep_their_shares_beside_many_rare_ones(fit, rng):
    chances = 1 / np.arange(1, 5001)
    frame = pd.DataFrame({"x": rng.choice([f"k{i}" for i in range(5000)], 20_000, p=chances / chances.sum())})
    table, rows = fit(frame)
    shares = table.decode(rows.values, rng).x.value_counts(normalize=True)
    real = frame.x.value_counts() / len(frame)
    assert shares.drop("(other)").to_dict() == pytest.approx(real[real >= 5 / len(frame)].to_dict())


def test_min_count_of_one_withholds_nothing_and_quiet_says_nothing(planted, fit, rng, caplog):
    table, rows = fit(planted, min_count=1, quiet=True, rules=False)
    pd.testing.assert_frame_equal(table.decode(rows.values, rng), planted)
    assert not caplog.text


def test_reading_clips_nothing_and_marks_labels_that_are_not_kept(planted, fit):
    table, _ = fit(planted, rules=False)
    assert table.read(planted)[0, :3].tolist() == [2, 98_765_432.1, 987_654]


def test_a_level_that_no_one_holds_goes_like_one_that_few_hold(fit, rng):
    levels = ["none", "rare", "low", "high"]
    table, rows = fit(pd.DataFrame({"x": pd.Categorical(["low", "high"] * 200 + ["rare"], levels, ordered=True)}))
    assert table.decode(rows.values, rng).x.dtype == pd.CategoricalDtype(["low", "high"], ordered=True)


def test_rare_labels_are_pooled_and_lend_their_outcomes_to_no_other(fit, rng):
    labels = np.r_[["flu"] * 800, ["hiv"] * 12, [f"rare {k // 2}" for k in range(188)]]
    frame = pd.DataFrame({"dx": labels, "died": np.char.startswith(labels, "rare") & (rng.random(1000) < 0.8)})
    table, rows = fit(frame, rules=False)
    deaths = table.decode(rows.values, rng).groupby("dx").died.agg(["size", "sum"])
    assert deaths.T.to_dict("list") == {"(other)": [188, frame.died.sum()], "flu": [800, 0], "hiv": [12, 0]}


def test_a_heavy_tail_keeps_its_mean(fit):
    amounts = (np.random.default_rng(seed).lognormal(8, 1.5, 1000).round(2) for seed in range(15))
    kept = [fit(pd.DataFrame({"x": each}))[1].values.mean() / each.mean() for each in amounts]
    assert np.median(kept) == pytest.approx(1, abs=0.02)


def test_one_dominant_person_moves_nothing_and_the_loss_is_announced(fit, rng, caplog):
    others = rng.lognormal(8, 1, 999).round(2)
    rich, richer = (fit(pd.DataFrame({"x": np.r_[others, top]}))[1].values for top in (3e6, 9e9))
    assert np.array_equal(rich, richer)
    assert "'x' (about 40% lower)" in caplog.text
    assert "'x' (over half lower)" in caplog.text


def test_round_amounts_stay_as_common_as_they_were(rng):
    amounts = rng.lognormal(10.8, 0.5, 2000).round(2)
    amounts[:800] = amounts[:800].round(-2)
    drawn = Quantiles.fit(amounts, 0.01, 5).numbers(rng.random(20_000))
    assert (drawn % 100 == 0).mean() == pytest.approx(0.4, abs=0.03)


def test_prices_that_end_in_99_still_do(rng):
    drawn = Quantiles.fit((rng.integers(3, 900, 500) + 0.99).round(2), 0.01, 5).numbers(rng.random(5000))
    assert ((drawn * 100).round() % 100 == 99).mean() > 0.97


def test_the_notices_name_a_column_that_loses_a_label_or_most_of_its_cells(fit, rng, caplog):
    fit(pd.DataFrame({"died": ["Y"] * 4 + ["N"] * 496, "postcode": [f"LS{k // 2} {k % 7}AB" for k in range(500)]}))
    assert "other labels of 'died'" in caplog.text
    assert "Most of 'postcode' (100%) is lost" in caplog.text
