"""The measurements that `evaluate` and `frontier` take."""

from synthcity_fairvq.evaluation.metrics.downstream import affordable_rows, downstream_ratios
from synthcity_fairvq.evaluation.metrics.fidelity import detection_auc, manifold, shapes_and_trends
from synthcity_fairvq.evaluation.metrics.outcome import Target
from synthcity_fairvq.evaluation.metrics.privacy import Privacy, assess_privacy, privacy_figures
from synthcity_fairvq.evaluation.metrics.profiles import Marginal, profile
from synthcity_fairvq.evaluation.metrics.ratios import FEWEST_OF_EACH_OUTCOME
from synthcity_fairvq.evaluation.metrics.released import table_rates
from synthcity_fairvq.evaluation.metrics.tables import Tables, read
from synthcity_fairvq.evaluation.metrics.tstr import METRICS, MODELS, TSTR, DownstreamModel, Source
from synthcity_fairvq.evaluation.metrics.verdict import (
    NOT_ASSESSED,
    Metrics,
    Verdict,
    judge_accuracy,
    judge_copying,
    judge_parity,
    not_assessed,
)

__all__ = [
    "FEWEST_OF_EACH_OUTCOME",
    "METRICS",
    "MODELS",
    "NOT_ASSESSED",
    "TSTR",
    "DownstreamModel",
    "Marginal",
    "Metrics",
    "Privacy",
    "Source",
    "Tables",
    "Target",
    "Verdict",
    "affordable_rows",
    "assess_privacy",
    "detection_auc",
    "downstream_ratios",
    "judge_accuracy",
    "judge_copying",
    "judge_parity",
    "manifold",
    "not_assessed",
    "privacy_figures",
    "profile",
    "read",
    "shapes_and_trends",
    "table_rates",
]
