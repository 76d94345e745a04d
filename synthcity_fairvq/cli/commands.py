"""What each command does: read the files, call the plain classes, write the results."""

from __future__ import annotations

import itertools
import os
import pickle
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import synthcity_fairvq as fairvq
from synthcity_fairvq.cli.arguments import parser
from synthcity_fairvq.cli.dialects import given_dialect, output_dialect, sampling_flags
from synthcity_fairvq.cli.flags import chosen
from synthcity_fairvq.cli.private import fit_privately, hold_out, read_privately
from synthcity_fairvq.cli.provenance import read_record, record_of, write_record
from synthcity_fairvq.cli.values import columns_of, favorable_in, rows_wanted, shares_of, text_columns
from synthcity_fairvq.common import replacing
from synthcity_fairvq.demo import ADULT, CREDIT, load_adult
from synthcity_fairvq.io.models import upgraded
from synthcity_fairvq.io.tables import (
    STDIN,
    Dialect,
    Untyped,
    check_output,
    example_rows,
    read_table,
    read_with_dialect,
    write_table,
)
from synthcity_fairvq.options import (
    DrawOptions,
    EvaluationOptions,
    ModelOptions,
    TableOptions,
    check_row_count,
    modelled_columns,
    select,
    settle_columns,
)
from synthcity_fairvq.table import SHORT_LIST, fit_table, people_in

if TYPE_CHECKING:
    from synthcity_fairvq.pipeline import Batches
    from synthcity_fairvq.synthesizer import Synthesizer

HELD_OUT = 0.2
WIDEST_CELL = 48
NOT_PASSED = 3


def fit(args: Namespace) -> None:
    model = fit_privately(args, *read_privately(args)) if args.epsilon else _fitted(args, _real_rows(args))
    model.save(args.output)
    _say(f"Wrote the model to {args.output}.")
    if flags := sampling_flags(_dialect(args)):
        _say(f"For CSV in the form of {args.table}, give `fairvq sample` these options: {flags}")


def sample(args: Namespace) -> None:
    check_output(args.output, args.rows or 0)
    model = fairvq.load(args.model, device=args.device)
    _write_rows(args, model, args.rows, random_state=args.random_state, **chosen(args, DrawOptions))


def synthesize(args: Namespace) -> None:
    check_row_count(args.rows or 0)
    check_output(args.output, args.rows or 0)
    if args.rows == 0 and _wants_report(args):
        raise ValueError("A report needs synthetic rows, but --rows is 0.")
    if args.epsilon:
        _synthesize_privately(args, *read_privately(args))
        return
    real = _real_rows(args)
    check_output(args.output, len(real) if args.rows is None else args.rows, real.shape[1])
    rows_wanted(args, real, _dialect(args))  # a mistake there should not wait for the end of training
    _synthesize(args, real)


def demo(args: Namespace) -> None:
    _say(f"The real table is {CREDIT}")
    options = parser().parse_args(["synthesize", str(ADULT), "--protected=sex", "--outcome=income", "--favorable=>50K"])
    vars(options).update(vars(args), rows=None)
    _synthesize(options, load_adult(args.rows))


def evaluate(args: Namespace) -> None:
    stated = read_record(args) or {}
    real = _real_rows(args, stated)
    if str(outcome := stated.get("outcome")) in real and args.outcome in (None, str(outcome)):
        args.outcome = str(outcome)
        if stated.get("favorable") is not None:  # which JSON may spell otherwise than the file does
            stated["favorable"] = favorable_in(real, args.outcome, str(stated["favorable"]), Dialect())
    read = partial(read_table, text_columns=text_columns(args, stated), like=real)
    holdout = args.holdout and read(args.holdout, given_dialect(args))
    synthetic = read(args.synthetic, given_dialect(args, skip_rows=None, sheet=None))
    _report(args, real, synthetic, holdout, stated, args.synthetic)


