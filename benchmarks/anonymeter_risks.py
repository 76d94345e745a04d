"""Anonymeter's three risks, as JSON. `risks.py` runs this in Anonymeter's environment, on a folder of CSV files."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator

ATTACKS, SPLITS, NEIGHBOURS = 1000, 4, 10


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    np.random.seed(0)  # noqa: NPY002 (Anonymeter samples its targets from the global state)
    tables = {name: pd.read_csv(folder / f"{name}.csv") for name in ("ori", "syn", "control")}
    columns = list(tables["ori"])
    singling = SinglingOutEvaluator(**tables, n_attacks=ATTACKS, n_cols=4, seed=0).evaluate("multivariate")
    halves = [(list(order[::2]), list(order[1::2])) for order in (rng.permutation(columns) for _ in range(SPLITS))]
    links = [
        LinkabilityEvaluator(**tables, aux_cols=half, n_attacks=ATTACKS // 2, n_neighbors=NEIGHBOURS) for half in halves
    ]
    guesses = [
        InferenceEvaluator(
            **tables,
            aux_cols=[name for name in columns if name != secret],
            secret=secret,
            regression=tables["ori"][secret].dtype.kind in "if",
            n_attacks=ATTACKS // 4,
        )
        for secret in columns
    ]
    risks = {"singling out": singling.risk().value}
    for name, evaluators in (("linkability", links), ("attribute inference", guesses)):
        # Rates are pooled over the columns before they make a risk, as ours are.
        results = [evaluator.evaluate(n_jobs=1).results() for evaluator in evaluators]
        attack, control = np.mean([(each.attack_rate.value, each.control_rate.value) for each in results], axis=0)
        risks[name] = max(0.0, (attack - control) / (1 - control))
    print(json.dumps(risks))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
