"""The commands and their options. An option that is left out is None, and the library's default applies."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

# Spelled out, since importing them would make --help wait for torch and XGBoost.
GENERATORS = ("fair_diffuse_vqvae", "rccgan")
NOTIONS = ("demographic_parity", "equalized_odds", "equal_opportunity", "none")

_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|==|<|>|=)\s*(.*)", re.DOTALL)
_KEYWORD = re.compile(
    r"(?<![\w'\"-])(?:(protected|outcome|favorable|bins|roles|entity|fairness)=(?!\w)"
    r"|(min_count|max_seconds|after_outcome|group_shares|batch_size|random_state)\b(?:=|(?!['\"])))"
)
_RENAMED = {"roles": "role", "random_state": "seed"}
_PHRASES = {"table.roles": "`fairvq inspect`", "table.rules": "`fairvq inspect`", "rules=False": "--no-rules"}


def as_options(message: str) -> str:
    """A message of the library's, with `min_count` and `outcome=` spelled as they are typed here."""

    def option(match: re.Match[str]) -> str:
        name, has_value = match[1] or match[2], re.match(r"=[\w'\"{]", match.string[match.end() - 1 :])
        return f"--{_RENAMED.get(name, name).replace('_', '-')}{' ' if has_value else ''}"

    for phrase, ours in _PHRASES.items():
        message = message.replace(phrase, ours)
    return _KEYWORD.sub(option, message)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} needs the form NAME=VALUE")
    return name, value


def _bins(text: str) -> tuple[str, list[float | str]]:
    name, edges = _pair(text)
    try:
        return name, [edge if re.fullmatch(r"\d{4}-\d\d-\d\d", edge) else float(edge) for edge in edges.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} needs numbers or ISO dates as its cut points, as in age=25,65"
        ) from None


def _shares(text: str) -> str | tuple[str, float]:
    if text in ("real", "uniform"):
        return text
    group, _, share = text.rpartition("=")
    try:
        return group, float(share)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be real, uniform or GROUP=SHARE") from None


def _condition(text: str) -> tuple[str, str, str]:
    if not (match := _CONDITION.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} needs a column, an operator and a value, as in 'age>=65'")
    return match[1], "==" if match[2] == "=" else match[2], match[3]


def _count(text: str) -> int:
    if not text.replace("_", "").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _columns(command: argparse.ArgumentParser) -> Callable[..., Any]:
    add = command.add_argument_group("columns (an option marked * may be repeated)").add_argument
    add("--protected", action="append", metavar="COLUMN", help="* a column whose groups are to be treated alike")
    add("--outcome", metavar="COLUMN", help="the column that models will predict, and that fairness changes")
    add("--favorable", metavar="VALUE", help="the outcome that people want")
    add("--bins", action="append", type=_bins, metavar="COLUMN=CUTS", help="* groups of a protected number: age=25,65")
    add("--role", action="append", type=_pair, metavar="COLUMN=ROLE", help="* override a column's inferred role")
    add("--entity", metavar="COLUMN", help="the ID of a person, where people have several rows")
    add("--min-count", type=_count, metavar="N", help="withhold values that fewer people hold (default: 5)")
    return add


def _fitting(command: argparse.ArgumentParser) -> None:
    command.add_argument("table", type=Path, help="the real rows: CSV, a Parquet file or a Parquet folder")
    _columns(command)("--after-outcome", action="append", metavar="COLUMN", help="* follows from the outcome")
    add = command.add_argument_group("training").add_argument
    add("--generator", choices=GENERATORS, default=GENERATORS[0], help="default: %(default)s")
    add("--preset", choices=("default", "paper"), help="paper is the published configuration")
    add("--max-seconds", type=float, metavar="S", help="a time budget for the fit")
    add("--epochs", type=_count, metavar="N", help="a ceiling on passes over the rows")
    add("--batch-size", type=_count, metavar="N", help="rows in a training step")
    add("--lr", type=float, metavar="RATE", help="the learning rate")
    add("--no-rules", dest="rules", action="store_false", help="do not look for exact relations between columns")


