"""A membership attack on the saved weights of FairDiffuseVQVAE: are its losses lower on the rows that it learnt?

    python benchmarks/loss_attack.py DATA --table adult --rows 1000 6000 --settings default overfitted

The attacker has the model file and a real row. The plain attack thresholds the denoiser's loss. The calibrated one
first subtracts the loss under a reference model, fitted on other rows, since some rows are hard for any model.
DATA is as for `planted_copies.py`.
"""

from __future__ import annotations

import argparse
import logging
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from planted_copies import load
from sklearn.metrics import roc_auc_score, roc_curve

import synthcity_fairvq as fairvq
from synthcity_fairvq.vqdiffusion import fitting

LEVELS, DRAWS, MOST_TARGETS = (0.25, 0.5, 1.0, 2.0), 8, 5000
SETTINGS = {
    "default": {},
    # Real rows at any size, the full network and long training. `saved` also turns early stopping off.
    "overfitted": {
        "trees": False,
        "teacher_people": 0,
        "scales_with_table": False,
        "batch_size": 256,
        "refiner_steps": 2000,
        "refiner_epochs": 100_000,
        "weight_decay": 0.0,
    },
}


@torch.no_grad()
def losses(model: fairvq.FairDiffuseVQVAE, rows: pd.DataFrame) -> np.ndarray:
    """Each row's training loss, averaged over noise that is the same for every row."""
    pipeline, generator = model._pipeline, torch.Generator().manual_seed(0)
    networks, encoding, values = pipeline.engine._networks, pipeline.engine.encoding, pipeline.table.read(rows)
    codes, scores = map(torch.tensor, encoding.encode(values, np.random.default_rng(0)))
    cells = networks.cells(codes, scores, torch.zeros(len(rows), codes.shape[1] + scores.shape[1]))
    group = networks.group_vectors(torch.tensor(pipeline.groups.of(values)))
    reconstruction = networks.autoencoder.reconstruction(networks.autoencoder.encode(cells.x)[1], group)
    context, total = networks.refiner.context(cells, reconstruction, group), torch.zeros(len(rows))
    for level in LEVELS * DRAWS:
        noise = torch.randn(1, cells.x.shape[1], generator=generator)
        total += networks.refiner.loss(codes, torch.full((len(rows), 1), level), noise, context)
    return (total / len(LEVELS * DRAWS)).numpy()


def saved(rows: pd.DataFrame, setting: str, seed: int) -> fairvq.FairDiffuseVQVAE:
    # No option keeps the last weights. With an endless tolerance, each check counts as the best so far.
    with mock.patch.object(fitting, "CHECK_NOISE", np.inf if setting == "overfitted" else fitting.CHECK_NOISE):
        model = fairvq.FairDiffuseVQVAE(config=SETTINGS[setting], random_state=seed, verbose=False).fit(rows)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.fairvq"))
        return fairvq.load(Path(folder, "model.fairvq"))


def success(is_member: np.ndarray, loss: np.ndarray) -> str:
    false, true, _ = roc_curve(is_member, -loss)
    return f"AUC {roc_auc_score(is_member, -loss):.3f}, finds {true[false <= 0.01].max():.1%} at 1% false positives"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", default="adult")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 6000], help="at most a third of the table")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.getLogger("synthcity_fairvq").setLevel("ERROR")
    for n in args.rows:
        rng = np.random.default_rng(args.seed)
        table = load(args.table, args.data, 2 * n, rng).sample(3 * n, random_state=rng)
        members, strangers, others = table[:n], table[n : 2 * n], table[2 * n :]
        targets = pd.concat([members[:MOST_TARGETS], strangers[:MOST_TARGETS]])
        is_member = targets.index.isin(members.index)
        for setting in args.settings:
            own, reference = (losses(saved(rows, setting, args.seed), targets) for rows in (members, others))
            for attack, loss in (("plain", own), ("calibrated", own - reference)):
                print(f"{n:,} rows, {setting}, {attack}: {success(is_member, loss)}", flush=True)


if __name__ == "__main__":
    main()
