"""Synthcity metrics of type "fairness": how alike a model trained on the synthetic rows treats real groups."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
import pandas as pd
from synthcity.metrics.core import MetricEvaluator
from synthcity.plugins.core.dataloader import DataLoader

from synthcity_fairvq.common import notify
from synthcity_fairvq.synthcity.loader import favorable_of

MOST_CLASSES = 10


def _numbers(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return pd.factorize(column, sort=True)[0].astype(float)


class FairnessRatio(MetricEvaluator):
    """Scores `syn`, for a model that reads the fairness column, and `syn_blind`, for one that does not.

    The good outcome is the `favorable` of a `FairnessDataLoader`. Without one, a score is the worst that any class
    gives. There is no score without a `fairness_column`, or outside classification.
    """

    ratio: ClassVar[str]

    @staticmethod
    def type() -> str:
        return "fairness"

    @staticmethod
    def direction() -> str:
        return "maximize"

    def evaluate(self, X_gt: DataLoader, X_syn: DataLoader) -> dict[str, float]:
        group = X_gt.get_fairness_column()
        if group is None or self._task_type != "classification" or X_gt.type() != "generic":
            return {}
        target = X_gt.target_column
        rows = pd.concat([X_gt.dataframe(), X_syn.dataframe()], keys=[True, False]).dropna(subset=[target])
        rows = rows[~rows[target].isin(getattr(X_gt, "blank_codes", ()))]
        if group not in rows or group == target:
            return self._unmeasured(f"fairness_column must name a column other than the target, not {group!r}")
        classes, labels = pd.factorize(rows[target])
        if not 2 <= len(labels) <= MOST_CLASSES:
            return self._unmeasured(f"it needs 2 to {MOST_CLASSES} classes, and {target!r} has {len(labels)}")
        favorable = favorable_of(X_gt)
        readings = [code for code, label in enumerate(labels) if favorable is None or label == favorable]
        if not readings:
            return self._unmeasured(f"none of the real rows that it was given has the favorable label of {target!r}")

        from synthcity_fairvq.evaluation import downstream_ratios  # heavy, and most users of Synthcity never need it

        real, features = rows.index.get_level_values(0).to_numpy(dtype=bool), rows.drop(columns=target).apply(_numbers)
        features[group] = pd.factorize(rows[group], use_na_sentinel=False)[0]  # the order of its labels means nothing
        scores, behind = {}, {}
        for key, read in (("syn", features), ("syn_blind", features.drop(columns=group))):
            results = [
                downstream_ratios(
                    read[~real],
                    classes[~real] == code,
                    read[real],
                    classes[real] == code,
                    rows[group][real],
                    categorical=read.columns == group,
                    random_state=self._random_state,
                )
                for code in readings
            ]
            ratios = [(result[self.ratio], code) for result, code in zip(results, readings, strict=True)]
            scores[key], behind[key] = min(((r, code) for r, code in ratios if r is not None), default=(math.nan, -1))
        if favorable is None:
            # The labels were encoded before they came here, so a class can only be told by its share.
            shown = [
                f"{key} is for the class that {np.mean(classes[real] == code):.0%} of real rows hold"
                for key, code in behind.items()
                if code >= 0
            ]
            if shown:
                notify(
                    f"{self.fqdn()} was not told the good outcome of {target!r}, so it gives the worst ratio of any "
                    f"class: {', and '.join(shown)}. FairnessDataLoader(..., favorable=) settles it."
                )
        if any(map(math.isnan, scores.values())):
            notify(f"{self.fqdn()} is NaN: it needs two large enough groups, and a model whose decisions vary.")
        elif left_out := results[0]["unmeasured_groups"]:
            notify(f"{self.fqdn()} leaves out {left_out} group(s) of {group!r} that have too few real rows.")
        return scores

    def evaluate_default(self, X_gt: DataLoader, X_syn: DataLoader) -> float:
        if not (scores := self.evaluate(X_gt, X_syn)):
            raise ValueError(f"{self.fqdn()} needs a classification task, and a loader with a fairness_column.")
        return scores["syn"]

    def _unmeasured(self, reason: str) -> dict[str, float]:
        notify(f"{self.fqdn()} is NaN: {reason}.")
        return {"syn": math.nan, "syn_blind": math.nan}


class DemographicParityRatio(FairnessRatio):
    """The lowest group's rate of favourable decisions over the highest group's. 1 is ideal."""

    ratio = "parity_ratio"

    @staticmethod
    def name() -> str:
        return "demographic_parity_ratio"


class EqualizedOddsRatio(FairnessRatio):
    """The same ratio for true positive rates or for false positive rates, whichever is lower. 1 is ideal."""

    ratio = "odds_ratio"

    @staticmethod
    def name() -> str:
        return "equalized_odds_ratio"
