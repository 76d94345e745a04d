"""Variational Gaussian modes, translated as a normal variance-mean mixture (Eq. 13-16)."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices

FITTED_QUANTILES = 500
SMALLEST_WEIGHT = 0.005
MIXING_RANGE = (0.5, 1.5)
"""The mixing distribution φ is uniform on this. Near 0, ω would squeeze a mode into a point."""

TRANSLATION_DRAWS = 1000


@stored("Mixture")
@dataclass(frozen=True)
class Mixture:
    """One column's modes, in order of their means.

    Attributes:
        location: With `spread`, standardises the column. All else is in those standard units.
        translated_means: α + βω for each mode, and `translated_stds` σω (Eq. 14). For plain modes, 0 and 1.
    """

    location: float
    spread: float
    weights: np.ndarray
    means: np.ndarray
    stds: np.ndarray
    translated_means: np.ndarray
    translated_stds: np.ndarray

    @classmethod
    def fit(cls, numbers: np.ndarray, max_modes: int, rng: np.random.Generator) -> Mixture:
        """Plain modes of finite numbers: one more is added for as long as the Bayesian information criterion falls."""
        n_points = min(len(numbers), FITTED_QUANTILES)
        points = np.quantile(numbers, (np.arange(n_points) + 0.5) / n_points)
        location, spread = float(points.mean()), float(points.std()) or 1.0
        best = cls(location, spread, np.ones(1), np.zeros(1), np.ones(1), np.zeros(1), np.ones(1))
        for n_modes in range(2, min(max_modes, len(np.unique(points)) // 2) + 1):
            larger = best._refitted(points, n_modes, rng)
            if larger._criterion(points) >= best._criterion(points):
                break
            best = larger
        return best

    def translated(self, epsilon: float, rng: np.random.Generator) -> Mixture:
        """Draw ω for each mode, then α and β from U[-1, 1] until every mean has moved by `epsilon` (Eq. 15)."""
        omega = rng.uniform(*MIXING_RANGE, len(self.means))
        alpha, beta = rng.uniform(-1, 1, (2, TRANSLATION_DRAWS, 1))
        means = alpha + beta * omega
        moved = (np.abs(means - self.means) >= epsilon).all(1)
        if not moved.any():
            raise ValueError(f"epsilon={epsilon} is too large: no translation moved every mode that far.")
        return replace(self, translated_means=means[moved.argmax()], translated_stds=self.stds * omega)

    def transform(self, numbers: np.ndarray, rng: np.random.Generator) -> tuple[Indices, np.ndarray]:
        """Each number's mode, drawn by its posterior, and the number carried into that mode's translation."""
        offsets, log_densities = self._in_modes(numbers)
        modes = (log_densities + rng.gumbel(size=offsets.shape)).argmax(1)
        return modes, self.carried(modes, offsets[np.arange(len(modes)), modes])

    def inverse(self, modes: Indices, carried: np.ndarray) -> np.ndarray:
        offsets = (carried - self.translated_means[modes]) / self.translated_stds[modes]
        return (self.means[modes] + offsets * self.stds[modes]) * self.spread + self.location

    def carried(self, modes: Indices, offsets: np.ndarray) -> np.ndarray:
        return self.translated_means[modes] + offsets * self.translated_stds[modes]

    def _in_modes(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, modes) twice: the offsets in standard deviations, and the log of weight times density."""
        offsets = ((numbers[:, None] - self.location) / self.spread - self.means) / self.stds
        return offsets, np.log(self.weights / self.stds) - offsets**2 / 2

    def _criterion(self, points: np.ndarray) -> float:
        log_likelihood = np.logaddexp.reduce(self._in_modes(points)[1], axis=1).sum()
        return float(3 * len(self.means) * np.log(len(points)) - 2 * log_likelihood)

    def _refitted(self, points: np.ndarray, n_modes: int, rng: np.random.Generator) -> Mixture:
        model = BayesianGaussianMixture(
            n_components=n_modes,
            covariance_type="spherical",
            covariance_prior=1e-2,
            mean_precision_prior=1e-3,
            init_params="k-means++",
            max_iter=30,
            tol=0.1,
            random_state=int(rng.integers(2**31)),
        )
        with warnings.catch_warnings():
            # Any modes give an exact inverse, so a fit that is still creeping will do.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(((points - self.location) / self.spread)[:, None])
        order = np.argsort(model.means_[:, 0])
        kept = order[model.weights_[order] >= SMALLEST_WEIGHT]
        weights, means, stds = model.weights_[kept], model.means_[kept, 0], np.sqrt(model.covariances_[kept])
        plain = np.zeros(len(kept)), np.ones(len(kept))
        return Mixture(self.location, self.spread, weights / weights.sum(), means, stds, *plain)
