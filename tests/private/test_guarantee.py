import datetime as dt
import math
import pickle
from decimal import Decimal
from ipaddress import IPv4Address

import numpy as np
import pandas as pd
import pytest
from audit import audit, observed
from opendp.mod import Measurement
from scipy.optimize import minimize_scalar

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE
from synthcity_fairvq.private import budget, cells, people

NAMED = {"protected": "sex", "outcome": "promoted"}
STRANGER = {
    "sex": "X",
    "site": "lighthouse",
    "score": 987_654.25,
    "bonus": -0.125,
    "start": pd.Timestamp("1931-07-09 04:05:06"),
    "review": "ask Ada",
    "email": "ada@lighthouse.example",
    "promoted": "yes",
}


def with_rows(table, *rows, at=0):
    """`table` with more rows, in the same types."""
    levels = table.select_dtypes("category")
    joined = pd.concat([table[:at], pd.DataFrame(list(rows)).astype(table.dtypes.drop(levels.columns)), table[at:]])
    return joined.reset_index(drop=True).astype(dict.fromkeys(levels, "category"))


def stand_in(**options):
    """The first half of a fit, which is all that reads real rows."""
    named = {name: options.pop(name) for name in ("entity", "roles", "protected", "outcome") if name in options}

    def release(rows):
        made = FairDiffuseVQVAE(random_state=0, **options).stand_in(rows, **named)
        return made.rows.to_csv(), repr(made.rows.dtypes.tolist()), made.roles, made.ledger

    return release


@pytest.fixture(scope="module")
def table(staff):
    return staff[:600].astype({"site": "category"})


@pytest.fixture(scope="module")
def visits(table):
    return table.assign(email=[f"person{i // 3}@staff.example" for i in range(len(table))])


@pytest.mark.parametrize("generator", [FairDiffuseVQVAE, RCCGAN])
def test_a_stranger_changes_no_saved_byte_once_the_noisy_answers_are_fixed(generator, table, domain, tmp_path):
    def release(rows):
        model = generator(epsilon=30, domain=domain, random_state=0, epochs=1, config={"trees": False}, verbose=False)
        model.fit(rows, **NAMED).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes(), pickle.dumps(model), model.sample().to_csv(), model.provenance()

    rows = audit(release, table, with_rows(table, STRANGER))[2]
    assert "plant" in rows


@pytest.mark.parametrize("cap", [None, 2])
def test_all_of_a_persons_rows_stay_within_the_sensitivity(visits, domain, cap):
    heavy = with_rows(visits, *[STRANGER | {"sex": "F", "site": "plant", "score": 50.0}] * 40, at=301)
    ledger = audit(stand_in(epsilon=30, domain=domain, entity="email", rows_per_person=cap, **NAMED), visits, heavy)[3]
    assert ledger.rows_per_person == (cap or 3)
    assert ledger.n_rows == pytest.approx(200 * (cap or 3), abs=60)


@pytest.mark.parametrize("spell", [lambda i: ("ward", i), IPv4Address, lambda i: [i]], ids=["tuple", "object", "list"])
def test_an_id_of_any_type_caps_its_person(spell):
    ids = cells.objects(map(spell, [*range(1, 301), *[0] * 200]))
    table = pd.DataFrame({"id": ids, "note": ["usual"] * 300 + ["secret"] * 200})
    rows, _, _, ledger = stand_in(epsilon=30, entity="id", rows_per_person=1)(table)
    assert "secret" not in rows
    assert ledger.n_rows == pytest.approx(301, abs=30)


