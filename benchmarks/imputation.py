"""`complete` against scikit-learn's IterativeImputer, on Adult rows that neither was fitted on.

    python benchmarks/imputation.py

A fifth of the cells are blanked at random. Labels are scored by accuracy, and numbers by their mean
absolute error in standard deviations; each is averaged over its columns.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from synthcity_fairvq import FairDiffuseVQVAE
from synthcity_fairvq.demo import load_adult


def iterative(train: pd.DataFrame, incomplete: pd.DataFrame, *, draw: bool) -> pd.DataFrame:
    """It takes only numbers, so labels go in as one-hots and come out as the largest."""
    labels = list(train.select_dtypes(object))
    both = pd.concat([train[:10_000], incomplete], ignore_index=True)
    wide = pd.get_dummies(both, columns=labels, prefix_sep="=", dtype=float)
    for name in labels:
        wide.loc[both[name].isna(), wide.columns.str.startswith(f"{name}=")] = np.nan
    # Fitted with the incomplete rows in, as it is meant to be used.
    imputer = IterativeImputer(sample_posterior=draw, max_iter=3, random_state=0).set_output(transform="pandas")
    filled = imputer.fit_transform(wide)[-len(incomplete) :].set_axis(incomplete.index)
    chosen = {name: filled.filter(regex=f"^{name}=").idxmax(axis=1).str[len(name) + 1 :] for name in labels}
    return filled.assign(**chosen)[list(incomplete)]


def iterative_forest(train: pd.DataFrame, incomplete: pd.DataFrame) -> pd.DataFrame:
    """The stronger, missForest-like set-up: trees, on labels coded in order of frequency."""
    labels = {name: train[name].value_counts().index for name in train.select_dtypes(object)}
    both = pd.concat([train[:10_000], incomplete], ignore_index=True)
    coded = both.assign(**{name: both[name].map({v: k for k, v in enumerate(each)}) for name, each in labels.items()})
    forest = ExtraTreesRegressor(20, min_samples_leaf=3, random_state=0)
    imputer = IterativeImputer(forest, max_iter=3, random_state=0).set_output(transform="pandas")
    filled = imputer.fit_transform(coded)[-len(incomplete) :].set_axis(incomplete.index)
    return filled.assign(**{name: each[filled[name].round().astype(int)] for name, each in labels.items()})


def errors(truth: pd.DataFrame, filled: pd.DataFrame, blank: pd.DataFrame) -> dict[str, float]:
    labels, numbers = truth.select_dtypes(object), truth.select_dtypes("number")
    right = (filled[list(labels)] == labels).astype(float).where(blank)
    missed = ((filled[list(numbers)] - numbers).abs() / numbers.std()).where(blank)
    return {"label_accuracy": right.mean().mean(), "number_error": missed.mean().mean()}


def main() -> None:
    adult = load_adult().dropna().sample(frac=1, random_state=0)
    truth, train = adult[:3000], adult[3000:]
    blank = pd.DataFrame(np.random.default_rng(0).random(truth.shape) < 0.2, truth.index, truth.columns)
    incomplete = truth.mask(blank)
    model = FairDiffuseVQVAE(random_state=0).fit(train)
    filled = {
        "complete": model.complete(incomplete, random_state=0),
        "complete, draws=15": model.complete(incomplete, random_state=0, draws=15),
        "IterativeImputer, sample_posterior": iterative(train, incomplete, draw=True),
        "IterativeImputer": iterative(train, incomplete, draw=False),
        "IterativeImputer, extra trees": iterative_forest(train, incomplete),
    }
    print(pd.DataFrame({name: errors(truth, rows, blank) for name, rows in filled.items()}).T.round(3).to_csv())


if __name__ == "__main__":
    main()
