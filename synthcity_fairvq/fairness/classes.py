"""An outcome with a few values: how its cells become targets, and how scores become cells again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from synthcity_fairvq.fairness.boosting import LOGISTIC
from synthcity_fairvq.fairness.draws import even_draws
from synthcity_fairvq.fairness.repair import Repair, Scored
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Column, Indices

MOST_CLASSES = 10
_TINY = 1e-9


def _pick(weights: np.ndarray, draws: np.ndarray) -> Indices:
    """For each row of `weights`, the place on which its uniform draw falls."""
    reach = weights.cumsum(axis=-1)
    return (draws[:, None] * reach[..., -1:] >= reach[..., :-1]).sum(axis=-1)


def _complete(targets: np.ndarray) -> np.ndarray:
    """(rows, classes) chances. Of two classes only the first is a target; more are each scored against the rest."""
    if targets.shape[1] == 1:
        return np.hstack([targets, 1 - targets])
    return targets / targets.sum(axis=1, keepdims=True)


def _chances(scores: np.ndarray) -> np.ndarray:
    return _complete(expit(scores.clip(-15, 15)))


def _coupling(scores: np.ndarray, moved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fewest changes that turn one set of chances into another: who leaves each class, and where they go."""
    before, after = _chances(scores), _chances(moved)
    gained = (after - before).clip(min=0) + _TINY**2
    return (1 - after / before).clip(min=0), gained / gained.sum(axis=1, keepdims=True)


