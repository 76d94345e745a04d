import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdt.errors import TransformerInputError

from synthcity_fairvq.transformers import NVMMVGMNormalizer


def fitted(cells, **options):
    frame, normalizer = pd.DataFrame({"x": cells}), NVMMVGMNormalizer(**options)
    normalizer.fit(frame, "x")
    return normalizer, frame


def round_trip(normalizer, frame):
    return normalizer.reverse_transform(normalizer.transform(frame))


@pytest.fixture(scope="module")
def two_humps():
    rng = np.random.default_rng(0)
    return fitted(np.r_[rng.normal(10, 1, 1500), rng.normal(50, 4, 500), np.zeros(300), np.full(100, np.nan)])


def test_finds_the_modes_that_are_there(two_humps):
    mixture = two_humps[0].mixture
    np.testing.assert_allclose(mixture.means * mixture.spread + mixture.location, [10, 50], atol=0.5)
    np.testing.assert_allclose(mixture.stds * mixture.spread, [1, 4], rtol=0.15)
    np.testing.assert_allclose(mixture.weights, [0.75, 0.25], atol=0.01)


def test_spikes_and_gaps_are_modes_of_their_own_and_numbers_land_in_the_translated_modes(two_humps):
    normalizer, frame = two_humps
    modes = normalizer.transform(frame).groupby("x.component")["x.normalized"]
    assert modes.size().tolist() == [300, 100, 1500, 500]
    np.testing.assert_allclose(modes.mean().iloc[2:], normalizer.mixture.translated_means, atol=0.01)
    np.testing.assert_allclose(modes.std().iloc[2:], normalizer.mixture.translated_stds, rtol=0.15)


@pytest.mark.parametrize("epsilon", [0.005, 1.0])
def test_every_mean_moves_by_epsilon_along_one_line_in_omega(epsilon):
    numbers = np.random.default_rng(0).lognormal(size=500)
    mixture = fitted(numbers, epsilon=epsilon, max_modes=4)[0].mixture
    omega = mixture.translated_stds / mixture.stds
    beta, alpha = np.polyfit(omega, mixture.translated_means, 1)
    assert 2 < len(omega) <= 4
    assert (np.abs(mixture.translated_means - mixture.means) >= epsilon).all()
    assert max(abs(alpha), abs(beta)) <= 1
    np.testing.assert_allclose(alpha + beta * omega, mixture.translated_means, atol=1e-9)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-1e15, 1e15) | st.just(np.nan), min_size=1, max_size=20))
def test_numbers_far_outside_the_fitted_range_come_back(two_humps, cells):
    back = round_trip(two_humps[0], pd.DataFrame({"x": cells}))
    np.testing.assert_allclose(back["x"], cells, rtol=1e-12, atol=1e-12)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=30))
def test_any_column_comes_back(cells):
    normalizer, frame = fitted(cells, max_modes=3)
    np.testing.assert_allclose(round_trip(normalizer, frame)["x"], cells, rtol=1e-9, atol=1e-5)


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([7] * 30),
        pd.Series([7.5] * 3),
        pd.Series([np.nan] * 3),
        pd.Series([0, 3, 255], dtype="uint8"),
        pd.Series([1, None, 900], dtype="Int64"),
        pd.Series([1.5, 2.25, None], dtype="float32", index=[9, 9, 2]),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_constants_dtype_and_index_are_kept(cells):
    normalizer, frame = fitted(cells)
    pd.testing.assert_frame_equal(round_trip(normalizer, frame), frame)


def test_a_constant_column_still_carries_new_numbers_and_gaps():
    new = pd.DataFrame({"x": [7, 12, np.nan]})
    pd.testing.assert_frame_equal(round_trip(fitted([7] * 30)[0], new), new)


def test_noise_from_a_synthesizer_does_not_wrap_around_the_dtype():
    normalizer, _ = fitted(pd.Series([0, 3, 255], dtype="uint8"))
    noise = pd.DataFrame({"x.normalized": [-1e6, 1e6], "x.component": [-3.2, 40.0]})
    assert normalizer.reverse_transform(noise)["x"].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([1.0, np.inf], {}, "'x' holds infinity"),
        (["a", "b"], {}, "'x' must hold numbers"),
        ([1.0], {"max_modes": 0}, "must be above 0"),
        ([1.0, 2.0], {"epsilon": 9}, "epsilon=9 is too large"),
    ],
)
def test_bad_input_names_its_cause(cells, options, message):
    with pytest.raises((TransformerInputError, ValueError), match=message):
        fitted(cells, **options)
