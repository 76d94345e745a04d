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
        last = (runs.seconds.iloc[-1], runs.detection_auc.iloc[-1])
        above = len(runs) == 1 and runs.detection_auc.iloc[-1] > scored.detection_auc.max() - 1e-9
        axes.annotate(name, last, (7, 4 if above else -9), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlim=(scored.seconds.min() / 1.5, scored.seconds.max() * 4), ylim=(0.5, 1))
    axes.set(xlabel="CPU-seconds to fit and sample", ylabel="Detection AUC (0.5 is best)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
