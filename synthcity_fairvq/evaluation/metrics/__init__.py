"""The measurements that `evaluate` and `frontier` take."""

from synthcity_fairvq.evaluation.metrics.cells import without_small_cells
from synthcity_fairvq.evaluation.metrics.distances import Space
from synthcity_fairvq.evaluation.metrics.downstream import affordable_rows, downstream_ratios, pick
from synthcity_fairvq.evaluation.metrics.drift import as_control
from synthcity_fairvq.evaluation.metrics.fidelity import detection_auc, manifold
from synthcity_fairvq.evaluation.metrics.impact import impact_tables
from synthcity_fairvq.evaluation.metrics.matches import exceeds, fingerprints, natural_matches
from synthcity_fairvq.evaluation.metrics.outcome import Target
from synthcity_fairvq.evaluation.metrics.parity import judge_parity
from synthcity_fairvq.evaluation.metrics.profiles import Marginal, profile
from synthcity_fairvq.evaluation.metrics.ratios import FEWEST_OF_EACH_OUTCOME
from synthcity_fairvq.evaluation.metrics.released import table_gaps, table_rates
from synthcity_fairvq.evaluation.metrics.shapes import shapes_and_trends
from synthcity_fairvq.evaluation.metrics.tables import Rows, Tables, fences
from synthcity_fairvq.evaluation.metrics.tstr import (
    KINDS_OF_RATIO,
    METRICS,
    RATIOS,
    TSTR,
    Audit,
    DownstreamModel,
    Source,
)
from synthcity_fairvq.evaluation.metrics.verdict import (
    NOT_ASSESSED,
    Finding,
    Metrics,
    Verdict,
    judge_accuracy,
    not_assessed,
    quoted,
)
from synthcity_fairvq.evaluation.metrics.withheld import mostly_suppressed

__all__ = [
    "FEWEST_OF_EACH_OUTCOME",
    "KINDS_OF_RATIO",
    "METRICS",
    "NOT_ASSESSED",
    "RATIOS",
    "TSTR",
    "Audit",
    "DownstreamModel",
    "Finding",
    "Marginal",
    "Metrics",
    "Rows",
    "Source",
    "Space",
    "Tables",
    "Target",
    "Verdict",
    "affordable_rows",
    "as_control",
    "detection_auc",
    "downstream_ratios",
    "exceeds",
    "fences",
    "fingerprints",
    "impact_tables",
    "judge_accuracy",
    "judge_parity",
    "manifold",
    "mostly_suppressed",
    "natural_matches",
    "not_assessed",
    "pick",
    "profile",
    "quoted",
    "shapes_and_trends",
    "table_gaps",
    "table_rates",
    "without_small_cells",
]
