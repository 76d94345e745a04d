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


def record(tables: Mapping[str, pd.DataFrame | None], seed: int | None, stated: Mapping[str, Any]) -> dict[str, Any]:
    """`stated` is what the user says of the generator, and cannot replace what is measured here."""
    measured = {
        "version": VERSION,
        "date": dt.datetime.now(dt.timezone.utc).date().isoformat(),
        "evaluation_seed": seed,
        **{f"{name}_sha256": _sha256(rows) for name, rows in tables.items() if rows is not None},
    }
    return dict.fromkeys(GENERATOR_FACTS, "not stated") | {str(name): fact for name, fact in stated.items()} | measured


def _sha256(rows: pd.DataFrame) -> str:
    return hashlib.sha256(rows.to_csv(index=False, lineterminator="\n").encode(errors="surrogatepass")).hexdigest()
