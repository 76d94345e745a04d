"""RDT's seeding, for code that takes a NumPy generator."""

from __future__ import annotations

import numpy as np


def rdt_rng() -> np.random.Generator:
    """A generator seeded from NumPy's global state, which RDT swaps for the transformer's own during each call."""
    return np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002
