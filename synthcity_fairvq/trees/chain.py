"""The chain: each variable in turn is given its real distribution, by the least change to a generator's rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Mask, Table, Values
from synthcity_fairvq.trees.calibration import calibrated
from synthcity_fairvq.trees.draft import Draft, Seen
from synthcity_fairvq.trees.steps import Step
from synthcity_fairvq.trees.variables import Reading, Variable


@stored("Chain")
@dataclass(frozen=True)
class Chain:
    """Each of the `steps` reads only the variables of earlier ones."""

    variables: tuple[Variable, ...]
    steps: tuple[Step, ...]

    def apply(
        self, values: Values, fixed: Mask, table: Table, rng: np.random.Generator
    ) -> tuple[Values, np.ndarray, Mask]:
        """The rows, and a `Draft`'s weights and contested rows. No `fixed` cell is changed."""
        draft, _ = self._run(values, fixed, table, rng, lambda step, *_: step)
        self._review(draft)
        return draft.reading.cells[:, list(table.modelled)], draft.weights, draft.contested

    def calibrated(
        self, trial: Values, table: Table, rng: np.random.Generator, *, taught: bool, always: bool = False
    ) -> tuple[Chain, Values]:
        """The chain for the generator that drew `trial`, and the rows that it makes of those without a fault.

        Args:
            taught: Whether the generator has learnt from these trees, and so should agree with them in everything.
            always: Whether to draw every column again, even one that agrees already.
        """

        def calibrate(step: Step, draft: Draft, seen: Seen) -> Step:
            aspect = self.variables[step.child].aspect
            # To move a date for no more than the noise in its calendar would blur its gap to another.
            is_wary = step.is_spare or not (aspect.is_column or aspect.is_excess)
            return calibrated(step, draft, seen, noisy=is_wary or not taught, always=always and not is_wary)

        draft, steps = self._run(trial, np.zeros(trial.shape, dtype=bool), table, rng, calibrate)
        rows = draft.reading.cells[~draft.contested if draft.contested.mean() < 0.5 else slice(None)]
        needed = tuple(step for step in steps if step.is_needed or not self.variables[step.child].aspect.is_column)
        return replace(self, steps=needed), rows[:, list(table.modelled)]

    def _review(self, draft: Draft) -> None:
        """A given result sends its formula's change to a term, whose own calendar or formula was already drawn."""
        moved = np.zeros(draft.fixed.shape, dtype=bool, order="F")
        for step in reversed(self.steps) if draft.fixed.any() else ():
            aspect = self.variables[step.child].aspect
            if aspect.is_excess:
                terms = list(aspect.writes[1:])
                moved[:, terms] |= draft.fixed[:, [aspect.writes[0]]] & ~draft.fixed[:, terms]
            if not aspect.is_column and (rows := moved[:, aspect.reads].any(1)).any():
                step.review(draft, rows)

    def _run(
        self,
        values: Values,
        fixed: Mask,
        table: Table,
        rng: np.random.Generator,
        prepare: Callable[[Step, Draft, Seen], Step],
    ) -> tuple[Draft, list[Step]]:
        cells, locked = table.widen(values), table.widen_mask(fixed)
        table.relations.derive(cells)
        for child, parent in table.relations.parents.items():
            locked[:, child] = locked[:, parent]
        draft, steps = Draft(Reading(self.variables, cells), locked, table.fields, rng), []
        for step in self.steps:
            seen = step.see(draft)
            steps.append(step := prepare(step, draft, seen))
            if step.is_needed:
                step.apply(draft, seen)
            for link in table.relations.derived:
                if link.leader.column in self.variables[step.child].aspect.writes:
                    link.derive(cells)
                    draft.reading.forget((link.follower.column,))
        return draft, steps
