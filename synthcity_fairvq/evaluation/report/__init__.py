"""The measurements as text, as plots and as one HTML page."""

from synthcity_fairvq.evaluation.report.frontier import Frontier
from synthcity_fairvq.evaluation.report.provenance import record
from synthcity_fairvq.evaluation.report.report import Report, Subject

__all__ = ["Frontier", "Report", "Subject", "record"]
