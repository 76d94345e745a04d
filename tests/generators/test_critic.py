"""Rows that boosted trees can tell from real ones are drawn again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from saving.fixtures import CENTRES, clusters
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from synthcity_fairvq import FairDiffuseVQVAE


def barely_trained(table):
    return FairDiffuseVQVAE(random_state=0, epochs=1, config={"teacher_people": 0}, verbose=False).fit(table)


@pytest.fixture(scope="module")
def model():
    return barely_trained(clusters(3000, 0))


def test_fewer_rows_fall_between_clusters_and_each_column_keeps_its_distribution(model):
    sifted = model.sample(8000, random_state=0)
    plain = replace(model.batches(8000, random_state=0), pipeline=replace(model.fitted, critic=None)).joined()
    astray, before = ((cdist(rows, CENTRES).min(1) > 0.5).mean() for rows in (sifted, plain))
    assert astray < 0.85 * before
    assert sifted.apply(lambda cells: ks_2samp(cells, clusters(3000, 0)[cells.name]).statistic).max() < 0.035


def test_the_saved_critic_hardly_tells_members_from_strangers(model):
    """The discriminator that taught it reaches 0.58."""
    scores = model.fitted.critic.scorer(model.table.read(pd.concat([clusters(3000, 0), clusters(3000, 1)])))
    assert roc_auc_score(np.repeat([1, 0], 3000), scores) < 0.54


def test_rows_that_look_real_are_not_sifted():
    independent = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=list("abc")).round(3)
    assert barely_trained(independent).fitted.critic is None
