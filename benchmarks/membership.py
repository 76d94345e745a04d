"""How much better `complete` guesses a member's secret than a stranger's, when the secret is a coin toss.

python benchmarks/membership.py --rows 100 200 500 2000 --seeds 4
"""

from __future__ import annotations

import argparse
import logging

import numpy as np
import pandas as pd

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE
from synthcity_fairvq.synthesizer import Synthesizer

GUESSES = 2000


def people(n: int, rng: np.random.Generator) -> pd.DataFrame:
    labels = {f"question {k}": rng.choice(list("abcdefgh"[:size]), n) for k, size in enumerate((2, 4, 5, 6, 8, 8))}
    numbers = {"age": rng.integers(18, 90, n), "salary": rng.lognormal(10.8, 0.5, n).round(2)}
    return pd.DataFrame(labels | numbers).assign(secret=rng.choice(["yes", "no"], n))


def right(model: Synthesizer, rows: pd.DataFrame) -> float:
    """The share of secrets that a vote of 15 draws gets right. Few people are asked about several times."""
    rows = pd.concat([rows] * (GUESSES // len(rows)), ignore_index=True)
    return float((model.complete(rows.drop(columns="secret"), draws=15).secret == rows.secret).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 200, 500, 2000], help=f"at most {GUESSES}")
    parser.add_argument("--seeds", type=int, default=4)
    args = parser.parse_args()
    logging.getLogger("synthcity_fairvq").setLevel("ERROR")
    for generator in (FairDiffuseVQVAE, RCCGAN):
        for n in args.rows:
            edges = []
            for seed in range(args.seeds):
                rng = np.random.default_rng([n, seed])
                members = people(n, rng)
                model = generator(random_state=seed, verbose=False).fit(members)
                edges.append(100 * (right(model, members) - right(model, people(GUESSES, rng))))
            print(f"{generator.name}, {n} rows: {np.mean(edges):+.1f} points; by seed {np.round(edges, 1)}", flush=True)


if __name__ == "__main__":
    main()
