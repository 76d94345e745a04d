import time

import numpy as np
import pytest

from synthcity_fairvq.io.models import read_model, write_model
from synthcity_fairvq.table.rows.values import Column

SEX, X = Column("sex", ("m", "f", "x")), Column("x")


def shuffled(values):
    """What a generator that learnt nothing of the outcome would give."""
    return np.column_stack([values[:, :-1], np.random.default_rng(0).permutation(values[:, -1])])


@pytest.fixture(scope="module")
def redrawing(world):
    generated = shuffled(world.draw(4000, 1))
    generated[:1000, -1] = 1
    return world.fit(world.draw(3000, 0), generated)


@pytest.fixture(params=["step", "redrawing"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("fairness", ["demographic_parity", "equalized_odds", "equal_opportunity"])
def test_strength_zero_is_no_fairness(world, either, release, fairness):
    values = world.draw(500, 2)
    assert np.array_equal(release(either, values, fairness, 0), release(either, values, "none"))


def test_a_row_does_not_depend_on_its_batch(world, either, release):
    values = world.draw(20_000, 2)
    women = values[:, 0] == 1
    among_all = release(either, values)[women, -1].mean()
    assert release(either, values[women])[:, -1].mean() == pytest.approx(among_all, abs=0.02)
    one_by_one = [release(either, row[None], seed=seed)[0, -1] for seed, row in enumerate(values[women][:300])]
    assert np.mean(one_by_one) == pytest.approx(among_all, abs=0.08)


def test_a_small_sample_gets_its_rate_with_little_noise(world, redrawing, release):
    values = world.draw(400, 2)
    rates = [release(redrawing, values, "none", seed=seed)[:, -1].mean() for seed in range(20)]
    assert 0 < np.std(rates) < 0.01  # independent draws give 0.02


def test_blanks_stay_blank_and_the_input_is_untouched(world, either, release):
    values = world.draw(200, 2)
    values[::2, -1] = values[::3, :3] = np.nan
    before = values.copy()
    assert np.array_equal(np.isnan(release(either, values)), np.isnan(before))
    assert np.array_equal(values, before, equal_nan=True)
    assert release(either, values[:0]).shape == (0, 5)


def test_a_seed_and_a_saved_file_both_repeat_the_outcomes(world, step, release, tmp_path):
    write_model(step, tmp_path / "step")
    values = world.draw(2000, 2)
    for twin in (read_model(tmp_path / "step"), world.fit(favorable="yes")):
        assert np.array_equal(release(twin, values), release(step, values))


def test_trees_keep_no_real_number(world, step):
    splits = step.scorer._loaded[0].trees_to_dataframe().query("Feature == 'f2'")["Split"].to_numpy(np.float32)
    assert np.isin(splits, world.draw(8000, 1)[:, 2].astype(np.float32)).mean() > 0.9
    assert not np.isin(splits, world.draw(10_000, 0)[:, 2].astype(np.float32)).any()


def test_good_outcomes_are_left_alone(world, release):
    # A pattern that 300 real rows teach poorly, so that the perfect generator does not merely tie with their model.
    real, values = world.draw(300, 0), world.draw(8000, 1)
    for rows in (real, values):
        rows[:, -1] = rows[:, 2] * rows[:, 3] > 0
    step = world.fit(real, values, protected=())
    assert not step.redraws
    assert np.array_equal(release(step, values, "none"), values)


def test_poor_outcomes_are_redrawn_at_the_real_rate(world, redrawing, release):
    released = release(redrawing, shuffled(world.draw(20_000, 2)), "none")
    assert redrawing.redraws
    assert np.corrcoef(released[:, 2], released[:, -1])[0, 1] > 0.5
    assert released[:, -1].mean() == pytest.approx(world.draw(3000, 0)[:, -1].mean(), abs=0.015)


@pytest.mark.parametrize("outcome", [Column("grade", ("c", "b", "a")), Column("limit", step=0.1)])
def test_any_outcome_is_redrawn_with_nothing_protected(make_world, release, outcome):
    world = make_world(outcome)
    real = world.draw(3000, 0)
    step = world.fit(real, shuffled(world.draw(4000, 1)), protected=())
    released = release(step, shuffled(world.draw(20_000, 2)), "none")
    assert np.corrcoef(released[:, 2], released[:, -1])[0, 1] > 0.6
    assert released[:, -1].mean() == pytest.approx(real[:, -1].mean(), rel=0.04)
    with pytest.raises(ValueError, match="needs two"):
        step.check("demographic_parity")


def test_a_column_that_follows_from_the_outcome_is_pointed_out_until_it_is_named(world, release):
    real, generated = world.draw(1500, 0), world.draw(3000, 1)
    for values in (real, generated):
        values[:, 3] = np.abs(values[:, 3]) * values[:, -1]
    assert "'noise' predicts 'loan' almost perfectly" in world.fit(real, generated).notes_for("demographic_parity")[0]
    step = world.fit(real, shuffled(generated), after=[3])
    assert not step.redraws
    assert not any("almost perfectly" in note for note in step.notes_for("demographic_parity"))
    altered = generated * [1, 1, 1, -5, 1]
    assert np.array_equal(release(step, altered)[:, -1], release(step, generated)[:, -1])


def test_a_group_with_no_positives_gets_parity_but_no_measured_odds(world, release):
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        sex, x = rng.choice(3, n, p=[0.45, 0.45, 0.1]), rng.normal(size=n)
        return np.column_stack([sex, x, (sex < 2) & (x > rng.normal(size=n))])

    step = world.fit(draw(2000, 0), draw(5000, 1), columns=(SEX, X), favorable="yes")
    released = release(step, draw(20_000, 2))
    assert released[released[:, 0] == 2, -1].mean() == pytest.approx(0.45, abs=0.08)
    assert "cannot be measured, and is not promised, for sex=x" in step.notes_for("equal_opportunity")[0]


def test_odds_are_refused_when_only_one_group_has_positives(world):
    real = world.draw(500, 0)
    real[real[:, 0] == 1, -1] = 0
    step = world.fit(real, real, favorable="yes")
    step.check("demographic_parity")
    with pytest.raises(ValueError, match="fewer than 10 people with loan=yes"):
        step.check("equalized_odds")


def test_the_group_may_be_the_only_other_column(world, release):
    real, generated = (world.draw(4000, seed)[:, [0, -1]] for seed in (0, 1))
    released = release(world.fit(real, generated, columns=(SEX,)), generated)
    assert released[released[:, 0] == 1, -1].mean() == pytest.approx(real[:, -1].mean(), abs=0.05)


def test_thousands_of_labels_and_empty_columns_are_read(world, release):
    real, generated = world.draw(3000, 0), world.draw(3000, 1)
    for values in (real, generated):
        values[:, 1] = np.random.default_rng(5).permutation(3000)
    generated[:, 3] = np.nan
    step = world.fit(real, generated, columns=(SEX, Column("code", tuple(range(3000))), X, Column("empty")))
    assert release(step, generated)[generated[:, 0] == 1, -1].mean() == pytest.approx(real[:, -1].mean(), abs=0.06)


def test_an_outcome_with_many_classes_keeps_its_rare_ones(make_world, release):
    world = make_world(Column("band", tuple(range(15))))
    step = world.fit(world.draw(800, 0), shuffled(world.draw(1000, 1)))
    assert not step.redraws
    assert set(release(step, world.draw(5000, 2))[:, -1]) == set(range(15))
    assert "rarer ones as a whole" in " ".join(step.notes_for("demographic_parity"))


@pytest.mark.parametrize(("n_rows", "scale", "reason"), [(500, 0, "fewer than two values"), (12, 1, "fewer than 20")])
def test_a_table_with_nothing_to_learn_fits_but_refuses_fairness(world, release, n_rows, scale, reason):
    values = world.draw(n_rows, 0) * [1, 1, 1, 1, scale]
    step = world.fit(values, values)
    assert np.array_equal(release(step, values, "none"), values)
    with pytest.raises(ValueError, match=reason):
        release(step, values)


def test_with_no_time_left_the_step_still_works_and_says_so(world, release):
    step, values = world.fit(deadline=time.monotonic()), world.draw(20_000, 2)
    released = release(step, values)
    assert released[values[:, 0] == 1, -1].mean() == pytest.approx(values[:, -1].mean(), abs=0.04)
    assert "max_seconds" in step.notes_for("demographic_parity")[0]


def test_no_favourable_outcome_is_guessed(redrawing, step):
    assert "is sought for either value of 'loan'" in redrawing.notes_for("equal_opportunity")[0]
    assert step.notes_for("equal_opportunity") == ()


def test_an_unknown_favourable_label_is_refused(world):
    with pytest.raises(ValueError, match=r"'Yes' is not a value of 'loan', which has \['no', 'yes'\]"):
        world.fit(favorable="Yes")
