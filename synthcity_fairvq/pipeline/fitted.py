"""Everything that a fit learns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.common import notify
from synthcity_fairvq.fairness import Groups, OutcomeStep
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import Engine, Stage
from synthcity_fairvq.options import FitOptions, Sampling, select
from synthcity_fairvq.pipeline.critic import Critic
from synthcity_fairvq.private import Ledger
from synthcity_fairvq.table import Table
from synthcity_fairvq.trees import Chain


@stored("Pipeline")
@dataclass(frozen=True)
class Pipeline:
    """The fitted parts that `flow` passes rows through.

    Attributes:
        named: What the fit was told, but for `bins` and `roles`, which `groups` and `table` hold.
        chain: The trees that calibrate the rows of `engine`. None under a paper's preset, and in version 1 files.
        learnt_shares: (groups,), of the training rows. Those in `groups` may since have been weighed.
        obstacle: Why fairness cannot be switched on, if it cannot.
        privacy: The ledger of a private fit. `n_rows` is then its noisy count.
        critic: What rejects the least real of the calibrated rows. None where they are hard to tell from real ones.
        part_size: The most rows that one thread draws at a time. None in version 1 files, which draw a batch whole.
        keys_follow_request: False in version 1 files, where a seed alone decides the keys.
    """

    table: Table
    named: FitOptions
    groups: Groups
    learnt_shares: np.ndarray
    engine: Engine
    chain: Chain | None
    outcome_step: OutcomeStep | None
    obstacle: str | None
    stages: list[Stage]
    n_rows: int
    privacy: Ledger | None
    critic: Critic | None = None
    part_size: int | None = 12_500
    keys_follow_request: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "named", select(FitOptions, {**self.named, "bins": None, "roles": None}))

    @property
    def described(self) -> FitOptions:
        """The options under which another fit would find the same roles and the same groups."""
        attributes = zip(self.named["protected"], self.groups.attributes, strict=True)
        bins = {name: attribute.edges for name, attribute in attributes if attribute.binned}
        return {**self.named, "bins": bins, "roles": self.table.declarations}

    def check(self, sampling: Sampling) -> None:
        """Raise if these options ask for a fairness or for group shares that this table cannot have."""
        self.groups.shares(sampling["group_shares"])
        if (fairness := sampling["fairness"] or "none") != "none":
            if self.obstacle or self.outcome_step is None:
                raise ValueError(self.obstacle)
            self.outcome_step.check(fairness, sampling["selection_rate"])

    def caution(self, sampling: Sampling) -> None:
        """Say what the fit found of the chosen fairness: what it costs, and what may keep it from holding."""
        fairness, rate = sampling["fairness"] or "none", sampling["selection_rate"]
        for note in self.outcome_step.notes_for(fairness, rate, sampling["strength"]) if self.outcome_step else ():
            notify(note)
