import numpy as np
import pandas as pd
import pytest


def make_staff(n, seed=0):
    """Men are promoted more often at the same score. `bonus` is missing exactly for those in the shop."""
    rng = np.random.default_rng(seed)
    male, score, site = rng.random(n) < 0.6, rng.normal(50, 10, n), rng.choice(["office", "plant", "shop"], n)
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, n), "D")
    return pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "site": site,
            "score": score.round(1),
            "bonus": np.where(site == "shop", np.nan, rng.integers(1000, 9000, n)),
            "start": start,
            "review": (start + pd.to_timedelta(rng.integers(1, 15, n), "D")).strftime("%d/%m/%Y"),
            "email": [f"person{i}@staff.example" for i in range(n)],
            "promoted": np.where(score + 10 * male + rng.logistic(0, 3, n) > 60, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def staff():
    return make_staff(3000)


@pytest.fixture(scope="session")
def domain():
    return {"sex": ["F", "M"], "promoted": ["no", "yes"]}
