"""The report's charts. Users' names and labels are set in the page instead, as text that any font can show."""

from __future__ import annotations

import base64
import io

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from synthcity_fairvq.evaluation.metrics import Marginal
from synthcity_fairvq.fairness import FOUR_FIFTHS

COLOURS = {"real": "#8a94a3", "synthetic": "#1f66c1"}
_INK, _GRID, _BAND, _RULE = "#46505e", "#e6e9ee", "#e9f5ee", "#23794a"
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_HOW = {False: "with protected data", True: "without protected data"}


def data_uri(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=200, facecolor="white", metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"


def intervals(models: pd.DataFrame) -> Figure:
    """The parity ratio of each model but the linear ones, with its interval."""
    figure, axes = _canvas(4.6, 3.1, x="Parity ratio, with its 95% interval")
    shown = models[(models["learner"] != "linear") & models["parity_ratio"].notna()]
    for y, row in enumerate(shown.itertuples()):
        colour = COLOURS[row.trained_on]
        axes.plot([row.parity_ratio_low, row.parity_ratio_high], [y, y], color=colour, linewidth=2.5, clip_on=False)
        fill = "white" if row.blind else colour
        axes.plot(row.parity_ratio, y, "o", color=colour, markerfacecolor=fill, markersize=7, clip_on=False)
        text = axes.text(row.parity_ratio, y - 0.2, f"{row.parity_ratio:.2f}", ha="center", color=_INK, fontsize=8)
        text.set_path_effects([withStroke(linewidth=3, foreground="white")])  # it may lie on the rule
    labels = [f"{row.trained_on.title()} rows,\n{_HOW[row.blind]}" for row in shown.itertuples()]
    axes.set_yticks(range(len(shown)), labels)
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.7))
    axes.axvspan(FOUR_FIFTHS, 1, color=_BAND, zorder=0)
    axes.axvline(FOUR_FIFTHS, color=_RULE, linewidth=0.8)
    axes.grid(axis="y", visible=False)
    return figure


def cutoffs(curves: pd.DataFrame) -> Figure:
    """The parity ratio as a model selects more and more people."""
    figure, axes = _canvas(4.6, 3.1, x="Share of people selected", y="Parity ratio")
    for (source, blind), curve in curves.groupby(["trained_on", "blind"], sort=False):
        style, label = "--" if blind else "-", f"{source.title()}, {_HOW[blind]}"
        axes.plot(curve["selected"], curve["parity_ratio"], style, color=COLOURS[source], linewidth=1.8, label=label)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _four_fifths(axes)
    _legend(figure, axes)
    return figure


def trade_off(table: pd.DataFrame, real: pd.Series, accuracy: str, ratio: str) -> Figure:
    """Accuracy against a fairness ratio, with a point for each strength."""
    name = ratio.replace("_", " ").capitalize()
    figure, axes = _canvas(4.6, 3.3, x=f"{accuracy.upper()} on held-out real rows", y=name)
    for blind, prefix in enumerate(("", "blind_")):
        x, y = table[prefix + accuracy], table[prefix + ratio]
        colour, label = COLOURS["synthetic"], f"Synthetic, {_HOW[bool(blind)]}"
        style, fill = ("o--", "white") if blind else ("o-", colour)
        axes.plot(x, y, style, color=colour, markerfacecolor=fill, markersize=5, label=label)
        colour, label = COLOURS["real"], f"Real, {_HOW[bool(blind)]}"
        at, fill = (real[prefix + accuracy], real[prefix + ratio]), "white" if blind else colour
        axes.plot(*at, "D", color=colour, markerfacecolor=fill, markersize=6, label=label)
    for strength, row in table.dropna(subset=[accuracy, ratio]).iterrows():
        at = (row[accuracy], row[ratio])
        axes.annotate(f"{strength:g}", at, xytext=(5, 4), textcoords="offset points", color=_INK, fontsize=8)
    axes.margins(x=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    _four_fifths(axes)
    _legend(figure, axes)
    return figure


def histogram(profile: Marginal, edges: np.ndarray) -> Figure:
    figure, axes = _canvas(2.9, 1.6)
    edges = _scaled(axes, edges, profile.unit)
    axes.stairs(profile.shares["real"], edges, fill=True, color=COLOURS["real"], alpha=0.45)
    axes.stairs(profile.shares["synthetic"], edges, color=COLOURS["synthetic"], linewidth=1.5)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.grid(axis="x", visible=False)
    return figure


def _scaled(axes: Axes, edges: np.ndarray, unit: str) -> np.ndarray:
    """Label the horizontal axis in `unit`, and return the edges' places on it."""
    axes.xaxis.set_major_locator(MaxNLocator(4))
    if unit == "date":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.xaxis.get_offset_text().set(color=_INK, fontsize=8)
        return np.asarray(date2num(edges))
    if unit in ("time", "time of day"):
        axes.xaxis.set_major_formatter(lambda hours, _: "{:02}:{:02}".format(*divmod(round(60 * hours) % 1440, 60)))
        return edges / _SECONDS["hours"]
    if unit == "duration":
        name = next((name for name, size in _SECONDS.items() if abs(edges).max() > 3 * size), "seconds")
        axes.set_xlabel(name, color=_INK, fontsize=8.5)
        return edges / _SECONDS[name]
    if unit != "number":
        axes.set_xticks([])
        axes.set_xlabel("from lowest to highest", color=_INK, fontsize=8.5)
    elif abs(edges).max() >= 1e4:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return edges


def distances(percentiles: pd.DataFrame) -> Figure:
    """How far synthetic rows, and unseen real ones, lie from the closest training row."""
    figure, axes = _canvas(4.2, 3.0, x="Distance to the closest training row", y="Share of rows this close")
    axes.plot(percentiles["holdout"], percentiles.index, color=COLOURS["real"], label="Unseen real rows")
    axes.plot(percentiles["synthetic"], percentiles.index, color=COLOURS["synthetic"], label="Synthetic rows")
    axes.set_ylim(0, 100)
    axes.yaxis.set_major_formatter(PercentFormatter())
    _legend(figure, axes)
    return figure


def _canvas(width: float, height: float, *, x: str = "", y: str = "") -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained", facecolor="white")
    axes = figure.add_subplot(facecolor="white", axisbelow=True)
    axes.spines[:].set_visible(False)
    axes.grid(color=_GRID, linewidth=0.7)
    axes.tick_params(length=0, colors=_INK, labelsize=8)
    axes.set_xlabel(x, color=_INK, fontsize=8.5)
    axes.set_ylabel(y, color=_INK, fontsize=8.5)
    return figure, axes


def _four_fifths(axes: Axes) -> None:
    axes.set_ylim(0, 1.04)
    axes.axhspan(FOUR_FIFTHS, 1, color=_BAND, zorder=0)
    axes.axhline(FOUR_FIFTHS, color=_RULE, linewidth=0.8)


def _legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=7.5, labelcolor=_INK)