@stored("ClassOutcome")
@dataclass(frozen=True)
class Classes:
    """Class k is `cells[k]`, with a named favourable one first. The last class also stands for all the rarer cells.

    Attributes:
        frequencies: The real share of each of `cells`.
        bias: (targets,), added to scores so that redrawn outcomes have the real shares.
    """

    objective: ClassVar[str] = LOGISTIC

    cells: np.ndarray
    frequencies: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, column: Column, real: np.ndarray, favorable: Any | None, weights: np.ndarray | None = None) -> Classes:
        """Unless one is named, the rarer of two values comes first, which says nothing of which is the good one."""
        cells, codes = np.unique(real, return_inverse=True)
        counts = np.bincount(codes, weights)
        labels = cells.tolist() if column.labels is None else [column.labels[int(cell)] for cell in cells]
        order = np.argsort(-counts, kind="stable").tolist()
        if favorable is None and len(cells) == 2:
            order.reverse()
        if favorable is not None:
            # A label may be named by its text: "1" for 1.
            named = [k for k, label in enumerate(labels) if favorable in (label, _text(label))]
            if not named:
                raise ValueError(f"favorable={favorable!r} is not a value of {column.name!r}, which has {labels[:20]}.")
            order.sort(key=lambda k: k != named[0])
        return cls(cells[order], counts[order] / counts.sum(), np.zeros(1))

    @property
    def n_classes(self) -> int:
        return min(len(self.cells), MOST_CLASSES)

    @property
    def n_targets(self) -> int:
        return 1 if self.n_classes <= 2 else self.n_classes

    @property
    def can_redraw(self) -> bool:
        """The scores cannot tell the rarer cells apart, so the generator's choice among them is better."""
        return len(self.cells) <= MOST_CLASSES

    def signs(self, favorable: Any | None) -> tuple[int, ...]:
        """The signs with which the first target's score may be the good one. Of several classes it may be neither."""
        return (1,) if favorable is not None else (1, -1) * (self.n_targets == 1)

    def first_label(self, column: Column) -> str:
        return _text(self.cells[0] if column.labels is None else column.labels[int(self.cells[0])])

    def _classes(self, cells: np.ndarray) -> Indices:
        matches = cells[:, None] == self.cells[: self.n_classes - 1]
        return np.hstack([matches, np.ones((len(cells), 1), dtype=bool)]).argmax(axis=1)

    def _become(self, cells: np.ndarray, classes: Indices, draws: np.ndarray) -> np.ndarray:
        last = self.n_classes - 1
        rarer = np.searchsorted(self.frequencies[last:-1].cumsum(), draws * self.frequencies[last:].sum())
        return np.where(classes == self._classes(cells), cells, self.cells[classes + rarer * (classes == last)])

    def targets(self, cells: np.ndarray) -> np.ndarray:
        """(rows, targets) of 0 and 1."""
        return np.eye(self.n_classes)[self._classes(cells), : self.n_targets]

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return _chances(scores + self.bias)[:, : self.n_targets]

    def loss(self, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Each row's log loss."""
        return -np.log(_chances(scores)[np.arange(len(cells)), self._classes(cells)])

    def leverage(self, scores: np.ndarray) -> np.ndarray:
        """(rows, targets), how much a change of each score matters. Even a near-certain row has its rank."""
        chances = self.predictions(scores)
        return chances * (1 - chances) + 0.02

    def corrected(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """`scores` with what they miss of the rows' `targets`, by the shortest Newton step."""
        return np.asarray(scores + 4 * (targets - self.predictions(scores)))

    def calibrated(
        self, scores: np.ndarray, cells: np.ndarray, generated: np.ndarray, rng: np.random.Generator
    ) -> Classes:
        """Ready to redraw the rows that have the scores `generated`."""
        return replace(self, bias=self._shift(lambda shift: _chances(generated + shift)[:, : self.n_targets]))

    def centring(self, targets: np.ndarray, scores: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """(targets,) to add to `moved`, for the outcomes to keep their real shares."""
        return self._shift(lambda shift: self.expected(targets, scores, moved + shift))

    def _shift(self, chances: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """By Newton's method: the (targets,) shift of scores under which `chances` have the real shares."""
        real, shift = self.frequencies @ self.targets(self.cells), np.zeros(self.n_targets)
        pace, last = np.ones(self.n_targets), np.zeros(self.n_targets)
        for _ in range(20):
            now = chances(shift)
            if np.abs(excess := now.mean(axis=0) - real).max() < 2e-4:
                break
            # Held outcomes are 0 or 1, and show no slope, so a guess stands in, and an overshoot slows the pace.
            pace, last = np.where(excess * last < -0.3 * last**2, pace / 2, pace), excess
            shift -= pace * (excess / np.maximum((now * (1 - now)).mean(axis=0), 0.6 * real * (1 - real))).clip(-2, 2)
        return shift

    def starting(
        self, cells: np.ndarray, scores: np.ndarray, group: Indices, rng: np.random.Generator, *, redraws: bool
    ) -> np.ndarray:
        """The targets of rows before any move, on average."""
        return self.predictions(scores) if redraws else self.targets(cells)

    def redraw(self, cells: np.ndarray, scores: np.ndarray, group: Indices, rng: np.random.Generator) -> np.ndarray:
        which, rarer = even_draws(rng, group, scores[:, 0]), rng.random(len(cells))
        return self._become(cells, _pick(_chances(scores + self.bias), which), rarer)

    def expected(self, targets: np.ndarray, scores: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """The mean of the targets that `move` gives at full strength."""
        leaves, goes = _coupling(scores + self.bias, moved + self.bias)
        held = _complete(targets)
        leaving = held * leaves
        return (held - leaving + goes * leaving.sum(axis=1, keepdims=True))[:, : self.n_targets].clip(0, 1)

    def move(
        self, cells: np.ndarray, rows: Scored, repair: Repair, strength: float, rng: np.random.Generator
    ) -> np.ndarray:
        moved, (whither, rarer) = repair(rows), rng.random((2, len(cells)))
        leaves, goes = _coupling(rows.scores + self.bias, moved + self.bias)
        classes = self._classes(cells)
        chance = leaves[np.arange(len(cells)), classes]
        changed = even_draws(rng, rows.group, classes, chance) < strength * chance
        return self._become(cells, np.where(changed, _pick(goes, whither), classes), rarer)


def _text(label: Any) -> str:
    return f"{label:.12g}" if isinstance(label, float) else str(label)
