"""Shape and trend errors, with SDMetrics as the oracle."""

import numpy as np
import pandas as pd
import pytest
from sdmetrics.reports import QualityReport

from synthcity_fairvq import evaluate


def dirty(n, seed):
    """Blanks among numbers and labels, ties, and a long tail. Seeds differ in shape and in trend."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n).round(2)
    return pd.DataFrame(
        {
            "x": x,
            "y": np.where(rng.random(n) < 0.2, np.nan, np.exp((x * (1 - seed) + rng.normal(size=n)) / 3).round(2)),
            "z": np.where(rng.random(n) < 0.7, 0, rng.integers(1, 90, n)),
            "kind": np.where(x + seed > rng.normal(size=n), "a", "b"),
            "town": rng.choice(["p", "q", "r", "s"], n, p=[0.4, 0.3, 0.2, 0.1] if seed else None),
        }
    )


def test_each_error_is_that_of_sdmetrics():
    real, made = dirty(900, 0), dirty(700, 1)
    kinds = {name: {"sdtype": "categorical" if real[name].dtype == object else "numerical"} for name in real}
    oracle = QualityReport()
    oracle.real_correlation_threshold = oracle.real_association_threshold = 0
    oracle.generate({"t": real}, {"t": made}, {"tables": {"t": {"columns": kinds}}}, verbose=False)
    shapes = 1 - oracle.get_details("Column Shapes").set_index("Column")["Score"]
    trends = 1 - oracle.get_details("Column Pair Trends").set_index(["Column 1", "Column 2"])["Score"]

    report = evaluate(real, made)
    assert report.columns.set_index("column")["error"].to_dict() == pytest.approx(shapes.to_dict())
    assert report.pairs.set_index(["first", "second"])["error"].to_dict() == pytest.approx(trends.to_dict())
    assert (report.figures["shape_error"], report.figures["trend_error"]) == pytest.approx(
        (shapes.mean(), trends.mean())
    )