ODD_CELLS = [
    *(pd.Timestamp.max, pd.Timestamp.min, "5T", (1, [2]), 10**5000),
    *(
        None,
        "",
        "a\0b",
        "\ud800",
        "x" * 10_000,
        "9" * 400,
        "1e999",
        "31/02/2020",
        "01/01/0001",
        "99/99/99",
        "$-",
        b"\xff",
    ),
    *(True, 1.0, -0.0, np.inf, 10**400, 1 + 2j, Decimal("NaN"), Decimal("1.0"), [1], {"a": 1}, np.zeros(2), object()),
    *(
        dt.date.max,
        dt.datetime.min,
        pd.Timestamp("2020-01-01", tz="Asia/Tokyo"),
        dt.timedelta.max,
        np.datetime64("NaT"),
    ),
]


def test_no_cell_however_odd_raises_or_changes_how_others_are_read():
    rng, n = np.random.default_rng(0), 400
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    columns = {
        "label": rng.choice(["a", "b"], n),
        "flag": rng.integers(0, 2, n).tolist(),
        "price": [f"${amount:,.2f}" for amount in rng.uniform(10, 5000, n)],
        "amount": rng.normal(size=n).round(2).tolist(),
        "written": days.strftime("%d/%m/%y"),
        "day": days.date,
        "zoned": days.strftime("%Y-%m-%dT10:00:00-05:00"),
        "who": [f"P{i}" for i in range(n)],
    }
    table = pd.DataFrame({name: cells.objects(values) for name, values in columns.items()})
    odd = pd.DataFrame({name: cells.objects(ODD_CELLS) for name in table}).assign(who="stranger")
    release = stand_in(epsilon=1000, entity="who", rows_per_person=len(odd), min_count=1)
    roles = audit(release, pd.concat([table] * 8), pd.concat([odd, *[table] * 8]))[2]
    assert roles == {
        "price": "number",
        "amount": "number",
        "written": "date:%d/%m/%y",
        "day": "date",
        "zoned": "date:%Y-%m-%dT%H:%M:%S%z",
        "who": "identifier",
    }


@pytest.mark.filterwarnings("error")
def test_the_extremes_of_each_type_raise_nothing(staff):
    staff = staff.astype({"start": "datetime64[ns]"})  # or under pandas 3 an extreme would change the column's type
    table = pd.DataFrame({"day": staff.start.dt.tz_localize("Asia/Tokyo"), "next": staff.start, "number": staff.score})
    table["wait"], table["count"] = staff.start - staff.start.min(), staff.score.astype(int)
    extremes = [
        [pd.Timestamp("2262-04-11", tz="UTC"), pd.Timestamp.min, np.inf, pd.Timedelta.max, 2**63 - 1],
        [pd.Timestamp("1677-09-23", tz="UTC"), pd.Timestamp.max, -1e308, pd.Timedelta.min, -(2**63)],
    ]
    for row in extremes:
        neighbour = table[:601].copy()
        for name, cell in zip(table, row, strict=True):
            neighbour[name] = neighbour[name].mask(neighbour.index == 600, cell)
        audit(stand_in(epsilon=30), table[:600], neighbour)


def test_an_empty_table_cannot_be_told_from_one_with_a_row(table, domain):
    audit(stand_in(epsilon=1, domain=domain, **NAMED), table[:0], table[:1])


def test_a_unique_label_and_an_extreme_value_reach_nothing_even_at_a_huge_budget(table, domain, caplog):
    planted = with_rows(table, *[STRANGER | {"sex": "F"}] * 4)
    model = FairDiffuseVQVAE(epsilon=1000, domain=domain, epochs=1, verbose=False).fit(planted)
    rows = model.sample(5000)
    assert set(rows.site.cat.categories) == {"office", "plant", "shop"}
    assert rows.score.max() < 100
    assert rows.start.min().year >= 2010
    assert "lighthouse" not in caplog.text + repr(model.table.domains()) + rows.to_csv()


def let_one_row_decide(monkeypatch):
    of = cells.Cells.of
    monkeypatch.setattr(cells.Cells, "of", lambda series: of(series.mask(series == series.iloc[0])))


