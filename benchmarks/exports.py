"""How much of a small, wide table's relations each generator keeps, and how long its fit takes.

    python benchmarks/exports.py fair_diffuse_vqvae tabular_argn --data FOLDER --python tabular_argn=PATH

The tables are those in FOLDER/exports. Each generator is fitted on 80% of one, with no outcome and no types named, and
draws five rows for each.
"""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
import relations
from run import base_parser, generate
from yardstick import read


def measure(entry: str, path: Path, split: int, args: argparse.Namespace) -> dict[str, Any]:
    name, table = path.name.partition(".")[0], read(path)
    train = table.sample(frac=0.8, random_state=split)
    task = SimpleNamespace(train=train, target=None, positive=None, groups=[], categorical=None)
    folder = Path(args.results, f"threads-{args.threads}", "exports", name, entry, str(split))
    job = argparse.Namespace(**vars(args), count=5 * len(train), settings=["plain"])
    seconds = generate(entry, task, split, folder, job)["fit"]["seconds"]
    figures = relations.score(train, read(folder / "plain.csv"), table.drop(train.index))
    del figures["worst"]
    return {"generator": entry, "table": name, **figures, "fit_seconds": seconds}


def main() -> None:
    parser = base_parser(__doc__, threads=1)
    parser.add_argument("--tables", nargs="+", default=["*"])
    parser.add_argument("--splits", type=int, default=1, help="how many random splits to average")
    args = parser.parse_args()
    if args.data is None:
        parser.error("No export is bundled. Name their folder with --data.")
    paths = sorted(path for name in args.tables for path in args.data.glob(f"exports/{name}.csv.gz"))
    runs = itertools.product(args.generators, paths, range(args.splits))
    by_table = pd.DataFrame([measure(*run, args) for run in runs]).groupby(["generator", "table"]).mean()
    means = by_table.groupby("generator").mean().assign(table="mean").set_index("table", append=True)
    print(pd.concat([by_table, means]).round(3).to_csv())


if __name__ == "__main__":
    main()
