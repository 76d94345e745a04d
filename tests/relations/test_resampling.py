"""Candidates from a known distribution, with known weights."""

import numpy as np
import pytest

from synthcity_fairvq.table import Known
from synthcity_fairvq.trees import resample


@pytest.mark.parametrize("rare", [0.5, 0.2])
def test_rows_with_the_same_given_cells_follow_the_weights_without_bias(rare, rng):
    def candidates(rows):
        is_cause = rng.random(len(rows)) < rare
        return np.c_[is_cause, np.ones(len(rows))], np.log(np.where(is_cause, 0.9, 0.1)), np.ones(len(rows), dtype=bool)

    known = Known(np.ones((40_000, 2)), np.tile([False, True], (40_000, 1)))
    bayes = 0.9 * rare / (0.9 * rare + 0.1 * (1 - rare))
    assert resample(candidates, known, rng)[:, 0].mean() == pytest.approx(bayes, abs=0.01)
