"""Evidence about any generator's rows: fidelity, accuracy, parity on real people, and privacy."""

from synthcity_fairvq.evaluation.assess import evaluate
from synthcity_fairvq.evaluation.disclosure import privacy_figures
from synthcity_fairvq.evaluation.metrics import downstream_ratios
from synthcity_fairvq.evaluation.report import Frontier, Report
from synthcity_fairvq.evaluation.tradeoff import frontier

__all__ = ["Frontier", "Report", "downstream_ratios", "evaluate", "frontier", "privacy_figures"]
