"""Facts in the forms that other programs check: strict JSON, and a file's hash."""

from __future__ import annotations

import hashlib
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def as_json(facts: Mapping[str, Any]) -> str:
    return json.dumps(_plain(facts), indent=2) + "\n"


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, and its keys are text."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if getattr(getattr(value, "dtype", None), "kind", "O") in "biuf":
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def file_sha256(path: str | os.PathLike[str]) -> str:
    digest = hashlib.sha256()
    with Path(path).open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
