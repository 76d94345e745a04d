"""Tables whose true process is known, so that fresh draws can stand for both a generator and unseen real people."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit

from synthcity_fairvq.fairness import Groups, OutcomeStep
from synthcity_fairvq.table.rows.values import Column, TrainingRows

COLUMNS = (Column("sex", ("m", "f")), Column("area", ("north", "south")), Column("income"), Column("noise"))


@dataclass
class World:
    """Women earn less and are also marked down directly; `area` agrees with `sex` nine times in ten."""

    outcome: Column = Column("loan", ("no", "yes"))  # noqa: RUF009
    base: float = -0.4

    def draw(self, n, seed):
        rng = np.random.default_rng(seed)
        sex = rng.random(n) < 0.3
        income = rng.normal(size=n) - 0.6 * sex
        merit = self.base + 1.8 * income - 0.8 * sex
        if self.outcome.labels is None:
            outcome = np.round(np.exp(0.3 * (merit + rng.normal(size=n)) + 3), 1)
        elif len(self.outcome.labels) == 2:
            outcome = rng.random(n) < expit(merit)
        else:
            outcome = np.digitize(merit + rng.logistic(size=n), np.linspace(-3, 2, len(self.outcome.labels) - 1))
        return np.column_stack([sex, sex ^ (rng.random(n) < 0.1), income, rng.normal(size=n), outcome])

    def rows(self, values, columns=COLUMNS):
        people = np.arange(len(values))
        return TrainingRows((*columns, self.outcome), values, people, people % 5 == 0, 5)

    def fit(self, real=None, generated=None, *, columns=COLUMNS, protected=(0,), **options):
        rows = self.rows(self.draw(10_000, 0) if real is None else real, columns)
        options = {"favorable": None, "after": (), "legitimate": (), "may_redraw": True, "deadline": None} | options
        generated = self.draw(8000, 1) if generated is None else generated
        groups = Groups.fit(rows, protected, None)
        return OutcomeStep.fit(rows, groups, len(columns), generated=generated, rng=np.random.default_rng(0), **options)


@pytest.fixture(scope="session")
def make_world():
    return World


@pytest.fixture(scope="session")
def world():
    return World()


@pytest.fixture(scope="session")
def step(world):
    return world.fit(favorable="yes")


@pytest.fixture(scope="session")
def release():
    def released(step, values, fairness="demographic_parity", strength=1.0, seed=0, rate=None):
        outcomes = step.apply(values, fairness, strength, np.random.default_rng(seed), rate)
        return np.column_stack([values[:, :-1], outcomes])

    return released
