"""Figures that describe how near the synthetic rows lie to the training rows, beside those of fresh real rows."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from synthcity_fairvq.evaluation.disclosure.records import pooled_people
from synthcity_fairvq.evaluation.metrics import Space, Tables, fingerprints, natural_matches, pick
from synthcity_fairvq.table import Indices, Mask, Values

_NAMES = (
    "dcr",
    "holdout_dcr",
    "nndr",
    "holdout_nndr",
    "memorised",
    "memorised_low",
    "memorised_high",
    "membership_auc",
)
_TIES = 8


def identical_rows(tables: Tables, used: Mask) -> dict[str, float | None]:
    """The shares of rows that equal a training row in the `used` columns."""
    metrics: dict[str, float | None] = dict.fromkeys(("copies", "holdout_copies", "natural_copies"))
    if used.any():
        known = fingerprints(tables.train.values[:, used])
        metrics["natural_copies"] = natural_matches(known, tables.safe.people)
        for name, rows in (("copies", tables.synthetic), ("holdout_copies", tables.holdout)):
            if rows is not None:
                metrics[name] = float(pd.Series(fingerprints(rows.values[:, used])).isin(known).mean())
    return metrics


def nearness(tables: Tables, used: Mask, rng: np.random.Generator) -> tuple[dict[str, float | None], pd.DataFrame]:
    """The figures over the `used` columns, and percentiles of the distance to the closest training row."""
    metrics: dict[str, float | None] = dict.fromkeys(_NAMES)
    distances = pd.DataFrame(index=pd.RangeIndex(91, name="percentile"))
    if not used.any():
        return metrics, distances
    train, synthetic = tables.train.values, tables.synthetic.values
    space = Space.fit(train, tables.n_codes, used, rng)
    # Every real row is searched, since a sample would miss most copies; long tables get fewer probes instead.
    n_probes = int(np.clip(200_000_000 // len(train), 1_000, 10_000))

    for name, prefix, rows in (("synthetic", "", tables.synthetic), ("holdout", "holdout_", tables.holdout)):
        if rows is None:
            continue
        distance, _ = space.nearest(rows.values[pick(len(rows), n_probes // 4, rng)], train, 2)
        first, second = distance[:, 0], distance[:, -1]
        metrics |= {
            f"{prefix}dcr": float(np.median(first)),
            f"{prefix}nndr": float(np.median(np.divide(first, second, out=np.ones_like(first), where=second > 0))),
        }
        distances[name] = np.percentile(first, distances.index)

    if tables.holdout is not None:
        real, probes = np.vstack([train, tables.holdout.values]), synthetic[pick(len(synthetic), n_probes, rng)]
        people = pooled_people(tables)[0]
        lean, margin = _memorised(space, probes, real, fingerprints(real[:, used]), people, len(train), rng)
        metrics |= {"memorised": lean, "memorised_low": lean - margin, "memorised_high": min(lean + margin, 1.0)}
        members, others = (rows[pick(len(rows), n_probes // 4, rng)] for rows in (train, tables.holdout.values))
        metrics["membership_auc"] = _membership_auc(space, members, others, synthetic)
    return metrics, distances


def _memorised(
    space: Space,
    probes: Values,
    real: Values,
    prints: np.ndarray,
    people: Indices,
    n_train: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """How much more often than chance a probe's nearest real row is one of the first `n_train`. Ties are shared.

    Also its 95% margin: how far it would stray from 0 if the real `people` were split again at random.
    """
    _, first, twin = np.unique(prints, return_index=True, return_inverse=True)
    in_all = np.bincount(twin)
    order = rng.permutation(len(first))  # so that more ties than are counted favour neither side
    distance, where = space.nearest(probes, real[first[order]], _TIES)
    tied, found = distance == distance[:, :1], order[where]
    votes = tied / (in_all[found] * tied).sum(axis=1, keepdims=True) / len(probes)
    excess = np.bincount(found.ravel(), votes.ravel(), len(first))[twin] - 1 / len(real)
    chance = n_train / len(real)
    variance = chance * (1 - chance) * (np.bincount(people, excess) ** 2).sum()
    return float(excess[:n_train].sum() / (1 - chance)), float(1.96 * np.sqrt(variance) / (1 - chance))


def _membership_auc(space: Space, members: Values, others: Values, synthetic: Values) -> float:
    """An attacker holds a real row and guesses, from its distance to the synthetic rows, if it was trained on."""
    distance, _ = space.nearest(np.vstack([members, others]), synthetic, 1)
    return float(roc_auc_score(np.arange(len(distance)) < len(members), -distance[:, 0]))
