"""The table layer's promises, kept by a barely trained generator, through the interface that users call."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import FairDiffuseVQVAE, batches, load

N = 600


def fitted(frame, **roles):
    return FairDiffuseVQVAE(epochs=2, random_state=0, verbose=False).fit(frame, **roles)


@pytest.fixture(scope="module")
def messy():
    rng = np.random.default_rng(3)
    city, has_loan, sex = rng.integers(12, size=N), rng.random(N) < 0.4, rng.choice(["f", "m"], N)
    start = pd.Timestamp("2021-03-01", tz="Europe/Paris") + pd.to_timedelta(rng.integers(10**7, size=N), "s")
    frame = pd.DataFrame(
        {
            "id": np.arange(N, dtype="int32"),
            "name": [f"Quentin Zarg{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(N)],
            "sex": pd.Categorical(sex, ["m", "f", "x"], ordered=True),
            "city": pd.array([f"{c:05}" for c in city], "string"),
            "country": city // 3,
            "job": np.r_[["astronaut"], rng.choice(["cook", "vet"], N - 1)],
            "has_loan": has_loan,
            "rate": pd.array(np.where(has_loan, rng.uniform(1, 9, N).round(2), np.nan), "Float32"),
            "pay": np.r_[[98_765_432], rng.integers(1000, 9000, N - 1)].astype(str),
            "start": start,
            "end": (start + pd.to_timedelta(rng.integers(1, 10**6, N), "s")).where(rng.random(N) < 0.8),
            "hired": rng.random(N) < np.where(sex == "m", 0.6, 0.3),
        }
    )
    return frame.assign(desk=np.where(frame.hired, rng.choice(["east", "west"], N), None))


@pytest.fixture(scope="module")
def saved(messy, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "messy.fairvq"
    fitted(messy, protected="sex", outcome="hired", after_outcome="desk").save(path)
    return path


def test_fair_rows_keep_the_types_and_the_rules(messy, saved):
    rows = load(saved).sample(2000, random_state=1)
    assert rows.dtypes.equals(messy.dtypes)
    assert rows.id.is_unique
    assert (rows.city.astype(int) // 3 == rows.country).all()
    assert (rows.rate.notna() == rows.has_loan).all()
    assert (rows.desk.notna() == rows.hired).all()
    assert not (rows.end <= rows.start).any()


def test_nothing_planted_is_sampled_or_saved(saved):
    haystack = saved.read_bytes() + load(saved).sample(2000, random_state=1).to_csv().encode()
    for needle in [b"astronaut", b"Zarg", b"98765432", np.float64(98_765_432).tobytes()]:
        assert needle not in haystack


def test_givens_and_rows_to_complete_come_back_exactly(messy, saved):
    model = load(saved)
    rows = model.sample(50, given={"country": 2, "rate": None, "pay": 5000})
    assert rows[["country", "has_loan", "pay"]].drop_duplicates().to_numpy().tolist() == [[2, False, "5000"]]
    own = messy.head(20).drop(columns=["rate", "end", "desk", "country"])
    completed = model.complete(own)
    pd.testing.assert_frame_equal(completed[own.columns], own)
    assert completed.country.equals(messy.country.head(20))


def test_fairness_on_a_determined_outcome_is_refused(messy):
    with pytest.raises(ValueError, match="determined exactly by 'desk'"):
        fitted(messy, protected="sex", outcome="hired")


@pytest.mark.parametrize(
    "columns", [["id", "blank", "constant", "job"], ["job", "sex"], ["pay"], ["id"], ["blank", "constant"]]
)
def test_odd_shapes_keep_their_layout(columns, messy):
    frame = messy.assign(blank=np.nan, constant=7).head(100)[columns]
    rows = fitted(frame).sample(30)
    assert rows.dtypes.equals(frame.dtypes)
    assert rows.isna().mean().equals(frame.isna().mean())
    assert "constant" not in rows or (rows.constant == 7).all()


def test_numbers_and_dates_in_conditions_compare_by_size_whatever_their_type(saved):
    rows = load(saved).sample(
        50, random_state=0, where=[("pay", "<", "10000"), ("pay", ">", 5000), ("start", ">", "2021-05-01")]
    )
    assert rows.pay.astype(int).between(5001, 9999).all()
    assert (rows.start > pd.Timestamp("2021-04-30", tz="Europe/Paris")).all()


def test_a_categorical_of_surrogates_stays_one_across_batches(messy, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", 20)
    assert fitted(messy[["name", "job"]].astype("category")).sample(50).name.dtype == "category"


def test_text_keys_do_not_turn_into_numbers():
    tickets = [str(100_000 + 7 * i) if i % 4 else f"PC {i}" for i in range(200)]
    rows = fitted(pd.DataFrame({"ticket": tickets, "deck": ["a", "b"] * 100})).sample(50)
    assert not rows.ticket.str.isdigit().any()
