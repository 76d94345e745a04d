"""Adam in the eigenbasis of each layer's inputs: one-sided SOAP (Vyas et al., 2024)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

WIDEST = 768
REFRESH = 20


def for_linalg(matrix: Tensor) -> Tensor:
    """`matrix`, on a device that has float64 and decompositions. Apple's GPUs lack them."""
    return matrix if matrix.is_cuda else matrix.cpu()


class Soap:
    """Reaches Adam's loss in far fewer steps, for two more matrix products a layer. Without `rotate`, it is Adam."""

    def __init__(self, network: nn.Module, betas: tuple[float, float], *, rotate: bool, decay: float = 0.0) -> None:
        self.parameters = list(network.parameters())
        self.betas, self.decay, self.steps = betas, decay, 0
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        rotated = {i: p for i, p in enumerate(self.parameters) if rotate and p.ndim == 2 and p.shape[1] <= WIDEST}
        self.bases = {i: torch.eye(p.shape[1], device=p.device) for i, p in rotated.items()}
        self.grams = {i: torch.zeros_like(basis) for i, basis in self.bases.items()}

    def minimise(self, loss: Tensor, lr: float) -> None:
        """Take one step down `loss`."""
        gradients = list(torch.autograd.grad(loss, self.parameters, materialize_grads=True))
        with torch.no_grad():
            self._rotate(gradients)
            self.steps += 1
            first, second = self.betas
            torch._foreach_lerp_(self.means, gradients, 1 - first)
            torch._foreach_mul_(self.squares, second)
            torch._foreach_addcmul_(self.squares, gradients, gradients, 1 - second)
            rate = lr * (1 - second**self.steps) ** 0.5 / (1 - first**self.steps)
            for i, parameter in enumerate(self.parameters):
                update = self.means[i] * (self.squares[i] + 1e-18).rsqrt_()
                if i in self.bases:
                    parameter.addmm_(update, self.bases[i].T, beta=1 - lr * self.decay, alpha=-rate)
                else:
                    parameter.add_(update, alpha=-rate)

    def _rotate(self, gradients: list[Tensor]) -> None:
        for i, gram in self.grams.items():
            if self.steps % 2 == 0:
                gram.addmm_(gradients[i].T, gradients[i], beta=0.95)
            # The basis settles as training goes on, so it is worth finding less and less often.
            if self.steps % (REFRESH if self.steps < 10 * REFRESH else 3 * REFRESH) == 2:
                scaled = for_linalg((gram / gram.trace()).nan_to_num(0, 0, 0)).double()
                basis = torch.linalg.eigh(scaled + 1e-9 * torch.eye(len(gram), device=scaled.device))[1]
                basis = basis.float().to(gram.device)
                basis = basis * (basis.abs() > 1e-9)  # products of smaller entries are denormal
                turn = self.bases[i].T @ basis
                self.bases[i], self.means[i] = basis, self.means[i] @ turn
                self.squares[i] = self.squares[i] @ turn.square()
            gradients[i] = gradients[i] @ self.bases[i]
