"""Synthcity's own privacy metrics on the bundled Adult table, beside rows whose privacy is known.

python benchmarks/synthcity_privacy.py fair_diffuse_vqvae rccgan arf uniform_sampler
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from synthcity.metrics import Metrics
from synthcity.plugins import Plugins

from synthcity_fairvq.demo import load_adult
from synthcity_fairvq.synthcity import FairnessDataLoader

AGAINST_TRAINING_ROWS = ["k-anonymization", "k-map", "distinct l-diversity", "delta-presence", "identifiability_score"]
SHOWN = {
    "privacy.k-anonymization.syn": "k-anonymity",
    "privacy.k-map.score": "k-map",
    "privacy.distinct l-diversity.syn": "l-diversity",
    "privacy.delta-presence.score": "delta-presence",
    "privacy.identifiability_score.score": "identifiability",
    "privacy.DomiasMIA_prior.aucroc": "DOMIAS",
    "fairness.demographic_parity_ratio.syn": "parity",
    "detection.detection_xgb.mean": "detection",
}


def loader(rows: pd.DataFrame) -> FairnessDataLoader:
    roles = {"target_column": "income", "fairness_column": "sex", "sensitive_features": ["race", "sex"]}
    return FairnessDataLoader(rows.reset_index(drop=True), favorable=">50K", **roles)


def score(rows: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, workspace: Path) -> pd.Series:
    """DOMIAS takes its first table for non-members. The other privacy metrics must be given the members there."""
    on_test = {"privacy": ["DomiasMIA_prior"], "fairness": ["demographic_parity_ratio"], "detection": ["detection_xgb"]}
    tables = (
        Metrics.evaluate(*map(loader, (real, rows, train, rows)), metrics=metrics, workspace=workspace, use_cache=False)
        for real, metrics in ((train, {"privacy": AGAINST_TRAINING_ROWS}), (test, on_test))
    )
    return pd.concat(tables)["mean"][list(SHOWN)].rename(SHOWN)


def one_split(plugins: Sequence[str], n_rows: int, seed: int, workspace: Path) -> pd.DataFrame:
    people = load_adult().dropna().sample(3 * n_rows, random_state=seed)
    train, test, unseen = (people[k * n_rows : (k + 1) * n_rows] for k in range(3))
    tables = {"unseen real rows": unseen, "the training rows": train}
    for name in plugins:
        plugin = Plugins().get(name, random_state=seed, workspace=workspace).fit(loader(train))
        tables[name] = plugin.generate(n_rows).dataframe()
    return pd.DataFrame({name: score(rows, train, test, workspace) for name, rows in tables.items()}).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugins", nargs="*")
    parser.add_argument("--rows", type=int, default=2_000)
    parser.add_argument("--splits", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scores = pd.concat(one_split(args.plugins, args.rows, seed, Path(folder)) for seed in range(args.splits))
    by_rows = scores.groupby(level=0, sort=False)
    for title, table in (("Mean", by_rows.mean()), ("Standard deviation", by_rows.std())):
        print(title, table.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
