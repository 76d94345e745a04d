"""What users must be told, through logging: importing Synthcity silences every `warnings.warn`."""

from __future__ import annotations

import logging

_LOGGER = logging.getLogger("synthcity_fairvq")


def notify(message: str) -> None:
    """Show one line. It may name columns and counts, but never a withheld value."""
    _LOGGER.warning(message)
