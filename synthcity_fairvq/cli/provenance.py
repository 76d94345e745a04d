"""The record beside a file of synthetic rows, from which `evaluate` learns how they were made."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synthcity_fairvq.common import as_json, file_sha256, notify, replacing


def record_of(rows: Path) -> Path:
    """Readers of a Parquet folder pass over a name that starts with an underscore."""
    return rows.parent / f"_{rows.name}.provenance.json"


def write_record(rows: Path, facts: Mapping[str, Any]) -> None:
    with replacing(record_of(rows)) as scratch:
        scratch.write_text(as_json({**facts, "synthetic_sha256": file_sha256(rows)}), encoding="utf-8")


def read_record(args: Namespace) -> dict[str, Any] | None:
    """The record that was named. Else the one beside the rows, unless they have changed since it was written."""
    if args.provenance:
        return _read(args.provenance)
    if args.provenance is False or not (args.synthetic.is_file() and (path := record_of(args.synthetic)).is_file()):
        return None
    if (facts := _read(path)).get("synthetic_sha256") != file_sha256(args.synthetic):
        notify(f"{path} was written for another version of {args.synthetic}. If it still holds, pass --provenance.")
        return None
    notify(f"Read how the rows were made from {path}.")
    return facts


def _read(path: Path) -> dict[str, Any]:
    try:
        facts = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError:
        facts = None
    if not isinstance(facts, dict):
        raise ValueError(f"{path} is no record of provenance, which is one JSON object.")
    return facts["provenance"] if isinstance(facts.get("provenance"), dict) else facts  # a JSON report holds one
