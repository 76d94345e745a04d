"""Run FairDiffuseVQVAE's paper preset to its end, and score it as the paper's Tables 1 to 3 do.

python benchmarks/paper_diffusion.py
python benchmarks/paper_diffusion.py FOLDER --tables adult bank compas --jobs 16

Models, rows and scores are kept under --out, and a second run resumes from them. Delete them after changing anything.
"""

from __future__ import annotations

import argparse
import json
import logging
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from paper_metrics import dcr, quality, table_parity, utility
from paper_tables import Task, load_task, read_arguments
from threadpoolctl import threadpool_limits

from synthcity_fairvq import FairDiffuseVQVAE, load
from synthcity_fairvq.neural import choose_device
from synthcity_fairvq.synthesizer import Synthesizer
from synthcity_fairvq.table import Known

FAIRNESS = ["dpr", "eor", "best_dpr", "best_eor", "table_dpr"]
SHOWN = [*FAIRNESS, "auc", "density", "pairs", "number_pairs", "dcr", "dcr_all"]


def path_of(args: argparse.Namespace, table: str, seed: int, part: str) -> Path:
    return args.out / f"{table}-{seed}-{part}"


def redrawn(model: Synthesizer, guidance: float, n: int) -> float:
    """The share of rows that come out in another group than was asked for. `sample` draws those again."""
    fitted, device = model.fitted, choose_device(None)
    wanted, nothing = np.arange(n) % len(fitted.groups.names), Known.nothing(n, len(model.table.columns))
    values = fitted.engine.sample(nothing, np.random.default_rng(0), device, groups=wanted, guidance=guidance)
    return float((fitted.groups.of(values) != wanted).mean())


def fit(args: argparse.Namespace, task: Task, table: str, seed: int) -> Path:
    """The saved model, so that another scale of guidance needs no second fit."""
    path, began = path_of(args, table, seed, "model.fairvq"), time.monotonic()
    if not path.exists():
        model = FairDiffuseVQVAE(preset="paper", random_state=seed, epochs=args.epochs, verbose=False)
        # Naming the outcome would add a fairness step that this preset never applies.
        model.fit(task.split(seed)[0], protected=task.protected, roles=task.roles, entity=False).save(path)
        model.history.to_csv(path_of(args, table, seed, "history.csv"), index=False)
        steps = model.history.groupby("stage").step.max().to_dict()
        print(f"{table}, seed {seed}: {steps} steps in {time.monotonic() - began:.0f} s", flush=True)
    return path


def generate(args: argparse.Namespace, table: str, seed: int) -> None:
    """Draw as many rows as the paper's training split at each scale of guidance."""
    paths = {scale: path_of(args, table, seed, f"{scale:g}.parquet") for scale in args.guidance}
    paths = {scale: path for scale, path in paths.items() if not path.exists()}
    if not paths:
        return
    logging.getLogger("synthcity_fairvq").setLevel("ERROR")
    task = load_task(table, args.folder)
    model = load(fit(args, task, table, seed))
    for scale, path in paths.items():
        rows = model.sample(round(0.8 * len(task.rows)), guidance=scale, random_state=seed)
        rows.to_parquet(path, compression="zstd")
        share = redrawn(model, scale, min(len(rows), 4_000))
        print(f"{table}, seed {seed}, guidance {scale:g}: {share:.2%} of rows are drawn again", flush=True)


def score(args: argparse.Namespace, table: str, seed: int, rows: str) -> dict[str, str | float]:
    """`rows` is a scale of guidance, or a control: "real", or "balanced" for real rows drawn in equal groups."""
    path = path_of(args, table, seed, f"{rows}.json")
    if not path.exists():
        task = load_task(table, args.folder)
        train, test = task.split(seed)
        if rows == "real":
            drawn, scores = train, {}
        elif rows == "balanced":
            groups = train.groupby(task.protected)
            drawn = groups.sample(round(0.8 * len(task.rows) / groups.ngroups), replace=True, random_state=seed)
            drawn = drawn.reset_index(drop=True)
            scores = quality(task, train, drawn)
        else:
            drawn = pd.read_parquet(path_of(args, table, seed, f"{rows}.parquet"))
            scores = quality(task, train, drawn) | dcr(task, train, test, drawn)
        scores |= utility(task, drawn, test, seed) | table_parity(task, drawn)
        path.write_text(json.dumps({name: float(value) for name, value in scores.items()}))
    return {"table": table, "seed": seed, "rows": rows, **json.loads(path.read_text())}


def one_thread() -> None:
    """Limit the libraries that this module has loaded, or the jobs would fight for the cores."""
    threadpool_limits(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--guidance", nargs="*", type=float, default=[1, 2, 3, 5], help="with none, only the controls")
    parser.add_argument("--epochs", type=int, help="cut both stages short, for a trial that is not the paper's")
    args = read_arguments(parser, "paper-diffusion")
    runs = [(table, seed) for table in args.tables for seed in args.seeds]
    with ProcessPoolExecutor(args.jobs, get_context("spawn"), one_thread) as pool:
        fits = {pool.submit(generate, args, *run): run for run in runs}
        scores = [pool.submit(score, args, *run, control) for run in runs for control in ("real", "balanced")]
        for done in as_completed(fits):
            done.result()
            scores += [pool.submit(score, args, *fits[done], f"{scale:g}") for scale in args.guidance]
        results = pd.DataFrame(each.result() for each in scores)
    results.to_csv(args.out / "scores.csv", index=False)
    by_seed = results.set_index(["table", "rows"]).filter(SHOWN).groupby(["table", "rows"])
    print("Means", by_seed.mean().round(3).to_string(), sep="\n")
    print("Standard deviations over seeds", by_seed.std().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
