"""Quick refusals of arguments that cannot work, each with its cause and its remedy."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

from synthcity_fairvq.common.notices import suggest


@dataclass(frozen=True)
class Range:
    """The limits of a number, for `Annotated`. With `above`, `low` itself is not allowed."""

    low: float = -math.inf
    high: float = math.inf
    above: bool = False

    def __contains__(self, number: float) -> bool:
        return abs(number) < math.inf and self.low <= number <= self.high and not (self.above and number == self.low)

    def __str__(self) -> str:
        if self.high < math.inf:
            return (
                f" above {self.low:,} and at most {self.high:,}"
                if self.above
                else f" from {self.low:,} to {self.high:,}"
            )
        return "" if self.low == -math.inf else f" above {self.low:,}" if self.above else f" of at least {self.low:,}"


Count: TypeAlias = Annotated[int, Range(0)]
PositiveCount: TypeAlias = Annotated[int, Range(1)]
Positive: TypeAlias = Annotated[float, Range(0, above=True)]
NonNegative: TypeAlias = Annotated[float, Range(0)]
Share: TypeAlias = Annotated[float, Range(0, 1)]


def _rule(hint: Any, value: Any, limits: Range) -> tuple[bool, str]:
    """Whether `value` is of the type `hint`, and that type in words."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _rule(arguments[0], value, next((each for each in arguments if isinstance(each, Range)), limits))
    if origin in (Union, UnionType):
        rules = [_rule(each, value, limits) for each in arguments]
        return any(valid for valid, _ in rules), " or ".join(words for _, words in rules if words)
    if origin is Literal:
        return isinstance(value, Hashable) and value in arguments, f"one of {', '.join(map(repr, arguments))}"
    if origin is tuple:
        valid = isinstance(value, tuple | list) and len(value) == len(arguments)
        valid = valid and all(_rule(*pair, limits)[0] for pair in zip(arguments, value, strict=True))
        return valid, f"{len(arguments)} values, each {_rule(arguments[0], None, limits)[1]}"
    if origin is Sequence and arguments == (str,):
        return isinstance(value, tuple | list) and all(isinstance(each, str) for each in value), "a list of texts"
    if origin is Mapping:
        return isinstance(value, Mapping), "a mapping"
    if hint is bool:
        return isinstance(value, Hashable) and value in (True, False), "True or False"
    if hint in (int, float):
        valid = isinstance(value, Integral if hint is int else Real) and not isinstance(value, bool)
        return valid and value in limits, f"a {'whole ' * (hint is int)}number{limits}"
    return hint is not NoneType or value is None, ""


def check(name: str, value: Any, hint: Any) -> None:
    """Refuse a choice, a number or a mapping that is not of the type `hint`. Other types are left to their users."""
    valid, rule = _rule(hint, value, Range())
    if not valid:
        raise ValueError(f"{name} must be {rule}, not {reprlib.repr(value)}.")


@cache
def hints_of(cls: type) -> dict[str, Any]:
    return get_type_hints(cls, include_extras=True)


def check_fields(instance: Any, *names: str) -> None:
    """Check the named fields of a dataclass, or all of them, against their annotations."""
    cls: type = type(instance)
    hints = hints_of(cls)
    for name in names or hints:
        check(name, getattr(instance, name), hints[name])


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    check(name, value, Literal[tuple(choices)])


def check_names(wanted: Iterable[Hashable], names: Sequence[Hashable], where: str = "") -> None:
    known = set(names)
    for name in wanted:
        if not isinstance(name, Hashable) or name not in known:
            raise ValueError(
                f"The table has no column {name!r}{where and f' (named in {where})'}. {suggest(name, names)}"
            )