def inspect(args: Namespace) -> None:
    real = _real_rows(args)
    named = settle_columns(columns_of(args, real, _dialect(args)), real.columns)
    rng, options = np.random.default_rng(args.random_state), select(TableOptions, chosen(args, TableOptions))
    table, _ = fit_table(real, keep=modelled_columns(named), rng=rng, **options)
    roles = table.roles
    shares = [f"{max(cells / len(real), 0.001):.1%}" if cells else "none" for cells in roles.withheld_cells]
    shown = roles[["column", "role", "reason", "treatment"]].assign(replaced=shares).astype(str)
    lines = [shown.columns, *shown.to_numpy()]
    widths = [min(max(map(len, cells)), WIDEST_CELL) for cells in zip(*lines, strict=True)]
    _show("\n".join([*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), *table.rules]))


def upgrade(args: Namespace) -> None:
    old = args.model.read_bytes()
    if not old.startswith(pickle.PROTO):
        fairvq.load(args.model)  # which says what is wrong with any other file
        _say(f"{args.model} is a model file, which opens as it is.")
        return
    try:
        new = upgraded(old)
    except (pickle.UnpicklingError, EOFError) as error:
        raise ValueError(f"{args.model} is cut short or damaged ({error}).") from error
    if new is None:
        _say(f"{args.model} holds nothing of an earlier release, and was left as it is.")
        return
    copies = (args.model.with_name(f"{args.model.name}.bak{k or ''}") for k in itertools.count())
    copy = next(path for path in copies if not os.path.lexists(path))
    with replacing(copy) as scratch:
        shutil.copy2(args.model, scratch)
    with replacing(args.model) as scratch:
        scratch.write_bytes(new)
    _say(f"Upgraded {args.model}. The old pickle is now {copy}.")


COMMANDS = {command.__name__: command for command in (demo, synthesize, fit, sample, evaluate, inspect, upgrade)}


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _show(result: str) -> None:
    # A terminal that cannot show a label must not cost users the metrics.
    encoding = sys.stdout.encoding or "utf-8"
    print(result.encode(encoding, "replace").decode(encoding))


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def _dialect(args: Namespace) -> Dialect:
    """That of the real table once it has been read, and otherwise what the options say."""
    return getattr(args, "dialect", None) or given_dialect(args)


def _real_rows(args: Namespace, stated: Mapping[str, Any] | None = None) -> pd.DataFrame:
    real, args.dialect = read_with_dialect(args.table, given_dialect(args), text_columns=text_columns(args, stated))
    _say(f"Read {len(real):,} rows of {real.shape[1]:,} columns from {args.table}.")
    return real


def _fitted(args: Namespace, real: pd.DataFrame) -> Synthesizer:
    columns = columns_of(args, real, _dialect(args))
    from synthcity_fairvq.synthesizer import GENERATORS  # only now, so that a bad file does not wait for torch

    shares = shares_of(args, real, args.protected or (), _dialect(args))
    model = GENERATORS[args.generator](**chosen(args, ModelOptions) | {"group_shares": shares})
    return model.fit(real, **columns)


def _wants_report(args: Namespace) -> bool:
    return bool(args.report or args.json or args.require)


def _synthesize(args: Namespace, real: pd.DataFrame) -> None:
    n_rows = len(real) if args.rows is None else args.rows
    if not _wants_report(args):
        _write_rows(args, _fitted(args, real), n_rows)
        return
    columns_of(args, real, _dialect(args))  # checks the name of --entity
    train, holdout = _split(args, real)
    _say(f"Held out {len(holdout):,} rows for the report.")
    model = _fitted(args, train)
    model.avoid(real)
    batches, provenance = _write_rows(args, model, n_rows, keep=len(real))
    _report(args, train, pd.concat(batches), holdout, provenance, args.output)


