"""What users may set, checked as soon as it is given."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

import pandas as pd

from synthcity_fairvq.fairness import Notion
from synthcity_fairvq.storage import stored

GroupShares: TypeAlias = Literal["real", "uniform"] | Mapping[Any, float]


def as_names(names: Hashable | Sequence[Hashable], columns: Iterable[Hashable] = ()) -> tuple[Hashable, ...]:
    """One column's name, several, or None, as a tuple. A tuple that is among `columns` is one name."""
    if names is None:
        return ()
    if isinstance(names, tuple) and names in [column for column in columns if isinstance(column, tuple)]:
        return (names,)
    return tuple(dict.fromkeys(names)) if isinstance(names, Iterable) and pd.api.types.is_list_like(names) else (names,)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")


@stored("Sampling")
@dataclass(frozen=True)
class Sampling:
    """The options that need no refit. A `fairness` of None leaves the choice to the generator."""

    fairness: Notion | None
    strength: float
    group_shares: GroupShares
    guidance: float

    def __post_init__(self) -> None:
        if self.fairness is not None:
            check_choice("fairness", self.fairness, get_args(Notion))
        if not isinstance(self.strength, Real) or not 0 <= self.strength <= 1:
            raise ValueError(f"strength must be a number from 0 to 1, not {self.strength!r}.")
        if isinstance(self.group_shares, Mapping):
            object.__setattr__(self, "group_shares", dict(self.group_shares))
        else:
            check_choice("group_shares, unless it is a mapping,", self.group_shares, ("real", "uniform"))
        if not isinstance(self.guidance, Real) or not 0 <= self.guidance < math.inf:
            raise ValueError(f"guidance must be a number of at least 0, not {self.guidance!r}.")

    @property
    def is_fair(self) -> bool:
        return self.fairness not in (None, "none") and self.strength > 0

    def but(self, **changes: Any) -> Sampling:
        """These options, with the changes that are not None."""
        return replace(self, **{name: value for name, value in changes.items() if value is not None})


@stored("Settings")
@dataclass(frozen=True)
class Settings:
    """The options of a fit. `Synthesizer` describes them."""

    preset: str
    random_state: int | None
    max_seconds: float | None
    epochs: int | None
    batch_size: int | None
    lr: float | None
    min_count: int
    rules: bool

    def __post_init__(self) -> None:
        check_count("min_count", self.min_count, 1)
        for name, least in (("random_state", 0), ("epochs", 1), ("batch_size", 1)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        for name in ("max_seconds", "lr"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
