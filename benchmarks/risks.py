"""Our three risks beside Anonymeter's, on the same rows, as more of them are copies of training rows.

    python -m venv ENV && ENV/bin/pip install anonymeter "pandas<3"
    python benchmarks/risks.py DATA ENV/bin/python --table adult

DATA and the dealing of rows are those of `planted_copies.py`.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from planted_copies import deal, load, planted

from synthcity_fairvq import evaluate


def anonymeter(python: str, **tables: pd.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        script = Path(__file__).with_name("anonymeter_risks.py")
        return json.loads(subprocess.run([python, script, folder], stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("python", help="an interpreter that has Anonymeter")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--shares", type=float, nargs="+", default=[0, 0.1, 0.25, 0.5])
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    table = load(args.table, args.data, args.rows, rng)
    train, holdout, fresh = deal(table, np.arange(len(table)), args.rows, rng)
    for share in args.shares:
        synthetic = planted(fresh, train.sample(frac=share, random_state=rng)).sample(frac=1, random_state=rng)
        theirs = anonymeter(args.python, ori=train, syn=synthetic, control=holdout)
        for row in evaluate(train, synthetic, holdout=holdout).risks.itertuples():
            ours = f"{row.risk:.2f} ({row.low:.2f} to {row.high:.2f})"
            print(f"{share:.0%} copied, {row.attack}: ours {ours}, Anonymeter's {theirs[row.attack]:.2f}", flush=True)


if __name__ == "__main__":
    main()