def _synthesize_privately(args: Namespace, table: Untyped, columns: dict[str, Any]) -> None:
    rows_wanted(args, table.cells.iloc[:0], table.dialect)
    if not _wants_report(args):
        _write_rows(args, fit_privately(args, table, columns), args.rows)
        return
    held = hold_out(args, table, HELD_OUT)
    model = fit_privately(args, replace(table, cells=table.cells[~held]), columns)
    n_rows = args.rows or round(model.fitted.n_rows / (1 - HELD_OUT))
    batches, provenance = _write_rows(args, model, n_rows, keep=len(held))
    _say("The report reads the real rows, so the guarantee does not cover it.")
    real = table.typed(text_columns(args))[0].infer_objects()
    _report(args, real[~held], pd.concat(batches), real[held], provenance, args.output)


def _split(args: Namespace, real: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to learn and the rows to hold out, with nobody on both sides."""
    people = people_in(real, **chosen(args, TableOptions))
    min_count = people.min_count
    held = people.shuffled(np.random.default_rng(args.random_state)) < round(HELD_OUT * people.count)
    # A group or a class that the split would leave too small to be shown is learnt whole.
    for name in filter(None, (*(args.protected or ()), args.outcome)):
        codes, labels = pd.factorize(real[name])
        if real[name].dtype.kind not in "iufmM" or len(labels) <= SHORT_LIST:
            learnt = people.holding(np.where(held, -1, codes), len(labels))
            lost = np.flatnonzero((learnt < min_count) & (people.holding(codes) >= min_count))
            held &= ~np.isin(people.of_row, people.of_row[np.isin(codes, lost)])
    return real[~held], real[held]


def _write_rows(
    args: Namespace, model: Synthesizer, n: int | None, keep: int = 0, **options: Any
) -> tuple[list[pd.DataFrame], dict[str, Any]]:
    """Stream `n` rows to the output, and return the batches that hold the first `keep`, and their provenance."""
    example, dialect, kept = example_rows(model.table), _dialect(args), []
    wanted = rows_wanted(args, example, dialect)
    for name, operator, value in wanted["where"]:
        if operator[0] in "<>" and isinstance(value, str) and not model.table.is_quantity(name):  # "9" is above "10"
            raise ValueError(f"The column {name!r} is read as text, so --where takes only = and != for it.")
    options["group_shares"] = shares_of(args, example, model.protected, dialect)
    batches = model.batches(n, **wanted, **options)

    def watched(batches: Batches) -> Iterator[pd.DataFrame]:
        for index, batch in enumerate(batches):
            if index * batches.size < keep:
                kept.append(batch)
            yield batch
            bar.update(len(batch))

    check_output(args.output, batches.n_rows, example.shape[1])
    hidden = args.verbose is False or None  # None hides it from all but a terminal
    with tqdm(total=batches.n_rows, desc="sampling", unit=" rows", disable=hidden, leave=False) as bar:
        write_table(watched(batches), args.output, example, output_dialect(args, dialect))
    provenance = model.provenance(**wanted, **options)
    write_record(args.output, provenance)
    _say(f"Wrote {batches.n_rows:,} synthetic rows to {args.output}.")
    _say(f"Wrote how they were made to {record_of(args.output)}.")
    return kept, provenance


def _report(
    args: Namespace,
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None,
    provenance: dict[str, Any],
    file: Path,
) -> None:
    """`file` holds the synthetic rows."""
    named = columns_of(args, train, _dialect(args))
    options = (
        chosen(args, EvaluationOptions) | {"favorable": named["favorable"]} | _given(args, "random_state", "altered")
    )
    options["selection_rate"] = args.selection_rate or None  # --no-selection-rate gives False
    _say("Measuring the synthetic rows...")
    report = fairvq.evaluate(train, synthetic, holdout=holdout, provenance=provenance, **options)
    if file != STDIN and file.is_file():
        report = report.with_file(file)
    paths = [path for path in (args.report, args.json) if path]
    for path in paths:
        report.save(path)
    _show(str(report))
    for path in paths:
        _say(f"Wrote the report to {path}.")
    findings = {name: getattr(report.verdict, name) for name in args.require or ()}
    if unmet := [f"{name} ({finding.status})" for name, finding in findings.items() if not finding.passes]:
        _say(f"fairvq: required, but not passed: {', '.join(unmet)}.")
        sys.exit(NOT_PASSED)
