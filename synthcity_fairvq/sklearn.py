"""The generators as a resampler for scikit-learn, in the form that imbalanced-learn's `Pipeline` takes."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target
from typing_extensions import Unpack

from synthcity_fairvq.common import check_choice
from synthcity_fairvq.options import FitOptions, ModelOptions, Option, Rate, check_arguments, declared, select, takes
from synthcity_fairvq.synthesizer import GENERATORS, FairDiffuseVQVAE
from synthcity_fairvq.table import holds_no_missing

UNNAMED = "(y)"


class SamplerOptions(ModelOptions, FitOptions, total=False):
    generator: Annotated[str, Option(FairDiffuseVQVAE.name, " or ".join(GENERATORS))]
    strategy: Annotated[
        Literal["replace", "top_up"],
        Option("replace", "replace every row, or keep the real rows and add some to the smaller classes"),
    ]
    ratio: Annotated[Rate, Option(1.0, "the size to which top_up raises a class, as a share of the largest")]


class FairSampler(BaseEstimator):
    """Replaces training rows by synthetic ones, which are fair if `protected` is given, or tops up rare classes.

    Attributes:
        model_: The fitted plain-pandas model, for its `table`, `sample` and `save`.
    """

    @takes(SamplerOptions)
    def __init__(self, **options: Unpack[SamplerOptions]) -> None:
        """The outcome is always `y`. `outcome` only gives it a name, for options such as `roles` and `rules`."""
        check_arguments(options, declared(SamplerOptions))
        for name, option in declared(SamplerOptions).items():
            setattr(self, name, options.get(name, option.default))

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """New rows and their outcomes. Each is a pandas object if it was given as one, and otherwise an array."""
        options = select(SamplerOptions, self.get_params(deep=False))
        check_choice("generator", options["generator"], GENERATORS)
        real, outcome = _joined(X, y, options["outcome"])
        named = select(FitOptions, options, {"outcome": outcome})
        is_top_up = options["strategy"] == "top_up"
        if options["epsilon"] and is_top_up:
            raise ValueError('strategy="top_up" returns the real rows too, so epsilon= would protect nobody.')
        if not options["epsilon"]:  # under which `domain` says what the classes are
            kind, roles = type_of_target(y), named["roles"] or {}
            if kind in ("binary", "multiclass") and roles.get(outcome, "category") == "category":
                _check_classes(real[outcome], options["min_count"])
                named["roles"] = {**roles, outcome: "category"}
            elif is_top_up:
                raise ValueError(f'strategy="top_up" needs classes, but y is {roles.get(outcome, kind)}.')
        self.model_ = GENERATORS[options["generator"]](**select(ModelOptions, options)).fit(real, **named)
        drawn = self._lacking(real, options["ratio"]) if is_top_up else self.model_.sample()
        rows = _usable(drawn, real, np.random.default_rng(options["random_state"]), reads_rows=not options["epsilon"])
        if is_top_up:
            rows = pd.concat([real.astype(rows.select_dtypes("category").dtypes), rows], ignore_index=True)
        target = rows.pop(outcome).rename(getattr(y, "name", None))
        return (
            rows if isinstance(X, pd.DataFrame) else rows.to_numpy(),
            target if isinstance(y, pd.Series) else target.to_numpy(),
        )

    def _lacking(self, real: pd.DataFrame, ratio: float) -> pd.DataFrame:
        sizes = real[self.model_.outcome].value_counts().loc[lambda counts: counts > 0]
        lacking = (round(ratio * sizes.max()) - sizes).clip(lower=0)
        if not lacking.any():
            return real.iloc[:0]
        return self.model_.sample(given=lacking.index.repeat(lacking).to_frame(index=False))


def _check_classes(labels: pd.Series, min_count: int) -> None:
    if n_rare := labels.value_counts().between(1, min_count - 1).sum():
        raise ValueError(
            f"{n_rare} class(es) of y have fewer than min_count={min_count} rows, and would be lost. Merge them with "
            f"others, or lower min_count. If y is an amount, say so with roles={{{labels.name!r}: 'number'}}."
        )


def _usable(rows: pd.DataFrame, real: pd.DataFrame, rng: np.random.Generator, *, reads_rows: bool) -> pd.DataFrame:
    """`rows` in a form that suits a model which will predict on rows like `real`.

    A Categorical gets its levels back, since models read its codes, but not after a private fit: pandas takes
    levels from the rows. Where suppression has left missing values in a column that had none, they are filled from its
    other rows.
    """
    rows = rows.copy()
    for name, dtype in real.dtypes.items():
        cells = rows[name]
        is_full = real[name].notna().all() if reads_rows else holds_no_missing(dtype)
        if is_full and 0 < (missing := cells.isna()).sum() < len(cells):
            cells = cells.fillna(
                cells[~missing].sample(missing.sum(), replace=True, random_state=rng).set_axis(cells.index[missing])
            )
            cells = cells if dtype == "category" else cells.astype(dtype)
        if reads_rows and isinstance(dtype, pd.CategoricalDtype):
            levels = dtype.categories.append(cells.cat.categories.difference(dtype.categories))
            cells = cells.cat.set_categories(levels, dtype.ordered)
        rows[name] = cells
    return rows


def _joined(X: Any, y: Any, name: Hashable | None) -> tuple[pd.DataFrame, Hashable]:
    """One table, and the name of the column that holds `y`. Rows are matched by position, as in scikit-learn."""
    if issparse(X):
        raise TypeError("X must be a DataFrame or a dense array. Put FairSampler before any one-hot encoder.")
    table = pd.DataFrame(X).reset_index(drop=True)
    if np.shape(y) != (len(table),):
        raise ValueError(
            f"y must hold one value for each of the {len(table):,} rows of X, but its shape is {np.shape(y)}."
        )
    if name is None:
        own = getattr(y, "name", None)
        name = UNNAMED if own is None or own in table else own
    if name in table:
        raise ValueError(f"outcome is a name for y, so X must not have a column {name!r}.")
    table[name] = pd.Series(y).reset_index(drop=True)
    return table, name
