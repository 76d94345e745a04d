"""Every option, declared once with its type, its default and its meaning.

The Python signatures, the hosts' arguments, the command line and all checks are made from these declarations.
Nothing slow is imported here, so that `fairvq --help` is quick.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias, TypedDict, TypeVar, cast, get_args

from synthcity_fairvq.common import (
    Count,
    NonNegative,
    Positive,
    PositiveCount,
    Range,
    Share,
    check,
    hints_of,
    notify,
    suggest,
)

Notion: TypeAlias = Literal["demographic_parity", "equalized_odds", "equal_opportunity", "none"]
Role: TypeAlias = Literal["category", "number", "date", "identifier", "text"]
Preset: TypeAlias = Literal["default", "paper"]
GroupShares: TypeAlias = Literal["real", "uniform"] | Mapping[Any, float]
Rate: TypeAlias = Annotated[float, Range(0, 1, above=True)]
Names: TypeAlias = Any
"""A column's name, or several. Checked options hold a tuple."""

ROLES: tuple[Role, ...] = get_args(Role)
MIN_COUNT = 5
DELTA = 1e-6
MOST_REQUESTED = 10**10

Options = TypeVar("Options", bound=Mapping[str, Any])
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """What there is to say of an option besides its type. Passing None for it means the default.

    Attributes:
        metavar: What `fairvq --help` calls its value.
        flags: Its spellings on the command line, if they are not its name with dashes.
        off: What False means, if the option takes that beside its usual values.
    """

    default: Any
    help: str
    metavar: str | None = None
    flags: tuple[str, ...] = ()
    off: str = ""


class PrivacyOptions(TypedDict, total=False):
    min_count: Annotated[PositiveCount, Option(MIN_COUNT, "suppress values that fewer people hold", "N")]


class BudgetOptions(TypedDict, total=False):
    """Differential privacy, off without `epsilon`. The limits keep each query's delta within OpenDP's precision."""

    epsilon: Annotated[
        Annotated[float, Range(0.01, 1000)] | None,
        Option(None, "the budget of differential privacy, such as 1", "EPSILON"),
    ]
    delta: Annotated[
        Annotated[float, Range(1e-9, 0.001)] | None,
        Option(None, f"the chance that the guarantee fails: by default {DELTA:g}", "DELTA"),
    ]
    domain: Annotated[
        Mapping[Any, Any] | None,
        Option(None, "the labels or the bounds of a column, which are public", "COLUMN=A,B|LOW..HIGH"),
    ]
    rows_per_person: Annotated[
        Annotated[int, Range(1, 100)] | None, Option(None, "the most rows of one person that a private fit reads", "N")
    ]


class RuleOptions(TypedDict, total=False):
    rules: Annotated[
        bool | Sequence[str],
        Option(
            True,
            "a comparison or an equation that every row keeps, beside those that are found",
            "RULE",
            ("--rule",),
            off="no rule is sought",
        ),
    ]


class ColumnOptions(TypedDict, total=False):
    roles: Annotated[
        Mapping[Any, str] | None, Option(None, "override the inferred role of a column", "COLUMN=ROLE", ("--role",))
    ]
    entity: Annotated[
        Hashable | None,
        Option(None, "the ID of a person, in place of the one that is found", "COLUMN", off="each row is a person"),
    ]


class OutcomeOptions(TypedDict, total=False):
    protected: Annotated[Names, Option((), "a column whose groups are to be treated alike", "COLUMN")]
    outcome: Annotated[Hashable | None, Option(None, "the column that models will predict", "COLUMN")]
    favorable: Annotated[
        Any, Option(None, "the outcome that people want: a value, or high or low for an amount", "VALUE")
    ]
    bins: Annotated[
        Mapping[Any, Sequence[Any]] | None, Option(None, "the cut points of a protected number or date", "COLUMN=CUTS")
    ]


class FitOptions(OutcomeOptions, ColumnOptions, total=False):
    """What `fit` is told about a table."""

    after_outcome: Annotated[Names, Option((), "a column that follows from the outcome, and changes with it", "COLUMN")]
    legitimate: Annotated[Names, Option((), "a factor whose effect on the outcome is fair, and is kept", "COLUMN")]


