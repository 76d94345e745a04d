"""Parity and accuracy of models that are not given the protected columns, at each selection rate.

    python benchmarks/blind.py fair_diffuse_vqvae real --task adult --groups sex race
    python benchmarks/blind.py fair_diffuse_vqvae real --task law --aims 0.5 0.7 0.85 --data FOLDER

Each model selects the same share of each held-out fold, and the five folds are pooled before any ratio is taken.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yardstick
from run import base_parser, generate
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

SPLITS = range(5, 10)
RATES = (0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def chances(task: yardstick.Task, synthetic: pd.DataFrame) -> pd.DataFrame:
    """What each blind model says of each held-out row."""
    blind = [name for name in task.train if name not in (task.target, *task.groups)]
    train, test = task.conform(synthetic), task.conform(task.test)
    taught, asked = yardstick.as_categories(task, train[blind], test[blind])
    forest = RandomForestClassifier(100, min_samples_leaf=10, random_state=0)
    models = {
        "boosted": XGBClassifier(**yardstick.BOOSTING),
        "forest": make_pipeline(yardstick.as_vectors(task, blind), forest),
        "linear": make_pipeline(yardstick.as_vectors(task, blind), LogisticRegression(max_iter=1000)),
    }
    good = train[task.target] == task.positive
    return pd.DataFrame({name: model.fit(taught, good).predict_proba(asked)[:, 1] for name, model in models.items()})


def figures(
    said: pd.DataFrame, tasks: list[yardstick.Task], rates: list[float], least: float
) -> Iterator[dict[str, Any]]:
    """For each model. `said` is indexed by fold, and groups under the share `least` are left out of the ratios."""
    test = pd.concat([task.conform(task.test) for task in tasks], ignore_index=True)
    truth = (test[tasks[0].target] == tasks[0].positive).to_numpy()
    group = test.groupby(tasks[0].groups).ngroup()
    large = group.value_counts(normalize=True).loc[lambda shares: shares > least].index
    for model, chance in said.items():
        rank = chance.groupby(level=0).rank(method="first", pct=True).to_numpy()
        decisions = {"cut-off 0.5": chance.to_numpy() > 0.5} | {f"top {rate:.0%}": rank > 1 - rate for rate in rates}
        selected = pd.DataFrame(decisions).groupby(group).mean().loc[large]
        yield {
            "model": model,
            "auc": roc_auc_score(truth, chance),
            "accuracy": np.mean(decisions["cut-off 0.5"] == truth),
            "gap": np.ptp(selected["cut-off 0.5"]),
            **selected.min() / selected.max(),
        }


def measure(entry: str, args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    tasks = [yardstick.load(args.task, split, args.data) for split in SPLITS]
    home = Path(args.results, "blind", "-".join([args.task, *args.groups]), entry)
    for split, task in zip(SPLITS, tasks, strict=True):
        task.protected = args.groups or task.protected
        times = generate(entry, task, split, home / str(split), args, selection_rates=args.aims)
    settings = {"parity" if "parity" in times else "plain": [*RATES, *args.aims]}
    settings |= {f"parity-at-{rate}": [rate] for rate in args.aims if f"parity-at-{rate}" in times}
    for setting, rates in settings.items():
        drawn = (yardstick.read(home / str(split) / f"{setting}.csv") for split in SPLITS)
        said = pd.concat([chances(*run) for run in zip(tasks, drawn, strict=True)], keys=SPLITS)
        for least in args.least:
            for row in figures(said, tasks, rates, least):
                yield {"generator": entry, "setting": setting, "least": least, **row}


def main() -> None:
    parser = base_parser(__doc__, threads=1)
    parser.add_argument("--task", default="adult")
    parser.add_argument("--groups", nargs="+", default=[], help="protected columns, if not the task's own")
    parser.add_argument("--aims", nargs="+", type=float, default=[], help="values of selection_rate to sample with")
    parser.add_argument("--least", nargs="+", type=float, default=[0], help="leave out groups under this share")
    parser.set_defaults(count=None, settings=None)
    args = parser.parse_args()
    rows = pd.DataFrame(row for entry in args.generators for row in measure(entry, args))
    print(rows.round(3).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
