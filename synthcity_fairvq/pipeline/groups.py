"""What a fit settles about fairness before training, so that a mistake does not wait for the end of it."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.fairness import Groups, read_outcome
from synthcity_fairvq.options import FitOptions, Sampling, is_fair
from synthcity_fairvq.table import Table, TrainingRows


def find_groups(table: Table, rows: TrainingRows, named: FitOptions, sampling: Sampling) -> tuple[Groups, str | None]:
    """The protected groups, and the reason why no fairness step can be applied to them, if there is one."""
    obstacle, wanted = _obstacle(table, named, rows), sampling["fairness"] != "none"
    if obstacle and wanted:
        raise ValueError(obstacle)
    groups = Groups.named(table, rows, named["protected"], named["bins"] or {})
    if len(groups.names) < 2 and wanted:
        raise ValueError(f"Fairness compares groups, but all rows fall into one: {groups.names[0]}.")
    groups.shares(sampling["group_shares"])
    check_favorable(table, rows, named["outcome"], named["favorable"])
    for note in (_fairness_line(named, groups, sampling), *groups.notes):
        notify(note)
    return groups, obstacle


def with_followers(table: Table, named: FitOptions) -> FitOptions:
    """`named`, with the columns that a formula ties to the outcome in `after_outcome`."""
    if named["outcome"] is None or named["outcome"] in named["protected"]:
        return named
    found = table.followers((named["outcome"], *named["after_outcome"]), (*named["protected"], *named["legitimate"]))
    if found:
        notify(f"A formula ties {listing(found)} to the outcome, so both change together, as under after_outcome=.")
    return {**named, "after_outcome": (*named["after_outcome"], *found)}


def favorable_cell(table: Table, named: FitOptions) -> Any:
    return None if named["favorable"] is None else table.field(named["outcome"]).as_modelled(named["favorable"])


def check_favorable(table: Table, rows: TrainingRows, outcome: Hashable, favorable: Any) -> None:
    """Raise unless `favorable` is None, or suits what suppression has left of the outcome."""
    if favorable is None:
        return
    try:
        read_outcome(rows, table.index(outcome), table.field(outcome).as_modelled(favorable))
    except ValueError as error:
        if not (count := table.suppressed_labels(outcome)):
            raise
        raise ValueError(
            f"{error} That leaves out {count} value(s) that fewer than {rows.min_count} people hold. If the good "
            "outcome is one of them, merge it with another value or lower min_count."
        ) from None


def _obstacle(table: Table, named: FitOptions, rows: TrainingRows) -> str | None:
    protected, outcome, min_count = named["protected"], named["outcome"], rows.min_count
    if not protected:
        return "Fairness needs groups: name the protected column with protected=."
    if outcome is None:
        return "Fairness changes an outcome: name it with outcome=, or pass fairness='none'."
    if outcome in protected:
        return f"{outcome!r} is both protected and the outcome, so it cannot be made fair."
    cells = rows.values[:, table.index(outcome)]
    left = np.unique(cells[~np.isnan(cells) & (cells != table.field(outcome).pool)])
    if table.suppressed_labels(outcome) and len(left) < 2:
        return (
            f"{outcome!r} has fewer than two values that {min_count} or more people hold. The rest would vanish, "
            "and leave fairness nothing to choose between. Merge rare values, or lower min_count."
        )
    for name in protected:
        if count := table.suppressed_labels(name):
            return (
                f"{count} label(s) of {name!r} are held by fewer than {min_count} people and would vanish, so "
                "fairness cannot cover them. Merge them into larger ones, drop their rows, or lower min_count."
            )
    if causes := [name for name in table.determinants(outcome) if name not in named["after_outcome"]]:
        return (
            f"{outcome!r} is determined exactly by {', '.join(map(repr, causes))}, so it cannot be changed "
            "for fairness. If those columns follow from the outcome, name them in after_outcome; else drop them."
        )
    return None


def _fairness_line(named: FitOptions, groups: Groups, sampling: Sampling) -> str:
    if not is_fair(sampling):
        return "Fairness is off: outcomes will follow the real table."
    shown = ", ".join(groups.names[:6]) + (f" and {len(groups.names) - 6} more" if len(groups.names) > 6 else "")
    return (
        f"Fairness is on ({sampling['fairness']}, strength {sampling['strength']:g}) for the groups of "
        f"{' and '.join(map(repr, named['protected']))} ({shown}): it will change the column {named['outcome']!r}."
    )
