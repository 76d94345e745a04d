"""Columns that are modelled in parts behave like any other."""

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import FairDiffuseVQVAE, evaluate
from synthcity_fairvq.pipeline.conditions import Condition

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


def test_a_code_that_enough_people_hold_keeps_its_case(fit, rng):
    frame = pd.DataFrame({"x": ["AA"] * 280 + ["Aa"] * 106 + ["aa"] * 14})
    for roles in ({}, {"x": "category"}):
        table, rows = fit(frame, roles=roles)
        pd.testing.assert_frame_equal(table.decode(rows.values, rng), frame)


def test_a_number_stays_in_the_range_of_its_unit(fit, rng):
    rates = [f"${rng.uniform(15, 45):.2f}/hr" if at % 2 else f"${rng.integers(40, 140)},000/yr" for at in range(N)]
    table, rows = fit(pd.DataFrame({"x": rates}))
    values = np.column_stack([rng.permutation(cells) for cells in rows.values.T])
    values[:20, 0] = np.linspace(50, 39_000, 20).round()
    output = table.decode(table.enforce(values, np.zeros(values.shape, dtype=bool), rng), rng).x
    hourly, amounts = output.str.endswith("hr"), output.str.replace(r"[^\d.]", "", regex=True).astype(float)
    assert amounts[hourly].between(15, 45).all()
    assert amounts[~hourly].between(40_000, 139_000).all()
    assert hourly.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("options", "spell"),
    [
        (list("123456"), ",".join),
        (list(OPTIONS), str),
        (list(OPTIONS), lambda ticked: ";".join(ticked) + ";"),
        (["Rail (tram, metro, etc.)", *OPTIONS[1:]], ", ".join),
    ],
)
def test_ticks_keep_their_punctuation(options, spell, fit, rng):
    answers = [[option for option in options if rng.random() < 0.35] for _ in range(N)]
    frame = pd.DataFrame({"x": [spell(answer) if answer or spell is str else None for answer in answers]})
    table, rows = fit(frame)
    assert set(table.domains()["x"].options) == set(options)
    pd.testing.assert_frame_equal(table.decode(rows.values, rng), frame)
    assert table.rules == ()


@pytest.mark.parametrize(("n_options", "n_places"), [(8, 3), (6, 6)])
def test_a_ranking_keeps_its_order_and_count(n_options, n_places, generate, rng):
    weights = 0.7 ** np.arange(n_options)
    answers = [rng.choice(OPTIONS[:n_options], n_places, replace=False, p=weights / weights.sum()) for _ in range(N)]
    frame = pd.DataFrame({"x": [None] * 80 + [";".join(answer) for answer in answers[80:]]})
    _, output = generate(frame, 10_000)
    assert output.x.dropna().str.split(";").map(set).map(len).eq(n_places).all()
    for share in (lambda x: x.isna().mean(), lambda x: x.dropna().str.startswith("Tram").mean()):
        assert share(output.x) == pytest.approx(share(frame.x), abs=0.02)


def test_a_censored_value_meets_a_comparison_that_all_its_numbers_meet(fit, rng):
    cells = pd.Series(["<20"] * 30 + ["<50"] * 30 + ["ND"] * 30 + [str(x) for x in range(20, 400)])
    table, _ = fit(pd.DataFrame({"x": cells}))
    some = pd.DataFrame({"x": ["<20", "<50", "ND", "35", "200"]})
    for operator, value, met in [
        ("<", 100, "<20 <50 35"),
        ("<", 50, "<20 <50 35"),
        ("<", 40, "<20 35"),
        (">", 30, "35 200"),
    ]:
        assert some.x[Condition("x", operator, value).holds(some, table)].tolist() == met.split()
    assert table.roles.reason[0] == "it holds numbers"
    with pytest.raises(ValueError, match="asked of column 'x',"):
        table.known(pd.DataFrame({"x": [None]}), rng, missing_fixed=True)


def test_a_bare_number_is_compared_with_the_first(model):
    assert model.sample(300, random_state=0, where=[("bp", ">=", 140)]).bp.str[:3].astype(int).min() == 140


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


@pytest.mark.parametrize("options", ["1 2 3 4 5 6 7 8", "bus tram car bike on_foot taxi train ferry"])
def test_options_that_a_space_separates_keep_their_shares(options, generate, rng):
    ticks = rng.random((600, 8)) < np.linspace(0.15, 0.5, 8)
    real = pd.Series([" ".join(np.array(options.split())[row]) or None for row in ticks])
    rows = generate(real.to_frame("x"))[1].x
    pd.testing.assert_series_equal(*(each.str.get_dummies(" ").mean() for each in (rows, real)), atol=0.05)


def test_the_words_of_titles_are_no_options(fit, rng):
    words = [["senior", "junior", "lead", ""], ["data", "sales", "field", "test", ""], ["engineer", "clerk", "analyst"]]
    titles = [" ".join(filter(None, map(rng.choice, words))) for _ in range(300)]
    assert not fit(pd.DataFrame({"x": titles}))[0].compounds
