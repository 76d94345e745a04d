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
        if is_top_up := options["strategy"] == "top_up":
            if options["epsilon"]:
                raise ValueError('strategy="top_up" returns the real rows too, so epsilon= would protect nobody.')
            if (kind := type_of_target(y)) not in ("binary", "multiclass"):
                raise ValueError(f'strategy="top_up" needs classes, but y is {kind}.')
            if rare := [
                label for label, size in real[outcome].value_counts().items() if 0 < size < options["min_count"]
            ]:
                raise ValueError(
                    f"{len(rare)} class(es) of y have fewer than min_count={options['min_count']} rows, which are too "
                    "few to learn from. Merge them with others, drop them, or lower min_count."
                )
            named["roles"] = {outcome: "category", **(named["roles"] or {})}
        self.model_ = GENERATORS[options["generator"]](**select(ModelOptions, options)).fit(real, **named)
        rows = self._topped_up(real, options["ratio"]) if is_top_up else self.model_.sample()
        target = rows.pop(outcome).rename(getattr(y, "name", None))
        return (
            rows if isinstance(X, pd.DataFrame) else rows.to_numpy(),
            target if isinstance(y, pd.Series) else target.to_numpy(),
        )

    def _topped_up(self, real: pd.DataFrame, ratio: float) -> pd.DataFrame:
        labels = real[self.model_.outcome]
        sizes = labels.value_counts().loc[lambda counts: counts > 0]
        lacking = (round(ratio * sizes.max()) - sizes).clip(lower=0)
        if not lacking.any():
            return real
        added = self.model_.sample(given=lacking.index.repeat(lacking).to_frame(index=False))
        # The new rows lack the rare levels of a Categorical, and would otherwise turn it into plain objects.
        categories = dict.fromkeys(real.select_dtypes("category"), "category")
        return pd.concat([real, added], ignore_index=True).astype(categories | {labels.name: labels.dtype})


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
