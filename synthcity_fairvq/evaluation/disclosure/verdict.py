"""The copying verdict, in words."""

from __future__ import annotations

from synthcity_fairvq.evaluation.disclosure.copies import Copies
from synthcity_fairvq.evaluation.disclosure.rare_values import RareValues
from synthcity_fairvq.evaluation.disclosure.verbatim import Verbatim
from synthcity_fairvq.evaluation.metrics import Finding, Metrics, Tables, not_assessed, quoted

LARGE_LEAK = 0.1
"""Tests that could miss copies of more than this share of the people clear nobody."""

NOTABLE_LEAN = 0.05
"""From this memorisation up, a reader will ask why it is no sign of copying."""


def judge_copying(
    tables: Tables, metrics: Metrics, copies: Copies | None, rare: RareValues, verbatim: Verbatim | None
) -> Finding:
    """`copies` is None if there was no column to compare."""
    n_people, min_count = tables.train.n_people, tables.safe.min_count
    signs, whole = _signs(copies, rare, n_people, min_count), []
    if verbatim:
        how_many = f"{verbatim.n_people:,}" if verbatim.n_people >= min_count else f"fewer than {min_count}"
        whole = [f"Rows of {how_many} training people appear verbatim, far more often than chance explains."]
    if signs or (verbatim and verbatim.is_sign):
        return Finding("signs found", " ".join(signs + whole))
    if copies is None:
        return not_assessed("there is no column to compare but the outcome")
    equal = f"{metrics['copies']:.1%} of synthetic rows equal a training row"
    if verbatim:
        return Finding("inconclusive", f"{whole[0]} No test shows copying, but {equal}.")
    if tables.no_holdout:
        return not_assessed(
            f"{tables.no_holdout}, so near copies cannot be ruled out. {equal}; "
            f"chance gives {metrics['natural_copies']:.1%}"
        )
    clear = (
        f"{equal}, as do {metrics['holdout_copies']:.1%} of unseen real rows. Neither the closest rows, the outliers "
        "nor rare values show copying."
    )
    if rare.added:
        clear += f" Columns that the real table lacks were searched only for its rare values: {quoted(rare.added)}."
    caveat = "This is a test, not a guarantee of privacy."
    if not copies.n_exposed:
        return Finding("no sign", f"{clear} Every training row is one that several people have. {caveat}")
    if copies.smallest_leak is None:
        return Finding("inconclusive", f"{clear} But too few people stand out for even a large leak to show.")
    share = copies.smallest_leak / n_people
    leak = f"near copies of {copies.smallest_leak:,} people ({_percent(share)})"
    if share > LARGE_LEAK:
        return Finding("inconclusive", f"{clear} But the smallest leak that would have shown is large: {leak}.")
    return Finding("no sign", f"{clear} The smallest leak that would have shown is {leak}. {caveat}")


def with_memorisation(copying: Finding, metrics: Metrics) -> Finding:
    """The finding, with a word on a memorisation figure that seems to contradict it."""
    lean, low, high = (metrics[f"memorised{end}"] for end in ("", "_low", "_high"))
    if lean is None or low is None or lean < NOTABLE_LEAN or copying.status == "signs found":
        return copying
    meaning = (
        "chance explains it"
        if low <= 0
        else "the rows resemble the training people more than unseen ones, though the tests single out none as copied"
    )
    said = f"Memorisation is {lean:.2f} (95% interval {low:.2f} to {high:.2f}): {meaning}."
    return Finding(copying.status, f"{copying.reason} {said}")


def _signs(copies: Copies | None, rare: RareValues, n_people: int, min_count: int) -> list[str]:
    signs = []
    if copies and (count := copies.closest):
        signs.append(
            f"{count.found:,} of the {n_people:,} training people are closely matched by a synthetic row, where chance "
            f"gives about {count.expected:,.0f}. The excess is {_percent((count.found - count.expected) / n_people)} "
            "of the people."
        )
    if copies and (count := copies.outliers):
        signs.append(
            f"Among the outliers, {count.found:,} training people are closely matched, where chance gives about "
            f"{count.expected:,.0f}."
        )
    if copies and (count := copies.held_out):
        signs.append(
            f"The holdout seems to have been trained on: {count.found:,} of its people are closely matched, where "
            f"chance gives about {count.expected:,.0f}. Split the table before fitting."
        )
    if rare.reused:
        signs.append(f"Values that fewer than {min_count} real people hold reappear in {quoted(rare.reused)}.")
    return signs


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"
