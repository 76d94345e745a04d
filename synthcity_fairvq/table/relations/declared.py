"""The rules that users declare. Their text is parsed into formulas, and is never run as code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from unicodedata import normalize

import numpy as np
import pandas as pd

from synthcity_fairvq.common import notify, suggest
from synthcity_fairvq.table.disclosure import FittedColumn
from synthcity_fairvq.table.relations.expressions import (
    Expression,
    columns_in,
    evaluate,
    is_in_days,
    number,
    on_clock,
    operations_in,
    quantity,
    step_of,
)
from synthcity_fairvq.table.relations.formulas import Formula, coarseness
from synthcity_fairvq.table.relations.rules import Rules
from synthcity_fairvq.table.relations.source import FEWEST_PEOPLE
from synthcity_fairvq.table.types import DAY, Field

LONGEST_RULE = 2_000
MOST_TERMS = 150

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {"date": 1, "year": 1, "month": 1, "day": 1, "weekday": 1, "hour": 1, "years": 2}
_QUOTED = re.compile(r"`((?:[^`]|``)*)`")
_FORM = (
    "A rule compares columns and numbers with ==, <, <=, > or >=, and may use + - * / ** and brackets, as in "
    "'total == quantity * price'. Put a name in backticks unless it is a plain word, and give each comparison a rule "
    "of its own."
)


def read_rules(texts: Sequence[str], fitted: Sequence[FittedColumn]) -> list[Formula]:
    fields, formulas = [each.field for each in fitted], list[Formula]()
    for text in texts:
        try:
            formulas += _Parser(text, fields).formulas()
        except (SyntaxError, RecursionError, OverflowError):
            raise ValueError(f"The rule {text[:200]!r} cannot be read. {_FORM}") from None
        except ValueError as error:
            raise ValueError(f"The rule {text[:200]!r} cannot be used. {error}") from None
    return [_tightened(formula, fitted) for formula in formulas]


def _tightened(formula: Formula, fitted: Sequence[FittedColumn]) -> Formula:
    """An equation that the source keeps without rounding is kept so, by working out its finest column."""
    raw, exact = [each.raw for each in fitted], replace(formula, slack=0.0)
    rounded, unrounded = ((each.excess(raw) == 0).sum() for each in (formula, exact))
    if not formula.slack or unrounded <= 0.95 * rounded or unrounded < FEWEST_PEOPLE:
        return formula
    if not set(operations_in(formula.difference)) <= {"+", "-", "days", "lookup"}:
        return exact
    return replace(exact, columns=tuple(sorted(formula.columns, key=lambda j: coarseness(fitted[j].field))))


def check_declared(rules: Rules, repaired: np.ndarray, fitted: Sequence[FittedColumn], *, quiet: bool) -> None:
    """Say how many source rows break each declared rule, and refuse one that its columns' ranges cannot meet."""
    for text in dict.fromkeys(formula.text for formula in rules.formulas if formula.text):
        own = [formula for formula in rules.formulas if formula.text == text]
        count = np.any([f.broken_in([each.raw for each in fitted]) for f in own], axis=0).sum()
        near = (rule for rule in rules.enforced if any(j in f.columns for f in own for j in rule.columns))
        failing = [rule for rule in near if 2 * rule.broken(repaired).sum() > len(repaired)]
        if failing and count:
            others = [
                rule.sentence([each.field for each in fitted]) for rule in failing if not any(rule is f for f in own)
            ]
            raise ValueError(
                f"The rule {text!r} cannot be kept: {count:,} of the source's {len(repaired):,} rows break it, and "
                + (f"it contradicts this: {others[0]}" if others else "its columns' ranges or rules leave no room.")
            )
        if count and not quiet:
            notify(f"{count:,} of the source's {len(repaired):,} rows break the rule {text!r}. No output row will.")


