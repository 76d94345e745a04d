"""What every other package uses: messages, checks of arguments, threads, and files that appear whole."""

from synthcity_fairvq.common.atomic import replacing
from synthcity_fairvq.common.checks import (
    Count,
    NonNegative,
    Positive,
    PositiveCount,
    Range,
    Share,
    check,
    check_choice,
    check_fields,
    check_names,
    hints_of,
)
from synthcity_fairvq.common.facts import as_json, file_sha256
from synthcity_fairvq.common.notices import listing, notify, silenced, suggest
from synthcity_fairvq.common.optional import require
from synthcity_fairvq.common.threads import sharing_cores, side_by_side, stop_if_abandoned, together

__all__ = [
    "Count",
    "NonNegative",
    "Positive",
    "PositiveCount",
    "Range",
    "Share",
    "as_json",
    "check",
    "check_choice",
    "check_fields",
    "check_names",
    "file_sha256",
    "hints_of",
    "listing",
    "notify",
    "replacing",
    "require",
    "sharing_cores",
    "side_by_side",
    "silenced",
    "stop_if_abandoned",
    "suggest",
    "together",
]
