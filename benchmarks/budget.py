"""Accuracy, fidelity and parity under differential privacy, at each budget, beside AIM.

    python benchmarks/budget.py fair_diffuse_vqvae --epsilons 0.3 1 10 --plot budget.png
    python benchmarks/budget.py fair_diffuse_vqvae aim --tasks default compas --data FOLDER --python aim=PATH

Each figure is of three fits, on three folds. Our generators are told only the protected column's labels and the
outcome's. AIM (`pip install dpmm`) is told every label and bound.
"""

from __future__ import annotations

import argparse
import itertools
import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import yardstick
from matplotlib.figure import Figure
from run import base_parser, generate

SPLITS = (5, 6, 7)
SHOWN = ("xgb_auc", "xgb_dpr", "xgb_blind_auc", "xgb_blind_dpr", "lr_auc")


def fidelity(task: yardstick.Task, synthetic: pd.DataFrame) -> dict[str, float]:
    """SDMetrics bins each table's numbers between its own extremes, so a release that hides an outlier has other bins
    than the real table. For `trend_same_bins`, two synthetic rows are given the real extremes.
    """
    train, test, synthetic = (task.conform(each) for each in (task.train, task.test, synthetic))
    numbers = train.select_dtypes("number").columns
    ends = train[numbers].agg(["min", "max"])
    aligned = synthetic.assign(**synthetic[numbers].clip(ends.loc["min"], ends.loc["max"], axis=1))
    aligned.loc[[0, 1], numbers] = ends.to_numpy()
    same_bins = yardstick.fidelity(task, train, test[:30], aligned)["trend_error"]
    return {**yardstick.fidelity(task, train, test, synthetic), "trend_same_bins": same_bins}


def measure(name: str, table: str, epsilon: float, args: argparse.Namespace) -> dict[str, Any]:
    entry, tasks = f"{name}:epsilon={epsilon:g}", [yardstick.load(table, split, args.data) for split in SPLITS]
    home = Path(args.results, "budget", table, entry)
    times = [generate(entry, task, split, home / str(split), args) for split, task in zip(SPLITS, tasks, strict=True)]
    if not (kept := home / "scores.json").exists():
        figures = {}
        for setting in filter(times[0].get, args.settings):
            drawn = (yardstick.read(home / str(split) / f"{setting}.csv") for split in SPLITS)
            runs = list(zip(tasks, drawn, strict=True))
            if setting == "plain":
                figures |= pd.DataFrame(fidelity(*run) for run in runs).mean().to_dict()
            downstream = yardstick.downstream(runs)
            figures |= {f"{setting}_{figure}": float(downstream[figure]) for figure in SHOWN}
        kept.write_text(json.dumps(figures))
    seconds = sum(each["fit"]["cpu_seconds"] for each in times) / len(times)
    return {"table": table, "generator": name, "epsilon": epsilon, **json.loads(kept.read_text()), "fit": seconds}


def plot(figures: pd.DataFrame, path: Path) -> None:
    """Of the first generator on the first table."""
    rows = figures[(figures.table == figures.table[0]) & (figures.generator == figures.generator[0])]
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    titles = {"auc": "AUC on real people", "dpr": "Parity ratio on real people (1 is best)"}
    for axes, (metric, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        axes.plot(rows.epsilon, rows[f"plain_xgb_{metric}"], "o-", color="#666666", label="fairness off")
        axes.plot(rows.epsilon, rows[f"parity_xgb_{metric}"], "o-", color="#1f5fa8", label="parity")
        axes.plot(rows.epsilon, rows[f"parity_xgb_blind_{metric}"], "o--", color="#1f5fa8", label="parity, blind model")
        axes.set(xscale="log", xlabel="ε (less is more private)", title=title)
        axes.set_xticks(rows.epsilon, [f"{each:g}" for each in rows.epsilon])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_ylim(0, 1.05)
    axes.legend(frameon=False, loc="center right")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = base_parser(__doc__, threads=1)
    parser.add_argument("--tasks", nargs="+", default=["adult"])
    parser.add_argument("--epsilons", nargs="+", type=float, default=[1])
    parser.add_argument("--plot", type=Path)
    parser.set_defaults(count=None, settings=["plain", "parity"])
    args = parser.parse_args()
    runs = itertools.product(args.generators, args.tasks, args.epsilons)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figures = pd.DataFrame(measure(*run, args) for run in runs)
    print(figures.round(3).to_string(index=False, na_rep=""))
    if args.plot:
        plot(figures, args.plot)


if __name__ == "__main__":
    main()
