"""How much better each attack does on the people who were trained on than on held-out ones."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure.attacks import attribute_inference, linkability, singling_out
from synthcity_fairvq.evaluation.disclosure.records import Records
from synthcity_fairvq.evaluation.metrics import pick
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.table import Indices, Mask

EVERYONE, SMALL_GROUPS = "(everyone)", "(smaller groups)"
_COLUMNS = ("attack", "group", "people", "controls", "attack_rate", "control_rate", "risk", "low", "high")
_MOST_CELLS = 1_000_000_000  # of synthetic rows, that the targets of one side are compared with
_FEWEST_TARGETS, _MOST_TARGETS = 250, 2_500
_DRAWS = 4_000


def measure_risks(records: Records, groups: Groups | None, min_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each attack, on everyone and then on each group. There are none without a holdout."""
    n_targets = int(np.clip(_MOST_CELLS // records.synthetic.low.size, _FEWEST_TARGETS, _MOST_TARGETS))
    sides = (records.row_of[side] for side in (records.is_member, ~records.is_member))
    targets = np.concatenate([rows[pick(len(rows), n_targets, rng)] for rows in sides])
    names = [*groups.names, SMALL_GROUPS] if groups else [EVERYONE]
    group = groups.of(records.values[targets]) if groups else np.zeros_like(targets)
    is_member = records.is_member[records.people[targets]]

    # Small groups are pooled, and a pool that is still small is in no figure: the total less the rest would show it.
    group[~_is_large(group, is_member, min_count)] = len(names) - 1
    kept = _is_large(group, is_member, min_count)
    targets, group, is_member = targets[kept], group[kept], is_member[kept]
    if not len(targets):
        return pd.DataFrame(columns=_COLUMNS)

    parts = [(EVERYONE, np.ones_like(is_member))] + [(names[g], group == g) for g in np.unique(group) if groups]
    attacks = [singling_out, linkability, attribute_inference] if len(records.real.is_label) > 1 else [singling_out]
    rows = []
    for attack in attacks:
        success = attack(records, targets, rng)
        for name, part in parts:
            figures = _risk(success[part & is_member], success[part & ~is_member], rng)
            rows.append((attack.__name__.replace("_", " "), name, *figures))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _is_large(group: Indices, is_member: Mask, min_count: int) -> Mask:
    """Whether each target's group has `min_count` targets on both sides."""
    sizes = [np.bincount(group[side], minlength=group.max() + 1) for side in (is_member, ~is_member)]
    return np.min(sizes, axis=0)[group] >= min_count


def _risk(attacked: Mask, controls: Mask, rng: np.random.Generator) -> tuple[float, ...]:
    """The figures of one row. The interval is from each rate's posterior under Jeffreys' prior."""
    attack_rate, control_rate = attacked.mean(), controls.mean()
    ours, theirs = (rng.beta((~side).sum() + 0.5, side.sum() + 0.5, _DRAWS) for side in (attacked, controls))
    risk = max(0.0, 1 - (1 - attack_rate) / (1 - control_rate)) if control_rate < 1 else np.nan
    low, high = np.quantile(1 - ours / theirs, [0.025, 0.975]).clip(0, 1)
    return len(attacked), len(controls), attack_rate, control_rate, risk, np.fmin(low, risk), np.fmax(high, risk)
