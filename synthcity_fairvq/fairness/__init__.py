"""Fairness at sampling time: who belongs to which group, and the step that changes their outcomes."""

from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.repair import Notion
from synthcity_fairvq.fairness.step import OutcomeStep

__all__ = ["Groups", "Notion", "OutcomeStep"]
