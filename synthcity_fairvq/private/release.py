"""From real rows to a stand-in table that is differentially private. All that follows it is post-processing.

cap each person's rows → count rows → measure columns → measure tables of counts and fit a mixture → draw
"""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.fairness import allot
from synthcity_fairvq.options import DELTA, FitOptions, Settings
from synthcity_fairvq.private.atoms import Atoms, role_for
from synthcity_fairvq.private.bins import Bins
from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.columns import THRESHOLDS, first_look, measure_columns
from synthcity_fairvq.private.declarations import read_declarations
from synthcity_fairvq.private.ledger import Ledger
from synthcity_fairvq.private.marginals import BY_OUTCOME, measure_marginals
from synthcity_fairvq.private.mixture import Layout, Mixture
from synthcity_fairvq.private.notices import announce
from synthcity_fairvq.private.outcome import redraw_outcome
from synthcity_fairvq.private.people import cap_people
from synthcity_fairvq.table import Indices

COUNTING = 0.005
# More rows cost no privacy, and let the generator learn the mixture with little noise of its own.
TIMES_REAL, FEWEST_ROWS, MOST_ROWS = 3, 1_000, 50_000


@dataclass(frozen=True)
class StandIn:
    """Rows to fit in place of the real ones, with the `roles` that their columns are to be read in."""

    rows: pd.DataFrame
    roles: dict[Hashable, str]
    ledger: Ledger


def release(frame: pd.DataFrame, named: FitOptions, settings: Settings) -> StandIn:
    """Spend the whole budget of `settings` on `frame`. Its seed is for the mixture, and never reaches the noise."""
    epsilon, delta, entity = float(settings["epsilon"] or 0), settings["delta"] or DELTA, named["entity"]
    entity = None if entity is False else entity
    if entity is None and settings["rows_per_person"]:
        raise ValueError("rows_per_person needs to know who is who: name the ID of a person with entity=.")
    columns = read_declarations(frame.iloc[:0], named, settings["domain"] or {})
    budget = Budget(epsilon, delta, THRESHOLDS * len(columns), settings["min_count"])
    rng = np.random.default_rng(settings["random_state"])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # one odd cell could set off a warning of pandas' or NumPy's
        if entity is not None:
            frame = frame[cap_people(frame[entity], settings["rows_per_person"], budget)]
        n_rows = max(int(budget.counts("number of rows", np.array([len(frame)]), COUNTING)[0]), 1)
        atoms, codes, gaps = measure_columns(frame, columns, n_rows, budget)
        sigma = budget.sigma(budget.left * BY_OUTCOME / len(columns))
        bins = [Bins.of(each, sigma) for each in atoms]
        outcome = next((j for j, column in enumerate(columns) if column.name == named["outcome"]), None)
        mixture = Mixture(Layout(bins, outcome), n_rows, rng)
        marginals = measure_marginals(
            np.column_stack([each.of_rows(own) for each, own in zip(bins, codes, strict=True)]), mixture, budget
        )

    # Nothing below reads a real row.
    ledger = Ledger(epsilon, delta, entity, budget.cap, n_rows, budget.steps)
    threshold = budget.threshold(first_look(len(columns), n_rows, budget))
    announce(ledger, atoms, threshold, sigma, has_rules=not isinstance(settings["rules"], bool))
    drawn = mixture.draw(int(np.clip(TIMES_REAL * n_rows, FEWEST_ROWS, MOST_ROWS)), rng)
    drawn = redraw_outcome(drawn, mixture, marginals, rng)
    written: list[pd.Series] = []
    roles = [each.role for each in atoms]
    for j, own in enumerate(atoms):
        written.append(own.write(_atoms_in(drawn[:, j], bins[j], own, 2 * settings["min_count"], rng), rng))
        if gap := gaps.get(j):
            written[j] = gap.restore(written[j], written[gap.anchor])
            roles[j] = role_for(gap.scale) if written[j].notna().any() else None
    rows = pd.concat(written, axis=1, ignore_index=True).set_axis(frame.columns, axis=1)
    return StandIn(rows, {column.name: role for column, role in zip(columns, roles, strict=True) if role}, ledger)


def _atoms_in(drawn: Indices, bins: Bins, atoms: Atoms, fewest: int, rng: np.random.Generator) -> Indices:
    """An atom of each drawn bin. A declared group or class gets at least `fewest` rows, so that it cannot vanish."""
    chosen = np.empty_like(drawn)
    for each in range(len(bins.counts)):
        own, rows = np.flatnonzero(bins.of_atom == each), np.flatnonzero(drawn == each)
        chosen[rows] = own[allot(atoms.counts[own] / bins.counts[each], len(rows), rng)]
    for label in range(len(atoms.labels) if atoms.declared.is_key else 0):
        counts = np.bincount(chosen, minlength=len(atoms.counts))
        chosen[rng.permutation(np.flatnonzero(chosen == counts.argmax()))[: max(fewest - counts[label], 0)]] = label
    return chosen
