"""The rules that users declare. Their text is parsed into formulas, and is never run as code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from synthcity_fairvq.common import notify, suggest
from synthcity_fairvq.table.disclosure import FittedColumn
from synthcity_fairvq.table.relations.expressions import (
    Expression,
    columns_in,
    is_in_days,
    number,
    on_clock,
    quantity,
    step_of,
)
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.rules import Rules
from synthcity_fairvq.table.types import Field

LONGEST_RULE = 2_000
MOST_TERMS = 150

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {"date": 1, "year": 1, "month": 1, "day": 1, "weekday": 1, "hour": 1, "years": 2}
_QUOTED = re.compile(r"`((?:[^`]|``)*)`")
_FORM = (
    "A rule compares columns and numbers with ==, <, <=, > or >=, and may use + - * / ** and brackets, as in "
    "'total == quantity * price'. Put a name with spaces or signs in backticks."
)


def read_rules(texts: Sequence[str], fields: Sequence[Field]) -> list[Formula]:
    formulas: list[Formula] = []
    for text in texts:
        try:
            formulas += _Parser(text, fields).formulas()
        except (SyntaxError, RecursionError, OverflowError):
            raise ValueError(f"The rule {text[:200]!r} cannot be read. {_FORM}") from None
        except ValueError as error:
            raise ValueError(f"The rule {text[:200]!r} cannot be used. {error}") from None
    return formulas


def check_declared(rules: Rules, repaired: np.ndarray, fitted: Sequence[FittedColumn], *, quiet: bool) -> None:
    """Say how many source rows break each declared rule, and refuse one that its columns' ranges cannot meet."""
    for text in dict.fromkeys(formula.text for formula in rules.formulas if formula.text):
        own = [formula for formula in rules.formulas if formula.text == text]
        count = np.any([f.fails(f.excess([each.raw for each in fitted])) for f in own], axis=0).sum()
        if 2 * np.any([formula.broken(repaired) for formula in own], axis=0).sum() > len(repaired):
            raise ValueError(
                f"The rule {text!r} cannot be kept within its columns' ranges and the other rules. "
                f"{count:,} of the source's {len(repaired):,} rows break it."
            )
        if count and not quiet:
            notify(f"{count:,} of the source's {len(repaired):,} rows break the rule {text!r}. No output row will.")


class _Parser:
    def __init__(self, text: str, fields: Sequence[Field]) -> None:
        if len(text) > LONGEST_RULE:
            raise ValueError(f"It is longer than {LONGEST_RULE:,} characters.")
        self.text, self.fields = text, fields
        self.positions = {str(field.name): j for j, field in enumerate(fields)}
        self.quoted: dict[str, str] = {}
        self.tree = ast.parse(_QUOTED.sub(self._stand_in, text).strip(), mode="eval").body
        self.names = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]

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
        named = (self.positions.get(self.quoted.get(node.id, node.id)) for node in self.names)
        for field in (self.fields[j] for j in named if j is not None and is_in_days(self.fields[j])):
            if not np.isnan(seconds := float(field.read(pd.Series([text]))[0][0])):
                return "days", number(seconds)
        raise ValueError(f"{text!r} is no date or time of its columns. Put a column's name in backticks, not quotes.")
