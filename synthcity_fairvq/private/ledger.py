"""What a private fit promised, and what each of its steps spent."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from synthcity_fairvq.io.models import stored


@stored("private.Step")
@dataclass(frozen=True)
class Step:
    """The queries of one kind. They are accounted in zCDP, where `rho` adds up and epsilon does not."""

    name: str
    queries: int
    rho: float
    delta: float


@stored("private.Ledger")
@dataclass(frozen=True, repr=False)
class Ledger:
    """The fit is (`epsilon`, `delta`)-differentially private for one `unit`, added or removed.

    Attributes:
        entity: The column that says who is who, or None if the unit is one row.
        rows_per_person: The most rows of one person that were read.
        n_rows: The noisy count of the rows that were read.
    """

    epsilon: float
    delta: float
    entity: Hashable | None
    rows_per_person: int
    n_rows: int
    spent: tuple[Step, ...]

    @property
    def unit(self) -> str:
        if self.entity is None:
            return "one row"
        return f"one person in {self.entity!r}, of whose rows at most {self.rows_per_person} count"

    @property
    def steps(self) -> pd.DataFrame:
        """For each step: its queries, their zCDP cost `rho`, its share of all of that, and what it took of delta."""
        steps = pd.DataFrame(self.spent).set_index("name").rename_axis("step")
        return steps.assign(share=steps.rho / steps.rho.sum())[["queries", "rho", "share", "delta"]]

    @property
    def guarantee(self) -> str:
        return f"epsilon {self.epsilon:g} and delta {self.delta:g}, for {self.unit}"

    @property
    def facts(self) -> dict[str, str]:
        """For a report."""
        shares = ", ".join(f"{name} {share:.1%}" for name, share in self.steps.share.items())
        return {"privacy_budget": self.guarantee, "budget_spent_on": shares}

    def __repr__(self) -> str:
        formats = {"rho": "{:.3g}".format, "share": "{:.1%}".format, "delta": "{:.3g}".format}
        return f"Differential privacy at {self.guarantee}.\n{self.steps.to_string(formatters=formats)}"
