"""Gather the losses, say each once, and give the verdict."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from itertools import combinations
from typing import get_args

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.losses.loss import Kind, Loss
from synthcity_fairvq.evaluation.losses.marginals import count_tests, marginal_losses
from synthcity_fairvq.evaluation.losses.outcome import Alteration, Intent, destroyed_outcome
from synthcity_fairvq.evaluation.losses.pairs import Conditions
from synthcity_fairvq.evaluation.losses.reading import Compared
from synthcity_fairvq.evaluation.losses.relations import relation_losses
from synthcity_fairvq.evaluation.losses.rules import broken_rules
from synthcity_fairvq.evaluation.losses.shares import SMALL_EFFECT, critical
from synthcity_fairvq.evaluation.losses.slopes import slope_losses
from synthcity_fairvq.evaluation.metrics import Finding, Tables, not_assessed, quoted

FEWEST_PEOPLE = 100
"""With fewer in either table, even a single test misses a medium effect (Cohen's h of 0.5) over one time in twenty."""

QUOTED = 2


def judge_fidelity(
    tables: Tables,
    synthetic: pd.DataFrame,
    step: Alteration,
    declared: Collection[Hashable] | None,
    altered: bool | None,
    rng: np.random.Generator,
) -> tuple[Finding, pd.DataFrame]:
    """The verdict, and a row for each loss: the gravest kinds first, and the intended changes last.

    Args:
        synthetic: The rows as the user gave them.
        step: What a fairness step changed, or would have if the rows are not `altered`.
        declared: The columns whose roles the user gave.
    """
    compared = Compared.read(tables, declared or (), rng)
    if not any(variable.events for variable in compared.variables):
        kinds = "an identifier, " + "mixed, " * bool(tables.mixed) + "free text or empty"
        return not_assessed(f"every column is {kinds}"), _tabulate([])
    intent = Intent(step.outcome, frozenset(step.protected), frozenset(step.after_outcome))
    losses = _find(tables, synthetic, compared, intent, altered=bool(altered))
    losses.sort(key=lambda loss: (loss.intended, get_args(Kind).index(loss.kind), -abs(loss.real - loss.synthetic)))
    return _finding(losses, compared, intent, is_stated=altered is not None), _tabulate(losses)


def _tabulate(losses: Sequence[Loss]) -> pd.DataFrame:
    table = pd.DataFrame(map(astuple, losses), columns=[each.name for each in fields(Loss)])
    return table.astype({"real": float, "synthetic": float, "intended": bool})


@dataclass
class _Told:
    """The losses so far. A lost column explains its relations, and a broken rule the gap within it."""

    losses: list[Loss] = field(default_factory=list)
    columns: set[Hashable] = field(default_factory=set)
    pairs: set[frozenset[Hashable]] = field(default_factory=set)

    def covers(self, columns: Collection[Hashable]) -> bool:
        return not self.columns.isdisjoint(columns) or frozenset(columns) in self.pairs

    def add(self, losses: Iterable[Loss]) -> None:
        for loss in losses:
            self.losses.append(loss)
            self.pairs.update(map(frozenset, combinations(loss.columns, 2)))
            self.columns.update(loss.columns if loss.kind == "column" else ())

    def add_new(self, losses: Iterable[Loss]) -> None:
        self.add(loss for loss in losses if not self.covers(loss.columns))


def _find(tables: Tables, synthetic: pd.DataFrame, compared: Compared, intent: Intent, *, altered: bool) -> list[Loss]:
    stack, variables, told = compared.stack, compared.variables, _Told()
    told.add(_unreadable(tables, synthetic, compared))
    marginal = marginal_losses(variables, stack, intent.outcome)
    told.add_new(loss for loss in marginal if loss.kind == "column")
    gone = {loss.columns[0] for loss in told.losses if loss.synthetic == 1 or np.isnan(loss.synthetic)}
    broken = broken_rules(compared.rules, tables, compared.sources, compared.cells, stack)
    told.add(loss for loss in broken if gone.isdisjoint(loss.columns))
    told.add_new(loss for loss in marginal if loss.kind != "column")

    intact = [variable for variable in variables if told.columns.isdisjoint(variable.columns)]
    if len(intact) < 2:
        return told.losses
    conditions = Conditions.of(intact, stack)
    pairs = list(conditions.pairs())
    if altered and intent.outcome is not None:
        intent = intent.with_proxies(conditions, pairs).unless_widened(conditions, pairs)
    destroyed = destroyed_outcome(conditions, intent) if intent.outcome is not None else []
    if destroyed:
        intent = replace(intent, excused=frozenset())  # nothing that is left of it passes for deliberate
    # A weakened relation does not imply that a slope has flipped, so neither hides the other.
    slopes = [loss for loss in slope_losses(intact, stack, intent) if not told.covers(loss.columns)]
    told.add([*destroyed, *relation_losses(conditions, pairs, intent, told.covers), *slopes])
    return told.losses


def _unreadable(tables: Tables, synthetic: pd.DataFrame, compared: Compared) -> Iterator[Loss]:
    """The columns that were read as empty, though they are not. Mixing excuses neither that nor an emptied one."""
    given = {str(name): series for name, series in synthetic.items()}
    names = [each.columns[0] for each in compared.variables if each.kind == "column" and each.events]
    mixed = [name for name in tables.mixed if not np.isnan(tables.table.field(name).low)]
    for name in dict.fromkeys([*names, *mixed]):
        if str(name) not in given:
            yield Loss("column", (name,), f"“{name}” is absent from the synthetic rows.", np.nan, np.nan)
        elif (
            name in tables.synthetic.frame and tables.synthetic.frame[name].isna().all() > given[str(name)].isna().all()
        ):
            kind = "dates" if tables.table.field(name).role == "date" else "numbers"
            yield Loss("column", (name,), f"“{name}” is replaced: it no longer holds {kind}.", np.nan, np.nan)
        elif name in mixed and given[str(name)].isna().all():
            yield Loss("column", (name,), f"“{name}” is emptied.", np.nan, np.nan)


def _finding(losses: Sequence[Loss], compared: Compared, intent: Intent, *, is_stated: bool) -> Finding:
    """`is_stated`: whether anybody said if a fairness step ran."""
    lost = [loss for loss in losses if not loss.intended]
    aside = ""
    if named := dict.fromkeys(name for loss in losses if loss.intended for name in loss.columns):
        changed, others = ([name for name in named if (name in intent.changed) == side] for side in (True, False))
        verb = "relates" if len(changed) == 1 else "relate"
        aside = f" The fairness step changed how {quoted(changed)} {verb} to {quoted(others)}, on purpose."
    if lost:
        more = f" {len(lost) - QUOTED} more in the list of losses." * (len(lost) > QUOTED)
        if not is_stated and any(
            intent.outcome in loss.columns and intent.protected & {*loss.columns} for loss in lost
        ):
            aside = " If a fairness step changed the outcome on purpose, say so with altered=True."
        return Finding("distorted", " ".join(loss.sentence for loss in lost[:QUOTED]) + more + aside)

    sizes = compared.stack.sizes(compared.stack.everyone)
    variance = float((1 / sizes).sum())
    # The shift from 50% that is found four times in five: 0.84 standard errors beyond the limit.
    unseen = max((critical(count_tests(compared.variables)) + 0.84) * np.sqrt(variance), SMALL_EFFECT)
    points = f"{50 * np.sin(min(unseen, np.pi / 2)):.0f} points"
    if sizes.min() < FEWEST_PEOPLE:
        reason = f"No loss was found, but there are too few people to tell: a share could move by {points} unseen."
        return Finding("inconclusive", reason + aside)
    reason = (
        "No column, rule, gap between dates, weekday pattern, strong relation or slope is lost beyond sampling noise. "
        f"A shift of {points} in a column's shares would have shown."
    )
    if compared.skipped:
        aside += f" Not compared, as identifiers or free text: {quoted(compared.skipped)}."
    return Finding("faithful", reason + aside)
