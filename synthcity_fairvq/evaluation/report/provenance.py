"""What a report was made from, so that a signed one can be tied to its release."""

from __future__ import annotations

import datetime as dt
import hashlib
from collections.abc import Mapping
from typing import Any

import pandas as pd

from synthcity_fairvq.version import VERSION

GENERATOR_FACTS = ("generator", "fit_seed", "sample_seed", "fairness", "strength", "privacy_budget")
"""A report says so if one of these was not stated."""

_OF_FILES = ("synthetic_file", "synthetic_sha256", "train_sha256", "holdout_sha256")
"""An earlier report's, if that is what was stated."""


def record(synthetic: pd.DataFrame, seed: int | None, stated: Mapping[str, Any]) -> dict[str, Any]:
    """`stated` is what the user says of the generator, and cannot replace what is measured here.

    The real tables are not hashed: whoever knew all but a few of their cells could test guesses at the rest.
    """
    measured = {
        "version": VERSION,
        "date": dt.datetime.now(dt.timezone.utc).date().isoformat(),
        "evaluation_seed": seed,
        "synthetic_sha256": _sha256(synthetic),
    }
    facts = {str(name): fact for name, fact in stated.items() if name not in _OF_FILES}
    return dict.fromkeys(GENERATOR_FACTS, "not stated") | facts | measured


def _sha256(rows: pd.DataFrame) -> str:
    return hashlib.sha256(rows.to_csv(index=False, lineterminator="\n").encode(errors="surrogatepass")).hexdigest()
