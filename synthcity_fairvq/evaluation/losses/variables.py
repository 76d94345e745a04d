"""What is compared: each column, the gaps between dates, weekdays and hours, as properties that a row has or lacks."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synthcity_fairvq.evaluation.losses.loss import Kind
from synthcity_fairvq.evaluation.losses.shares import Stack
from synthcity_fairvq.evaluation.metrics import fences
from synthcity_fairvq.table import DAY, SHORT_LIST, Field, Indices, Mask, People, evaluate, on_clock, roundest

LEVELS = np.array([0.01, 0.05, 0.1, 0.25, 0.375, 0.5, 0.625, 0.75, 0.9, 0.95, 0.99])
MOST_LABELS = 50
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Event(NamedTuple):
    """A property of a row, in words that follow "is". No words name a rare label or an extreme value.

    Attributes:
        slack: The share of rows that suppression may have given it or taken it from.
        replaces: Whether it is a value that the real column does not have, of which only an excess is a loss.
        is_stark: Whether it matters in however few rows, if one table has it and the other all but lacks it.
    """

    words: str
    rows: Mask
    slack: float = 0.0
    replaces: bool = False
    is_stark: bool = False


@dataclass(frozen=True)
class Variable:
    """A column, or something worked out from columns.

    Attributes:
        filled: The rows that have a value, among which `events` are counted.
        missing: The event of having none, if that is this variable's own concern.
        conditions: The few events by which it is related to other variables, the most telling first.
        codes: Each row's label, or -1, if there are more than two.
        numbers: The cells without extremes, if a slope can be taken on them.
        slack: The share of rows to which a generator may have given any label, in place of a rare one.
    """

    kind: Kind
    name: str
    columns: tuple[Hashable, ...]
    filled: Mask
    events: tuple[Event, ...]
    conditions: tuple[Event, ...]
    missing: Event | None = None
    codes: Indices | None = None
    numbers: np.ndarray | None = None
    slack: float = 0.0


def is_rare(field: Field, cells: np.ndarray) -> Mask:
    """The rows whose label the real table lacks, or has too seldom to keep."""
    if field.scale is not None or field.pool is None:
        return (cells == len(field.labels)) & (field.scale is None)
    return np.isnan(cells) if np.isnan(field.pool) else cells >= field.pool


def displaced(rare: Mask, stack: Stack) -> float:
    """The share of rows that had a `rare` label and are not in the synthetic pool, so were given something else."""
    real, made = stack.sides
    return max(float(rare[real].mean() - rare[made].mean()), 0.0)


def of_labels(field: Field, source: Hashable, cells: np.ndarray, stack: Stack) -> Variable:
    real = stack.sides[0]
    rare, missing = is_rare(field, cells), np.isnan(cells)
    codes = np.where(rare | missing, -1, cells).astype(np.int64)
    holders = People(stack.people[real]).holding(codes[real], len(field.labels))
    slack = displaced(rare, stack)
    # Fresh rows have more unknown labels than the fitted ones: those that leaving one person out would make rare.
    barely = float(np.append(holders <= stack.min_count, False)[codes[real]].mean())
    common = [k for k in np.argsort(-holders, kind="stable")[:MOST_LABELS] if holders[k] >= stack.min_count]
    of_filled = slack / max(1 - missing[real].mean(), 1e-9)
    # A label near `min_count` may fall under it in the part of the rows that a generator learns from.
    labels = [
        Event(f"“{field.labels[k]}”", codes == k, of_filled, is_stark=holders[k] >= 4 * stack.min_count) for k in common
    ]
    is_pooled_as_missing = field.pool is not None and np.isnan(field.pool)
    words = "missing, or " * bool(is_pooled_as_missing) + "a label that few or no real people hold"
    unknown = Event(words, rare, barely / max(1 - (missing & ~rare)[real].mean(), 1e-9), replaces=True)
    blank = Event("missing", missing & ~rare, slack)
    return Variable(
        "column",
        f"“{field.name}”",
        (source,),
        ~blank.rows,
        (*labels, unknown),
        (*labels[:2], blank, *labels[2:]),
        blank,
        codes if len(field.labels) > 2 else None,
        _as_flag(codes, common, blank.rows, stack),
        slack,
    )


def _as_flag(codes: Indices, common: list[int], missing: Mask, stack: Stack) -> np.ndarray | None:
    """A column with two values as a number. A ticked box, whose other value is the missing one, has two."""
    if len(common) == 1 and missing[stack.is_real].any():
        return 1.0 * missing
    return np.where(codes < 0, np.nan, codes == max(common)) if len(common) == 2 else None


def of_numbers(field: Field, source: Hashable, cells: np.ndarray, stack: Stack, n_rows: int) -> Variable:
    """`n_rows` is the size of the table in which `field` counted its suppressed cells."""
    filled = ~np.isnan(cells)
    suppressed = field.suppressed_cells / n_rows
    of_filled = suppressed / max(filled[stack.is_real].mean(), 1e-9)
    numbers = cells.clip(field.low, field.high)
    cuts = np.unique(field.snap(_cuts(numbers, stack, field.column.step, of_filled)))
    # Top-coding moves nothing across a cut, but the rare codes of a short list may go to either side.
    is_list = len(np.unique(cells[stack.is_real & filled])) <= 3 * SHORT_LIST
    words = ("on or before {}", "after {}") if field.role == "date" else ("at most {}", "above {}")
    texts = [str(value).removesuffix(".0").removesuffix(" 00:00:00") for value in field.values(cuts)]
    events, conditions = _split(cells, dict(zip(cuts, texts, strict=True)), words, stack, of_filled * is_list)
    outside = Event("outside the usual real range", filled & ~field.spans(cells), of_filled, replaces=True)
    low, high = fences(field.low - field.column.step, field.high + field.column.step)
    far = Event("far outside the real range", (cells < low) | (cells > high), of_filled, replaces=True, is_stark=True)
    blank = Event("missing", ~filled, suppressed)
    name = f"“{field.name}”"
    return Variable(
        "column", name, (source,), filled, (*events, outside, far), (*conditions, blank), blank, None, numbers
    )


def of_gap(start: Field, end: Field, sources: tuple[Hashable, ...], seconds: np.ndarray, stack: Stack) -> Variable:
    """The time from `start` to `end`, of which the cells are `seconds`."""
    filled = ~np.isnan(seconds)
    usual = np.median(np.abs(seconds[filled & stack.is_real])) if (filled & stack.is_real).any() else DAY
    finest = min(start.column.step, end.column.step)
    unit, size = ("days", DAY) if finest >= DAY or usual >= 2 * DAY else ("hours", 3600)
    cells = (seconds / size).round(6)
    # A date that is top-coded may leave its partner behind.
    slack = (start.suppressed_cells + end.suppressed_cells) / max((filled & stack.is_real).sum(), 1)
    cuts = np.unique(_cuts(cells, stack, 1.0 if finest >= size else 0.01, 0))
    events, conditions = _split(
        cells, {cut: f"{cut:g} {unit}" for cut in cuts}, ("at most {}", "over {}"), stack, slack
    )
    name = f"the gap from “{start.name}” to “{end.name}”"
    return Variable("gap", name, sources, filled, (Event("negative", cells < 0, slack), *events), conditions)


def of_calendar(field: Field, source: Hashable, cells: np.ndarray) -> Iterator[Variable]:
    """A date's weekday, and its time of day if it has one."""
    filled, clock = ~np.isnan(cells), on_clock(0, field)
    days = evaluate(("weekday", clock), [cells])
    weekend = Event("Saturday or Sunday", days >= 5)
    events = (weekend, *(Event(name, days == k) for k, name in enumerate(WEEKDAYS)))
    yield Variable("weekday", f"the weekday of “{field.name}”", (source,), filled, events, (weekend,))
    if field.column.step < DAY:
        quarters = evaluate(("hour", clock), [cells]) // 6
        events = tuple(Event(f"from {6 * k:02}:00 to {6 * k + 6:02}:00", quarters == k) for k in range(4))
        yield Variable("time of day", f"the time of “{field.name}”", (source,), filled, events, events)


