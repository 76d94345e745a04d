"""Roles are inferred, and identifiers and text get surrogates."""

import uuid

import numpy as np
import pandas as pd
import pytest

N = 500
BLOCK = 10**9


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)

    def letters(size):
        return ["".join(row) for row in rng.choice(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), (N, size))]

    names = [f"{first.title()} {last.title()}" for first, last in zip(letters(5), letters(7), strict=True)]
    return pd.DataFrame(
        {
            "row": rng.permutation(N) + 1,
            "customerID": [f"{rng.integers(10**4):04}-{code}" for code in letters(5)],
            "order": [f"ORD-{number:04}" for number in range(N)],
            "token": [uuid.UUID(bytes=rng.bytes(16), version=4) for _ in range(N)],
            "Name": names,
            "first_name": pd.Categorical(rng.choice(["Xaver", "Ysolde"], N)),
            "contact": [f"{name.replace(' ', '.').lower()}@firm.test" for name in names],
            "note": pd.array([f"called {name} today" if i % 4 else None for i, name in enumerate(names)], "string"),
            "product_code": rng.integers(100, 120, N),
            "salary": rng.choice(np.arange(20_000, 200_000), N, replace=False),
            "weight": rng.normal(70, 9, N),
        }
    )


SURROGATES = ["row", "customerID", "order", "token", "Name", "first_name", "contact", "note"]


def test_roles_are_inferred_and_can_be_overridden(people, fit):
    assert fit(people)[0].roles.role.tolist() == [*["identifier"] * 4, *["text"] * 4, "category", "number", "number"]
    table, _ = fit(people, roles={"row": "number", "salary": "identifier", "first_name": "category"})
    assert [column.name for column in table.columns] == ["row", "first_name", "note", "product_code", "weight"]


def test_surrogates_are_fresh_and_keep_type_format_and_gaps(people, generate, tmp_path):
    table, output = generate(people, 5000)
    assert output.dtypes.astype(str).equals(people.dtypes.astype(str))
    saved = (tmp_path / "table").read_bytes()
    for name in SURROGATES:
        assert not set(output[name].dropna()) & set(people[name])
        assert table.domains()[name].is_surrogate
        assert name == "row" or not any(str(value).encode() in saved for value in people[name].dropna())
    assert output.customerID.str.fullmatch(r"\d{4}-[A-Z]{5}").all()
    assert output.order.str.fullmatch(r"ORD-\d{4}").all()
    assert output.contact.str.fullmatch(r"[a-z.]+\d+@example\.org").all()
    assert {token.version for token in output.token} == {4}
    assert output.note.isna().mean() == pytest.approx(0.25, abs=0.02)


def test_keys_stay_unique_across_calls(people, fit, scramble, rng):
    table, rows = fit(people)
    starts = [0, 6000, BLOCK, 2 * BLOCK, 9 * 10**6 * BLOCK]
    output = pd.concat(table.decode(scramble(rows, 6000), rng, first_row=start) for start in starts)
    for name in ["row", "customerID", "order", "token", "contact"]:
        assert output[name].is_unique
        assert not output[name].isin(people[name]).any()


def test_a_narrow_key_wraps_and_then_runs_out(fit, rng):
    table, _ = fit(pd.DataFrame({"id": np.arange(100, dtype="int8")}))
    keys = table.decode(np.zeros((100, 1)), rng, first_row=7 * BLOCK).id
    assert keys.dtype == "int8"
    assert keys.is_unique
    assert not keys.between(0, 99).any()
    with pytest.raises(ValueError, match=r"'id'.*room for 128 fresh keys.*int64"):
        table.decode(np.zeros((100, 1)), rng, first_row=100)


def test_columns_to_keep_never_get_surrogates(people, fit):
    table, _ = fit(people, keep=["row", "first_name"])
    assert table.columns[table.index("first_name")].labels == ("Xaver", "Ysolde")
    assert not table.columns[table.index("row")].is_category
    with pytest.raises(ValueError, match="No label of column 'Name'"):
        fit(people, keep=["Name"])


def test_a_repeating_identifier_is_replaced_and_pointed_out(fit, rng, caplog):
    frame = pd.DataFrame({"patient_id": np.arange(40).repeat(8), "pulse": rng.normal(size=320)})
    assert fit(frame)[0].domains()["patient_id"].is_surrogate
    assert "entity=" in caplog.text
    caplog.clear()
    fit(frame, entity="patient_id")
    assert "entity=" not in caplog.text


def test_a_repeating_serial_number_is_taken_for_a_person_unless_told_otherwise(fit, caplog):
    frame = pd.DataFrame({"ref": [f"P{i % 40:04}" for i in range(320)]})
    assert fit(frame)[0].domains()["ref"].is_surrogate
    assert "320 rows are 40 people" in caplog.text
    assert len(fit(frame, entity=False)[0].columns[0].labels) == 40


def test_diagnosis_codes_are_labels_however_many_there_are(fit, rng):
    codes = [f"{letter}{number}" for letter in "EIJKM" for number in rng.choice(np.arange(100, 999), 30, replace=False)]
    table, rows = fit(pd.DataFrame({"dx": rng.choice(codes, 3000), "pulse": rng.normal(size=3000)}))
    assert set(table.columns[0].labels) == set(codes)
    assert rows.n_people == 3000


def test_rare_postal_codes_are_pooled_and_never_invented(fit, rng):
    frame = pd.DataFrame({"postal": [f"{number:05}" for number in rng.choice(99_999, 300)]})
    table, rows = fit(frame)
    assert set(table.decode(rows.values, rng).postal) == {"(other)"}


def test_long_numbers_are_keys_unless_they_are_times(fit, rng):
    frame = pd.DataFrame({"a": rng.integers(10**11, 10**12, N), "b": rng.integers(1.5e9, 1.6e9, N)})
    assert fit(frame)[0].roles.role.tolist() == ["identifier", "number"]


def test_long_numbers_that_repeat_are_not_measurements(fit, rng, caplog):
    cards = rng.integers(4 * 10**15, 5 * 10**15, N)
    frame = pd.DataFrame({"seldom": cards[np.arange(N) // 2], "often": cards[np.arange(N) % 50]})
    assert fit(frame)[0].roles.role.tolist() == ["identifier", "identifier"]
    assert "are taken to be one person" in caplog.text


def test_amounts_in_brackets_are_negative_and_not_replaced_by_keys(fit, rng):
    amounts = rng.normal(10, 12, N).round(2)
    frame = pd.DataFrame({"x": [f"({-x:.2f})" if x < 0 else f"{x:.2f}" for x in amounts]})
    np.testing.assert_array_equal(fit(frame)[0].read(frame)[:, 0], amounts)
    assert fit(frame, roles={"x": "identifier"})[0].domains()["x"].is_surrogate


def test_empty_text_among_keys_is_a_gap(fit, rng):
    frame = pd.DataFrame({"x": [f"K{i:04}" if i % 3 else "" for i in range(N)]})
    table, rows = fit(frame)
    assert (table.decode(rows.values, rng).x == "").equals(frame.x == "")


def test_labels_are_sorted_unless_ordered(fit):
    labels = ["mid", "low", "high"] * 5
    table, _ = fit(pd.DataFrame({"a": labels, "b": pd.Categorical(labels, ["low", "mid", "high"], ordered=True)}))
    assert [column.labels for column in table.columns] == [("high", "low", "mid"), ("low", "mid", "high")]
