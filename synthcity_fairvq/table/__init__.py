"""The table layer: a user's DataFrame to `Values` and back, with nothing rare or extreme in between."""

from synthcity_fairvq.table.fields import Domain
from synthcity_fairvq.table.roles import ROLES, Role
from synthcity_fairvq.table.table import Table

__all__ = ["ROLES", "Domain", "Role", "Table"]
