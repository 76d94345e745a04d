"""The numerical pieces, against problems with known answers."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from synthcity_fairvq.neural.optimizer import Soap
from synthcity_fairvq.neural.segments import Segments
from synthcity_fairvq.neural.training import building
from synthcity_fairvq.vqdiffusion import PRESETS
from synthcity_fairvq.vqdiffusion.autoencoder import Autoencoder
from synthcity_fairvq.vqdiffusion.networks import Networks
from synthcity_fairvq.vqdiffusion.samplers import SAMPLERS, noise_levels


@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers_follow_the_exact_flow_of_a_gaussian_to_second_order(name):
    mean, spread = 1.5, 0.5

    def denoise(x, sigma):
        return mean + (x - mean) * spread**2 / (spread**2 + sigma**2)

    noise = torch.linspace(-2, 2, 9, dtype=torch.float64)
    exact = denoise(mean + 10 * noise * math.hypot(spread, 0.01) / math.hypot(spread, 10), 0.01)
    coarse, fine = (
        (SAMPLERS[name](denoise, torch.tensor(mean), noise, noise_levels(n, 10, 0.01, 7).double()) - exact).abs().max()
        for n in (30, 60)
    )
    assert fine < 0.005
    assert coarse / fine > 3.5


@pytest.mark.parametrize("sizes", [[2, 5, 3], [2, 5, 3] * 8, [2, 5, 3] * 17])
def test_segments_agree_with_one_column_at_a_time(sizes):
    segments = Segments(sizes)
    logits = 4 * torch.randn(50, sum(sizes), generator=torch.Generator().manual_seed(0))
    parts = logits.split(sizes, dim=1)
    codes = segments.argmax(-logits)
    assert torch.equal(codes, torch.stack([part.argmin(1) for part in parts], dim=1))
    assert torch.allclose(segments.softmax(logits), torch.cat([part.softmax(1) for part in parts], dim=1), atol=1e-6)
    losses = [nn.functional.cross_entropy(part, codes[:, j], reduction="none") for j, part in enumerate(parts)]
    assert torch.allclose(segments.cross_entropy(logits, codes), torch.stack(losses, dim=1), atol=1e-4)


def regression_loss(optimise):
    """The loss left on a badly conditioned least-squares problem, whose best loss is 0."""
    with building(np.random.default_rng(0)):
        x = torch.randn(256, 16) * torch.logspace(0, -2, 16) @ torch.linalg.qr(torch.randn(16, 16))[0]
        y, layer = x @ torch.randn(16, 32) / 4, nn.Linear(16, 32)
    step = optimise(layer)
    for _ in range(150):
        step((layer(x) - y).square().mean())
    return (layer(x) - y).square().mean().item()


def test_soap_is_adam_until_it_rotates_and_then_does_better():
    def adam(layer):
        optimizer = torch.optim.Adam(layer.parameters(), 0.02, (0.9, 0.99))
        return lambda loss: (optimizer.zero_grad(), loss.backward(), optimizer.step())

    def soap(layer, rotate):
        optimizer = Soap(layer, (0.9, 0.99), rotate=rotate)
        return lambda loss: optimizer.minimise(loss, 0.02)

    reference = regression_loss(adam)
    assert regression_loss(lambda layer: soap(layer, False)) == pytest.approx(reference, rel=0.01)
    assert regression_loss(lambda layer: soap(layer, True)) < 0.75 * reference


@pytest.mark.parametrize("preset", PRESETS)
def test_the_nearest_code_is_chosen_and_gradients_pass_straight_through_it(preset):
    with building(np.random.default_rng(0)):
        autoencoder, codes = Autoencoder(PRESETS[preset], Segments([3]), 2, 1), torch.randint(3, (20, 1))
        x = torch.cat([autoencoder.segments.one_hot(codes), torch.randn(20, 2)], dim=1)
    z, tokens = autoencoder.encode(x)
    chosen = (z - autoencoder.embed(tokens)).norm(dim=-1)
    for code in range(16):
        assert (chosen <= (z - autoencoder.embed(torch.full_like(tokens, code))).norm(dim=-1) + 1e-5).all()
    autoencoder.loss(x, codes, torch.ones(20, 1))[0].sum().backward()
    assert autoencoder.encoder[0].weight.grad.abs().sum() > 0
    assert autoencoder.codebook.grad is None


def test_an_untrained_refiner_is_bayes_rule_around_the_reconstruction():
    config = PRESETS["default"]
    with building(np.random.default_rng(0)):
        networks = Networks(config, [2], 1, 1)
    cells = networks.cells(torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, 1), torch.zeros(1, 2))
    context = networks.refiner.context(cells, torch.tensor([[0.8, 0.2, 0.5]]), torch.ones(1, 1))
    x, sigma, a = torch.tensor([[0.3, 1.1, 2.0]]), 1.3, config.one_hot_scale
    logits, numbers = networks.refiner(x, torch.tensor([[sigma]]), context)
    likelihood = torch.exp(-(x[:, :2] - a * torch.eye(2)).square().sum(1) / (2 * sigma**2))
    posterior = torch.tensor([0.8, 0.2]) * likelihood
    assert torch.allclose(logits.softmax(1)[0], posterior / posterior.sum(), atol=1e-4)
    assert numbers.item() == pytest.approx(0.5 + 1.5 / (1 + (sigma / config.sigma_data) ** 2), abs=1e-5)


def test_an_untrained_refiner_gives_the_posterior_mean_of_correlated_scores():
    covariance, sigma = np.array([[1.0, 0.9], [0.9, 1.0]]), 0.8
    with building(np.random.default_rng(0)):
        networks = Networks(PRESETS["default"], [], 2, 1)
    networks.refiner.align(torch.tensor(np.random.default_rng(0).multivariate_normal([0, 0], covariance, 50_000)))
    context = networks.refiner.context(networks.nothing_given(), torch.zeros(1, 2), torch.ones(1, 1))
    _, numbers = networks.refiner(torch.tensor([[2.0, 0.0]]), torch.tensor([[sigma]]), context)
    expected = covariance @ np.linalg.solve(covariance + sigma**2 * np.eye(2), [2.0, 0.0])
    assert numbers[0].tolist() == pytest.approx(expected, abs=0.02)