def _fairness(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("fairness").add_argument
    add("--fairness", choices=NOTIONS, help="default: demographic_parity with --protected, but none for rccgan")
    add("--strength", type=float, metavar="0..1", help="how far to go towards it (default: 1)")
    add("--group-shares", action="append", type=_shares, metavar="SHARES", help="real, uniform, or * GROUP=SHARE")
    add("--guidance", type=float, metavar="SCALE", help="classifier-free guidance (default: 1)")
    add("--device", help="cpu or cuda (default: a GPU, if there is one)")


def _sampling(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("rows").add_argument
    add("-n", "--rows", type=_count, metavar="N", help="how many to write (default: as many as the real table has)")
    add("--given", action="append", type=_pair, metavar="COLUMN=VALUE", help="* a cell that every row has")
    add("--where", action="append", type=_condition, metavar="RULE", help="* what every row meets, such as 'age>=65'")


def _files(command: argparse.ArgumentParser, *, reads: bool = True) -> None:
    add = command.add_argument_group("CSV files, read and written").add_argument
    add("--separator", type=_separator, metavar="MARK", help="such as ';' or tab (default: a comma; a tab for .tsv)")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, '.' or ',' (default: '.')")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    if reads:
        add("--thousands", choices=(",", ".", " ", "'"), metavar="MARK", help="the mark between thousands, if any")
        add("--skip-rows", type=_count, metavar="N", help="lines above the column names in the real tables")
        add("--blank", dest="blanks", action="append", metavar="TEXT", help="* text that means missing, such as NA")


def parser() -> argparse.ArgumentParser:
    main = _Parser(prog="fairvq", description="Fair, private synthetic tables.", allow_abbrev=False)
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        made.allow_abbrev = False
        made.add_argument("--seed", dest="random_state", type=_count, metavar="N", help="repeat a run")
        made.add_argument("-q", "--quiet", action="store_true", help="show no progress bars")
        made.add_argument("--traceback", action="store_true", help="show where an error arose")
        return made

    demo = command("demo", "fit the bundled Adult table, and compare fair synthetic rows with the real ones")
    demo.add_argument("--folder", type=Path, default=Path("fairvq-demo"), help="where to write (default: %(default)s)")
    demo.add_argument("-n", "--rows", type=_count, metavar="N", help="use only this many real rows")
    demo.add_argument("--epochs", type=_count, metavar="N", help="a ceiling on passes over the rows")
    demo.set_defaults(random_state=0)

    synthesize = command("synthesize", "learn a table and write a synthetic one")
    synthesize.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: NAME-synthetic.csv or .parquet")
    synthesize.add_argument(
        "--report",
        type=Path,
        nargs="?",
        const=True,
        metavar="FILE",
        help="hold out 20%% of people, and write an HTML report (default: NAME-report.html)",
    )
    for add_options in (_fitting, _fairness, _sampling, _files):
        add_options(synthesize)

    fit = command("fit", "learn a table and save the model")
    fit.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="such as model.fairvq")
    for add_options in (_fitting, _fairness, _files):
        add_options(fit)

    sample = command("sample", "write rows from a saved model")
    sample.add_argument("model", type=Path, help="a file that fit wrote")
    sample.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help=".csv, .csv.gz or .parquet")
    _sampling(sample)
    _fairness(sample)
    _files(sample, reads=False)

    evaluate = command("evaluate", "measure any generator's rows for fidelity, accuracy, parity and privacy")
    evaluate.add_argument("table", type=Path, help="the real rows that the generator learnt")
    evaluate.add_argument("synthetic", type=Path, help="its output")
    evaluate.add_argument("--holdout", type=Path, metavar="FILE", help="real rows that it never saw")
    evaluate.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML report")
    _columns(evaluate)
    _files(evaluate)

    inspect = command("inspect", "show the columns' roles and the rules that a fit would find, without training")
    inspect.add_argument("table", type=Path, help="the real rows")
    _columns(inspect)
    _files(inspect)
    return main
