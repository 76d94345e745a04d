"""What columns say about each other, and how generated rows are made to keep it."""

from synthcity_fairvq.table.relations.discovery import find_rules
from synthcity_fairvq.table.relations.rules import Rules

__all__ = ["Rules", "find_rules"]
