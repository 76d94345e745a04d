"""Which tables of counts to measure: those that the mixture has most wrong, as in AIM (McKenna et al., 2022)."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.denoising import denoised
from synthcity_fairvq.private.mixture import Layout, Marginal, Mixture
from synthcity_fairvq.table import Indices

BY_OUTCOME = 0.35
"""The share of what is left of the budget that goes on each column by itself, split by the outcome."""
CHOOSING = 0.12
"""The share of a pair's cost that goes on choosing it."""
SIGNAL_PER_TABLE, MOST_PER_COLUMN = 320, 8
"""With this many rows to each unit of noise, as many pairs are measured as there are columns."""
REFITS, STEPS, LAST_STEPS = 12, 40, 400


def measure_marginals(codes: Indices, mixture: Mixture, budget: Budget) -> list[Marginal]:
    """Spend what is left of the budget, and fit `mixture`. `codes` has each real row's finest bins, or -1."""
    layout, marginals = mixture.layout, list[Marginal]()
    real, sizes, columns = _tables(codes, layout), np.diff(layout.view_starts), layout.view_columns
    pooled = real.sum(0)
    first, second = np.nonzero((columns[:, None] < columns) & (sizes[:, None] > 1) & (sizes > 1))
    n_varying = max(len(set(columns[sizes > 1])), 1)

    share = budget.left * BY_OUTCOME / n_varying
    finest = np.unique(columns, return_index=True)[1]
    for a in finest[sizes[finest] > 1]:
        b = layout.total if layout.outcome in (None, columns[a]) else finest[layout.outcome]
        noisy = budget.counts("single columns by the outcome", pooled[layout.views[a], layout.views[b]], share)
        marginals.append(Marginal(a, b, noisy[None], budget.sigma(share)))
    mixture.fit(marginals, STEPS)

    # As AIM does, measure more tables the less noise each would have.
    signal = mixture.n_rows / budget.sigma(budget.left)
    n_tables = int(np.clip(n_varying * (signal / SIGNAL_PER_TABLE) ** 0.5, 1, MOST_PER_COLUMN * n_varying))
    n_tables = min(n_tables, REFITS * n_varying * (n_varying - 1) // 2)
    share = budget.left / max(n_tables, 1)
    sigma = budget.sigma((1 - CHOOSING) * share)
    noise = (np.sqrt(2 / np.pi) * sigma * sizes[first] * sizes[second]).round().astype(np.int64)
    can_split = (columns[first] != layout.outcome) & (columns[second] != layout.outcome) & (layout.n_classes > 1)
    for batch in np.array_split(np.arange(n_tables), min(REFITS, n_tables)) if n_tables else ():
        expected = mixture.tables()
        # Whole numbers, of which only the real counts are private, so that a row moves each score by at most one.
        whole = _block_sums(np.abs(pooled - expected.sum(0).round().astype(np.int64)), layout)
        split = _block_sums(np.abs(real[:-1] - expected.round().astype(np.int64)).sum(0), layout)
        scores = np.stack([whole[first, second] - noise, split[first, second] - layout.n_classes * noise])
        is_open = np.stack([np.ones_like(can_split), can_split])
        for _ in batch:
            best = budget.best("choosing pairs of columns", scores[is_open], CHOOSING * share, monotonic=False)
            is_split, at = np.argwhere(is_open)[best]
            a, b = first[at], second[at]
            counts, prior = (each[:, layout.views[a], layout.views[b]] for each in (real, expected))
            counts, prior = (counts[:-1], prior) if is_split else (counts.sum(0)[None], prior.sum(0)[None])
            noisy = budget.counts("pairs of columns", counts, (1 - CHOOSING) * share)
            marginals.append(Marginal(a, b, denoised(noisy, prior, sigma), sigma))
            is_open &= (columns[first] != columns[a]) | (columns[second] != columns[b])
        mixture.fit(marginals, STEPS)
    mixture.fit(marginals, LAST_STEPS)
    return marginals


def _tables(codes: Indices, layout: Layout) -> np.ndarray:
    """(classes + 1, bins of all views, the same): the real counts. The last layer has the rows of no class."""
    classes = np.zeros(len(codes), dtype=int)
    if layout.outcome is not None:
        classes = np.append(layout.classes, layout.n_classes)[codes[:, layout.outcome]]
    codes = np.column_stack([codes, np.zeros(len(codes), dtype=int)])  # the column of `total`
    rows, columns = np.nonzero(codes >= 0)
    ones, coarsen = np.ones(len(rows), dtype=np.int64), layout.coarsen.astype(np.int64)
    hot = sparse.csr_array(
        (ones, (rows, layout.starts[columns] + codes[rows, columns])), (len(codes), layout.starts[-1])
    )
    layers = (hot[np.flatnonzero(classes == k)] for k in range(layout.n_classes + 1))
    return np.stack([(coarsen @ (layer.T @ layer) @ coarsen.T).toarray() for layer in layers])


def _block_sums(cells: np.ndarray, layout: Layout) -> np.ndarray:
    """Over each pair of views."""
    return np.add.reduceat(np.add.reduceat(cells, layout.view_starts[:-1], 0), layout.view_starts[:-1], 1)
