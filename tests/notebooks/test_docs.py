"""The code of the guide and of the reference pages, run at a small size."""

import hashlib
import json
import re
import shlex
from functools import partialmethod
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from synthcity_fairvq import FairDiffuseVQVAE, demo
from synthcity_fairvq.cli import main

pytestmark = pytest.mark.usefixtures("small")
ROWS = 300
COLUMNS = ["age", "education", "sex", "income"]


@pytest.fixture(autouse=True)
def _smaller(small, monkeypatch):
    """These pages fit and sample many times, so they get fewer rows than the README, and the shortest of fits."""
    adult, sample = demo.load_adult().head(ROWS), FairDiffuseVQVAE.sample
    monkeypatch.setattr(demo, "load_adult", lambda rows=None: adult.copy())
    monkeypatch.setattr(FairDiffuseVQVAE, "__init__", partialmethod(FairDiffuseVQVAE.__init__, max_seconds=0.1))
    monkeypatch.setattr(FairDiffuseVQVAE, "sample", lambda model, n=None, **options: sample(model, ROWS, **options))


def shell(code):
    """Runs one command, and gives its exit code."""
    program, *arguments = shlex.split(code.replace("\\\n", ""))
    if program == "sha256sum":  # which not every platform has
        print(hashlib.sha256(Path(*arguments).read_bytes()).hexdigest())
        return 0
    assert program == "fairvq"
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


def test_guide(blocks_of, run, capsys):
    names, printed = {}, []
    for place, language, code in blocks_of("docs/guide.md", "python", "sh"):
        if language == "python":
            run(code, place, names)
        else:
            assert shell(code) == (3 if "--require" in code else 0), place
            printed.append(capsys.readouterr().out)
        capsys.readouterr()
    inferred, declared, checksum, _ = printed
    assert ["occ", "number"] in [line.split()[:2] for line in inferred.splitlines()]
    assert ["occ", "category"] in [line.split()[:2] for line in declared.splitlines()]
    signed = json.loads(Path("report.json").read_text(encoding="utf-8"))["provenance"]
    assert checksum.strip() == signed["synthetic_sha256"]
    assert signed["selection_rate"] == 0.3
    assert len(names["real"]) == ROWS
    assert not set(names["release"]["record"]) & set(names["real"]["record"])
    assert list(pd.read_csv("synthetic.csv", sep=";")) == list(names["real"])


def test_pages_on_adult(blocks_of, run):
    """The first example of evaluation.md fits the model that all the others use."""
    names = {"df": demo.load_adult()[COLUMNS], "my_pipeline": LogisticRegression()}
    for place, _, code in blocks_of("docs/evaluation.md", "python"):
        run(code, place, names)
    assert names["curve"].table.index.tolist() == [0, 0.5, 1]
    assert all(Path(name).stat().st_size for name in ("report.html", "report.json", "frontier.png"))

    for place, _, code in blocks_of("docs/disclosure.md", "python"):
        run(code, place, names)
    assert not names["report"].risks.empty

    for place, _, code in blocks_of("docs/fidelity.md", "python"):
        run(code, place, names)
    assert list(names["report"].losses) == ["kind", "columns", "sentence", "real", "synthetic", "intended"]


def test_fairness_page(blocks_of, run):
    rng = np.random.default_rng(0)
    staff = pd.DataFrame(
        {"sex": rng.choice(["F", "M"], ROWS), "hours": rng.integers(20, 45, ROWS), "grade": rng.integers(1, 5, ROWS)}
    )
    staff["pay"] = (20 * staff["hours"] + 100 * staff["grade"] + rng.normal(0, 150, ROWS)).round()
    names = {
        "FairDiffuseVQVAE": FairDiffuseVQVAE,
        "df": demo.load_adult()[COLUMNS],
        "staff": staff,
    }
    for place, _, code in blocks_of("docs/fairness.md", "python"):
        run(code, place, names)
    assert names["model"].provenance()["legitimate"] == ["hours", "grade"]


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    states = {"Austin": "TX", "Dallas": "TX", "Fresno": "CA", "Oakland": "CA", "Salem": "OR"}
    orders = pd.DataFrame({"city": rng.choice(list(states), ROWS), "quantity": rng.integers(1, 9, ROWS)})
    return orders.assign(
        state=orders["city"].map(states),
        price=rng.integers(5, 60, ROWS),
        total=lambda rows: rows["quantity"] * rows["price"],
        ordered=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, ROWS), "D"),
        shipped=lambda rows: rows["ordered"] + pd.to_timedelta(rng.integers(0, 9, ROWS), "D"),
    )


def test_relations_page(blocks_of, run, orders):
    names = {"FairDiffuseVQVAE": FairDiffuseVQVAE, "orders": orders}
    [(place, _, code)] = blocks_of("docs/relations.md", "python")
    run(code, place, names)
    shown = re.findall(r'"(\'.*\.)"', code)
    assert len(shown) == 4
    assert set(shown[:3]) <= set(names["model"].table.rules)  # the last is about columns that this table lacks


def test_tables_page(blocks_of, run, orders):
    frame = orders[["city", "price"]].assign(store=orders["quantity"], customer_id=np.arange(ROWS) // 2)
    names = {"FairDiffuseVQVAE": FairDiffuseVQVAE, "frame": frame}
    [(place, _, code)] = blocks_of("docs/tables.md", "python")
    run(code, place, names)
    roles = names["model"].table.roles
    assert ", ".join(roles) in code
    assert roles.set_index("column")["role"][["store", "customer_id"]].tolist() == ["category", "identifier"]
