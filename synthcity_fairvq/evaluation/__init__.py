"""Evidence about any generator's rows: fidelity, accuracy, parity on real people, and privacy."""

from synthcity_fairvq.evaluation.assess import evaluate
from synthcity_fairvq.evaluation.downstream import downstream_ratios
from synthcity_fairvq.evaluation.privacy import privacy_figures
from synthcity_fairvq.evaluation.report import Report
from synthcity_fairvq.evaluation.tradeoff import Frontier, frontier

__all__ = ["Frontier", "Report", "downstream_ratios", "evaluate", "frontier", "privacy_figures"]
