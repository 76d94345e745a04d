"""The four-fifths rule, and the selection rates at which a fit and a report try it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

import numpy as np

FOUR_FIFTHS = 0.8
SELECTION_RATES = np.arange(5, 100, 5) / 100


def passing_spans(ratio_at: Callable[[float], float]) -> list[str]:
    """Each run of `SELECTION_RATES` at which the rule is met, such as "10% to 25%"."""
    runs = groupby(SELECTION_RATES.tolist(), lambda rate: ratio_at(rate) >= FOUR_FIFTHS)
    spans = [list(run) for passes, run in runs if passes]
    return [f"{span[0]:.0%}" + f" to {span[-1]:.0%}" * (len(span) > 1) for span in spans]
