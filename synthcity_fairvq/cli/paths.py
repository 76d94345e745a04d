"""Where a command writes, settled before the long work starts."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from synthcity_fairvq.cli.provenance import record_of
from synthcity_fairvq.io.tables import STDIN, output_name


def settle_paths(args: Namespace) -> None:
    """Fill in the outputs that were not named, and refuse those that cannot or must not be written."""
    if args.command == "demo":
        args.folder.mkdir(parents=True, exist_ok=True)
        args.output, args.report = args.folder / "adult-synthetic.csv", args.folder / "adult-report.html"

    inputs = _named(args, "table", "synthetic", "holdout", "model", "provenance")
    if inputs.count(STDIN) > 1:
        raise ValueError("Only one table can come from standard input.")
    inputs = [path for path in inputs if path != STDIN or hasattr(args, "model")]
    for path in inputs:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
    if args.command == "synthesize":
        name = output_name(args.table)
        args.output = args.output or Path(f"{name.stem}-synthetic{name.suffix}")
        args.report = Path(f"{name.stem}-report.html") if args.report is True else args.report

    if getattr(args, "json", None) and args.json.suffix.lower() != ".json":
        raise ValueError(f"The name of the JSON report must end in .json, unlike {args.json}.")
    outputs = _named(args, "output", "report", "json")
    if args.command in ("demo", "synthesize", "sample"):
        outputs.append(record_of(args.output))
    for path in outputs:
        _check_output(path, inputs)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ValueError(f"--output and a report both name {args.output}.")
    if getattr(args, "report", None) and args.report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page, so its name must end in .html, unlike {args.report}.")


def _named(args: Namespace, *names: str) -> list[Path]:
    return [path for name in names if (path := getattr(args, name, None))]


def _check_output(path: Path, inputs: list[Path]) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    for source in inputs:
        if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
            raise ValueError(f"Cannot write {path}: it would become part of the input {source}.")
        if path.exists() and any(map(path.samefile, source.rglob("*") if source.is_dir() else [source])):
            raise ValueError(f"Cannot write {path}: it would replace the input {source}.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device, not a file.")
    if not os.access(path.resolve().parent, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"Cannot write {path}: it or its folder is read-only.")