class Settings(PrivacyOptions, BudgetOptions, RuleOptions, total=False):
    """How a model is trained."""

    random_state: Annotated[Count | None, Option(None, "repeat a run, on a given device", "N", ("--seed",))]
    preset: Annotated[Preset, Option("default", "paper is the published configuration")]
    config: Annotated[Mapping[str, Any] | None, Option(None, "set a field of the preset", "FIELD=VALUE")]
    max_seconds: Annotated[Positive | None, Option(None, "shorten training, to end the fit in about this time", "S")]
    epochs: Annotated[PositiveCount | None, Option(None, "a ceiling on passes over the rows", "N")]
    batch_size: Annotated[PositiveCount | None, Option(None, "rows in a training step", "N")]
    lr: Annotated[Positive | None, Option(None, "the learning rate", "RATE")]
    device: Annotated[Any, Option(None, "where the networks run: by default a GPU, if there is one", "DEVICE")]
    verbose: Annotated[bool, Option(True, "show progress bars", flags=("-q", "--quiet"))]


class DrawOptions(TypedDict, total=False):
    fairness: Annotated[
        Notion | None, Option(None, "by default, fair_diffuse_vqvae gives protected groups demographic parity")
    ]
    strength: Annotated[Share, Option(1.0, "how far to go towards that fairness", "0..1")]
    selection_rate: Annotated[
        Rate | Literal[False] | None,
        Option(
            None,
            "aim fairness at the share of people that your model will select",
            "0..1",
            off="no one rate is aimed at",
        ),
    ]
    guidance: Annotated[NonNegative, Option(1.0, "the scale of classifier-free guidance", "SCALE")]


class Sampling(DrawOptions, total=False):
    """The options that need no refit."""

    group_shares: Annotated[
        GroupShares | None, Option(None, "the sizes of the groups: real, uniform, or a share for each", "GROUP=SHARE")
    ]


class ModelOptions(Settings, Sampling, total=False):
    """What a generator's constructor takes."""


class TableOptions(ColumnOptions, PrivacyOptions, RuleOptions, total=False):
    """What the table layer heeds."""


class EvaluationOptions(OutcomeOptions, ColumnOptions, PrivacyOptions, total=False):
    """What `evaluate` shares with a fit and with sampling."""

    after_outcome: Annotated[Names, Option((), "a column that follows from the outcome, which no model sees", "COLUMN")]
    legitimate: Annotated[Names, Option((), "a factor whose effect on the outcome is fair", "COLUMN")]
    selection_rate: Annotated[
        Rate | None, Option(None, "judge parity at the share of people that your model will select", "0..1")
    ]


def declared(kind: type) -> dict[str, Option]:
    return {name: get_args(hint)[-1] for name, hint in hints_of(kind).items()}


def select(kind: type[Options], *layers: Mapping[str, Any]) -> Options:
    """Each option of `kind`, checked: from the last of `layers` that sets it, or else its default."""
    chosen = {}
    for name, option in declared(kind).items():
        chosen[name] = next((each[name] for each in layers[::-1] if each.get(name) is not None), option.default)
        check(name, chosen[name], hints_of(kind)[name])
        if isinstance(chosen[name], Mapping):
            chosen[name] = dict(chosen[name])
        elif isinstance(chosen[name], list):
            chosen[name] = list(chosen[name])
    return cast(Options, chosen)


def resolve(kind: type[Options], given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Options:
    """As `select`, for what a user has `given`, in which any other name is a mistake."""
    check_arguments(given, declared(kind))
    return select(kind, defaults or {}, given)


def check_arguments(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"There is no argument {name!r}. {suggest(name, list(known))}")


def takes(kind: type) -> Callable[[Function], Function]:
    """Show the options of `kind` in place of a function's `**options`, for `help` and for notebooks."""

    def decorate(function: Function) -> Function:
        signature, options = inspect.signature(function), declared(kind)
        *own, _ = signature.parameters.values()
        added = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for name, each in options.items()
        )
        function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        lines = (f"    {name}: {each.help}{each.off and f'; False if {each.off}'}." for name, each in options.items())
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Options:", *lines])
        return function

    return decorate


