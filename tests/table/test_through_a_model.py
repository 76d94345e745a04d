"""The table layer's promises, kept by a barely trained generator, through the interface that users call."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import FairDiffuseVQVAE, evaluate, load
from synthcity_fairvq.pipeline import sample as batches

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
            "sex": pd.Categorical(sex, ["m", "f"], ordered=True),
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


@pytest.mark.parametrize("outcome", ["pay", "band"])
def test_a_number_that_one_person_repeats_is_neither_sampled_nor_saved(outcome, rng, tmp_path):
    person, pay = np.arange(100).repeat(6), rng.normal(50_000, 9000, 100).round(2)
    frame = pd.DataFrame({"person": person, "sex": person % 2, "pay": pay[person], "band": pay[person] > 50_000})
    roles = {"protected": "sex", "after_outcome": "band"} if outcome == "pay" else {}
    model = fitted(frame, entity="person", outcome=outcome, **roles)
    model.save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert model.sample(1000).pay.isin(pay).mean() < 0.02
    assert sum(number.tobytes() in saved for number in pay) <= 6  # the bounds, and the values beside the rule's cut


@pytest.mark.parametrize("condition", [("id", "<", 1100), ("name", ">", "M"), ("id", "not in", [1000])])
def test_a_condition_on_surrogates_is_refused(saved, condition):
    with pytest.raises(ValueError, match="gets fresh surrogates"):
        load(saved).sample(5, where=[condition])


@pytest.mark.parametrize("asked", [{"given": {"job": ["cook", "vet"]}}, {"where": [("job", "==", ["cook", "vet"])]}])
def test_a_list_for_one_cell_is_refused(saved, asked):
    with pytest.raises(ValueError, match=r"one value.*'in'"):
        load(saved).sample(5, **asked)


def test_completed_rows_keep_a_withheld_level_in_its_place():
    grade = pd.Categorical(["mid", *["low", "high"] * 20], ["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"grade": grade, "x": np.arange(41) % 3})
    pd.testing.assert_frame_equal(fitted(frame).complete(frame), frame)


def test_protected_dates_tuple_names_and_a_favourable_text_are_in_the_users_words(rng):
    born, rate = ("person", "born"), ("loan", "rate")
    days = pd.Timestamp("1960") + pd.to_timedelta(rng.integers(15_000, size=300), "D")
    frame = pd.DataFrame({born: days, rate: rng.choice(["10%", "20%", "30%"], 300)})
    named = {"protected": born, "outcome": rate, "favorable": "10%"}
    model = fitted(frame, bins={born: ["1980-01-01"]}, **named)
    assert model.fitted.groups.names == (f"{born}=before 1980-01-01", f"{born}=1980-01-01 or later")
    groups = evaluate(frame, model.sample(), **named).groups
    assert groups.index.str.fullmatch(r".*=(before )?19\d\d-\d\d-\d\d.*").all()
    assert groups.real_rate @ groups.real_rows == pytest.approx((frame[rate] == "10%").sum())
    with pytest.raises(ValueError, match="rising cut points"):
        fitted(frame, bins={born: [1980]}, **named)


def test_text_keys_do_not_turn_into_numbers():
    tickets = [str(100_000 + 7 * i) if i % 4 else f"PC {i}" for i in range(200)]
    rows = fitted(pd.DataFrame({"ticket": tickets, "deck": ["a", "b"] * 100})).sample(50)
    assert not rows.ticket.str.isdigit().any()
