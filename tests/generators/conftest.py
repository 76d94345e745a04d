import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE


def make_loans(n, seed=0):
    """A table whose true conditionals are known."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(["man", "woman"], n, p=[0.7, 0.3])
    region = rng.choice(["north", "south", " island"], n, p=[0.6, 0.38, 0.02])
    age = rng.integers(20, 70, n)
    income = 20 + 0.6 * age + 8 * (sex == "man") + 40 * (region == " island") + rng.normal(0, 5, n)
    has_loan = rng.random(n) < 0.4
    return pd.DataFrame(
        {
            "sex": sex,
            "region": region,
            "age": age,
            "income": income.round(2),
            "gains": np.where(rng.random(n) < 0.85, 0, rng.lognormal(7, 1, n)).round(),
            "has_loan": has_loan,
            "rate": np.where(has_loan, rng.uniform(2, 9, n), np.nan).round(2),
            "approved": np.where(income + 6 * (sex == "man") + rng.logistic(0, 4, n) > 60, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def loans():
    return make_loans(4000)


@pytest.fixture(scope="session")
def unseen_loans():
    return make_loans(4000, seed=1)


@pytest.fixture(scope="session")
def model(loans):
    return FairDiffuseVQVAE(random_state=0, verbose=False).fit(loans, protected="sex", outcome="approved")


@pytest.fixture(scope="session", params=[FairDiffuseVQVAE, RCCGAN])
def generator(request):
    return request.param


@pytest.fixture(scope="session")
def rough(generator, loans):
    """Barely trained, for promises that do not rest on quality."""
    table = loans[:800].assign(key=np.arange(5000, 5800))
    return generator(random_state=0, epochs=3, verbose=False).fit(table, protected="sex", outcome="approved")
