"""A request for rows, cut into batches that can be drawn in any order, in any process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import psutil
import torch

from synthcity_fairvq.common import notify
from synthcity_fairvq.fairness import allot
from synthcity_fairvq.neural import choose_device
from synthcity_fairvq.options import Sampling, is_fair
from synthcity_fairvq.pipeline.complete import consensus, without_missing
from synthcity_fairvq.pipeline.conditions import Condition
from synthcity_fairvq.pipeline.fitted import Pipeline
from synthcity_fairvq.pipeline.flow import draw
from synthcity_fairvq.pipeline.shares import PATIENCE, keep_chances, may_stray, seat
from synthcity_fairvq.table import Indices, Known, Mask, Values

MOST_ROWS = 100_000
MOST_CELLS = 4_000_000
# A condition that this many rows in a row fail is taken to be impossible.
MOST_MISSES = 40_000
# Below this share of accepted rows, later rows are given their conditioned cells, copied from this many earlier ones.
RARE, ENOUGH = 0.02, 50


@dataclass(frozen=True)
class Batches:
    """`batches[i]` is a DataFrame that depends only on the model, the request and `i`.

    Attributes:
        given: One row for all, or one for each row; None when no cell is given.
        missing_fixed: Whether a missing value in `given` asks for a missing value, or is to be filled.
        first_row: The number of the first row, from which fresh keys are made.
        device: With None, the process that draws a batch chooses.
        draws: How many draws each filled cell is the consensus of.
    """

    pipeline: Pipeline
    n_rows: int
    sampling: Sampling
    given: pd.DataFrame | None
    missing_fixed: bool
    conditions: list[Condition]
    seed: int
    first_row: int
    device: torch.device | None
    draws: int = 1

    @property
    def size(self) -> int:
        return max(1, min(MOST_ROWS, MOST_CELLS // (len(self.pipeline.table.names) * self.draws)))

    def __len__(self) -> int:
        return max(1, -(-self.n_rows // self.size))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> pd.DataFrame:
        table, start = self.pipeline.table, range(len(self))[index] * self.size
        n = min(self.size, self.n_rows - start)
        for_request, for_rows, for_decoding = np.random.default_rng([self.seed, start]).spawn(3)
        given, known = self.given, Known.nothing(n, len(table.columns))
        if given is not None:
            given = given.iloc[np.zeros(n, dtype=int) if len(given) == 1 else slice(start, start + n)]
            given = given.reset_index(drop=True)
            known = table.known(given, for_request, missing_fixed=self.missing_fixed)
        groups = None
        if self.sampling["group_shares"] != "real" or not (known.fixed.any() or self.conditions):
            groups = allot(self.pipeline.groups.shares(self.sampling["group_shares"]), n, for_request)
        values = self._fill(known, groups, for_rows) if self.missing_fixed else self._impute(known, for_rows)
        if known.fixed.any():
            table.report_broken(values, known.fixed)
        rows = table.decode(
            values, for_decoding, first_row=self.first_row + start, given=given, missing_fixed=self.missing_fixed
        )
        rows.index = pd.RangeIndex(start, start + n)
        return rows

    def joined(self) -> pd.DataFrame:
        """All the rows. A categorical column of surrogates stays one, though each batch has levels of its own."""
        needed, memory = 8 * self.n_rows * len(self.pipeline.table.names), psutil.virtual_memory().total
        if needed > memory:
            raise ValueError(
                f"{self.n_rows:,} rows need at least {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f}. "
                "Ask for fewer, or stream them with model.batches."
            )
        parts = list(self)
        return pd.concat(parts).astype(dict.fromkeys(parts[0].select_dtypes("category"), "category"))

    def _impute(self, known: Known, rng: np.random.Generator) -> Values:
        """The missing values of a given column are filled. An absent column keeps its real share of missing values."""
        table = self.pipeline.table
        present = [self.given is not None and name in self.given for name in table.sources]
        to_fill = ~known.fixed & np.array(present)
        draws = [without_missing(lambda rows: self._fill(rows, None, rng), known, to_fill) for _ in range(self.draws)]
        return table.enforce(consensus(draws, table.columns), known.fixed, rng)

    def _fill(self, known: Known, groups: Indices | None, rng: np.random.Generator) -> Values:
        """Draw for each row until it meets the conditions, and the groups have the shares that are asked for."""
        pipeline = self.pipeline
        filled, waiting = np.empty_like(known.values), np.arange(len(known))
        failures, copies, misses, undone = Counter[str](), 1, 0, 0
        is_seated = groups is not None and self.sampling["group_shares"] == "real" and may_stray(pipeline)
        chances = keep_chances(pipeline) if groups is None else None
        patience = np.where(known.fixed[:, pipeline.groups.columns].all(1), 0, PATIENCE)
        while len(waiting):
            slots = np.tile(waiting, copies)
            if self.conditions:
                slots = slots[: MOST_MISSES // 4]
            wanted = None if groups is None else groups[slots]
            values, overridden = draw(pipeline, known[slots], wanted, self.sampling, rng, choose_device(self.device))
            met = self._met(values, known.fixed[slots].any(1), wanted, rng)
            usable = np.all([np.ones(len(slots), dtype=bool), *met.values()], axis=0)
            if is_seated and groups is not None:
                slots = seat(pipeline.groups.of(values), usable, waiting, groups)
                usable = slots >= 0
            misses = 0 if usable.any() else misses + len(slots)
            if chances is not None:
                thinned = usable & (rng.random(len(slots)) >= chances[pipeline.groups.of(values)])
                usable &= ~thinned | (patience[slots] <= 0)
                patience -= np.bincount(slots[thinned], minlength=len(known))
            accepted = np.flatnonzero(usable)
            done, first = np.unique(slots[accepted], return_index=True)
            filled[done], waiting = values[accepted[first]], np.setdiff1d(waiting, done, assume_unique=True)
            failures += Counter({what: int((~rows).sum()) for what, rows in met.items()})
            undone += overridden
            if misses >= MOST_MISSES and is_seated:
                notify(f"The generator gave no row of some group, so {len(waiting)} row(s) miss the real shares.")
                is_seated, misses = False, 0
            elif misses >= MOST_MISSES:
                raise ValueError(self._impossible(failures, len(known) - len(waiting), len(known)))
            rate = (len(accepted) + 1) / (len(slots) + 1)
            if self.conditions and rate < RARE and len(known) - len(waiting) >= ENOUGH:
                known = self._steered(known, np.delete(filled, waiting, axis=0), rng)
                rate = 1.0
            copies = max(1, min(round(1 / rate), self.size // max(len(waiting), 1)))
        if undone and is_fair(self.sampling):
            notify(f"The table's rules overrode the fairness step in {undone} row(s).")
        return filled

    def _met(
        self, values: Values, has_given: Mask, groups: Indices | None, rng: np.random.Generator
    ) -> dict[str, Mask]:
        """The rows that meet each condition, declared rule and group. A given cell may rule a rule out for good."""
        table, shares = self.pipeline.table, self.sampling["group_shares"]
        rows = table.decode(values, rng) if self.conditions else None
        met = {str(condition): condition.holds(rows, table) for condition in self.conditions}
        met |= {f"the rule {text!r}": ~broken | has_given for text, broken in table.declared_broken(values).items()}
        if shares != "real":
            met[f"group_shares={shares!r}"] = self.pipeline.groups.of(values) == groups
        return met

    def _steered(self, known: Known, accepted: Values, rng: np.random.Generator) -> Known:
        table, names = self.pipeline.table, list(dict.fromkeys(condition.column for condition in self.conditions))
        examples = table.known(table.decode(accepted, rng)[names], rng, missing_fixed=True)
        examples = examples[rng.integers(len(accepted), size=len(known))]
        return Known(np.where(known.fixed, known.values, examples.values), known.fixed | examples.fixed)

    def _impossible(self, failures: Counter[str], reached: int, wanted: int) -> str:
        culprits = " together with ".join(what for what, _ in failures.most_common())
        return f"None of {MOST_MISSES:,} generated rows met {culprits}. {reached} of {wanted} rows were reached."
