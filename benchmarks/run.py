"""Run generators side by side on the same splits and threads, and score their rows.

    python benchmarks/run.py fair_diffuse_vqvae tabular_argn --tasks adult bank --splits 5 --data FOLDER

Tables other than Adult need --data. Finished fits and scores are kept under --results, so a stopped run resumes.
A generator takes options after a colon: `rccgan:preset=paper,epochs=30`, `rccgan:config={nvmm=false}`.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
import yardstick
from plot import plot

from synthcity_fairvq.evaluation import privacy_figures

OWN_FIGURES = ("membership_auc", "dcr", "holdout_dcr", "nndr", "holdout_nndr")
# The peers that can take hours: the options that set their epochs, and the fewest that they run by default.
EPOCHS = {
    "sdv_ctgan": (["epochs"], 300),
    "synthcity_ctgan": (["n_iter"], 100),
    "synthcity_ddpm": (["n_iter"], 1000),
    "synthcity_decaf": (["n_iter", "n_iter_baseline"], 100),
}
HERE = Path(__file__).resolve().parent


def load_tasks(name: str, args: argparse.Namespace) -> list[yardstick.Task]:
    tasks = [yardstick.load(name, args.first + k, args.data) for k in range(5 if args.rows else args.splits)]
    folds = [task.test[: (args.rows or 0) // 5] for task in tasks]
    for split, task in enumerate(tasks):
        task.protected = args.groups or task.protected
        if args.rows:  # five folds of one smaller table
            task.train, task.test = pd.concat(folds[:split] + folds[split + 1 :], ignore_index=True), folds[split]
    return tasks[: args.splits]


def home_of(entry: str, name: str, args: argparse.Namespace) -> Path:
    table = "-".join([name, *args.groups, *([str(args.rows)] if args.rows else [])])
    return Path(args.results, f"threads-{args.threads}", table, entry)


def generate(entry: str, task: Any, split: int, folder: Path, args: argparse.Namespace, **extra: Any) -> dict[str, Any]:
    """Fit and sample in a fresh process, unless that is done already. Returns the timings. `extra` is for the `Job`."""
    if not (folder / "times.json").exists():
        contender, _, options = entry.partition(":")
        folder.mkdir(parents=True, exist_ok=True)
        task.train.to_csv(folder / "train.csv", index=False)
        job = {
            "contender": contender,
            "train": "train.csv",
            "count": args.count,
            "settings": args.settings,
            "target": task.target,
            "positive": task.positive,
            "protected": task.groups,
            "categorical": task.categorical,
            "seed": split,
            "options": yaml.safe_load("{" + options.replace("=", ": ") + "}"),
        }
        (folder / "job.json").write_text(json.dumps(job | extra))
        python = dict(pair.split("=") for pair in args.python).get(contender, sys.executable)
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(args.threads))
        command = [python, str(HERE / "contenders.py"), str(folder)]
        subprocess.run(command, check=True, cwd=folder, env=os.environ | threads, stdout=sys.stderr)
    times: dict[str, Any] = json.loads((folder / "times.json").read_text())
    return times


def extrapolate(name: str, task_name: str, args: argparse.Namespace) -> list[dict[str, Any]]:
    """A slow peer's times, from a fit of one epoch and one of `args.extrapolate`. Its rows are not worth scoring."""
    (options, full), (task, *_) = EPOCHS[name], load_tasks(task_name, args)
    entries = (f"{name}:" + ",".join(f"{option}={n}" for option in options) for n in (1, args.extrapolate))
    folders = ((entry, home_of(entry, task_name, args) / str(args.first)) for entry in entries)
    one, few = (generate(entry, task, args.first, folder, args) for entry, folder in folders)
    each_epoch = (few["fit"]["seconds"] - one["fit"]["seconds"]) / (args.extrapolate - 1)
    return [
        {
            "task": task_name,
            "generator": name,
            "setting": f"extrapolated from {args.extrapolate} of {full} epochs and {few['rows']} rows",
            "fit_seconds": round(one["fit"]["seconds"] + each_epoch * (full - 1)),
            "sample_seconds": round(few["plain"]["seconds"] * len(task.train) / few["rows"], 1),
        }
    ]


