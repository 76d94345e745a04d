import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import RCCGAN


@pytest.fixture(scope="session")
def staff():
    """Pay follows the job and the age, the job follows the union flag, and a bonus is blank for half the drivers."""
    rng, n = np.random.default_rng(0), 2400
    union = rng.random(n) < 0.4
    job = np.where(union, rng.choice(3, n, p=[0.8, 0.15, 0.05]), rng.choice(4, n, p=[0.1, 0.45, 0.4, 0.05]))
    age = rng.normal(42, 10, n).clip(18, 70).round()
    bonus = np.where(rng.random(n) < 0.6, 0, rng.lognormal(5, 1, n).round())
    return pd.DataFrame(
        {
            "job": np.array(["driver", "clerk", "engineer", "director"])[job],
            "union": union,
            "age": age.astype(int),
            "pay": (20 + 15 * job + 0.8 * age + rng.normal(0, 3, n)).round(2),
            "bonus": np.where((job == 0) & (rng.random(n) < 0.5), np.nan, bonus),
        }
    )


@pytest.fixture(scope="session")
def model(staff):
    return RCCGAN(random_state=0, verbose=False, rules=False, config={"steps": 400}).fit(staff)
