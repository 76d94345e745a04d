"""Test Fig. 3 of the RCC-GAN paper: does the regulariser delay the onset of instability?

python benchmarks/paper_gan.py --plot stability.png
python benchmarks/paper_gan.py FOLDER --tables adult king --jobs 9

Histories are kept under --out, and a second run resumes from them. Delete them after changing anything.
"""

from __future__ import annotations

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from paper_tables import load_task, read_arguments
from threadpoolctl import threadpool_limits

from synthcity_fairvq import RCCGAN
from synthcity_fairvq.rccgan import PRESETS, fit_gan

STEPS_PER_CHECK = 100
COLOURS = ["#666666", "#1f5fa8", "#c2571a", "#1b8a6b"]


def history_of(args: argparse.Namespace, table: str, seed: int, weight: float) -> pd.DataFrame:
    """A seed gives the same initial weights, batches and noise at every `weight` of the regulariser."""
    path = args.out / f"{table}-{args.width}-{args.steps}-{weight:g}-{seed}.csv"
    if not path.exists():
        logging.getLogger("synthcity_fairvq").setLevel("ERROR")

        class Monitored(RCCGAN):
            train = staticmethod(partial(fit_gan, n_checks=args.steps // STEPS_PER_CHECK))

        task, config = load_task(table, args.folder), {"regularizer": weight, "width": args.width, "steps": args.steps}
        model = Monitored(preset="paper", config=config, random_state=seed, verbose=False)
        with threadpool_limits(1):
            model.fit(task.split(seed)[0], roles=task.roles, entity=False).history.to_csv(path, index=False)
    return pd.read_csv(path).assign(table=table, weight=weight, seed=seed)


def summary(history: pd.DataFrame) -> pd.Series:
    """One run. `onset` is missing if no check was unstable, and `largest_change` is a share of ϱ."""
    return pd.Series(
        {
            "onset": history.step[history.unstable > 0].min(),
            "largest_change": history.stability.pct_change().abs().max(),
            "first_stability": history.stability.iloc[0],
            "last_stability": history.stability.iloc[-1],
            "best_distance": history.distance.min(),
            "last_distance": history.distance.iloc[-1],
        }
    )


def plot(histories: pd.DataFrame, path: Path) -> None:
    """A row of two panels for each table, a colour for each weight, and a line for each seed."""
    figure = Figure(figsize=(9, 3.3 * histories.table.nunique()), layout="constrained")
    panels = figure.subplots(histories.table.nunique(), 2, squeeze=False)
    for (left, right), (table, runs) in zip(panels, histories.groupby("table"), strict=True):
        for at, (weight, seeds) in enumerate(runs.groupby("weight")):
            for axes, column in ((left, "stability"), (right, "distance")):
                curves = seeds.pivot(index="step", columns="seed", values=column)
                lines = axes.plot(curves, color=COLOURS[at % len(COLOURS)], linewidth=1)
                lines[0].set_label(f"regularizer={weight:g}")
        left.set(title=f"{table}: ϱ of the generator's weights", xlabel="Training step")
        right.set(title="Energy distance to real rows (0 is best)", xlabel="Training step")
        left.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weights", nargs="+", type=float, default=[0, PRESETS["paper"].regularizer, 1])
    parser.add_argument("--width", type=int, default=PRESETS["paper"].width)
    parser.add_argument("--steps", type=int, default=4_000, help=f"a multiple of {STEPS_PER_CHECK}")
    parser.add_argument("--plot", type=Path)
    args = read_arguments(parser, "paper-gan")
    if args.steps <= 0 or args.steps % STEPS_PER_CHECK:
        parser.error(f"--steps must be a positive multiple of {STEPS_PER_CHECK}, not {args.steps}.")
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        runs = [pool.submit(history_of, args, *run) for run in product(args.tables, args.seeds, args.weights)]
        histories = pd.concat(run.result() for run in runs)
    by_run = histories.groupby(["table", "weight", "seed"])[["step", "unstable", "stability", "distance"]]
    print(by_run.apply(summary).round(3).to_string())
    if args.plot:
        plot(histories, args.plot)


if __name__ == "__main__":
    main()
