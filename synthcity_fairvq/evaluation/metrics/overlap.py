"""Whether a holdout holds training people or training rows, beyond what alike strangers explain."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.matches import exceeds, natural_matches
from synthcity_fairvq.evaluation.metrics.verdict import quoted
from synthcity_fairvq.options import TableOptions
from synthcity_fairvq.table import Indices, people_by, people_in

NAMESAKES = 0.05
"""The share of a holdout that may match training people by chance, on a key that was not declared."""

_UNLIKELY = 1e-3
_FEWEST_LABELS = 20


def shared_people(train: pd.DataFrame, holdout: pd.DataFrame, key: Sequence[Hashable], options: TableOptions) -> str:
    """Why the holdout cannot serve, if it has people whom `key` finds in the training rows too."""
    if not key or not set(key) <= set(holdout):
        return ""

    def share(people: Indices) -> float:
        return float(np.isin(people[len(train) :], people[: len(train)]).mean())

    real = pd.concat([train, holdout], join="inner", ignore_index=True)
    shared, advice = share(people_by(real[list(key)])), "split the table by person"
    if options["entity"] is None and shared > NAMESAKES:
        # A guess from the training rows must hold for the whole table, which is what was split. And a key may join
        # only a few of the rows that share it.
        roles = {name: role for name, role in (options["roles"] or {}).items() if name in real}
        people = people_in(real, roles=roles, min_count=options["min_count"])
        key, shared = people.key, share(people.of_row)
        advice += ", or pass entity=False if each row is a different person"
    if shared <= (NAMESAKES if options["entity"] is None else 0):
        return ""
    return f"the holdout shares people with the training rows, going by {quoted(key)} ({advice})"


def overlaps(train: pd.Series, holdout: pd.Series, people: Indices) -> bool:
    """Whether the holdout was drawn from the training rows, given their fingerprints under the frames' indexes."""
    # Different people can have equal rows, as often across the split as within the training rows. And a few such
    # pairs may all lie across it.
    matches, held = holdout.isin(train), len(holdout) / (len(holdout) + len(train))
    if (2 * held * (1 - held)) ** matches.sum() < _UNLIKELY and exceeds(
        matches.mean(), len(holdout), natural_matches(train.to_numpy(), people), len(train)
    ):
        return True
    # Where nearly every row has a twin that says nothing, but rows taken from a frame keep their index labels.
    train, holdout = (prints[~prints.index.duplicated()] for prints in (train, holdout))
    at = train.index.get_indexer(holdout.index) if train.index.nlevels == holdout.index.nlevels else np.array([-1])
    shared = at >= 0
    if shared.sum() < _FEWEST_LABELS:
        return False
    ours, theirs = train.to_numpy()[at[shared]], holdout.to_numpy()[shared]
    # Sorted or nearly constant tables agree by position too, so the rows must be varied enough to rule that out.
    return bool((ours == theirs).all() and (ours[1:] != ours[:-1]).sum() >= _FEWEST_LABELS // 2)
