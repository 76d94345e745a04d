"""The options that say how files are spelled, and what the output takes over from the input."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import fields, replace
from typing import Any

from synthcity_fairvq.io.tables import Dialect, is_tsv


def given_dialect(args: Namespace, **changes: Any) -> Dialect:
    given = {field.name: value for field in fields(Dialect) if (value := getattr(args, field.name, None)) is not None}
    return Dialect(**given | changes)


def output_dialect(args: Namespace, read: Dialect) -> Dialect:
    """The input's, except that a change of name between .csv and .tsv asks for the usual separator."""
    if is_tsv(args.output) == is_tsv(getattr(args, "table", args.output)):
        return read
    return replace(read, separator=args.separator, has_hint=False)


def sampling_flags(read: Dialect) -> str:
    """The options that make `sample` write CSV as the real table was written, which a model does not record."""
    parts = {"separator": (read.separator, ","), "decimal": (read.point, "."), "encoding": (read.encoding, "utf-8")}
    unusual = {name: value for name, (value, usual) in parts.items() if value not in (None, usual)}
    return " ".join(f"--{name} '{value}'".replace("'\t'", "tab") for name, value in unusual.items())
