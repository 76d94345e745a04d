"""People with several rows are found from the table itself, and things and chance repeats are not taken for them."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.demo import load_adult
from synthcity_fairvq.table import people_in


def labels(rng, prefix, k, n):
    return rng.choice([f"{prefix}{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(k)], n)


def persons(rng, n):
    return pd.DataFrame(
        {
            "Akte": [f"AZ/{k:05}/x" for k in rng.permutation(90_000)[:n]],
            "nr": rng.permutation(90_000)[:n],
            "Alter": rng.integers(18, 90, n),
            "Geschlecht": rng.choice(["m", "w"], n),
            "Gebiet": labels(rng, "r", 12, n),
            "Beruf": labels(rng, "j", 15, n),
            "Befund": labels(rng, "d", 8, n),
            "Gehalt": rng.lognormal(10.8, 0.5, n).round(2),
        }
    )


def visits(rng, people, who):
    rows = people.iloc[who].reset_index(drop=True)
    return rows.assign(
        cost=rng.gamma(2, 50, len(who)).round(2),
        ward=labels(rng, "w", 4, len(who)),
        day=pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=len(who)), "D"),
    )


def assert_found(frame, who):
    """Nobody is split in two, and few strangers are merged."""
    people = people_in(frame)
    assert pd.Series(people.of_row).groupby(who).nunique().max() == 1
    assert people.count >= 0.95 * len(set(who))


@pytest.mark.parametrize("dropped", [[], ["Akte"], ["Akte", "nr"], ["Akte", "nr", "Gehalt"], ["Akte", "Geschlecht"]])
@pytest.mark.parametrize(("n_people", "mean_rows"), [(40, 20), (250, 8), (3000, 2)])
def test_people_are_found_by_a_key_or_by_their_facts(n_people, mean_rows, dropped, rng):
    who = rng.permutation(np.arange(n_people).repeat(rng.geometric(1 / mean_rows, n_people)))
    assert_found(visits(rng, persons(rng, n_people).drop(columns=dropped), who), who)


@pytest.mark.parametrize(
    "dropped", [["Akte", "nr"], ["Akte", "nr", "Gehalt"], ["Akte", "nr", "Gebiet", "Beruf", "Geschlecht"]]
)
@pytest.mark.parametrize("numbered", [False, True])
def test_rows_that_were_exported_many_times_are_one_person(dropped, numbered, rng):
    who = np.arange(300).repeat(15)
    frame = persons(rng, 300).drop(columns=dropped).iloc[who]
    assert_found(frame.assign(id=range(len(who))) if numbered else frame, who)


@pytest.mark.parametrize("dropped", [[], ["Akte", "nr"], ["Akte", "nr", "Gehalt"]])
@pytest.mark.parametrize("rows", [25, 150])
def test_one_person_with_many_rows_is_found(dropped, rows, rng):
    who = np.r_[np.arange(1850), np.zeros(rows, int)]
    assert_found(visits(rng, persons(rng, 1850).drop(columns=dropped), who), who)


def test_customers_are_the_people_and_not_their_orders_or_products(rng):
    order, product = rng.integers(900, size=2500), rng.integers(120, size=2500)
    who = rng.integers(300, size=900)[order]
    frame = visits(rng, persons(rng, 300), who).assign(order_no=order + 1000, product=[f"SKU-{k:04}" for k in product])
    assert_found(frame.assign(price=rng.uniform(1, 99, 120).round(2)[product]), who)


def test_guests_who_share_one_id_are_not_one_person(rng):
    who = np.r_[np.arange(200).repeat(4), 200 + np.arange(300)]
    frame = visits(rng, persons(rng, 500).drop(columns="Akte"), who)
    assert_found(frame.assign(nr=frame.nr.where(who < 200, 0)), who)


def _towns(rng, n):
    town = rng.integers(150, size=n)
    return {
        "Ort": [f"town {k}" for k in town],
        "Kreis": [f"c{k // 5}" for k in town],
        "Land": [f"p{k // 30}" for k in town],
    }


def _catalogue(rng, n):
    item = rng.integers(200, size=n)
    facts = {
        "category": labels(rng, "c", 9, 200),
        "brand": labels(rng, "b", 20, 200),
        "price": rng.uniform(1, 99, 200).round(2),
    }
    facts |= {"weight": rng.integers(50, 5000, 200), "sku": np.array([f"SKU-{k:05}" for k in range(200)])}
    return {name: values[item] for name, values in facts.items()}


def _weather(rng, n):
    day = rng.integers(300, size=n)
    facts = {name: rng.normal(size=300).round(2)[day] for name in ("temperature", "wind", "rain", "fuel")}
    return {"when": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"), **facts}


def _arithmetic(rng, n):
    quantity, price = rng.integers(1, 9, n), rng.integers(5, 40, n)
    return {
        "quantity": quantity,
        "price": price,
        "net": quantity * price,
        "tax": quantity * price / 5,
        "both": quantity + price,
    }


def _skipped_questions(rng, n):
    skips = rng.random(n) < 0.2
    return {f"q{k}": np.where(skips, "not asked", labels(rng, "a", 4, n)) for k in range(12)}


def _flat_fees(rng, n):
    service = rng.choice(["repair", "parts", "call-out"], n)
    net = np.where(service == "call-out", 25, rng.gamma(2, 90, n).round(2))
    return {"service": service, "net": net, "tax": (net / 5).round(2), "total": (net * 1.2).round(2)}


def _few_combinations(rng, n):
    return {"a": labels(rng, "a", 3, n), "b": labels(rng, "b", 8, n), "c": rng.integers(12, size=n)}


def _managers(rng, n):
    manager = rng.integers(60, size=n)
    mail = np.array([f"boss{k}@firm.test" for k in range(60)])
    return {"Chef": mail[manager], "Abteilung": labels(rng, "d", 6, 60)[manager], "sex": rng.choice(["F", "M"], n)}


@pytest.mark.parametrize(
    "make", [_towns, _catalogue, _weather, _arithmetic, _flat_fees, _skipped_questions, _few_combinations, _managers]
)
@pytest.mark.parametrize("with_amount", [False, True])
def test_things_and_chance_are_not_people(make, with_amount, rng):
    frame = pd.DataFrame(make(rng, 2500)).assign(shop=labels(rng, "s", 3, 2500))
    assert people_in(frame.assign(amount=rng.gamma(2, 9, 2500)) if with_amount else frame).count == 2500


@pytest.mark.parametrize("dropped", [[], ["fnlwgt"]])
def test_the_natural_duplicates_of_a_census_are_not_people(dropped):
    assert people_in(load_adult(20_000).drop(columns=dropped)).count == 20_000


def test_where_it_cannot_tell_it_takes_the_safe_reading_and_names_the_override(fit, rng, caplog):
    frame = pd.DataFrame(_catalogue(rng, 2000)).set_axis(list("abcde"), axis=1)
    assert fit(frame)[1].n_people == 200
    assert "to be safe" in caplog.text
    assert "entity=False" in caplog.text
    table, rows = fit(frame, entity=False)
    assert rows.n_people == 2000
    assert len(table.domains()["e"].labels) > 150


def test_children_who_skip_most_of_a_census_are_not_one_person(rng):
    age = rng.integers(0, 70, 2000)
    frame = pd.DataFrame({"age": age, "sex": rng.choice(["F", "M"], 2000), "race": labels(rng, "r", 3, 2000)})
    answers = {f"q{k}": np.where(age < 18, "not asked", labels(rng, "a", 3, 2000)) for k in range(8)}
    assert people_in(frame.assign(**answers)).count == 2000
