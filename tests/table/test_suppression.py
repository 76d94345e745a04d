"""Rare labels and extreme values appear nowhere."""

import pickle

import numpy as np
import pandas as pd
import pytest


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
