import pandas as pd
import pytest
import torch

from synthcity_fairvq.rccgan import plot_stability
from synthcity_fairvq.rccgan.stability import gershgorin, is_sudden, stability
from synthcity_fairvq.rccgan.trainer import COLLAPSED, energy_distance


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_gershgorin_on_known_matrices():
    assert gershgorin(5 * torch.eye(6)) == 0
    # Every entry of the Gram matrix is 4, so each disc has radius 12, against ϑ = 1 + 4.
    assert gershgorin(torch.ones(4, 4)) == 7


def test_minimising_it_brings_every_eigenvalue_into_the_interval():
    matrix = (noise(8, 16) / 4 + 0.5).requires_grad_()

    def excess():
        gram = matrix.detach() @ matrix.detach().T
        return (torch.linalg.eigvalsh(gram) - gram.trace() / 8).abs().max() - 1 - gram.diagonal().median()

    assert excess() > 10
    for _ in range(400):
        matrix.detach().sub_(0.02 * torch.autograd.grad(gershgorin(matrix), matrix)[0])
    assert excess() <= 0


def test_stability_is_equation_29():
    singular = torch.tensor([9.0, 4, 3, 2, 1, 1, 1, 1, 1, 1])
    assert stability(singular.diag()) == pytest.approx(9 + 9 / 5 + 4 / 4)


def test_only_a_jump_is_sudden():
    assert is_sudden([5, 5.1, 5.2, 5.3, 7])
    assert not is_sudden([5, 5.1, 5.2, 5.3, 5.4])
    assert not is_sudden([1, 2, 3, 4, 5])


def test_collapse_is_far_and_fresh_rows_are_near():
    real = noise(300, 5)
    assert abs(energy_distance(noise(400, 5), real)) < 0.01
    assert energy_distance(torch.zeros(400, 5), real) > COLLAPSED


def test_a_steady_fit_is_recorded_and_plotted(model):
    history = model.history
    assert history[["generator_loss", "discriminator_loss", "stability"]].gt(0).all(axis=None)
    (axes,) = plot_stability(history).axes
    assert axes.get_title() == "No instability"
    assert axes.lines[0].get_ydata().tolist() == history["stability"].tolist()


def test_the_plot_marks_the_first_onset():
    history = pd.DataFrame({"step": [10, 20, 30], "stability": [5, 9, 20], "unstable": [0.0, 1.0, 1.0]})
    (axes,) = plot_stability(history).axes
    assert axes.get_title() == "Onset of instability at step 20"
    with pytest.raises(ValueError, match="fitted RCCGAN"):
        plot_stability(history[["step"]])
