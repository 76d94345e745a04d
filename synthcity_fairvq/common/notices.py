"""What users must be told, through logging: importing Synthcity silences every `warnings.warn`."""

from __future__ import annotations

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_LOGGER = logging.getLogger("synthcity_fairvq")


def notify(message: str) -> None:
    """Show one line. It may name columns and counts, but never a suppressed value."""
    _LOGGER.warning(message)


@contextmanager
def silenced(logger: logging.Logger = _LOGGER) -> Iterator[None]:
    """Log nothing meanwhile."""
    logger.addFilter(drop := lambda _: False)
    try:
        yield
    finally:
        logger.removeFilter(drop)


def listing(items: Iterable[Any], most: int = 6, show: Callable[[Any], str] = repr) -> str:
    shown = [show(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def suggest(wanted: Any, choices: Sequence[Any]) -> str:
    """A sentence that offers the choices nearest to `wanted`, or else the first few."""
    by_text = {str(choice).strip().casefold(): choice for choice in choices}
    near = difflib.get_close_matches(str(wanted).strip().casefold(), by_text)
    if near:
        return f"Did you mean {' or '.join(repr(by_text[text]) for text in near)}?"
    return f"The choices are {listing(choices, 10)}." if choices else "There is nothing to choose from."