def leak_keys(monkeypatch):
    frequent = budget.Budget.frequent
    rarest = lambda counts: {min(counts, key=counts.get): 50.0} if 0 < len(counts) < 5 else {}  # noqa: E731
    monkeypatch.setattr(budget.Budget, "frequent", lambda *call: frequent(*call) | rarest(call[2]))


def leak_count(monkeypatch):
    counts = budget.Budget.counts
    monkeypatch.setattr(
        budget.Budget, "counts", lambda *call: counts(*call) * (call[2].size > 1) + call[2] * (call[2].size == 1)
    )


def forget_cap(monkeypatch):
    monkeypatch.setattr(people, "people_of", lambda ids: (np.arange(len(ids)), np.zeros(len(ids), np.uint64)))


def count_twice(monkeypatch):
    best = budget.Budget.best
    monkeypatch.setattr(budget.Budget, "best", lambda own, step, scores, *a, **k: best(own, step, 3 * scores, *a, **k))


@pytest.mark.parametrize("fault", [let_one_row_decide, leak_keys, leak_count, forget_cap, count_twice])
def test_the_audit_fails_when_the_mechanism_is_broken_on_purpose(fault, table, monkeypatch):
    table = table[["site", "score", "email"]]
    release = stand_in(epsilon=30, entity="email", rows_per_person=1)
    neighbour = with_rows(table, *[{"site": "lighthouse", "score": 50.5, "email": "ada"}] * 3)
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=r"differ|more than the sensitivity|more calls"):
        audit(release, table, neighbour)


def test_the_ledger_is_what_opendp_was_asked_for_and_comes_to_epsilon(table, domain):
    calls, _, (*_, ledger) = observed(lambda: stand_in(epsilon=3, delta=1e-7, domain=domain, **NAMED)(table))
    rho = sum(call.cost[0] if isinstance(call.cost, tuple) else call.cost for call in calls)
    assert ledger.steps.queries.sum() == len(calls)
    assert ledger.steps.rho.sum() == pytest.approx(rho)

    # Canonne, Kamath and Steinke (2020), Corollary 13, with half of delta.
    def epsilon_at(alpha):
        return alpha * rho + math.log1p(-1 / alpha) - math.log(alpha * 0.5e-7) / (alpha - 1)

    assert 2.99 < minimize_scalar(epsilon_at, bounds=(1.01, 500)).fun <= 3
    assert 0 < ledger.steps.delta.sum() <= 0.5e-7


def test_the_delta_that_is_booked_covers_the_chance_of_showing_one_persons_label(monkeypatch):
    account, seen = budget.Budget(epsilon=8, delta=1e-3, n_thresholds=1, min_count=1), []
    sigma, threshold = account.sigma(1), account.threshold(1)
    run = Measurement.__call__
    monkeypatch.setattr(
        Measurement, "__call__", lambda mechanism, counts: seen.append(mechanism) or run(mechanism, counts)
    )
    account.frequent("labels", {}, 1)
    noise = np.arange(-50, 50)
    chances = np.exp(-(noise**2) / (2 * sigma**2))
    chances /= chances.sum()
    assert chances[1 + noise >= threshold].sum() <= account.steps[0].delta
    # That is the noise and the threshold that OpenDP applies.
    shown = run(seen[0], dict.fromkeys(map(str, range(5000)), threshold - 1))
    assert len(shown) / 5000 == pytest.approx(chances[noise >= 1].sum(), abs=0.035)


def test_a_step_past_the_budget_is_refused_before_it_runs():
    account = budget.Budget(epsilon=1, delta=1e-6, n_thresholds=1, min_count=5)
    account.counts("first", np.zeros(1), 0.7)
    with pytest.raises(RuntimeError, match="overspend"):
        account.counts("second", np.zeros(1), 0.31)


def test_a_seed_does_not_repeat_the_noise(table):
    first, second = (observed(lambda: stand_in(epsilon=1)(table[["site", "score"]]))[0] for _ in range(2))
    assert [call.answer for call in first] != [call.answer for call in second]
