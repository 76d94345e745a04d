import pickletools
import struct

import numpy as np
import pandas as pd
import pytest

RARE_LABEL = "lighthouse keeper"
EXTREME_PAY = 987_654.25
EXTREME_DAY = pd.Timestamp("1931-07-09")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Synthcity's metrics and its own plugins make ./workspace."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def hiring():
    """Half of the men are hired, and a fifth of the women. `bonus` is missing exactly for those not on staff."""
    rng, n = np.random.default_rng(0), 1000
    male, skill, staff = rng.random(n) < 0.6, rng.normal(size=n), rng.random(n) < 0.5
    return pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "region": rng.choice(["north", "south", "west"], n),
            "skill": skill.round(2),
            "grade": rng.choice([10, 20, 70], n),
            "staff": staff,
            "bonus": np.where(staff, rng.integers(100, 900, n), np.nan),
            "hired": (skill + rng.normal(0, 0.5, n) > np.where(male, 0, 0.95)).astype(int),
        }
    )


@pytest.fixture(scope="session")
def planted():
    """A table whose first row holds a rare label and two extremes, and whose e-mail addresses are all distinct."""
    rng, n = np.random.default_rng(1), 300
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    table = pd.DataFrame(
        {
            "job": rng.choice(["clerk", "nurse", "driver"], n),
            "site": rng.choice(["east", "west"], n),
            "pay": rng.integers(80_000, 300_000, n) / 4,
            "weight": rng.normal(70, 10, n),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(1, 200, n), "D"),
            "email": [f"person{i}@planted.example" for i in range(n)],
        }
    )
    table.loc[0, ["job", "pay", "start"]] = RARE_LABEL, EXTREME_PAY, EXTREME_DAY
    return table.assign(kind=table["job"].astype("category"))[[*table.columns[:-1], "kind", "email"]]


@pytest.fixture(scope="session")
def leaks(planted):
    """Which of the planted values a pickle holds. The exact weights stand for the training rows."""

    def forms(number):
        return [struct.pack(f"{order}d", number) for order in "<>"]

    secrets = {
        "label": [RARE_LABEL.encode()],
        "e-mail": [b"@planted.example"],
        "pay": [*forms(EXTREME_PAY), str(EXTREME_PAY).encode()],
        "day": [struct.pack("<q", EXTREME_DAY.value), *forms(EXTREME_DAY.value), str(EXTREME_DAY.date()).encode()],
    }

    def search(pickled):
        numbers = {argument for _, argument, _ in pickletools.genops(pickled) if isinstance(argument, int)}
        found = {name for name, spellings in secrets.items() if any(each in pickled for each in spellings)}
        found |= {"day"} if EXTREME_DAY.value in numbers else set()
        kept = np.mean([any(each in pickled for each in forms(weight)) for weight in planted["weight"]])
        return found | ({"rows"} if kept > 0.5 else set())

    return search


@pytest.fixture(scope="session")
def gap():
    """How much more often men are hired than women."""

    def measure(rows):
        rates = rows.groupby("sex")["hired"].mean()
        return rates["M"] - rates["F"]

    return measure
