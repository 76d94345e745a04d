"""People with several rows are found from the table itself, and things and chance repeats are not taken for them."""

import uuid

import numpy as np
import pandas as pd
import pytest
from stdnum import ean

from synthcity_fairvq.demo import load_adult
from synthcity_fairvq.table import cap_rows, people_in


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


def _panel(rng, **columns):
    """200 people of six rows each, with these of their facts under these names."""
    who = np.arange(200).repeat(6)
    facts = persons(rng, 200).assign(
        uuid=[str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(200)],
        born=pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(20_000, size=200), "D"),
        postcode=[f"LS{k} {k % 7}AB" for k in rng.integers(900, size=200)],
    )
    return visits(rng, pd.DataFrame({name: facts[fact] for name, fact in columns.items()}), who), who


@pytest.mark.parametrize(
    "columns",
    [
        {"id": "uuid"},
        {"Personalnr": "nr", "Gehalt": "Gehalt"},
        {"Fall": "nr", "Geburtsdatum": "born"},
        {"postcode": "postcode", "age": "Alter", "sex": "Geschlecht", "pay": "Gehalt"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_questions", [0, 30])
def test_few_facts_among_many_other_columns_show_people(columns, n_questions, rng):
    frame, who = _panel(rng, **columns)
    people = people_in(frame.assign(**{f"q{k}": rng.integers(5, size=len(who)) for k in range(n_questions)}))
    assert pd.Series(people.of_row).groupby(who).nunique().max() == 1
    assert people.count > 170


@pytest.mark.parametrize("key", [{}, {"id": "nr"}], ids=str)
def test_blanks_neither_hide_people_nor_split_them(key, rng):
    frame, _ = _panel(rng, **key, dob="born", sex="Geschlecht", pay="Gehalt", dx="Befund")
    people = people_in(frame.mask(rng.random(frame.shape) < 0.15))
    assert people.count == pytest.approx(200, rel=0.15)


def test_the_person_is_not_the_driver_the_subject_or_the_row_and_no_id_is_shown(fit, rng):
    frame, who = _panel(rng, customer_id="nr", pay="Gehalt")
    others = {"driver_id": rng.integers(40, size=len(who)), "subject_code": [f"MAT{k % 12}" for k in range(len(who))]}
    table, rows = fit(frame.assign(**others, contact_id=range(len(who))))
    assert rows.key == ("customer_id",)
    surrogates = [name for name, domain in table.domains().items() if domain.is_surrogate]
    assert surrogates == ["customer_id", "driver_id", "contact_id"]


def test_nine_people_are_refused_however_many_rows_they_have(fit, rng):
    frame, who = _panel(rng, id="nr", dob="born", sex="Geschlecht", pay="Gehalt", dx="Befund")
    with pytest.raises(ValueError, match="Too few people in 'id': 9"):
        fit(pd.concat([frame[who < 9]] * 6))


@pytest.mark.parametrize(("n_repeaters", "rows"), [(1, 6), (1, 60), (8, 6)])
def test_a_few_people_with_several_rows_are_found_without_an_id(n_repeaters, rows, rng):
    people = persons(rng, 500)[["Geschlecht", "Befund", "Gehalt"]]
    people["day of birth"] = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(20_000, size=500), "D")
    who = np.r_[np.arange(500), np.arange(n_repeaters).repeat(rows - 1)]
    assert_found(visits(rng, people, who), who)


def test_barcodes_are_products(fit, rng):
    item = rng.integers(60, size=2000)
    codes = np.array([f"{k}{ean.calc_check_digit(str(k))}" for k in rng.integers(4 * 10**11, 5 * 10**11, 60)])
    table, rows = fit(pd.DataFrame({"x": codes[item], "price": (rng.integers(5, 90, 60) + 0.99)[item]}))
    assert rows.n_people == 2000
    assert set(table.decode(rows.values, rng).x) == set(codes)


def test_nobody_is_more_than_a_hundredth_of_the_training_rows(fit, rng):
    who = np.arange(300).repeat(np.where(np.arange(300) < 20, 60, 3))
    rows = cap_rows(fit(visits(rng, persons(rng, 300), who))[1], rng)
    assert np.bincount(rows.people).tolist() == [20] * 20 + [3] * 280


@pytest.mark.parametrize("kind", ["job", "aging", "someone else's sex", "school_id"])
def test_one_misleading_column_does_not_hide_people_who_have_an_id_and_a_salary(kind, rng):
    frame, who = _panel(rng, **{"school_id" if kind == "school_id" else "id": "Akte"}, pay="Gehalt", sex="Geschlecht")
    if kind == "job":
        frame["job"] = np.array([f"head of {chr(97 + k % 26)}{chr(97 + k // 26)}" for k in range(200)])[who]
    elif kind == "aging":
        frame["age"] = rng.integers(14, 18, 200)[who] + np.tile(np.arange(6), 200)
    elif kind == "someone else's sex":
        frame["sex"] = rng.choice(["F", "M"], len(who))
    assert_found(frame, who)


def test_employees_with_their_own_ids_are_not_their_managers(rng):
    team = rng.integers(40, size=1500)
    facts = {"boss": [f"boss{k}@firm.test" for k in range(40)], "office": labels(rng, "o", 9, 40)}
    frame = pd.DataFrame(facts).assign(unit=labels(rng, "u", 12, 40)).iloc[team]
    assert people_in(frame.assign(employee_id=range(1500), pay=rng.normal(size=1500))).count == 1500


def test_a_long_number_that_recurs_is_a_person_even_with_no_name_or_fact_to_show_it(fit, rng):
    who = np.arange(200).repeat(8)
    frame = visits(rng, pd.DataFrame({"lopenr": rng.integers(10**5, 10**6, 200)}), who)
    table, rows = fit(frame)
    assert rows.n_people == 200
    assert not table.domains()["lopenr"].labels


@pytest.mark.parametrize("seed", range(4))
def test_a_remark_that_few_people_have_is_not_taken_for_their_id(seed):
    rng = np.random.default_rng(seed)
    people = persons(rng, 500)
    is_asked = rng.random(500) < 0.1
    people["remark"] = np.where(is_asked, [f"free answer {k}" for k in range(500)], None)
    people["follow_up"] = np.where(is_asked, labels(rng, "f", 9, 500), None)
    who = np.repeat(np.arange(500), rng.geometric(0.25, 500))
    assert_found(visits(rng, people, who), who)
