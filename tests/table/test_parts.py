"""Columns that are modelled in parts behave like any other."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import FairDiffuseVQVAE, evaluate

N = 800
OPTIONS = ("Tram", "Bus", "Walk", "Bike", "Car", "Taxi", "Ferry", "Metro")


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(2)
    pressures = zip(rng.normal(128, 16, N), rng.normal(80, 8, N), strict=True)
    reply = rng.choice(["n/a", "refused", None, ""], N, p=[0.1, 0.05, 0.15, 0.7])
    return pd.DataFrame(
        {
            "bp": [f"{high:.0f}/{low:.0f}" for high, low in pressures],
            "pay": np.where(reply == "", [f"${x:,.0f}" for x in rng.lognormal(8, 1, N)], reply),
            "load": [f"{x:.0f} lb" if x % 1 < 0.4 else f"{x:.1f} kg" for x in rng.lognormal(4, 0.5, N)],
            "used": [";".join(np.array(OPTIONS)[rng.random(8) < 0.25]) or None for _ in range(N)],
            "sex": rng.choice(["Male", "Female", "FEMALE", "Female "], N, p=[0.5, 0.45, 0.046, 0.004]),
            "age": [str(age) if age < 80 else "80+" for age in rng.integers(18, 95, N)],
        }
    )


@pytest.fixture(scope="module")
def model(survey):
    model = FairDiffuseVQVAE(epochs=2, random_state=0, verbose=False, fairness="none")
    return model.fit(survey, protected=["sex", "age"], outcome="pay", after_outcome=["load"])


def test_parts_come_back_as_the_column(survey, fit, rng):
    table, _ = fit(survey)
    expected = survey.assign(sex=survey.sex.str.strip().str.title())
    pd.testing.assert_frame_equal(table.decode(table.read(survey), rng), expected)
    assert table.roles.column.tolist() == list(survey) == list(table.domains())
    assert table.roles.role.tolist() == ["number", "number", "number", "category", "category", "number"]
    assert set(table.domains()["used"].options) == set(OPTIONS)
    assert not any(domain.is_surrogate for domain in table.domains().values())
    assert fit(survey, roles=table.declarations)[0].columns == table.columns


@pytest.mark.parametrize("rules", [True, False])
def test_words_and_ticks_keep_their_shares_from_any_generator(rules, survey, generate):
    _, output = generate(survey, 20_000, rules=rules)

    def shares(frame):
        words = [frame.pay.eq("n/a"), frame.pay.eq("refused"), frame.pay.isna(), frame.age.eq("80+"), frame.used.isna()]
        return [cells.mean() for cells in (*words, *(frame.used.dropna().str.contains(each) for each in OPTIONS))]

    assert shares(output) == pytest.approx(shares(survey), abs=0.015)
    assert output.bp.str.fullmatch(r"\d+/\d+").all()
    assert output.load.str.fullmatch(r"\d+ lb|\d+\.\d kg").all()


def test_fixed_text_of_few_people_is_not_kept(survey, fit, rng, tmp_path):
    frame = survey.assign(person=np.arange(N) // 8)
    frame.loc[:7, "used"] = ["Zeppelin", "Bus;Zeppelin"] * 4
    frame.loc[:7, ["pay", "age"]] = "ask Zebedee", ">117"
    frame.loc[:7, "load"] = [f"{at}.5 zillion" for at in range(8)]
    table, rows = fit(frame, entity="person")
    output = table.decode(rows.values, rng)
    assert output.used[1] == "Bus"
    for text in ("Zeppelin", "Zebedee", ">117", "zillion"):
        assert text not in output.to_csv()
        assert text.encode() not in (tmp_path / "table").read_bytes()


@pytest.mark.parametrize("dtype", ["object", "string", "category"])
def test_variants_take_the_commonest_spelling_unless_case_tells_labels_apart(dtype, fit, rng):
    sex = ["Male"] * 30 + ["male"] * 20 + ["Female"] * 46 + ["FEMALE", "Female ", " female", None]
    grade = ["A"] * 30 + ["a"] * 20 + ["B"] * 47 + ["b", "a ", "A "]
    table, rows = fit(pd.DataFrame({"sex": sex, "grade": grade}, dtype=dtype))
    output = table.decode(rows.values, rng)
    assert output.dtypes.astype(str).tolist() == [dtype] * 2
    assert output.sex[:99].tolist() == ["Male"] * 50 + ["Female"] * 49
    assert output.grade.tolist() == [*grade[:97], "B", "a", "A"]


def test_places_and_paths_are_not_ticks(fit, rng):
    towns, states = rng.choice([f"{letter}ton" for letter in "ABCDEFGHIJKLMNOP"], N), rng.choice(list("UVWXYZ"), N)
    table, _ = fit(pd.DataFrame({"x": [f"{town}, {state}" for town, state in zip(towns, states, strict=True)]}))
    assert len(table.columns) == 1


def test_given_cells_are_kept(model):
    given = {"bp": "150/90", "pay": "refused", "load": "52.5 kg", "used": "Tram;Car", "sex": "Female", "age": "80+"}
    rows = model.sample(20, random_state=0, given=given | {"used": "Car; Tram", "sex": "FEMALE"})
    assert rows.drop_duplicates().to_dict("records") == [given]


def test_conditions_compare_sizes_and_tell_words_apart(model):
    where = [("bp", ">=", "130/80"), ("pay", "not in", ["n/a", None]), ("age", ">", 70), ("used", "!=", "Bus")]
    rows = model.sample(200, random_state=0, where=where)
    assert all(tuple(map(int, cell.split("/"))) >= (130, 80) for cell in rows.bp)
    assert set(rows.pay[~rows.pay.str.startswith("$")]) == {"refused"}
    assert rows.age.str.fullmatch(r"7[1-9]|80\+").all()
    assert "80+" in set(rows.age)
    assert "Bus" not in set(rows.used)
    assert model.sample(50, random_state=0, where=[("pay", ">", 2000)]).pay.str.startswith("$").all()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (("sex", "!=", "Femal"), "Did you mean 'Female'"),
        (("sex", "not in", ["Male", "Femal"]), "Did you mean 'Female'"),
        (("used", "!=", "Bus;Trma"), "'used' cannot hold.*'Tram', 'Bus'"),
        (("pay", "!=", "refsued"), "'pay' cannot hold"),
        (("age", "==", 7), "'age' runs from '18' to '80\\+'"),
        (("age", "==", 200), "'age' runs from"),
        (("bp", "==", "120/800"), "runs from"),
        (("bp", "==", 120), "'bp' cannot hold.*like '90/"),
        (("load", ">", "52.5 kg"), "several units"),
    ],
)
def test_a_mistaken_condition_is_refused(condition, message, model):
    with pytest.raises(ValueError, match=message):
        model.sample(5, where=[condition])


def test_completing_fills_only_what_is_missing(model, survey):
    rows = survey[:100].assign(bp=["unreadable", *[None] * 49, *survey.bp[50:100]])
    filled = model.complete(rows, random_state=0)
    pd.testing.assert_frame_equal(filled.where(rows.notna(), None), rows)
    assert filled.notna().all(axis=None)


def test_fairness_and_evaluation_take_such_columns(model, survey):
    rows = model.sample(N, random_state=0, fairness="demographic_parity")
    assert rows.pay.dropna().str.fullmatch(r"\$[\d,]+|n/a|refused").all()
    report = evaluate(survey[:600], rows, holdout=survey[600:], protected="sex", outcome="bp")
    assert 0 < report.figures["detection_auc"] <= 1
