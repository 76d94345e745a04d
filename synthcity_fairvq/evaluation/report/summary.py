"""The headline metrics as labelled lines, real beside synthetic, for both the terminal and the page."""

from __future__ import annotations

from typing import NamedTuple

from synthcity_fairvq.evaluation.metrics import NOT_ASSESSED, Metrics


class Line(NamedTuple):
    label: str
    real: str
    synthetic: str
    ideal: str
    meaning: str
    interval: str


class _Entry(NamedTuple):
    name: str
    label: str
    ideal: str
    meaning: str
    real: tuple[str, ...] = ()  # where the real metric is, if not under "real_" or "holdout_" and the name
    style: str = ".3f"
    always: bool = True  # False: the line is dropped, not marked, when there is no metric


_AS_REAL = "as real"
_SECTIONS = {
    "Fidelity": (
        _Entry("shape_error", "Shape error", "0", "How far each column's distribution is from the real one."),
        _Entry("trend_error", "Trend error", "0", "The same for the relationship within each pair of columns."),
        _Entry("detection_auc", "Detection AUC", "0.5", "How well a model tells synthetic rows from unseen real ones."),
        _Entry("precision", "Precision", _AS_REAL, "The share of rows that lie among training rows."),
        _Entry("recall", "Recall", _AS_REAL, "The share of training rows that lie among these rows."),
    ),
    "Accuracy": (
        _Entry("auc", "AUC", _AS_REAL, "How well it ranks people: 0.5 is a guess and 1 is perfect.", always=False),
        _Entry("f1", "F1", _AS_REAL, "How often its decisions are right and complete, from 0 to 1.", always=False),
        _Entry("r2", "R2", _AS_REAL, "The share of the outcome's variance that it explains.", always=False),
        _Entry("mse", "Mean squared error", _AS_REAL, "In the outcome's units, squared.", style=".4g", always=False),
        _Entry("mae", "Mean absolute error", _AS_REAL, "In the outcome's units.", style=".4g", always=False),
    ),
    "Parity": (
        _Entry("parity_ratio", "Parity ratio", "1", "The lowest group's selection rate over the highest group's."),
        _Entry("blind_parity_ratio", "Parity ratio, blind", "1", "The same for a model not given the protected data."),
        _Entry("selection_rate", "Share selected", _AS_REAL, "Of the real people.", style=".1%", always=False),
        _Entry("conditional_parity_ratio", "Like-for-like ratio", "1", "With equal legitimate factors.", always=False),
        _Entry("blind_conditional_parity_ratio", "Like-for-like ratio, blind", "1", "The same, blind.", always=False),
        _Entry("linear_parity_ratio", "Parity ratio, linear", "1", "The same for a linear model.", always=False),
        _Entry("linear_blind_parity_ratio", "Parity ratio, linear blind", "1", "Linear, and blind.", always=False),
        _Entry("odds_ratio", "Equalized odds ratio", "1", "For true and false positive rates: the lower."),
        _Entry("blind_odds_ratio", "Equalized odds ratio, blind", "1", "Without the protected data.", always=False),
        _Entry("table_parity_ratio", "Parity ratio in the table", "1", "Of the rows themselves, with no model."),
        _Entry(
            "favorable_rate", "Overall rate in the table", _AS_REAL, "Parity won by selecting everyone shows here.",
            style=".1%",
        ),
    ),
    "Privacy": (
        _Entry("memorised", "Memorisation", "0", "How far rows lean towards the training rows: a copy is 1."),
        _Entry("membership_auc", "Membership attack AUC", "0.5", "How well the rows reveal who was trained on."),
        _Entry(
            "copies", "Identical matches", _AS_REAL, "Rows equal to a training row, the outcome aside.",
            real=("holdout_copies", "natural_copies"), style=".2%",
        ),
        _Entry("rare_values", "Rare values", _AS_REAL, "Rows with a name or label that few people hold.", style=".2%"),
        _Entry("dcr", "Distance to closest record", _AS_REAL, "The median; well under the real metric is a warning."),
        _Entry("nndr", "Nearest-neighbour ratio", _AS_REAL, "That distance over the second closest."),
    ),
}  # fmt: skip


def summarise(metrics: Metrics) -> dict[str, list[Line]]:
    """The lines of each section; none for a section in which nothing was assessed."""
    sections = {}
    for title, entries in _SECTIONS.items():
        assessed = any(metrics[entry.name] is not None for entry in entries)
        shown = [entry for entry in entries if assessed and (entry.always or metrics[entry.name] is not None)]
        sections[title] = [_line(entry, metrics) for entry in shown]
    return sections


def _line(entry: _Entry, metrics: Metrics) -> Line:
    candidates = (metrics.get(name) for name in entry.real or (f"real_{entry.name}", f"holdout_{entry.name}"))
    real, made = next((value for value in candidates if value is not None), None), metrics[entry.name]
    low, high = metrics.get(f"{entry.name}_low"), metrics.get(f"{entry.name}_high")
    return Line(
        entry.label,
        "" if real is None else format(real, entry.style),
        NOT_ASSESSED if made is None else format(made, entry.style),
        entry.ideal,
        entry.meaning,
        "" if low is None else f"{low:.2f} to {high:.2f}",
    )
