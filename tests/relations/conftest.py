import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, load


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fit(tmp_path):
    """A model as it comes back from a file. Its networks are barely trained, so what is kept is the trees' doing."""

    def fit(frame, generator=RCCGAN, *, named=None, **options):
        model = generator(random_state=0, epochs=1, verbose=False, **options).fit(frame, **(named or {}))
        model.save(tmp_path / "model")
        model = load(tmp_path / "model")
        model.restart(0)  # a loaded model would draw other rows in every run
        return model

    return fit


@pytest.fixture
def synthesize(fit):
    return lambda frame, n=4000, **options: fit(frame, **options).sample(n, random_state=0)


@pytest.fixture(params=[FairDiffuseVQVAE, RCCGAN])
def generator(request):
    return request.param


def days(first, counts):
    return pd.Timestamp(first) + pd.to_timedelta(counts, "D")


def make_orders(n, seed=0):
    rng = np.random.default_rng(seed)
    service = rng.choice(["same day", "express", "standard"], n, p=[0.2, 0.3, 0.5])
    wait = np.select([service == "same day", service == "express"], [0, rng.integers(1, 3, n)], rng.integers(4, 9, n))
    ordered = pd.Series(rng.choice(pd.bdate_range("2021-01-01", "2023-12-31"), n))
    quantity, price = rng.integers(1, 12, n), rng.lognormal(3, 0.6, n).round(2)
    return pd.DataFrame(
        {
            "service": service,
            "ordered": ordered,
            "shipped": ordered + pd.to_timedelta(wait, "D"),
            "quantity": quantity,
            "price": price,
            "total": (quantity * price).round(2),
        }
    )
