"""Differential privacy: the only code that reads real rows when `epsilon` is set. Read `release` first."""

from synthcity_fairvq.private.ledger import Ledger
from synthcity_fairvq.private.people import people_of
from synthcity_fairvq.private.release import StandIn, release

__all__ = ["Ledger", "StandIn", "people_of", "release"]
