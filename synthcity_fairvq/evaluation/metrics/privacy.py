"""Signs that a generator copied its training rows, each beside what fresh real rows would show."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from typing_extensions import Unpack

from synthcity_fairvq.evaluation.metrics.distances import Space
from synthcity_fairvq.evaluation.metrics.downstream import pick
from synthcity_fairvq.evaluation.metrics.matches import exceeds, fingerprints, natural_matches
from synthcity_fairvq.evaluation.metrics.tables import Tables
from synthcity_fairvq.options import EvaluationOptions, resolve, takes
from synthcity_fairvq.table import People, Values, check_frame

_NAMES = (
    *("copies", "holdout_copies", "natural_copies", "rare_values", "holdout_rare_values"),
    *("dcr", "holdout_dcr", "nndr", "holdout_nndr", "memorised", "membership_auc"),
)
_TIES = 8


@dataclass
class Privacy:
    """What the tests for copying found.

    Attributes:
        signs: A sentence for each metric that points to copying.
        too_few_rows: Whether noise would hide even heavy memorisation.
        distances: Percentiles of the distance to the closest training row.
    """

    metrics: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(_NAMES))
    signs: list[str] = field(default_factory=list)
    too_few_rows: bool = False
    distances: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(index=pd.RangeIndex(91, name="percentile")))


@takes(EvaluationOptions)
def privacy_figures(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    *,
    random_state: int | None = 0,
    **options: Unpack[EvaluationOptions],
) -> dict[str, float | None]:
    """The privacy metrics of `evaluate`, without training any model. The arguments are the same.

    Returns:
        `copies`, `rare_values`, `dcr` and `nndr`, each best when equal to its `holdout_` twin; `natural_copies`;
        `memorised`, ideally 0; and `membership_auc`, ideally 0.5. Those that need a usable holdout are else None.
    """
    check_frame(train)
    rng, options = np.random.default_rng(random_state), resolve(EvaluationOptions, options)
    tables = Tables.read(train, synthetic, holdout, options, rng)
    return assess_privacy(tables, (train, synthetic, holdout), options["outcome"], rng).metrics


def assess_privacy(
    tables: Tables,
    frames: tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None],
    outcome: Hashable | None,
    rng: np.random.Generator,
) -> Privacy:
    """Rows are compared without the outcome, so that changing it hides no copy."""
    privacy = Privacy()
    train, synthetic, holdout = frames
    _rare_values(privacy, tables, train, synthetic, None if tables.holdout is None else holdout)
    used = tables.without(outcome)
    if not used.any():
        return privacy
    known = fingerprints(tables.train.values[:, used])
    space = Space.fit(tables.train.values, tables.n_codes, used, rng)
    # Every real row is searched, since a sample would miss most copies; long tables get fewer probes instead.
    n_probes = int(np.clip(400_000_000 // len(tables.train.values), 1_000, 10_000))

    others = {"synthetic": tables.synthetic.values} | (
        {} if tables.holdout is None else {"holdout": tables.holdout.values}
    )
    for name, rows in others.items():
        prefix = "holdout_" if name == "holdout" else ""
        distance, _ = space.nearest(rows[pick(len(rows), n_probes // 4, rng)], tables.train.values, 2)
        first, second = distance[:, 0], distance[:, -1]
        privacy.metrics |= {
            f"{prefix}copies": float(pd.Series(fingerprints(rows[:, used])).isin(known).mean()),
            f"{prefix}dcr": float(np.median(first)),
            f"{prefix}nndr": float(np.median(np.divide(first, second, out=np.ones_like(first), where=second > 0))),
        }
        privacy.distances[name] = np.percentile(first, privacy.distances.index)

    copies = privacy.metrics["copies"] or 0.0
    natural = privacy.metrics["natural_copies"] = natural_matches(known, tables.safe.people)
    if exceeds(copies, len(tables.synthetic.values), natural, len(known)):
        privacy.signs.append(f"{copies:.1%} of synthetic rows equal a training row, where chance gives {natural:.1%}.")
    if tables.holdout is not None:
        real = np.vstack([tables.train.values, tables.holdout.values])
        probes = tables.synthetic.values[pick(len(tables.synthetic.values), n_probes, rng)]
        # Chance moves both figures by the number of people, however many rows each has.
        heads = tables.safe.n_people, len(np.unique(tables.holdout.people))
        _memorised(privacy, space, probes, real, fingerprints(real[:, used]), len(tables.train.values), sum(heads), rng)
        _membership(privacy, space, tables, tables.holdout.values, n_probes // 4, heads, rng)
    return privacy


def _memorised(
    privacy: Privacy,
    space: Space,
    probes: Values,
    real: Values,
    prints: np.ndarray,
    n_train: int,
    n_people: int,
    rng: np.random.Generator,
) -> None:
    """How much more often than chance a probe's nearest real row is one of the first `n_train`. Ties are shared."""
    _, first, twin = np.unique(prints, return_index=True, return_inverse=True)
    in_train, in_all = np.bincount(twin[:n_train], minlength=len(first)), np.bincount(twin)
    order = rng.permutation(len(first))  # so that more ties than are counted favour neither side
    distance, where = space.nearest(probes, real[first[order]], _TIES)
    tied, found = distance == distance[:, :1], order[where]
    share = ((in_train[found] * tied).sum(axis=1) / (in_all[found] * tied).sum(axis=1)).mean()
    chance = n_train / len(real)
    memorised = privacy.metrics["memorised"] = float((share - chance) / (1 - chance))
    error = np.sqrt(chance / (1 - chance) * (1 / len(probes) + 2 / n_people))
    privacy.too_few_rows = bool(3 * error > 0.75)
    if memorised > max(0.15, 3 * error):
        privacy.signs.append(
            f"Synthetic rows lie closer to the training rows than to unseen ones: memorisation is {memorised:.2f}, "
            "where fresh rows score 0 and a full copy 1."
        )