def of_identifier(name: Hashable, cells: np.ndarray, stack: Stack) -> Variable:
    """A supposed identifier, by its rank in each table. It has no events, since surrogates may lie anywhere."""
    upper = np.concatenate([own > np.median(np.nan_to_num(own)) for own in (cells[side] for side in stack.sides)])
    halves = (Event("in its upper half", upper), Event("in its lower half", ~upper))
    return Variable("column", f"“{name}”", (name,), ~np.isnan(cells), (), halves)


def _cuts(cells: np.ndarray, stack: Stack, step: float, tail: float) -> np.ndarray:
    """Round numbers near the real quantiles. Each could be anywhere among `2 * min_count` people, so is nobody's."""
    rows = np.flatnonzero(stack.is_real & ~np.isnan(cells))
    ranked = np.sort(cells[rows[np.unique(stack.people[rows], return_index=True)[1]]])
    reach = max(stack.min_count, len(ranked) // 250)
    margin = max(2 * reach, tail * len(ranked))
    ranks = (LEVELS * len(ranked)).astype(int)
    ranks = ranks[(ranks >= margin) & (ranks < len(ranked) - margin)]
    values, counts = np.unique(ranked, return_counts=True)
    common = values[counts >= stack.min_count] if len(values) <= SHORT_LIST else []
    return np.array([*common, *(roundest(ranked[at - reach], ranked[at + reach], step) for at in ranks)])


def _split(
    cells: np.ndarray, texts: Mapping[float, str], words: tuple[str, str], stack: Stack, slack: float
) -> tuple[list[Event], tuple[Event, ...]]:
    """Being above each cut of `texts`; and, as conditions, the halves and the outer quarters."""
    above = {cut: Event(words[1].format(text), cells > cut, slack) for cut, text in texts.items()}
    n_filled = max((~np.isnan(cells[: stack.n_real])).sum(), 1)
    share = {cut: hits / n_filled for cut, event in above.items() if (hits := event.rows[: stack.n_real].sum())}
    if not share:
        return list(above.values()), ()
    low, middle, high = (min(share, key=lambda cut: abs(share[cut] - wanted)) for wanted in (0.75, 0.5, 0.25))
    below = {cut: Event(words[0].format(texts[cut]), cells <= cut, slack) for cut in (middle, low)}
    conditions = (above[middle], below[middle], above[high], below[low])
    return list(above.values()), tuple({event.words: event for event in conditions}.values())
