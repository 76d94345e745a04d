"""What gets surrogates is decided by the values, and the surrogates keep the column's form."""

import ipaddress

import numpy as np
import pandas as pd
import pytest
from faker import Faker


def faker(locale="en_US"):
    fake = Faker(locale)
    fake.seed_instance(0)
    return fake


@pytest.mark.parametrize("distinct", [12, 150])
@pytest.mark.parametrize(
    ("locale", "kind"),
    [
        *(("en_US", kind) for kind in ("name", "first_name", "last_name", "phone_number", "ssn", "ipv4", "ipv6")),
        *(("en_US", kind) for kind in ("mac_address", "email", "credit_card_number", "iban")),
        *((locale, "name") for locale in ("de_DE", "es_ES", "pl_PL", "zh_CN", "ru_RU")),
        *(("de_DE", "last_name"), ("fr_FR", "first_name"), ("en_GB", "phone_number"), ("nl_NL", "ssn")),
    ],
)
def test_identifiers_are_replaced_under_any_name_however_often_they_repeat(locale, kind, distinct, fit, rng):
    make = getattr(faker(locale), kind)
    frame = pd.DataFrame({"x": rng.choice([make() for _ in range(distinct)], 1500), "y": rng.normal(size=1500)})
    table, rows = fit(frame)
    assert table.domains()["x"].is_surrogate
    assert not table.decode(rows.values, rng).x.isin(frame.x).any()


@pytest.mark.parametrize("kind", ["job", "state", "country", "color_name", "month_name", "currency_name"])
def test_labels_that_look_like_names_are_kept(kind, fit, rng):
    make = getattr(faker(), kind)
    frame = pd.DataFrame({"x": rng.choice([make() for _ in range(25)], 1500), "y": rng.normal(size=1500)})
    assert set(fit(frame)[0].domains()["x"].labels) == set(frame.x)


def test_a_rows_names_and_address_agree(fit, rng):
    fake = faker()
    frame = pd.DataFrame({"a": [fake.first_name() for _ in range(200)], "b": [fake.last_name() for _ in range(200)]})
    table, rows = fit(frame.assign(c=frame.b + ", " + frame.a, d=(frame.a.str[0] + frame.b + "@firm.test").str.lower()))
    output = table.decode(rows.values, rng)
    assert output.c.equals(output.b + ", " + output.a)
    assert all(f"{a}.{b}".lower() in d for a, b, d in zip(output.a, output.b, output.d, strict=True))


def test_addresses_stay_addresses_of_no_real_machine(fit, rng):
    fake = faker()
    table, rows = fit(pd.DataFrame({"x": [fake.ipv4() for _ in range(100)]}))
    assert all(ipaddress.ip_address(text).is_reserved for text in table.decode(rows.values, rng).x)


def test_the_ends_of_the_free_range_point_to_no_key(fit, rng):
    real = rng.choice(10**6, 2000, replace=False)
    table, _ = fit(pd.DataFrame({"x": [f"P{key:06}" for key in real]}))
    keys = table.decode(np.zeros((20_000, 1)), rng).x
    same_width = keys[keys.str.len() == 7].str[1:].astype(int).to_numpy()
    assert keys.is_unique
    assert np.abs(same_width[:, None] - real).min() >= 100


@pytest.mark.parametrize("first_row", [0, 10**9, 8_765_432 * 10**9])
def test_keys_fit_in_a_spreadsheets_fifteen_digits_and_cards_keep_their_width(first_row, fit, rng):
    table, rows = fit(pd.DataFrame({"id": range(1, 301), "card": rng.integers(4 * 10**15, 5 * 10**15, 300)}))
    output = table.decode(rows.values, rng, first_row=first_row)
    assert output.id.between(301, 10**9 if first_row else 999).all()
    assert output.card.between(10**15, 10**16 - 1).all()


def test_scattered_numbers_keep_their_width_while_there_is_room(fit, rng):
    real = rng.choice(np.arange(100_000, 1_000_000), 1000, replace=False)
    keys = fit(pd.DataFrame({"policy_number": real}))[0].decode(np.zeros((20_000, 1)), rng).policy_number
    assert keys[:1000].between(100_000, 999_999).all()
    assert keys.is_unique
    assert not keys.isin(real).any()


