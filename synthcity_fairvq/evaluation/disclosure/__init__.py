"""What synthetic rows disclose about real people: the copying verdict and the three risks. See docs/disclosure.md."""

from synthcity_fairvq.evaluation.disclosure.assess import Privacy, assess_copying, assess_privacy, privacy_figures

__all__ = ["Privacy", "assess_copying", "assess_privacy", "privacy_figures"]