def translate(arguments: Mapping[str, Any], counterparts: Mapping[str, str | None]) -> tuple[Any, Any]:
    """Sort a host's constructor arguments into `ModelOptions` and `FitOptions`.

    Args:
        counterparts: Our name for each of the host's own arguments, or None for one that has no meaning here.
    """
    ours = {name: name for name in (*declared(ModelOptions), *declared(FitOptions))} | dict(counterparts)
    check_arguments(arguments, ours)
    kept: dict[str, Any] = {}
    for name, value in arguments.items():
        if (counterpart := ours[name]) in kept:
            both = " and ".join(each for each in arguments if ours[each] == counterpart)
            raise TypeError(f"{both} set the same thing: give only one.")
        if counterpart:
            kept[counterpart] = value
    if ignored := [name for name in arguments if ours[name] is None]:
        notify(f"These arguments do not apply to this generator, and are ignored: {', '.join(ignored)}.")
    of_fit = {name: kept.pop(name) for name in declared(FitOptions) if name in kept}
    return kept, of_fit


def settle_budget(options: Mapping[str, Any]) -> BudgetOptions:
    """The `BudgetOptions` among `options`, with each collection of labels as a list."""
    budget = select(BudgetOptions, options)
    if budget["epsilon"] is None and (idle := [name for name, value in budget.items() if value is not None]):
        raise ValueError(f"{idle[0]}= is part of differential privacy, which is off unless you give epsilon=.")
    for name, values in (domain := cast(dict[Any, Any], budget["domain"] or {})).items():
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise ValueError(f"In domain=, give {name!r} a list of labels or a tuple of two bounds.")
        if not isinstance(values, tuple):
            domain[name] = sorted(values, key=str) if isinstance(values, set | frozenset) else list(values)
    return budget


def is_fair(sampling: Sampling) -> bool:
    return sampling["fairness"] not in (None, "none") and sampling["strength"] > 0


def as_names(names: Names, columns: Iterable[Hashable] = ()) -> tuple[Hashable, ...]:
    """One column's name, several, or None, as a tuple. A tuple that is among `columns` is one name."""
    if names is None:
        return ()
    if isinstance(names, tuple) and names in [column for column in columns if isinstance(column, tuple)]:
        return (names,)
    return (
        tuple(dict.fromkeys(names)) if isinstance(names, Iterable) and not isinstance(names, str | bytes) else (names,)
    )


def settle_columns(options: Mapping[str, Any], columns: Iterable[Hashable]) -> FitOptions:
    """The `FitOptions` among `options`, for a table with these `columns`, checked against one another."""
    named = select(FitOptions, options)
    named["protected"], named["after_outcome"], named["legitimate"] = (
        as_names(each, columns) for each in (named["protected"], named["after_outcome"], named["legitimate"])
    )
    if named["outcome"] is None and (named["after_outcome"] or named["legitimate"] or named["favorable"] is not None):
        raise ValueError("favorable, legitimate and after_outcome describe the outcome, so they need outcome=.")
    if named["legitimate"] and not named["protected"]:
        raise ValueError("legitimate says which gaps between groups are fair, so it needs protected=.")
    for name in named["legitimate"]:
        if name in (named["outcome"], *named["protected"], *named["after_outcome"]):
            raise ValueError(f"{name!r} is the outcome, follows from it or is protected, so it cannot be legitimate.")
    for name in named["after_outcome"]:
        if name == named["outcome"] or name in named["protected"]:
            raise ValueError(f"{name!r} is the outcome or is protected, so it cannot be in after_outcome.")
    if stray := [name for name in named["bins"] or {} if name not in named["protected"]]:
        raise ValueError(f"bins are for protected columns, and {stray[0]!r} is not protected.")
    return named


def modelled_columns(named: FitOptions) -> list[Hashable]:
    """The columns that fairness is about, which must reach the generator as they are. The outcome is first."""
    outcome = [] if named["outcome"] is None else [named["outcome"]]
    return list(dict.fromkeys([*outcome, *named["protected"], *named["after_outcome"], *named["legitimate"]]))


def check_row_count(n: Any) -> None:
    check("The number of rows", n, Annotated[int, Range(0, MOST_REQUESTED)])
