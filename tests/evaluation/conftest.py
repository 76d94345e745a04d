import numpy as np
import pandas as pd
import pytest


def _loans(n, seed, gap=1.6):
    """Approval follows income, and favours men by `gap` in log-odds. Job gives sex away three times in four."""
    rng = np.random.default_rng(seed)
    man = rng.random(n) < 0.6
    income = rng.normal(50, 12, n).round(2)
    chance = 1 / (1 + np.exp(-((income - 50) / 4 + gap * (man - 0.5))))
    return pd.DataFrame(
        {
            "sex": np.where(man, "man", "woman"),
            "job": np.where(man ^ (rng.random(n) < 0.25), "driver", "nurse"),
            "income": income,
            "debt": (income / 5 + rng.normal(0, 2, n)).round(2),
            "approved": np.where(rng.random(n) < chance, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def loans():
    """Draws from a known population, so that a second draw is a perfect generator."""
    return _loans


@pytest.fixture(scope="session")
def named():
    return {"protected": "sex", "outcome": "approved", "favorable": "yes"}
