import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthcity_fairvq.transformers import CantorConditionalEncoder, cantor


def fitted(cells):
    frame, encoder = pd.DataFrame({"x": cells}), CantorConditionalEncoder()
    encoder.fit(frame, "x")
    return encoder, frame


@pytest.mark.parametrize(("n_labels", "length"), [(1, 1), (2, 1), (3, 2), (16, 4), (17, 5), (5000, 13)])
def test_length_is_logarithmic_and_every_label_comes_back(n_labels, length):
    encoder, frame = fitted([f"label {k}" for k in range(n_labels)])
    vectors = encoder.transform(frame)
    assert list(vectors) == [f"x.digit{k}" for k in range(length)]
    pd.testing.assert_frame_equal(encoder.reverse_transform(vectors), frame)


def test_a_code_is_its_cantor_point_and_each_entry_is_the_ternary_shift_of_the_last():
    vectors = cantor.encode(np.full(50, 0b101), 8, np.random.default_rng(0))
    point = 2 / 3 + 2 / 27
    assert ((vectors[:, 0] >= point) & (vectors[:, 0] < point + 1 / 27)).all()
    np.testing.assert_allclose(vectors[:, 1:], 3 * vectors[:, :-1] % 1, atol=1e-12)


def test_uniform_codes_have_the_moment_generating_function_of_equation_17():
    rng, t = np.random.default_rng(0), 2.0
    points = cantor.encode(rng.integers(8, size=100_000), 8, rng)[:, 0]
    expected = np.exp(t / 2) * np.cosh(t / 3.0 ** np.arange(1, 30)).prod()
    assert np.exp(t * points).mean() == pytest.approx(expected, rel=0.01)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(max_size=3) | st.integers(-5, 5) | st.just(np.nan), min_size=1, max_size=40))
def test_any_labels_come_back(cells):
    encoder, frame = fitted(pd.Series(cells, dtype=object))
    pd.testing.assert_frame_equal(encoder.reverse_transform(encoder.transform(frame)), frame)


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([True, False, True]),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series([3, 1, 3, 7]),
        pd.Series([3, None, 7], dtype="Int8"),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series(pd.Categorical(["b", None, "a"], categories=["b", "unused", "a"], ordered=True)),
        pd.Series([np.nan, np.nan]),
        pd.Series(["a", "b", "a"], index=[9, 9, 2]),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_dtype_and_index_are_kept(cells):
    encoder, frame = fitted(cells)
    pd.testing.assert_frame_equal(encoder.reverse_transform(encoder.transform(frame)), frame)


def test_unseen_labels_are_reported_and_come_back_blank(caplog):
    encoder, _ = fitted(["a", "b", "c"])
    back = encoder.reverse_transform(encoder.transform(pd.DataFrame({"x": ["b", "new", None]})))
    assert back["x"].fillna("blank").tolist() == ["b", "blank", "blank"]
    assert "2 cell(s) of 'x'" in caplog.text


def test_noise_from_a_synthesizer_gives_only_fitted_labels():
    encoder, _ = fitted(list("abcde"))
    noise = pd.DataFrame(np.random.default_rng(0).normal(0.5, 2, (500, 3)), columns=encoder.get_output_columns())
    assert set(encoder.reverse_transform(noise)["x"]) == set("abcde")
