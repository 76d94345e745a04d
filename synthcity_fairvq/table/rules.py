"""The exact relations between a table's columns."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from synthcity_fairvq.storage import stored


@stored("Rules")
@dataclass(frozen=True)
class Rules:
    derived: tuple = ()
    enforced: tuple = ()
    parents: dict = field(default_factory=dict)
    determinants: dict = field(default_factory=dict)

    @classmethod
    def find(cls, intakes, kept, people, rng):
        return cls()

    def training_cells(self, intakes, rng):
        return np.array([intake.cells for intake in intakes]).T

    def sentences(self, fields):
        return ()

    def fix_parents(self, known, rng):
        return []

    def derive(self, cells):
        pass
