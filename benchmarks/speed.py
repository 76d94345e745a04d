"""Time every feature through every interface, on a generated table of any size.

    python benchmarks/speed.py --rows 40000 --epochs 1

Sampling takes the same time however long a model was trained, so `--epochs 1` times all but the fit
quickly. `given` is 1,000 rows with a 1% label, and `complete` fills half the columns of 1,000 rows.
Prints seconds by interface and feature, and the peak memory of the process.
"""

from __future__ import annotations

import argparse
import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contenders import peak_gb, timed

from synthcity_fairvq import evaluate, load
from synthcity_fairvq.synthesizer import GENERATORS

NOTIONS = ("none", "demographic_parity", "equalized_odds", "equal_opportunity")
ROLES: dict[str, Any] = {"protected": "group", "outcome": "approved"}
RARE = {"region": "island"}
Features = Iterator[tuple[str, Callable[[], Any]]]


def make_table(rows: int, columns: int, levels: int) -> pd.DataFrame:
    """Amounts, counts with gaps and labels that share four hidden factors, and a region with a 1% label."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(rows, 4))
    table = {
        "group": np.where(hidden[:, 0] + rng.normal(size=rows) > 0.7, "b", "a"),
        "region": rng.choice(["north", "south", "island"], rows, p=[0.6, 0.39, 0.01]),
        "code": np.char.add("c", (levels * rng.random(rows) ** 1.5).astype(int).astype(str)),
    }
    for j in range(columns - 4):
        x = hidden @ rng.normal(size=4) / 2 + rng.normal(size=rows)
        if j % 3 == 0:
            table[f"amount{j}"] = np.exp(5 + x / 2).round(2)
        elif j % 3 == 1:
            table[f"count{j}"] = np.where(rng.random(rows) < 0.05, np.nan, rng.poisson(np.exp(x / 2)))
        else:
            table[f"label{j}"] = np.array(list("uvwxyz"))[np.digitize(x, [-2, -1, 0, 1, 2])]
    table["approved"] = np.where(hidden[:, :2].sum(1) + rng.logistic(size=rows) > 1, "yes", "no")
    return pd.DataFrame(table)


def importing(code: str) -> Callable[[], Any]:
    return partial(subprocess.run, [sys.executable, "-c", code], check=True, capture_output=True)


def through_pandas(table: pd.DataFrame, args: argparse.Namespace, folder: Path) -> Features:
    model, n = GENERATORS[args.generator](random_state=0, epochs=args.epochs, verbose=False), len(table)
    yield "import", importing("from synthcity_fairvq import load")
    yield "fit", partial(model.fit, table, roles={"code": "category"}, **ROLES)
    for notion in NOTIONS:
        yield notion, partial(model.sample, n, fairness=notion)
    yield "given", partial(model.sample, 1000, given=RARE)
    yield "complete", partial(model.complete, table.iloc[:1000, ::2])
    yield "save", partial(model.save, folder / "model")
    yield "load", partial(load, folder / "model")
    yield "evaluate", partial(evaluate, table[n // 5 :], model.sample(n), holdout=table[: n // 5], **ROLES)


def through_synthcity(table: pd.DataFrame, args: argparse.Namespace, folder: Path) -> Features:
    from synthcity.plugins import Plugins
    from synthcity.plugins.core.dataloader import GenericDataLoader

    model = Plugins().get(args.generator, n_iter=args.epochs, workspace=folder)
    yield "import", importing("from synthcity.plugins import Plugins; Plugins()")
    yield "fit", partial(model.fit, GenericDataLoader(table, target_column="approved", fairness_column="group"))
    for notion in NOTIONS:
        yield notion, partial(model.generate, len(table), fairness=notion)
    yield "given", partial(model.generate, 1000, cond=RARE)
    yield "complete", partial(model.generate, cond=table.iloc[:1000, ::2])
    yield "save", model.save
    yield "load", partial(model.load, model.save())


def through_sdv(table: pd.DataFrame, args: argparse.Namespace, folder: Path) -> Features:
    from sdv.metadata import Metadata
    from sdv.sampling import Condition
    from sdv.utils import load_synthesizer

    from synthcity_fairvq.sdv import FairDiffuseVQVAESynthesizer, RCCGANSynthesizer

    cls = RCCGANSynthesizer if args.generator == "rccgan" else FairDiffuseVQVAESynthesizer
    model = cls(Metadata.detect_from_dataframes({"t": table}, infer_keys=None), epochs=args.epochs, **ROLES)
    yield "import", importing("import synthcity_fairvq.sdv")
    yield "fit", partial(model.fit, {"t": table})
    for notion in NOTIONS:
        model.update_sampling(fairness=notion)
        yield notion, partial(model.sample, len(table))
    yield "given", partial(model.sample_from_conditions, [Condition(RARE, 1000)])
    yield "complete", partial(model.sample_remaining_columns, model.sample(1000)["t"].iloc[:, ::2])
    yield "save", partial(model.save, folder / "sdv.pkl")
    yield "load", partial(load_synthesizer, folder / "sdv.pkl")


def through_shell(table: pd.DataFrame, args: argparse.Namespace, folder: Path) -> Features:
    def fairvq(line: str) -> Callable[[], Any]:
        command = [str(Path(sys.executable).with_name("fairvq")), *line.split()]
        return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)

    table.to_parquet(folder / "real.parquet")
    options = f"--generator {args.generator}" + (f" --epochs {args.epochs}" if args.epochs else "")
    yield "import", fairvq("--help")
    yield "fit", fairvq(f"fit real.parquet -o m.fairvq --protected group --outcome approved {options}")
    for notion in NOTIONS:
        yield notion, fairvq(f"sample m.fairvq -o out.parquet --fairness {notion}")
    yield "given", fairvq("sample m.fairvq -o few.parquet -n 1000 --given region=island")
    table[: len(table) // 5].to_parquet(folder / "held.parquet")
    table[len(table) // 5 :].to_parquet(folder / "real.parquet")
    roles = "--protected group --outcome approved"
    yield "evaluate", fairvq(f"evaluate real.parquet out.parquet --holdout held.parquet {roles}")


INTERFACES = {"pandas": through_pandas, "synthcity": through_synthcity, "sdv": through_sdv, "shell": through_shell}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--generator", choices=GENERATORS, default="fair_diffuse_vqvae")
    parser.add_argument("--rows", type=int, default=40_000)
    parser.add_argument("--columns", type=int, default=15)
    parser.add_argument("--levels", type=int, default=30, help="the labels of one column")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--features", nargs="+", help="time only these, the fit and the save")
    args = parser.parse_args()
    logging.getLogger("synthcity_fairvq").setLevel("ERROR")
    table = make_table(args.rows, args.columns, args.levels)
    with tempfile.TemporaryDirectory() as folder:
        for interface in args.interfaces:
            for feature, action in INTERFACES[interface](table, args, Path(folder)):
                if not args.features or feature in ("fit", "save", *args.features):
                    _, clock = timed(action)
                    print(f"{interface}\t{feature}\t{clock['seconds']:.2f}", flush=True)
    print(f"peak GB\t{peak_gb():.2f}")


if __name__ == "__main__":
    main()