def _membership(
    privacy: Privacy,
    space: Space,
    tables: Tables,
    holdout: Values,
    n_probes: int,
    heads: tuple[int, int],
    rng: np.random.Generator,
) -> None:
    """An attacker holds a real row and guesses, from its distance to the synthetic rows, if it was trained on."""
    members, others = (rows[pick(len(rows), n_probes, rng)] for rows in (tables.train.values, holdout))
    distance, _ = space.nearest(np.vstack([members, others]), tables.synthetic.values, 1)
    is_member = np.arange(len(distance)) < len(members)
    auc = privacy.metrics["membership_auc"] = float(roc_auc_score(is_member, -distance[:, 0]))
    if auc - 0.5 > max(0.05, 3 * np.sqrt(sum(1 / min(count, n_probes) for count in heads) / 12)):
        privacy.signs.append(f"The synthetic rows help to tell who was in the training rows (AUC {auc:.2f}).")


def _rare_values(
    privacy: Privacy, tables: Tables, train: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame | None
) -> None:
    """Look for the labels and identifiers of few training people, which the distances between rows leave out."""
    frames = [synthetic] if holdout is None else [synthetic, holdout]
    carries = [np.zeros(len(frame), dtype=bool) for frame in frames]
    people, reused = People(tables.safe.people, tables.safe.min_count), []
    for name in (name for name in tables.table.names if not tables.table.is_quantity(name)):
        codes, values = pd.factorize(train[name])
        held_by = people.holding(codes, len(values))
        rare = values[held_by < people.min_count].astype("string")
        if rare.empty or _is_serial(train[name]) or not all(name in frame for frame in frames):
            continue
        found = [frame[name].astype("string").isin(rare).to_numpy() for frame in frames]
        carries = [before | now for before, now in zip(carries, found, strict=True)]
        # Without a holdout: a fresh row would carry a rare value about as often as a training row shares one.
        natural = found[1] if len(found) > 1 else np.append((held_by > 1) & (held_by < people.min_count), False)[codes]
        if exceeds(found[0].mean(), len(synthetic), natural.mean(), len(natural), margin=0.05):
            reused.append(f"“{name}”")
    privacy.metrics |= dict(
        zip(["rare_values", "holdout_rare_values"], (float(c.mean()) for c in carries), strict=False)
    )
    if reused:
        privacy.signs.append(
            f"Values that fewer than {people.min_count} real people hold reappear in {', '.join(reused)}."
        )


def _is_serial(column: pd.Series) -> bool:
    """Whether the values are a near-unbroken run of numbers, which fresh keys repeat without copying anyone."""
    return column.dtype.kind in "iuf" and column.notna().any() and column.max() / 10 - column.min() / 10 < len(column)