@pytest.mark.parametrize(
    "form",
    ["Nurse {0} {1}", "{0} {1} (6994)", "{0} {1} <{0}@firm.test>", "{0}_{1}", "CORP\\{0}.{1}", "{0} {1}, RN"],
)
@pytest.mark.parametrize("name", ["x", "head_of_department"])
def test_names_are_found_within_cells_and_beside_a_stray_number(form, name, fit, rng):
    fake = faker()
    staff = [form.format(fake.first_name(), fake.last_name()) for _ in range(12)]
    frame = pd.DataFrame({name: [*rng.choice(staff, 299).tolist(), 0], "y": rng.normal(size=300)})
    assert fit(frame)[0].domains()[name].is_surrogate


@pytest.mark.parametrize("form", ["030/#######", "%# ## ## ##", "7#### #####", "10.1.%.%#:443", "6%# %## %##"])
def test_telephone_numbers_and_addresses_are_found_in_other_forms(form, fit, rng):
    fake = faker()
    frame = pd.DataFrame({"x": rng.choice([fake.numerify(form) for _ in range(12)], 300), "y": rng.normal(size=300)})
    assert fit(frame)[0].domains()["x"].is_surrogate


def test_colours_foreign_labels_and_large_amounts_are_no_identifiers(fit, rng):
    schools = "Kein Abschluss,Mittlere Reife,Allgemeine Hochschulreife,Duale Ausbildung,Berufliche Weiterbildung"
    frame = pd.DataFrame(
        {
            "a": rng.choice(["Black", "Navy", "Olive", "Rose", "Amber", "Ruby", "Violet", "Ivory"], 400),
            "b": rng.choice([*schools.split(","), "Sonstiger Abschluss", "Ohne Angabe", "Neue Schule"], 400),
            "c": rng.integers(2 * 10**9, 9 * 10**9, 400),
        }
    )
    assert fit(frame)[0].roles.role.tolist() == ["category", "category", "number"]


def test_blanks_and_each_word_for_no_answer_keep_their_shares_in_free_text(fit, rng):
    fake = faker()
    cells = [fake.sentence() for _ in range(100)] + [None] * 60 + ["N/A"] * 25 + ["none"] * 15
    table, rows = fit(pd.DataFrame({"comment": cells}))
    output = table.decode(rows.values, rng).comment
    assert [output.isna().sum(), output.eq("N/A").sum(), output.eq("none").sum()] == [60, 25, 15]
    assert not output[:100].isin(cells).any()
    assert np.array_equal(table.read(output.to_frame()), rows.values, equal_nan=True)


@pytest.mark.parametrize("form", ["{1}, {0} (101)", "Nurse {0}"])
def test_staff_are_found_by_surname_first_or_by_title(form, fit, rng):
    fake = faker()
    staff = [form.format(fake.first_name(), fake.last_name()) for _ in range(20)]
    assert fit(pd.DataFrame({"x": rng.choice(staff, 400), "y": rng.normal(size=400)}))[0].domains()["x"].is_surrogate


def test_people_and_addresses_among_other_labels_are_pooled(fit, rng):
    others = ["rent", "water", "tax", "gym", "fuel", "food", "rail", "post", "gas", "loan", "salary", "refund"]
    others += [f"{word} Ltd" for word in ("Light", "Road", "Power", "Paper", "Stone", "River", "Glass", "Steel")]
    personal = ["Michael Hill", "Katrina Myers", "Eric Lloyd", "Jennifer Alvarez", "eve@firm.test"]
    table, _ = fit(pd.DataFrame({"x": rng.choice([*others, *personal], 900), "y": rng.normal(size=900)}))
    assert set(table.domains()["x"].labels) == {*others, "(other)"}


@pytest.mark.parametrize(
    "values",
    ["10001-25000,25001-50000,50001-75000", "FY2019-2020,FY2020-2021", "06.00-14.00,14.00-22.00", "AAPL,MSFT,GOOG"],
)
def test_bands_periods_and_tickers_are_labels(values, fit, rng):
    frame = pd.DataFrame({"name": rng.choice(values.split(","), 300), "y": rng.normal(size=300)})
    assert set(fit(frame)[0].domains()["name"].labels) == set(frame.name)


def test_towns_named_after_saints_are_labels(fit, rng):
    towns = ["San Jose", "Santa Ana", "San Diego", "Santa Barbara", "San Antonio", "El Paso", "Santa Rosa"]
    frame = pd.DataFrame({"x": rng.choice(towns, 300), "y": rng.normal(size=300)})
    assert set(fit(frame)[0].domains()["x"].labels) == set(towns)


def test_an_empty_arrow_column_stays_empty(fit, rng):
    table, rows = fit(pd.DataFrame({"x": pd.Series([None] * 50, dtype="null[pyarrow]"), "y": np.arange(50) % 2}))
    assert table.decode(rows.values, rng).x.isna().all()
