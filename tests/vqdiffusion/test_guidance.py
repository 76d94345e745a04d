"""What the networks are told of the group: the paper's way (its section 4.3), and the default's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from synthcity_fairvq import FairDiffuseVQVAE
from synthcity_fairvq.table import Known
from synthcity_fairvq.vqdiffusion.autoencoder import Autoencoder
from synthcity_fairvq.vqdiffusion.refiner import Refiner

SMALL = {"d_refiner": 16, "d_autoencoder": 16, "n_codes": 4, "sampler_steps": 2, "trees": False}


def fit(preset):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], 300), "pay": rng.normal(size=300).round(2)})
    model = FairDiffuseVQVAE(preset=preset, config=SMALL, epochs=2, fairness="none", random_state=0, verbose=False)
    return model.fit(table, protected="sex").fitted.engine


def calls_of(monkeypatch, cls, name):
    """A list that gains the arguments of each call."""
    calls, method = [], getattr(cls, name)
    monkeypatch.setattr(cls, name, lambda self, *arguments: calls.append(arguments) or method(self, *arguments))
    return calls


def branches(engine, monkeypatch):
    """The reconstruction and the group that the refiner gets in each branch of guidance."""
    contexts = calls_of(monkeypatch, Refiner, "context")
    groups = np.arange(20) % 2
    engine.sample(Known.nothing(20, 2), np.random.default_rng(0), torch.device("cpu"), groups=groups, guidance=2.0)
    return [arguments[1:] for arguments in contexts]


@pytest.mark.parametrize(("preset", "always"), [("paper", True), ("default", False)])
def test_the_papers_stage_1_never_drops_the_group(preset, always, monkeypatch):
    losses = calls_of(monkeypatch, Autoencoder, "loss")
    fit(preset)
    assert all(group.any(1).all() for _, _, group in losses) == always


def test_the_papers_refiner_learns_its_null_token_beside_the_rows_own_reconstruction(monkeypatch):
    contexts = calls_of(monkeypatch, Refiner, "context")
    # The decoder's output is replaced by a mark of whether it was given a group.
    monkeypatch.setattr(Autoencoder, "reconstruction", lambda self, _, group: group.sum(1, True) * self.visible**0)
    engine = fit("paper")
    assert all(reconstruction.all() for _, reconstruction, _ in contexts)
    assert torch.cat([group.sum(1) for _, _, group in contexts]).mean().item() == pytest.approx(0.7, abs=0.05)
    assert engine.weights["refiner.null_token"].any()


@pytest.mark.parametrize(("preset", "same"), [("paper", True), ("default", False)])
def test_the_papers_null_branch_keeps_the_reconstruction(preset, same, monkeypatch):
    (first, group), (second, null) = branches(fit(preset), monkeypatch)
    assert group.any(1).all()
    assert not null.any()
    assert torch.equal(first, second) == same


def test_a_model_saved_without_a_null_token_is_guided_as_it_was_trained(monkeypatch):
    engine = fit("paper")
    weights = {name: array for name, array in engine.weights.items() if name != "refiner.null_token"}
    (first, _), (second, _) = branches(replace(engine, weights=weights), monkeypatch)
    assert not torch.equal(first, second)
