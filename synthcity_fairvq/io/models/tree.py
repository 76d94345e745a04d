"""A model as a tree of `@stored` dataclasses, containers, arrays and plain values, and that tree as JSON.

Reading builds only those types, so a file cannot run code. The names given to `@stored` and the classes' field names
are the format: changing either needs a migration.
"""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

import numpy as np
import pandas as pd

T = TypeVar("T")

CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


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


@dataclass
class Node:
    """A stored object as a file describes it, which migrations rewrite before any class is built."""

    tag: str
    fields: dict[str, Any]


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def stored(tag: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved as `tag`. Only its fields are kept, by pickle too, so caches never travel."""

    def register(cls: type[T]) -> type[T]:
        CLASSES[tag], _TAGS[cls] = cls, tag
        cls.__getstate__ = _fields  # type: ignore[method-assign,assignment]
        return cls

    return register


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` in the types that JSON has. Its arrays are put into `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, list):
        return [pack(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = value.copy(order="C")
        return {"array": key}
    if type(value) in _TAGS:
        value = Node(_TAGS[type(value)], _fields(value))
    if isinstance(value, Node):
        return {value.tag: {key: pack(item, arrays) for key, item in value.fields.items()}}
    for tag, (kind, to_json, _) in _SCALARS.items():
        if isinstance(value, kind):
            return {tag: pack(to_json(value), arrays)}
    raise TypeError(f"A value of type {type(value).__name__} cannot be saved. Convert such labels to text before fit.")


def unpack(packed: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `pack`, with a `Node` for each stored object."""
    if isinstance(packed, list):
        return [unpack(item, arrays) for item in packed]
    if not isinstance(packed, dict):
        return packed
    ((tag, body),) = packed.items()
    if tag == "array":
        return arrays[body]
    if tag in _SCALARS:
        return _SCALARS[tag][2](unpack(body, arrays))
    return Node(tag, {key: unpack(item, arrays) for key, item in body.items()})


def rewritten(tree: Any, rewrite: Callable[[Node], Any]) -> Any:
    """`tree` with each node replaced by `rewrite(node)`, from the leaves up."""
    if isinstance(tree, Node):
        return rewrite(Node(tree.tag, rewritten(tree.fields, rewrite)))
    if isinstance(tree, dict):
        return {key: rewritten(item, rewrite) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        return type(tree)(rewritten(item, rewrite) for item in tree)
    return tree


def build(node: Node) -> Any:
    """No default fills in for an absent field, so a field that is added without a migration cannot go unnoticed."""
    cls = CLASSES[node.tag]
    if differing := node.fields.keys() ^ {field.name for field in dataclasses.fields(cls)}:
        raise ValueError(f"the fields of {node.tag} differ in {sorted(differing)}")
    return cls(**node.fields)
