"""The outcome, drawn again so that it depends on the other columns only in the ways that were measured."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from synthcity_fairvq.private.mixture import Marginal, Mixture
from synthcity_fairvq.table import Indices

# The effects on the log-odds that are expected of a column and of a pair, to be divided among their bins.
OF_COLUMN, OF_PAIR = 6.0, 1.0


def redraw_outcome(
    drawn: Indices, mixture: Mixture, marginals: Sequence[Marginal], rng: np.random.Generator
) -> Indices:
    """A mixture invents interactions, which a user's trees would learn. Logistic regression on the measured tables
    keeps their counts and adds nothing, being the fit of greatest entropy. An outcome of many bins is left as it is.
    """
    layout, outcome = mixture.layout, mixture.layout.outcome
    if outcome is None or len(layout.classes) > layout.n_classes or len(np.unique(drawn[:, outcome])) < 2:
        return drawn
    views, sizes, classes = layout.in_views(drawn), np.diff(layout.view_starts), drawn[:, outcome]
    pairs = dict.fromkeys((each.first, each.second) for each in marginals if len(each.counts) > 1)
    singles = views[layout.view_columns != outcome]
    encoder = OneHotEncoder()
    features = encoder.fit_transform(np.column_stack([*singles, *(views[a] * sizes[b] + views[b] for a, b in pairs)]))
    widths = np.array([len(each) for each in encoder.categories_])
    terms, weight = np.repeat(np.arange(len(widths)), widths), mixture.n_rows / len(drawn)
    effects = (np.where(np.arange(len(widths)) < len(singles), OF_COLUMN, OF_PAIR) / widths)[terms]

    # An effect is shrunk by how much of it the noise could explain. A second pass frees what proves strong.
    rows = np.asarray(features.sum(0))[0]
    signal = np.sqrt(weight * rows * (1 - ((np.bincount(classes) / len(drawn)) ** 2).sum()) / 2) / marginals[0].sigma
    for _ in range(2):
        scale = np.minimum(effects * signal, 3)
        scaled = features @ sparse.diags(scale)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = LogisticRegression(C=weight).fit(scaled, classes)
        squares = ((model.coef_ * scale) ** 2).mean(0)
        of_terms = np.bincount(terms, rows * squares) / len(drawn)
        effects = np.maximum(effects, 2 * np.sqrt(np.maximum(of_terms[terms], 4 * squares)))
    redrawn, below = drawn.copy(), model.predict_proba(scaled).cumsum(1)[:, :-1]
    redrawn[:, outcome] = model.classes_[(rng.random((len(drawn), 1)) > below).sum(1)]
    return redrawn
