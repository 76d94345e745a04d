import numpy as np
import pytest

from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.io.models import read_model, write_model
from synthcity_fairvq.table.rows.values import Column, TrainingRows

SEX, RACE = Column("sex", ("f", "m")), Column("race", ("a", "b", "c", "d"))


def fit(columns, values, bins=None, people=None):
    values = np.array(values, dtype=float).reshape(len(values), -1)
    people = np.arange(len(values)) if people is None else people
    rows = TrainingRows(tuple(columns), values, people, np.zeros(len(values), dtype=bool), 5)
    return Groups.fit(rows, range(len(columns)), bins)


def repeated(counts):
    return [cells for cells, n in counts.items() for _ in range(n)]


@pytest.fixture(scope="module")
def crossed():
    counts = {(0, 0): 300, (1, 0): 400, (1, 1): 240, (0, 1): 20, (0, 2): 18, (0, 3): 2, (1, 2): 12, (1, 3): 8}
    return fit([SEX, RACE], repeated(counts))


def test_nothing_protected_is_one_group():
    groups = fit([], np.zeros((50, 1)))
    assert groups.names == ("everyone",)
    assert groups.of(np.zeros((3, 1))).tolist() == [0, 0, 0]


def test_blanks_are_a_group():
    groups = fit([SEX], repeated({0: 200, 1: 100, np.nan: 100}))
    assert groups.names == ("sex=f", "sex=m", "sex=(blank)")
    assert groups.shares("real").tolist() == [0.5, 0.25, 0.25]
    assert groups.shares({None: 1, "f": 3}).tolist() == [0.75, 0, 0.25]
    assert groups.notes == ()


def test_small_combinations_are_pooled_with_their_like_first(crossed):
    assert crossed.names[3:] == ("sex=f, race=(others)", "sex=(others), race=(others)")
    assert crossed.shares("real").tolist() == [0.3, 0.4, 0.24, 0.04, 0.02]
    assert "pooled" in crossed.notes[0]


def test_every_row_lands_in_a_group(crossed):
    unseen = np.array([[0, 4], [0, np.nan], [1, 4], [2, 0]])
    assert crossed.of(unseen).tolist() == [3, 3, 4, 4]
    assert crossed.of(np.empty((0, 2))).tolist() == []


def test_a_value_of_one_person_is_never_named_however_many_rows_they_have():
    values = repeated({1: 300, 2: 100, 7777: 60})
    groups = fit([Column("code", step=1)], values, people=np.arange(460).clip(max=400))
    assert groups.names == ("code=1", "code=2")
    assert groups.of(np.array([[7777.0]])).tolist() == [0]
    assert "nothing is promised" in groups.notes[0]
    assert "7777" not in repr(groups)


def test_rare_numbers_that_are_many_together_form_an_unnamed_group():
    groups = fit([Column("code", step=1)], repeated({1: 300, 2: 100, 7: 3, 8: 3, 9: 3}))
    assert groups.names == ("code=1", "code=2", "code=(rare)")


def test_many_values_give_a_bounded_number_of_groups():
    values = np.random.default_rng(0).geometric(0.01, 30_000).clip(max=999)
    groups = fit([Column("town", tuple(range(1000)))], values)
    assert 20 < len(groups.names) <= 64
    assert groups.names[-1] == "town=(others)"


def test_given_bins_hold_their_lower_edge():
    groups = fit([Column("age", step=1)], np.repeat(np.arange(18, 80), 10), bins={0: [25, 65]})
    assert groups.names == ("age=under 25", "age=25 to under 65", "age=65 or more")
    assert groups.of(np.array([[24.0], [25], [65], [200]])).tolist() == [0, 1, 2, 2]
    assert groups.shares({"under 25": 1, "age=65 or more": 1}).tolist() == [0.5, 0, 0.5]


def test_bins_that_were_not_given_are_shown():
    groups = fit([Column("age", step=1)], np.repeat(np.arange(20, 81), 10))
    assert groups.shares("real") == pytest.approx(0.25, abs=0.02)
    assert "under 35; 35 to under 50" in groups.notes[0]


@pytest.mark.parametrize("spike", [0, 1000])
def test_a_number_that_is_mostly_one_value_still_has_two_groups(spike):
    assert len(fit([Column("gain", step=1)], [spike] * 900 + list(range(100, 900, 8))).names) == 2


@pytest.mark.parametrize(
    ("column", "bins", "message"),
    [(SEX, [1], "categories"), (Column("x"), [2, 1], "rising"), (Column("x"), 3, "list"), (Column("x"), [], "list")],
)
def test_bad_bins_are_refused(column, bins, message):
    with pytest.raises(ValueError, match=message):
        fit([column], [0, 1] * 50, bins={0: bins})


def test_shares_of_several_columns_take_tuples_or_names(crossed):
    assert crossed.shares({("m", "b"): 1, "sex=f, race=(others)": 1}).tolist() == [0, 0, 0.5, 0.5, 0]
    assert crossed.shares("uniform").tolist() == [0.2] * 5


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("equal", "'real', 'uniform'"),
        ({"f": 1}, "The groups are"),
        ({("f", "c"): 1}, "not a group of its own"),
        ({("f", "a"): -1}, "0 or more"),
        ({("f", "a"): np.nan}, "0 or more"),
        ({}, "above 0"),
    ],
)
def test_bad_shares_are_refused(crossed, spec, message):
    with pytest.raises(ValueError, match=message):
        crossed.shares(spec)


def test_groups_survive_saving(crossed, tmp_path):
    write_model(crossed, tmp_path / "groups")
    loaded = read_model(tmp_path / "groups")
    assert loaded.names == crossed.names
    assert loaded.of(np.array([[0.0, 2], [1, 1]])).tolist() == [3, 2]
