"""The saved format: one safetensors file whose header holds the model's structure as JSON.

A model is a tree of `@stored` dataclasses, containers, arrays and plain values. Loading builds only
those types, so a file cannot run code. The names given to `@stored`, and the classes' field names,
are the format: changing either needs a new VERSION and a migration.
"""

from __future__ import annotations

import dataclasses
import datetime as dt
import json
import os
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from synthcity_fairvq.atomic import replacing

FORMAT = "synthcity_fairvq"
VERSION = 1

T = TypeVar("T")

_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def _timestamp(parts: list[Any]) -> pd.Timestamp:
    return pd.Timestamp(parts[0]).tz_convert(parts[1]) if parts[1] else pd.Timestamp(parts[0])


# Values that turn up as labels and column names: (type, to JSON, from JSON). Subclasses come first.
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "na": (type(pd.NA), str, lambda _: pd.NA),
    "nat": (type(pd.NaT), str, lambda _: pd.NaT),
    "timestamp": (pd.Timestamp, lambda t: [t.isoformat(), t.tz and str(t.tz)], _timestamp),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda d: pd.Timedelta(d).isoformat(), pd.Timedelta),
    "period": (pd.Period, lambda p: [str(p), p.freqstr], lambda parts: pd.Period(*parts)),
    "interval": (pd.Interval, lambda i: [i.left, i.right, i.closed], lambda parts: pd.Interval(*parts)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "tuple": (tuple, list, tuple),
    "dict": (dict, lambda d: [list(item) for item in d.items()], dict),
}


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def stored(name: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved under `name`. Only its fields are kept, by pickle too, so caches never travel."""

    def register(cls: type[T]) -> type[T]:
        _CLASSES[name], _NAMES[cls] = cls, name
        cls.__getstate__ = _fields  # type: ignore[method-assign,assignment]
        return cls

    return register


def _pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, list):
        return [_pack(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = value.copy(order="C")
        return {"array": key}
    if type(value) in _NAMES:
        return {_NAMES[type(value)]: {key: _pack(item, arrays) for key, item in _fields(value).items()}}
    for tag, (kind, to_json, _) in _SCALARS.items():
        if isinstance(value, kind):
            return {tag: _pack(to_json(value), arrays)}
    raise TypeError(f"A value of type {type(value).__name__} cannot be saved. Convert such labels to text before fit.")


def _unpack(node: Any, array: Callable[[str], np.ndarray]) -> Any:
    if isinstance(node, list):
        return [_unpack(item, array) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    if tag == "array":
        return array(body)
    if tag in _SCALARS:
        return _SCALARS[tag][2](_unpack(body, array))
    return _CLASSES[tag](**{key: _unpack(item, array) for key, item in body.items()})


def write(tree: Any, path: str | os.PathLike[str]) -> None:
    """Save `tree`, replacing `path` only once the new file is whole."""
    arrays: dict[str, np.ndarray] = {}
    header = {"format": FORMAT, "version": str(VERSION), "tree": json.dumps(_pack(tree, arrays))}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, metadata=header))


def read(path: str | os.PathLike[str]) -> Any:
    """Load what `write` saved. The modules that define its classes must have been imported."""
    try:
        with safe_open(os.fspath(path), framework="numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT:
                raise ValueError(f"{path} is a safetensors file, but not a {FORMAT} model.")
            if int(header["version"]) > VERSION:
                raise ValueError(
                    f"{path} has format version {header['version']}, and this release reads up to {VERSION}. "
                    f"Upgrade {FORMAT} to open it."
                )
            return _unpack(json.loads(header["tree"]), file.get_tensor)
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a {FORMAT} model, or is cut short or damaged ({error}).") from error
