"""One thing that the synthetic rows have lost."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["column", "rule", "gap", "weekday", "time of day", "outcome", "relation", "slope"]


@dataclass(frozen=True)
class Loss:
    """A finding.

    Attributes:
        columns: The source columns that it is about.
        real, synthetic: The shares of rows that `sentence` quotes; for a slope, partial correlations.
        intended: Whether a fairness step made it on purpose.
    """

    kind: Kind
    columns: tuple[Hashable, ...]
    sentence: str
    real: float
    synthetic: float
    intended: bool = False
