"""The table that the demo, the README and the notebooks use."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

ADULT = Path(__file__).parent / "data" / "adult.csv.gz"
CREDIT = "Adult, by Barry Becker and Ronny Kohavi (UCI Machine Learning Repository, 1996), under CC BY 4.0."


def load_adult(rows: int | None = None) -> pd.DataFrame:
    """The Adult census table: 48,842 people, with their `sex` and whether their `income` is ">50K". See `CREDIT`.

    Args:
        rows: Take only this many, at random but always the same ones.
    """
    adult = pd.read_csv(ADULT, keep_default_na=False, na_values=[""])
    return adult if rows is None else adult.sample(min(rows, len(adult)), random_state=0, ignore_index=True)
