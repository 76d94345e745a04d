from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def fairvq(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def loans(tmp_path_factory):
    """A CSV file of 600 loans to 300 customers, in forms that a careless reader would change."""
    rng, n = np.random.default_rng(0), 600
    sex = np.repeat(rng.choice(["F", "M"], n // 2), 2)
    table = pd.DataFrame(
        {
            "customer": np.repeat([f"C{number:05}" for number in rng.permutation(90_000)[: n // 2]], 2),
            "sex": sex,
            "zip": rng.choice(["00501", "02134", "90210"], n),
            "region": rng.choice(["NA", "EU", "=cmd()"], n),
            "children": pd.Series(rng.integers(0, 4, n), dtype="Int64").mask(rng.random(n) < 0.2),
            "age": rng.integers(20, 70, n),
            "balance": rng.normal(0, 500, n).round(2),
            "approved": (rng.random(n) < np.where(sex == "M", 0.7, 0.3)).astype(int),
        }
    )
    path = tmp_path_factory.mktemp("loans") / "loans.csv"
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def model(loans):
    path = loans.with_name("loans.fairvq")
    options = "--protected sex --outcome approved --favorable 1 --entity customer --epochs 2 --seed 0 --quiet"
    assert main(["fit", str(loans), "-o", str(path), *options.split()]) == 0
    return path
