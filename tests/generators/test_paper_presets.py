"""Under `preset="paper"`, users get the networks' own rows."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE

SMALL = {
    FairDiffuseVQVAE: {"d_refiner": 32, "d_autoencoder": 32, "n_codes": 32, "sampler_steps": 18},
    RCCGAN: {"width": 16, "discriminator_width": 4},
}


@pytest.fixture(scope="module")
def table():
    """A sum, an order, a lookup and an easy outcome: all that the default preset would repair."""
    rng, n = np.random.default_rng(0), 800
    a, b, town = rng.integers(0, 500, n), rng.integers(0, 500, n), rng.integers(0, 6, n)
    outcome = np.where(a + 30 * rng.normal(size=n) > 250, "yes", "no")
    places = {"town": np.array(list("uvwxyz"))[town], "region": np.array(["north", "south"])[town // 3]}
    return pd.DataFrame({"a": a, "b": b, "total": a + b, **places, "sex": rng.choice(["f", "m"], n), "y": outcome})


def fit(generator, table, **named):
    model = generator(preset="paper", config=SMALL[generator], epochs=1, random_state=0, verbose=False)
    return model.fit(table, **named)


def test_naming_the_outcome_changes_no_row(generator, table):
    plain, named = (fit(generator, table, **roles).sample(500, random_state=0) for roles in ({}, {"outcome": "y"}))
    assert_frame_equal(named, plain)


def test_every_row_is_one_that_the_networks_drew(generator, table, monkeypatch):
    model = fit(generator, table, protected="sex", outcome="y", favorable="yes")
    engine, drawn = type(model.fitted.engine), []
    sample = engine.sample

    def recorded(*arguments, **options):
        values = sample(*arguments, **options)
        drawn.append(model.table.decode(values.copy(), np.random.default_rng(0)))
        return values

    monkeypatch.setattr(engine, "sample", recorded)
    rows = model.sample(500, random_state=0)
    assert set(rows.itertuples(index=False)) <= set(pd.concat(drawn).itertuples(index=False))
    # Nothing is derived while decoding either, so networks that have hardly trained break every relation.
    assert (rows.total != rows.a + rows.b).mean() > 0.9
    assert rows.groupby("town").region.nunique().max() == 2