def distances(task: Any, synthetic: pd.DataFrame) -> dict[str, float]:
    """The privacy figures that the yardstick lacks, from this project's own `evaluation`."""
    roles = dict.fromkeys(task.categorical, "category")
    figures = privacy_figures(task.train, synthetic, task.test, outcome=task.target, roles=roles)
    return {name: figures[name] for name in OWN_FIGURES if figures[name] is not None}


def measure(entry: str, name: str, args: argparse.Namespace) -> list[dict[str, Any]]:
    """One row of figures for each fairness setting of one generator on one table."""
    tasks = load_tasks(name, args)
    home = home_of(entry, name, args)
    folders = [home / str(args.first + k) for k in range(args.splits)]
    times = [generate(entry, task, int(folder.name), folder, args) for task, folder in zip(tasks, folders, strict=True)]
    rows = []
    for setting in args.settings or [key for key in times[0] if (folders[0] / f"{key}.csv").exists()]:
        if setting not in times[0]:
            continue
        kept = home / f"{setting}-{args.splits}-from-{args.first}{'-downstream' * args.downstream_only}.json"
        if not kept.exists():
            runs = [(task, yardstick.read(f / f"{setting}.csv")) for task, f in zip(tasks, folders, strict=True)]
            # The fairness settings differ only in the outcome, so fidelity and privacy are scored for the first alone.
            figures = (
                yardstick.downstream(runs)
                if rows or args.downstream_only
                else yardstick.score(runs) | distances(*runs[0])
            )
            kept.write_text(json.dumps({name: round(float(value), 4) for name, value in figures.items()}))
        clock = pd.DataFrame(
            {f"{phase}_{unit}": t[key][unit] for phase, key in (("fit", "fit"), ("sample", setting)) for unit in t[key]}
            for t in times
        )
        cost = clock.mean().round(2).to_dict() | {"peak_gb": round(max(t["peak_gb"] for t in times), 2)}
        rows.append({"task": name, "generator": entry, "setting": setting} | json.loads(kept.read_text()) | cost)
    return rows


def base_parser(description: str, *, threads: int) -> argparse.ArgumentParser:
    """What every side-by-side benchmark takes."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("generators", nargs="+", help="names in contenders.py")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the tables, if not only the bundled Adult")
    parser.add_argument("--threads", type=int, default=threads)
    parser.add_argument("--python", nargs="+", default=[], metavar="GENERATOR=PATH", help="a peer's own interpreter")
    parser.add_argument("--results", type=lambda path: Path(path).resolve(), default=HERE / "results")
    return parser


def main() -> None:
    parser = base_parser(__doc__, threads=2)
    parser.add_argument("--tasks", nargs="+", default=["adult"])
    parser.add_argument("--splits", type=int, default=1, help="how many of the five folds to run and pool")
    parser.add_argument("--first", type=int, default=5, help="the first split; 0 to 4 are for choosing settings")
    parser.add_argument("--groups", nargs="+", default=[], help="protected columns, if not the task's own")
    parser.add_argument("--settings", nargs="+", help="fairness settings to sample; all by default")
    parser.add_argument("--rows", type=int, help="cut each table to this many rows")
    parser.add_argument("--count", type=int, help="rows to sample; as many as were trained on by default")
    parser.add_argument("--downstream-only", action="store_true", help="skip the slower fidelity and privacy scores")
    parser.add_argument("--extrapolate", type=int, metavar="EPOCHS", help="time slow peers over this many epochs")
    parser.add_argument("--plot", type=Path, help="draw detection against time into this image")
    args = parser.parse_args()
    if args.extrapolate is not None and args.extrapolate < 2:
        parser.error("--extrapolate needs at least 2 epochs")
    rows = []
    for name, entry in itertools.product(args.tasks, args.generators):
        rows += (extrapolate if args.extrapolate and entry in EPOCHS else measure)(entry, name, args)
    print(pd.DataFrame(rows).to_csv(index=False))
    if args.plot:
        plot(pd.DataFrame(rows), args.plot)


if __name__ == "__main__":
    main()
