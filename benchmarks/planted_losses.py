"""How often the fidelity verdict names a planted distortion, and how often it faults fresh rows.

python benchmarks/planted_losses.py --rows 5000 --runs 20
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthcity_fairvq import evaluate

WEEKDAYS = np.array([3, 3, 3, 3, 3, 1, 1]) / 17


def bookings(
    n: int, rng: np.random.Generator, *, stay: float = 1, weekdays: np.ndarray | None = WEEKDAYS, slope: float = 0.15
) -> pd.DataFrame:
    """Stays in a jail. One in a hundred has its dates the wrong way round, as records do."""
    age, priors = rng.integers(18, 70, n), rng.poisson(rng.gamma(1.5, 2, n))
    days = 7 * rng.integers(104, size=n) + rng.choice(7, n, p=weekdays)
    entered = pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D")
    nights = np.ceil(stay * rng.lognormal(2, 0.8, n)) * np.where(rng.random(n) < 0.01, -1, 1)
    income = rng.normal(size=n)
    rent = 0.8 * income + 0.6 * rng.normal(size=n)
    fine, costs = rng.integers(50, 900, n), rng.integers(20, 300, n)
    return pd.DataFrame(
        {
            "age": age,
            "priors": priors,
            "charge": rng.choice(["theft", "drugs", "assault", "fraud"], n, p=[0.4, 0.3, 0.2, 0.1]),
            "score": (priors - age / 12 + rng.normal(0, 1.5, n)).round(1),
            "entered": entered,
            "left": entered + pd.to_timedelta(nights, "D"),
            "income": (30_000 * np.exp(0.3 * income)).round(),
            "rent": (800 + 150 * rent).round(),
            # Whatever the slope on rent, bail rises with it, and with income, by nearly as much.
            "bail": (5000 + 900 * ((0.8 - 0.8 * slope) * income + slope * rent + 0.6 * rng.normal(size=n))).round(),
            "fine": fine,
            "costs": costs,
            "owed": fine + costs,
        }
    )


def shuffled(rows: pd.DataFrame, name: str, share: float, rng: np.random.Generator) -> pd.DataFrame:
    cells, some = rows[name].to_numpy(copy=True), np.flatnonzero(rng.random(len(rows)) < share)
    cells[some] = cells[rng.permutation(some)]
    return rows.assign(**{name: cells})


def swapped(rows: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    some = rng.random(len(rows)) < share
    return rows.assign(entered=rows.entered.mask(some, rows.left), left=rows.left.mask(some, rows.entered))


class Fault(NamedTuple):
    """It is found if the verdict is "distorted", with a loss of this `kind` that names this `column`."""

    kind: str
    column: str
    plant: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]


FAULTS = {
    "column absent": Fault("column", "priors", lambda t, _: t.drop(columns="priors")),
    "column emptied": Fault("column", "charge", lambda t, _: t.assign(charge=None)),
    "column turned into surrogates": Fault("column", "income", lambda t, _: t.assign(income=t.index + 10**6)),
    "column shifted by 0.4 deviations": Fault("column", "rent", lambda t, _: t.assign(rent=t.rent + 60)),
    "labels made equally common": Fault(
        "column", "charge", lambda t, rng: t.assign(charge=rng.choice(t.charge.unique(), len(t)))
    ),
    "relation shuffled in 40% of rows": Fault("relation", "score", lambda t, rng: shuffled(t, "score", 0.4, rng)),
    "31% leave before they enter": Fault("rule", "left", lambda t, rng: swapped(t, 0.31, rng)),
    "sum broken in 5% of rows": Fault("rule", "owed", lambda t, rng: shuffled(t, "owed", 0.05, rng)),
    "stays half as long again": Fault("gap", "left", lambda t, rng: bookings(len(t), rng, stay=1.5)),
    "weekdays made equally common": Fault("weekday", "entered", lambda t, rng: bookings(len(t), rng, weekdays=None)),
    "slope from +0.15 to -0.15": Fault("slope", "bail", lambda t, rng: bookings(len(t), rng, slope=-0.15)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--only", default="", help="run the lines whose name has this text")
    args = parser.parse_args()
    for at, (name, fault) in enumerate([("fresh rows (false alarms)", None), *FAULTS.items()]):
        if args.only not in name:
            continue
        count = 0
        for run in range(args.runs):
            rng = np.random.default_rng([at, run])
            real, fresh = bookings(args.rows, rng), bookings(args.rows, rng)
            report = evaluate(real, fault.plant(fresh, rng) if fault else fresh, random_state=run)
            status, losses = report.verdict.fidelity.status, report.losses
            if fault is None:
                count += status != "faithful"
            elif status == "distorted":
                count += any(fault.column in names for names in losses.loc[losses.kind == fault.kind, "columns"])
        print(f"{name}: {count} of {args.runs}", flush=True)


if __name__ == "__main__":
    main()
