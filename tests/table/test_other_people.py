"""The facts of a second kind of person, such as drivers, are no crowd's because many customers' rows repeat them."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from synthcity_fairvq import RCCGAN
from synthcity_fairvq.table import people_in


def rides(rng, n_drivers=40, n=750):
    customer, driver = rng.integers(250, size=n), rng.integers(n_drivers, size=n)
    customers = pd.DataFrame({"customer_id": range(1000, 1250), "sex": rng.choice(["F", "M"], 250)})
    customers["age"] = rng.integers(18, 80, 250)
    drivers = pd.DataFrame(
        {
            "driver_id": [f"D-{k:04}" for k in range(n_drivers)],
            "salary": rng.normal(40_000, 6000, n_drivers).round(2),
            "born": pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(12_000, size=n_drivers), "D"),
            "rate": rng.uniform(20, 90, n_drivers).round(2),
            "driver_record": ["banned", *["clean"] * (n_drivers - 1)],
            "depot": np.resize([f"depot {letter}" for letter in "abcdefghijkl"], n_drivers),
        }
    )
    frame = customers.iloc[customer].reset_index(drop=True).join(drivers.iloc[driver].reset_index(drop=True))
    hours = rng.integers(1, 9, n)
    return frame.assign(hours=hours, fare=(hours * frame.rate).round(2))


def test_a_drivers_facts_are_neither_sampled_nor_saved(rng, tmp_path, caplog):
    real = rides(rng)
    model = RCCGAN(random_state=0, epochs=1, verbose=False).fit(real)
    model.save(tmp_path / "model")
    rows, saved = model.sample(2000), (tmp_path / "model").read_bytes()
    assert "'driver_id' names 40 other people" in caplog.text
    for name in ("salary", "born", "rate"):
        assert rows[name].isin(real[name]).mean() < 0.03
    assert not any(number.tobytes() in saved for number in real.salary.unique())
    assert set(rows.driver_record) == {"clean"}
    assert b"banned" not in saved
    assert set(rows.depot) == set(real.depot)
    assert rows.salary.mean() == pytest.approx(real.salary.mean(), rel=0.03)
    np.testing.assert_allclose(rows.fare, rows.hours * rows.rate, atol=0.006)


@pytest.mark.parametrize("kind", ["names", "serials", "blanks", "raises", "three", "twelve", "declared"])
def test_other_people_are_found_however_they_are_written(kind, generate, rng):
    real, options = rides(rng, {"three": 3, "twelve": 12}.get(kind, 40)).drop(columns=["driver_record", "fare"]), {}
    if kind == "names":
        Faker.seed(0)
        fake = Faker()
        real["Fahrer"] = real.pop("driver_id").map({f"D-{k:04}": fake.name() for k in range(40)})
    elif kind == "serials":
        real = real.rename(columns={"driver_id": "Fahrer"})
    elif kind == "blanks":
        real["driver_id"] = real.driver_id.mask(rng.random(len(real)) < 0.3)
    elif kind == "raises":
        real["salary"] += 1000 * rng.integers(3, size=len(real))
    elif kind == "declared":
        options = {"entity": "customer_id"}
    table, rows = generate(real, **options)
    assert rows.salary.isin(real.salary).mean() < 0.01
    assert table.field("Fahrer" if "Fahrer" in real else "driver_id").surrogate is not None
    assert not any("'born'" in rule for rule in table.rules)


def test_the_prices_of_products_are_nobodys(rng):
    real = rides(rng).rename(columns={"driver_id": "Artikel", "rate": "price"})
    assert not people_in(real[["customer_id", "sex", "age", "Artikel", "price"]]).others
    assert "store_area" not in people_in(rides(rng).rename(columns={"rate": "store_area"})).others[0].facts
    assert not people_in(rides(rng), roles={"driver_id": "category"}).others


@pytest.mark.parametrize(("n_drivers", "rules"), [(3, True), (7, False), (12, True)])
def test_no_total_gives_a_rate_away_and_no_value_piles_up(n_drivers, rules, fit, rng, tmp_path):
    real = rides(rng, n_drivers)
    real["gross"] = (real.fare * 1.2).round(2)
    table, rows = fit(real, rules=rules)
    output, saved = table.decode(rows.values, rng), (tmp_path / "table").read_bytes()
    assert not any(number.tobytes() in saved for name in ("rate", "fare", "gross") for number in real[name].unique())
    assert output.hours.equals(real.hours)
    if n_drivers < 5:
        assert output[["rate", "fare", "gross"]].isna().all(axis=None)
        return
    assert (output.fare / output.hours).round(2).isin(real.rate).mean() < 0.02
    assert np.isclose(output.gross, 1.2 * output.hours * output.rate, atol=0.02).mean() > 0.97
    for name in ("salary", "rate", "born"):
        assert output[name].value_counts(normalize=True).max() < 0.03
        assert output[name].std() > real[name].std() / 2


def served(rng, key, values, **facts):
    """Customers' rows, each with one of the `values` of `key` and its `facts`."""
    customer, own = rng.integers(200, size=600), rng.integers(len(values), size=600)
    frame = pd.DataFrame({"customer_id": 1000 + customer, "sex": rng.choice(["F", "M"], 200)[customer]})
    return frame.assign(**{name: np.asarray(each)[own] for name, each in {key: values, **facts}.items()})


NUMBERS, SHORT_KEYS = np.arange(1, 31), [f"LO{k:02}" for k in range(30)]


@pytest.mark.parametrize(
    ("key", "values", "fact", "role", "is_person"),
    [
        ("manager_id", NUMBERS, "manager_salary", None, True),
        ("manager_id", NUMBERS[:6], "salary", None, True),
        ("agent_id", NUMBERS, "target", None, True),
        ("officer", SHORT_KEYS, "Verdienst", None, True),
        ("officer", NUMBERS, "base_pay", None, True),
        ("store_id", NUMBERS, "salary", None, False),
        ("store_id", NUMBERS, "salary", "identifier", True),
        ("x", NUMBERS, "y", "identifier", True),
        ("pay_grade", SHORT_KEYS, "salary", None, False),
        ("ref", SHORT_KEYS, "UnitPrice", None, False),
        ("product_id", NUMBERS, "price", "identifier", False),
    ],
)
def test_a_key_that_fixes_an_amount_is_a_persons_unless_it_is_a_things(
    key, values, fact, role, is_person, generate, rng
):
    real = served(rng, key, values, **{fact: rng.integers(30_000, 90_000, len(values))})
    rows = generate(real, 300, roles={key: role} if role else {})[1]
    assert rows[fact].isin(real[fact]).mean() == pytest.approx(0 if is_person else 1, abs=0.02)


def test_a_pay_scale_is_nobodys(rng):
    assert not people_in(served(rng, "Stufe", NUMBERS, salary=np.sort(rng.integers(30_000, 90_000, 30)))).others


@pytest.mark.parametrize("n_steps", [1, 3, 10])
def test_one_salary_off_the_scale_is_hidden(n_steps, generate, rng):
    salaries = np.append(30_000 + 2500 * rng.integers(n_steps, size=39), 187_345)
    rows = generate(served(rng, "driver_id", np.arange(500, 540), salary=salaries))[1]
    assert rows.salary.between(25_000, 60_000).all()
