"""Like-for-like comparison of groups: what is left of a gap when the legitimate factors are held equal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.preprocessing import SplineTransformer

from synthcity_fairvq.evaluation.metrics.downstream import predict, recode
from synthcity_fairvq.evaluation.metrics.ratios import RESAMPLES, Z_95, smallest_group
from synthcity_fairvq.fairness import FOUR_FIFTHS
from synthcity_fairvq.table import Indices, Mask, People, Values

_MOST_LABELS = 50
_FEWEST_ALIKE = 5  # rows' worth of overlap between the groups; with less, the factors stand in for the group


@dataclass(frozen=True)
class Adjusted:
    """Each group's mean as it is, and as it would be if all groups had the same factors.

    Attributes:
        groups: Those that are large enough to compare, the largest first.
        covariance: Of the adjusted `means`, with each person's rows as one cluster.
    """

    groups: Indices
    raw: np.ndarray
    means: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(
        cls, outcome: np.ndarray, group: Indices, factors: Values, categorical: Mask, people: Indices
    ) -> Adjusted | None:
        """A partially linear regression (Robinson, 1988). None if no two groups have rows that are alike."""
        sizes = np.bincount(group)
        groups = np.argsort(-sizes, kind="stable")[: (sizes >= smallest_group(len(group))).sum()]
        if len(groups) < 2:
            return None
        rows = np.isin(group, groups)
        outcome, member = outcome[rows].astype(float), (group[rows, None] == groups).astype(float)
        basis = _basis(outcome, factors[rows], categorical, people[rows])
        both = np.column_stack([outcome, member[:, 1:]])
        left = both - basis @ np.linalg.lstsq(basis, both, rcond=1e-8)[0]
        y, x = left[:, 0], left[:, 1:]
        if np.linalg.eigvalsh(x.T @ x).min() < _FEWEST_ALIKE:
            return None
        weights = np.linalg.solve(x.T @ x, x.T)
        effects = weights @ y
        # From effects against the largest group, to differences from the mean of all.
        centred = (np.eye(len(groups)) - member.mean(axis=0))[:, 1:]
        influence = centred @ weights * (y - x @ effects) * np.sqrt(len(y) / max(len(y) - basis.shape[1], 1))
        influence = pd.DataFrame(influence.T).groupby(people[rows]).sum().to_numpy().T
        raw = outcome @ member / member.sum(axis=0)
        return cls(groups, raw, outcome.mean() + centred @ effects, influence @ influence.T)

    @property
    def shares(self) -> np.ndarray:
        return self.means.clip(0, 1)

    def resample(self, rng: np.random.Generator) -> np.ndarray:
        draws = rng.multivariate_normal(self.means, self.covariance, RESAMPLES, method="eigh")
        return draws.clip(np.finfo(float).eps, 1)

    def lead(self, group: int, over: int) -> tuple[float, float]:
        """With its standard error; 0 if either group is too small here."""
        contrast = (self.groups == group).astype(float) - (self.groups == over)
        contrast *= np.count_nonzero(contrast) == 2
        return float(contrast @ self.means), float(np.sqrt(abs(contrast @ self.covariance @ contrast)))

    def gaps(self, names: tuple[str, ...], reference: int) -> pd.DataFrame:
        """Each other group's gap to `reference`, or else to the largest, with a 95% interval for what remains."""
        at = int((self.groups == reference).argmax())
        raw, remaining = self.raw - self.raw[at], self.means - self.means[at]
        variance = self.covariance.diagonal() + self.covariance[at, at] - 2 * self.covariance[at]
        margin = Z_95 * np.sqrt(variance.clip(0))
        named = {"group": [names[g] for g in self.groups], "against": names[self.groups[at]]}
        parts = {"raw": raw, "explained": raw - remaining, "remaining": remaining}
        return pd.DataFrame(named | parts | {"low": remaining - margin, "high": remaining + margin}).drop(index=at)


def like_for_like(
    outcome: np.ndarray, group: Indices, factors: Values, categorical: Mask, people: Indices
) -> tuple[Adjusted, ...]:
    """Among all rows; then, if gaps in opposite directions cancel in that, among the rows with each direction."""
    if (whole := Adjusted.fit(outcome, group, factors, categorical, people)) is None:
        return ()
    # What each row's factors would bring in each group, by trees that did not see the row.
    known, kinds = np.column_stack([factors, group]), np.append(categorical, True)
    each = np.zeros((len(whole.groups), len(group)))
    for asked in _halves(people):
        supposed = np.vstack([np.column_stack([factors[asked], np.full(asked.sum(), g)]) for g in whole.groups])
        said = predict(known[~asked], outcome[~asked].astype(float), supposed, categorical=kinds, n_classes=None)
        each[:, asked] = said.reshape(len(each), -1)
    leads = each[1:] - each[0]
    g = 1 + np.minimum(leads.clip(min=0).sum(axis=1), -leads.clip(max=0).sum(axis=1)).argmax()
    sides, uncancelled = [], 0.0
    for sign, rows in ((1, each[g] > each[0]), (-1, each[g] <= each[0])):
        side = (
            Adjusted.fit(outcome[rows], group[rows], factors[rows], categorical, people[rows]) if rows.any() else None
        )
        lead, error = side.lead(whole.groups[g], whole.groups[0]) if side else (0.0, 0.0)
        if side is None or sign * lead <= Z_95 * error:
            return (whole,)
        sides.append(side)
        uncancelled += abs(lead) * rows.mean()
    # Gaps too small to break the rule even if they were added up would only give ratios of next to nothing.
    return (whole, *sides) if uncancelled > (1 - FOUR_FIFTHS) * outcome.mean() else (whole,)


def _halves(people: Indices) -> tuple[Mask, ...]:
    first = People(pd.factorize(people)[0]).folds(2, np.random.default_rng(0)) == 0
    return () if first.all() else (first, ~first)


def _basis(outcome: np.ndarray, factors: Values, categorical: Mask, people: Indices) -> np.ndarray:
    """Functions of the factors: each label, a spline in each number, and for interactions a cross-fitted forecast."""
    forecast = np.zeros(len(outcome))
    for asked in _halves(people):
        forecast[asked] = predict(
            factors[~asked], outcome[~asked], factors[asked], categorical=categorical, n_classes=None
        )
    parts = [np.ones(len(outcome)), (forecast - forecast.mean()) / (forecast.std() or 1)]
    for cells, is_label in zip(recode([factors], categorical, _MOST_LABELS)[0].T, categorical, strict=True):
        missing = np.isnan(cells)
        if is_label or len(np.unique(cells[~missing])) < 2:
            parts.append(pd.get_dummies(cells).to_numpy())
            continue
        knots = np.unique(np.nanquantile(cells, np.linspace(0, 1, 6)))
        spline = SplineTransformer(knots=knots[:, None]).fit_transform(np.where(missing, knots[0], cells)[:, None])
        parts += [spline, missing]
    return np.column_stack(parts)
