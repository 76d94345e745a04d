"""Lookups, skipped questions, clusters, and strong relations among weak ones."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.table import fit_table


def noise(rng, n, width):
    return pd.DataFrame({f"noise {k}": rng.choice(list("abcde"), n) for k in range(width)})


def test_a_strong_relation_survives_in_a_wide_table_and_follows_what_is_given(fit, generator, rng):
    frame = noise(rng, 300, 30).assign(damage=rng.choice(["heavy", "light", "scratch"], 300))
    frame["fraud"] = rng.random(300) < np.where(frame.damage == "heavy", 0.7, 0.05)
    model, heavy = fit(frame, generator), frame.damage == "heavy"
    rows = model.sample(4000)
    assert rows.fraud[rows.damage == "heavy"].mean() == pytest.approx(frame.fraud[heavy].mean(), abs=0.05)
    assert model.sample(1000, given={"damage": "heavy"}).fraud.mean() == pytest.approx(
        frame.fraud[heavy].mean(), abs=0.1
    )
    given = model.sample(1000, given={"fraud": True})
    assert (given.damage == "heavy").mean() == pytest.approx(heavy[frame.fraud].mean(), abs=0.1)


def test_one_shared_postcode_does_not_scramble_a_lookup(synthesize, rng):
    code = rng.integers(150, size=3000)
    town = np.where((code == 0) & (rng.random(3000) < 0.5), 1, code // 2)
    frame = pd.DataFrame({"area": [f"area {k}" for k in code], "town": [f"town {k}" for k in town]})
    rows = synthesize(frame, 10_000)
    assert set(map(tuple, rows.to_numpy())) == set(map(tuple, frame.to_numpy()))


def test_those_who_skip_a_page_tick_nothing_on_it(synthesize, rng):
    asked = rng.random(800) < 0.88
    shares = np.linspace(0.04, 0.6, 20)
    ticks = {f"use {k}": np.where(asked & (rng.random(800) < share), "x", None) for k, share in enumerate(shares)}
    frame = noise(rng, 800, 5).assign(car=asked, **ticks)
    rows = synthesize(frame, 10_000)
    assert rows[~rows.car].filter(like="use").notna().any(axis=1).mean() < 0.01
    assert (rows.notna().mean() - frame.notna().mean()).abs().max() < 0.025


def test_coordinates_stay_in_their_towns(synthesize, rng):
    towns = rng.uniform([36, -9], [55, 25], (10, 2))
    points = towns[rng.integers(10, size=1500)] + rng.normal(0, 0.05, (1500, 2))
    rows = synthesize(pd.DataFrame(points.round(5), columns=["lat", "lon"])).to_numpy()
    assert (np.linalg.norm(rows[:, None] - towns, axis=2).min(1) > 0.3).mean() < 0.05


@pytest.mark.parametrize(("n", "is_rule"), [(60, False), (200, False), (1000, True)])
def test_a_test_that_has_not_yet_erred_is_no_rule_in_a_small_table(n, is_rule, rng):
    ill = rng.random(n) < 0.5
    assert bool(fit_table(pd.DataFrame({"test": ill, "ill": ill}), rng=rng)[0].rules) == is_rule


def test_the_papers_presets_get_no_trees_and_only_declared_rules(fit, rng):
    frame = pd.DataFrame({"a": rng.random(200).round(3), "b": rng.random(200).round(3)})
    model = fit(frame.assign(c=frame.a + frame.b), preset="paper", config={"width": 64}, rules=["a <= 0.9"])
    rows = model.sample(500)
    assert model.table.rules == ("'a' is never above 0.9.",)
    assert rows.a.max() <= 0.9
    assert np.isclose(rows.c, rows.a + rows.b).mean() < 0.1


def test_no_leaf_describes_fewer_than_min_count_people(fit, rng):
    person = np.arange(300).repeat(rng.integers(1, 12, 300))
    level = rng.normal(size=300)[person]
    frame = pd.DataFrame({"who": person, "x": (level + rng.normal(0, 0.05, len(person))).round(3)})
    frame["y"] = (level + rng.normal(0, 0.01, len(person))).round(3)
    steps = fit(frame, min_count=60, named={"entity": "who"}).fitted.chain.steps
    assert 1 < max(len(step.n) for step in steps) <= 300 // 60


def test_one_persons_exception_is_not_drawn_back(synthesize, rng):
    town = np.arange(40).repeat(25)
    code = town % 8
    code[::25] = (code[::25] + rng.integers(1, 8, 40)) % 8
    frame = pd.DataFrame({"town": [f"town {k}" for k in town], "code": [f"code {k}" for k in code]})
    rows = synthesize(frame, 20_000)
    exceptions = rows[rows.town.str[5:].astype(int) % 8 != rows.code.str[5:].astype(int)]
    assert len(exceptions) / len(rows) == pytest.approx(0.04, abs=0.015)
    assert len(exceptions.merge(frame[::25])) / len(exceptions) < 0.25  # one in seven by chance


def test_labels_that_follow_the_hour_keep_their_shares(synthesize, rng):
    shift = rng.integers(3, size=1000)
    minutes = 1440 * rng.integers(300, size=1000) + 60 * (6 + 8 * shift) + rng.normal(-4, 5, 1000).round()
    frame = pd.DataFrame({"start": pd.Timestamp("2024") + pd.to_timedelta(minutes, "min")})
    frame["shift"] = np.take(["early", "late", "night"], shift)
    shares = (table["shift"].value_counts(normalize=True) for table in (frame, synthesize(frame, 10_000)))
    assert np.subtract(*(each.sort_index() for each in shares)).abs().max() < 0.02
