"""The library's options as flags of the command line, made from their declarations."""

from __future__ import annotations

import argparse
import ast
import csv
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

from synthcity_fairvq.common import hints_of
from synthcity_fairvq.options import FitOptions, ModelOptions, Option, declared

_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|==|<|>|=)\s*(.*)", re.DOTALL)


def read_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} needs the form NAME=VALUE")
    return name, value


def _bins(text: str) -> tuple[str, list[float | str]]:
    name, edges = read_pair(text)
    try:
        return name, [edge if re.fullmatch(r"\d{4}-\d\d-\d\d", edge) else float(edge) for edge in edges.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} needs numbers or ISO dates as its cut points, as in age=25,65"
        ) from None


def _domain(text: str) -> tuple[str, list[str] | tuple[Any, ...]]:
    name, values = read_pair(text)
    if "," in values or values.count("..") != 1:
        return name, next(csv.reader([values], skipinitialspace=True), [])
    try:
        return name, tuple(map(float, values.split("..")))
    except ValueError:
        return name, tuple(values.split(".."))


def _shares(text: str) -> str | tuple[str, float]:
    if text in ("real", "uniform"):
        return text
    group, _, share = text.rpartition("=")
    try:
        return group, float(share)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be real, uniform or GROUP=SHARE") from None


def read_condition(text: str) -> tuple[str, str, str]:
    if not (match := _CONDITION.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} needs a column, an operator and a value, as in 'age>=65'")
    return match[1], "==" if match[2] == "=" else match[2], match[3]


def read_count(text: str) -> int:
    if not text.replace("_", "").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def read_separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _field(text: str) -> tuple[str, Any]:
    name, value = read_pair(text)
    try:
        return name, ast.literal_eval(value.title() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError):
        return name, value


# How to read one value, by what the help calls it.
_READERS: dict[str | None, Callable[[str], Any]] = {
    "N": read_count,
    "COLUMN=ROLE": read_pair,
    "COLUMN=CUTS": _bins,
    "COLUMN=A,B|LOW..HIGH": _domain,
    "GROUP=SHARE": _shares,
    "FIELD=VALUE": _field,
}
_HINTS, _OPTIONS = hints_of(ModelOptions) | hints_of(FitOptions), declared(ModelOptions) | declared(FitOptions)


def _types(hint: Any) -> list[Any]:
    """Every type and choice that `hint` names, at any depth."""
    return [hint, *(each for argument in get_args(hint) for each in _types(argument))]


def _flags(name: str) -> tuple[str, ...]:
    option = _OPTIONS[name]
    return option.flags or (f"--{'no-' * (option.default is True)}{name.replace('_', '-')}",)


def add_options(command: argparse.ArgumentParser, title: str, names: Iterable[str] | Mapping[str, Option]) -> None:
    """Give `command` a flag for each named option that it lacks. One that is left out is None."""
    add = command.add_argument_group(title).add_argument
    for name in names:
        if _flags(name)[-1] in command._option_string_actions:
            continue
        option, types = (names if isinstance(names, Mapping) else _OPTIONS)[name], _types(_HINTS[name])
        if option.default is True and not option.metavar:
            add(*_flags(name), dest=name, action="store_false", default=None, help=f"do not {option.help}")
            continue
        repeats = option.default == () or option.default is True or "=" in (option.metavar or "")
        add(
            *_flags(name),
            dest=name,
            action="append" if repeats else "store",
            type=_READERS.get(option.metavar, float if float in types else str),
            choices=None if option.metavar else [each for each in types if isinstance(each, str)],
            metavar=option.metavar,
            help="* " * repeats
            + option.help
            + (f" (default: {option.default})" if option.default and not repeats else ""),
        )
        if option.off:
            add(f"--no-{name.replace('_', '-')}", dest=name, action="store_false", default=None, help=option.off)


def chosen(args: argparse.Namespace, kind: type) -> Any:
    """The options of `kind` that were given, with repeated NAME=VALUE pairs as a mapping."""
    given = {name: value for name in declared(kind) if (value := getattr(args, name, None)) is not None}
    return {name: dict(value) if _is_pairs(value) else value for name, value in given.items()}


def _is_pairs(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, tuple) for item in value)


# A name with an underscore is no English word, so it is an option wherever it stands. Others need their "=".
_KEYWORD = re.compile(
    rf"""(?<![\w'"-])(?:({"|".join(name for name in _OPTIONS if "_" not in name)})=(?!\w)"""
    rf"""|({"|".join(name for name in _OPTIONS if "_" in name)})\b(?:=|(?!['"])))"""
)
_PHRASES = {"table.roles": "`fairvq inspect`", "table.rules": "`fairvq inspect`", "(low, high)": "LOW..HIGH"}


def as_options(message: str) -> str:
    """A message of the library's, with `min_count` and `outcome=` spelled as they are typed here."""

    def flag(match: re.Match[str]) -> str:
        has_value = re.match(r"=[\w'\"{]", match.string[match.end() - 1 :])
        return _flags(match[1] or match[2])[-1] + " " * bool(has_value)

    for phrase, ours in _PHRASES.items():
        message = message.replace(phrase, ours)
    message = re.sub(r"domain=\{'(.*?)': \['A', 'B'\]\}", r"--domain '\1=A,B'", message)
    message = re.sub(rf"\b({'|'.join(_OPTIONS)})=False", r"--no-\1", message)
    return _KEYWORD.sub(flag, message)
