"""How often the copying verdict finds planted copies, and how often it accuses fresh rows.

    python benchmarks/planted_copies.py DATA --tables people adult compas exports/trial --runs 20

DATA holds the tables as NAME.csv.gz; `people` and `visits` are generated. Each run deals a table's people into
training rows, a holdout a quarter as long, and fresh rows that stand for a perfect generator. Copies replace some of
the fresh rows, and keep their identifiers, so that only the other cells can give a copy away.
"""

from __future__ import annotations

import argparse
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure import assess_copying
from synthcity_fairvq.evaluation.metrics import Tables
from synthcity_fairvq.options import EvaluationOptions, resolve
from synthcity_fairvq.table import identifiers_in, people_in


def people(n: int, rng: np.random.Generator) -> pd.DataFrame:
    wealth = rng.normal(size=n)
    labels = {name: rng.choice(list("abcdefghijkl"[:k]), n) for name, k in (("sex", 2), ("job", 12), ("illness", 8))}
    return pd.DataFrame(labels).assign(
        age=rng.integers(18, 90, n),
        salary=rng.lognormal(10.8 + 0.4 * wealth, 0.4).round(2),
        debt=rng.lognormal(8 + 0.5 * wealth, 1).round(2),
        bmi=rng.normal(26, 4, n).round(1),
    )


def visits(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """People with five rows each on average, and no ID."""
    patients = people(n // 5, rng)
    rows = patients.loc[patients.index.repeat(rng.geometric(1 / 5, len(patients)))].reset_index(drop=True)
    return rows.assign(ward=rng.choice(list("abcdef"), len(rows)), cost=rng.lognormal(6, 1, len(rows)).round(2))


def load(name: str, data: Path, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    if make := {"people": people, "visits": visits}.get(name):
        return make(n_rows * 9 // 4, rng)
    return pd.read_csv(data / f"{name}.csv.gz", keep_default_na=False, na_values=[""])


def deal(table: pd.DataFrame, person: np.ndarray, n_rows: int, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Training, held-out and fresh rows, as 4 to 1 to 4, with nobody in two of them."""
    place = rng.permutation(person.max() + 1)[person] / (person.max() + 1) * max(9, 4 * len(table) / n_rows)
    return [table[(place >= low) & (place < high)] for low, high in ((0, 4), (4, 5), (5, 9))]


def with_one_cell_changed(rows: pd.DataFrame, train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A random cell of each row takes another of its column's values."""
    rows, varying = rows.copy(), np.flatnonzero(train.nunique() > 1)
    for i, j in enumerate(rng.choice(varying, len(rows))):
        column = train.iloc[:, j].dropna()
        rows.iloc[i, j] = rng.choice(column[column != rows.iloc[i, j]].to_numpy())
    return rows


def with_noise(rows: pd.DataFrame, train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Every number with many values moves by about a twentieth of its column's standard deviation."""
    numbers = [name for name in train.select_dtypes("number") if train[name].nunique() > 32]
    return rows.assign(**{name: rows[name] + rng.normal(0, train[name].std() / 20, len(rows)) for name in numbers})


def leaks(train: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    numbers = train.select_dtypes("number")
    extremity = ((numbers - numbers.mean()) / numbers.std()).abs().max(axis=1)
    outliers = train.loc[extremity.nlargest(round(0.005 * len(train))).index]
    some = train.sample(frac=0.03, random_state=rng)
    return {
        "3% near": with_one_cell_changed(some, train, rng),
        "3% noisy": with_noise(some, train, rng),
        "0.5% outliers": outliers,
        "0.5% near outliers": with_one_cell_changed(outliers, train, rng),
    }


def planted(fresh: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """`fresh`, with `copies` in place of its first rows. Columns that they lack stay as they are."""
    copies = copies[: len(fresh)].reset_index(drop=True)
    first = copies.join(fresh[: len(copies)].drop(columns=copies.columns).reset_index(drop=True))
    return pd.concat([part for part in (first, fresh[len(copies) :]) if len(part)], ignore_index=True)[fresh.columns]


def judge(train: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame, seed: int) -> tuple[str, float | None]:
    """The status and the stated leak, as `evaluate` finds them but without its other work."""
    rng = np.random.default_rng(seed)
    tables = Tables.read(train, synthetic, holdout, resolve(EvaluationOptions, {}), rng)
    finding, figures = assess_copying(tables, (), rng)
    return finding.status, figures["detectable_leak"]


def measure(name: str, args: argparse.Namespace) -> dict[str, object]:
    table = load(name, args.data, args.rows, np.random.default_rng(0))
    person, identifiers = people_in(table).of_row, identifiers_in(table)
    statuses, stated = defaultdict(list), []
    for seed in range(args.runs):
        rng = np.random.default_rng(seed)
        train, holdout, fresh = deal(table, person, args.rows, rng)
        status, leak = judge(train, fresh, holdout, seed)
        statuses["fresh"].append(status)
        stated.append(leak)
        learnt = train.drop(columns=identifiers)
        cases = leaks(learnt, rng)
        if leak:  # is a leak of the stated size found?
            each = learnt.groupby(person[train.index]).head(1)
            cases["stated"] = with_one_cell_changed(each.sample(frac=leak, random_state=rng), learnt, rng)
        for case in filter(cases.__contains__, args.cases or cases):
            statuses[case].append(judge(train, planted(fresh, cases[case]), holdout, seed)[0])
    return {
        "table": name,
        "rows": len(train),
        **{case: f"{found.count('signs found')}/{len(found)}" for case, found in statuses.items()},
        "stated leak": f"{pd.Series(stated, dtype=float).median():.1%}",
        **{status: statuses["fresh"].count(status) for status in ("inconclusive", "not assessed")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["people", "adult"])
    parser.add_argument("--cases", nargs="+", help="the leaks to plant, as the output names them; by default all")
    parser.add_argument("--rows", type=int, default=5000, help="training rows, where the table has enough")
    parser.add_argument("--runs", type=int, default=20)
    args = parser.parse_args()
    logging.getLogger("synthcity_fairvq").setLevel("ERROR")
    for name in args.tables:
        print(", ".join(f"{key}: {value}" for key, value in measure(name, args).items()), flush=True)


if __name__ == "__main__":
    main()
