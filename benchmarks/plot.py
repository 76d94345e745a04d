"""Quality against time, from the figures of `run.py`."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

OURS = {"fair_diffuse_vqvae": "#1f5fa8", "rccgan": "#1b8a6b"}


def plot(figures: pd.DataFrame, path: Path) -> None:
    """One mark for each scored run. The runs of one generator, such as those under several budgets, are joined."""
    scored = figures.dropna(subset="detection_auc").assign(seconds=figures.fit_cpu_seconds + figures.sample_cpu_seconds)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, runs in scored.sort_values("seconds").groupby(scored.generator.str.partition(":")[0]):
        colour = OURS.get(str(name), "#666666")
        axes.plot(runs.seconds, runs.detection_auc, "o-", color=colour)
        x, y = runs.seconds.iloc[-1], runs.detection_auc.iloc[-1]
        crowded = (scored.seconds.between(x, 3 * x, "right") & (scored.detection_auc - y).abs().lt(0.02)).any()
        side, shift = ("right", -7) if crowded else ("left", 7)
        axes.annotate(name, (x, y), (shift, 0), textcoords="offset points", ha=side, va="center", color=colour)
    axes.set(xscale="log", xlim=(scored.seconds.min() / 3, scored.seconds.max() * 4), ylim=(0.5, 1))
    axes.set(xlabel="CPU-seconds to fit and sample", ylabel="Detection AUC (0.5 is best)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
