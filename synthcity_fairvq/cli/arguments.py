"""The commands and their options. An option that is left out is None, and the library's default applies."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NoReturn

from synthcity_fairvq.cli.flags import add_options, read_condition, read_count, read_pair, read_separator
from synthcity_fairvq.options import BudgetOptions, EvaluationOptions, FitOptions, Sampling, Settings, declared

# Spelled out, since importing them would make --help wait for torch and XGBoost.
GENERATOR_NAMES = ("fair_diffuse_vqvae", "rccgan")
VERDICTS = ("parity", "fidelity", "copying")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _columns(command: argparse.ArgumentParser, kind: type) -> None:
    add_options(command, "columns (an option marked * may be repeated)", declared(kind))


def _fitting(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "table",
        type=Path,
        help="the real rows: CSV, Excel, Parquet, JSON Lines, Stata, SPSS, SAS, or - for standard input",
    )
    command.add_argument(
        "--generator", choices=GENERATOR_NAMES, default=GENERATOR_NAMES[0], help="default: %(default)s"
    )
    _columns(command, FitOptions)
    add_options(command, "differential privacy", declared(BudgetOptions))
    add_options(command, "training", declared(Settings))


def _fairness(command: argparse.ArgumentParser) -> None:
    add_options(command, "fairness", [*declared(Sampling), "device"])


def _sampling(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("rows").add_argument
    add("-n", "--rows", type=read_count, metavar="N", help="how many to write (default: as many as the real table has)")
    add("--given", action="append", type=read_pair, metavar="COLUMN=VALUE", help="* a cell that every row has")
    add(
        "--where",
        action="append",
        type=read_condition,
        metavar="RULE",
        help="* what every row meets, such as 'age>=65'",
    )


def _files(command: argparse.ArgumentParser, *, reads: bool = True) -> None:
    title = "files (these are found from the table, unless you give them)" if reads else "CSV files"
    add = command.add_argument_group(title).add_argument
    add("--separator", type=read_separator, metavar="MARK", help="such as ',', ';' or tab")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252, or utf-8-sig for Excel")
    if reads:
        add("--thousands", choices=(",", ".", " ", "'"), metavar="MARK", help="the mark between thousands, if any")
        add("--skip-rows", type=read_count, metavar="N", help="lines above the column names in the real tables")
        add("--sheet", metavar="NAME", help="the sheet that holds the real rows (default: the largest)")
        add("--blank", dest="blanks", action="append", metavar="TEXT", help="* text that means missing, such as NA")


def _origin(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("how the rows were made (found beside those that fairvq wrote)").add_argument
    add("--provenance", type=Path, metavar="FILE", help="a JSON record of that, which gives the options their defaults")
    add("--no-provenance", dest="provenance", action="store_false", default=None, help="read no record")
    add("--altered", action=argparse.BooleanOptionalAction, help="whether a fairness step changed the outcome")


def _verdicts(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("pipelines").add_argument
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")
    add("--require", action="append", choices=VERDICTS, help="* exit with 3 unless this verdict passes")


def parser() -> argparse.ArgumentParser:
    main = _Parser(prog="fairvq", description="Fair, private synthetic tables.", allow_abbrev=False)
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        made.allow_abbrev = False
        add_options(made, "the run", ["random_state", "verbose"])
        made.add_argument("--traceback", action="store_true", help="show where an error arose")
        return made

    demo = command("demo", "fit the bundled Adult table, and compare fair synthetic rows with the real ones")
    demo.add_argument("--folder", type=Path, default=Path("fairvq-demo"), help="where to write (default: %(default)s)")
    demo.add_argument("-n", "--rows", type=read_count, metavar="N", help="use only this many real rows")
    add_options(demo, "training", ["epochs"])
    demo.set_defaults(random_state=0)

    synthesize = command("synthesize", "learn a table and write a synthetic one")
    synthesize.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: NAME-synthetic, in the table's format"
    )
    synthesize.add_argument(
        "--report",
        type=Path,
        nargs="?",
        const=True,
        metavar="FILE",
        help="hold out 20%% of people, and write an HTML report (default: NAME-report.html)",
    )
    for add in (_fitting, _fairness, _sampling, _verdicts, _files):
        add(synthesize)

    fit = command("fit", "learn a table and save the model")
    fit.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="such as model.fairvq")
    for add in (_fitting, _fairness, _files):
        add(fit)

    sample = command("sample", "write rows from a saved model")
    sample.add_argument("model", type=Path, help="a file that fit wrote")
    sample.add_argument(
        "-o", "--output", type=Path, metavar="FILE", required=True, help=".csv, .xlsx, .jsonl, .dta or .parquet"
    )
    _sampling(sample)
    _fairness(sample)
    _files(sample, reads=False)

    evaluate = command("evaluate", "measure any generator's rows for fidelity, accuracy, parity and privacy")
    evaluate.add_argument("table", type=Path, help="the real rows that the generator learnt")
    evaluate.add_argument("synthetic", type=Path, help="its output")
    evaluate.add_argument("--holdout", type=Path, metavar="FILE", help="real rows that it never saw")
    evaluate.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML report")
    _origin(evaluate)
    _columns(evaluate, EvaluationOptions)
    _verdicts(evaluate)
    _files(evaluate)

    inspect = command("inspect", "show the columns' roles and the rules that a fit would find, without training")
    inspect.add_argument("table", type=Path, help="the real rows")
    _columns(inspect, FitOptions)
    add_options(inspect, "suppression", ["min_count"])
    add_options(inspect, "rules", ["rules"])
    _files(inspect)

    upgrade = command("upgrade", "rewrite a pickle that an earlier release saved, and keep a copy of it")
    upgrade.add_argument("model", type=Path, help="a pickle that you trust, as reading one runs its code")
    return main
