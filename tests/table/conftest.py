import numpy as np
import pytest

from synthcity_fairvq.io.models import read_model, write_model
from synthcity_fairvq.table import fit_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fit(rng, tmp_path):
    """Fit a table, and return it as it comes back from a file, with its training rows."""

    def fit(frame, **options):
        table, rows = fit_table(frame, rng=rng, **options)
        write_model(table, tmp_path / "table")
        return read_model(tmp_path / "table"), rows

    return fit


@pytest.fixture
def scramble(rng):
    """Rows from the worst generator with the right marginals: every column is drawn by itself."""

    def scramble(rows, n=2000):
        return np.column_stack([rng.choice(cells, n) for cells in rows.values.T])

    return scramble


@pytest.fixture
def generate(fit, scramble, rng):
    """The table, and scrambled rows after its rules and its decoding."""

    def generate(frame, n=2000, **options):
        table, rows = fit(frame, **options)
        values = scramble(rows, n)
        return table, table.decode(table.enforce(values, np.zeros(values.shape, dtype=bool), rng), rng)

    return generate
