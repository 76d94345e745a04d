"""Dates held as text, read by their declared `datetime_format`. From the values alone, 21-03-04 has three readings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd


def _readable(declared: str) -> str:
    """SDV allows %-d and %#d for numbers without padding. pandas writes those, but reads them as %d."""
    return declared.replace("%-", "%").replace("%#", "%")


def formats_of(frame: pd.DataFrame, columns: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """The declared formats that spell their column exactly. The table layer keeps looser spellings, such as 3/4/21."""
    formats = {}
    for name, cells in frame.select_dtypes(["object", "string"]).items():
        if declared := columns[name].get("datetime_format"):
            texts = cells.dropna()
            dates = pd.to_datetime(texts, format=_readable(declared), errors="coerce")
            if dates.dtype.kind == "M" and dates.dt.strftime(declared).tolist() == texts.tolist():
                formats[name] = declared
    return formats


def as_dates(frame: pd.DataFrame, formats: Mapping[str, str]) -> pd.DataFrame:
    present = {name: _readable(each) for name, each in formats.items() if name in frame}
    return frame.assign(**{name: pd.to_datetime(frame[name], format=each) for name, each in present.items()})


def as_text(frame: pd.DataFrame, formats: Mapping[str, str]) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].dt.strftime(formats[name]) for name in formats})