class _Parser:
    def __init__(self, text: str, fields: Sequence[Field]) -> None:
        if len(text) > LONGEST_RULE:
            raise ValueError(f"It is longer than {LONGEST_RULE:,} characters.")
        self.text, self.fields = text, fields
        self.positions = {str(field.name): j for j, field in enumerate(fields)}
        # Python's parser reads a name such as µg in its normal form.
        self.positions = {normalize("NFKC", name): j for name, j in self.positions.items()} | self.positions
        self.quoted: dict[str, str] = {}
        if "#" in (plain := _QUOTED.sub(self._stand_in, text).strip()):  # the parser would drop the rest
            raise SyntaxError
        self.tree = ast.parse(plain, mode="eval").body
        self.names = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        spelt = (self.quoted.get(node.id, node.id) for node in self.names)
        self.named = [self.positions[name] for name in spelt if name in self.positions]

    def _stand_in(self, match: re.Match[str]) -> str:
        self.quoted[name := f"_quoted_{len(self.quoted)}_"] = match[1].replace("``", "`")
        return f" {name} "

    def formulas(self) -> Iterator[Formula]:
        if not isinstance(self.tree, ast.Compare):
            raise SyntaxError
        if len(self.names) > MOST_TERMS:
            raise ValueError(f"It has more than {MOST_TERMS} terms.")
        sides = map(self._expression, [self.tree.left, *self.tree.comparators])
        for operator, (left, right) in zip(self.tree.ops, pairwise(sides), strict=True):
            if abs(self._dates_in(left) - self._dates_in(right)) > 1e-9:
                raise ValueError("It compares a date with a number. Put a date in quotes, or use year() for a year.")
            if isinstance(operator, ast.Gt | ast.GtE):
                left, right = right, left
            if isinstance(operator, ast.Eq):
                formula = self._equation(left, right)
            elif isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                formula = Formula.between(left, "<" if isinstance(operator, ast.Lt | ast.Gt) else "<=", right)
            else:
                raise SyntaxError
            if not formula.columns:
                raise ValueError("It compares no column.")
            yield replace(formula, text=self.text)

    def _dates_in(self, expression: Expression) -> float:
        """1 for a date, 0 for a number or the days between two dates; NaN where that cannot be told."""
        name, *arguments = expression
        if name == "days":
            own = columns_in(expression) or [j for j in self.named if is_in_days(self.fields[j])]
            return float(self.fields[own[0]].role == "date")
        if name not in ("+", "-", "*", "/", "date", "local"):
            return 0.0
        counts = [self._dates_in(argument) for argument in arguments]
        return counts[0] - counts[1] if name == "-" else np.nan if name in "*/" and any(counts) else sum(counts)

    def _equation(self, left: Expression, right: Expression) -> Formula:
        """A column that stands alone on one side is the result, and may be rounded to its own precision."""
        for result, rest in ((left, right), (right, left)):
            own = columns_in(result)
            if len(own) == 1 and result == quantity(own[0], self.fields[own[0]]):
                return Formula.between(result, "==", rest, step_of(self.fields[own[0]]) / 2 * bool(columns_in(rest)))
        return Formula.between(left, "==", right)

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name():
                j = self._position(node)
                if (found := quantity(j, self.fields[j])) is None:
                    what = "gets surrogates" if self.fields[j].surrogate else "holds labels"
                    raise ValueError(f"Column {self.fields[j].name!r} {what}. Rules are for numbers and dates.")
                return found
            case ast.Constant(value=str(text)):
                return self._moment(text)
            case ast.Constant(value=int(value) | float(value)) if np.isfinite(float(value)):
                return number(float(value))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                inner = self._expression(operand)
                return number(-inner[1]) if inner[0] == "number" else ("*", number(-1.0), inner)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._expression(operand)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)], self._expression(left), self._expression(right)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if _FUNCTIONS.get(name) != len(arguments):
                    raise ValueError("Its functions can be date, year, month, day, weekday, hour and years(a, b).")
                return name, *map(self._date, arguments)
        raise SyntaxError

    def _position(self, node: ast.Name) -> int:
        name = self.quoted.get(node.id, node.id)
        if name not in self.positions:
            raise ValueError(f"The table has no column {name!r}. {suggest(name, list(self.positions))}")
        return self.positions[name]

    def _date(self, node: ast.expr) -> Expression:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return self._moment(node.value)
        if not isinstance(node, ast.Name) or self.fields[j := self._position(node)].role != "date":
            raise ValueError("Its functions take date columns.")
        return on_clock(j, self.fields[j])

    def _moment(self, text: str) -> Expression:
        """A quoted date or time, read as the rule's own columns of that kind would read it."""
        is_local = any(isinstance(node, ast.Call) for node in ast.walk(self.tree))  # as the functions are
        for j in (j for j in self.named if is_in_days(self.fields[j])):
            if not np.isnan(seconds := self.fields[j].read(pd.Series([text]))[0]).any():
                seconds = evaluate(on_clock(j, self.fields[j]), {j: seconds}) * DAY if is_local else seconds
                return "days", number(round(float(seconds[0]), 6))
        raise ValueError(f"{text!r} is no date or time of its columns. Put a column's name in backticks, not quotes.")
