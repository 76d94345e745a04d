"""The fidelity verdict: what the synthetic rows have lost, beyond sampling noise. docs/fidelity.md has the method."""

from synthcity_fairvq.evaluation.losses.judge import judge_fidelity
from synthcity_fairvq.evaluation.losses.outcome import Alteration

__all__ = ["Alteration", "judge_fidelity"]
