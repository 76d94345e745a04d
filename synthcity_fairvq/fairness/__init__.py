"""Fairness at sampling time: who belongs to which group, and the step that changes their outcomes."""

from synthcity_fairvq.fairness.boosting import Features, Scorer
from synthcity_fairvq.fairness.classes import MOST_CLASSES, Classes
from synthcity_fairvq.fairness.draws import allot
from synthcity_fairvq.fairness.four_fifths import FOUR_FIFTHS, SELECTION_RATES, passing_spans
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.outcome_model import read_outcome
from synthcity_fairvq.fairness.step import OutcomeStep
from synthcity_fairvq.fairness.trials import auc

__all__ = [
    "FOUR_FIFTHS",
    "MOST_CLASSES",
    "SELECTION_RATES",
    "Classes",
    "Features",
    "Groups",
    "OutcomeStep",
    "Scorer",
    "allot",
    "auc",
    "passing_spans",
    "read_outcome",
]
