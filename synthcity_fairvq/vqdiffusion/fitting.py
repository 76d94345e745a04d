"""Training FairDiffuseVQVAE: the autoencoder, then the prior and the refiner. No loss has a fairness term."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synthcity_fairvq.common import side_by_side
from synthcity_fairvq.neural import (
    Encoding,
    Grouping,
    Run,
    Soap,
    batches,
    building,
    calibrate,
    student_share,
    torch_generator,
    weights_of,
)
from synthcity_fairvq.table import Indices, Known, TrainingRows
from synthcity_fairvq.vqdiffusion.autoencoder import Autoencoder
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import Cells, mlp
from synthcity_fairvq.vqdiffusion.masks import Masks
from synthcity_fairvq.vqdiffusion.model import FittedDiffusion, draw
from synthcity_fairvq.vqdiffusion.networks import Networks
from synthcity_fairvq.vqdiffusion.prior import CodePrior
from synthcity_fairvq.vqdiffusion.refiner import Refiner

# A check reads this many rows of each side, or fewer of a table so wide that checks would outlast the training.
CHECKED_ROWS, CHECKED_ELEMENTS = 2048, 2_000_000
# The share by which two checks differ by chance. It is about all that the last third of training gains.
CHECK_NOISE = 0.004

Network = TypeVar("Network", bound=nn.Module)


def fit_diffusion(config: Config, rows: TrainingRows, grouping: Grouping, run: Run) -> FittedDiffusion:
    for_real = config.for_table((rows.real or rows).n_people, run.overrides)
    config = config.for_table(rows.n_people, run.overrides)
    config = config.shortened(student_share(rows), run.overrides)
    if run.cap(config.refiner_steps, len(rows.values), config.batch_size) < config.refiner_steps:
        config = replace(config, batch_size=for_real.batch_size)  # few epochs go further in smaller batches
    encoding = Encoding.fit(rows, run.rng, config.code_people)
    config = config.for_row(sum(encoding.sizes), len(encoding.scored), run.overrides)
    config = replace(config, batch_size=run.batch_size or config.batch_size)
    if not (encoding.coded or encoding.scored):  # every column is constant, so there is nothing to learn
        return FittedDiffusion(config, encoding, grouping.n_groups, {})
    trainer = Trainer(config, encoding, rows, grouping, run)
    trainer.train_autoencoder()
    # Both need only the autoencoder's tokens.
    aside = trainer.aside()
    side_by_side([trainer.train_refiner, *[aside.train_prior] * bool(config.prior_steps)])
    run.stages[-1:-1] = aside.run.stages
    networks, groups = trainer.networks, np.sort(grouping.of_row)

    def trial(n: int) -> tuple[Indices, np.ndarray]:
        wanted = groups[np.arange(n, dtype=np.int64) * len(groups) // n]
        return draw(networks, encoding, Known.nothing(n, len(rows.columns)), run.rng, wanted)

    if config.anchored:
        real = trainer.codes[: round(student_share(rows) * len(groups))].cpu().numpy()
        encoding = calibrate(trial, networks.logit_bias, encoding, real, run.deadline)
    return FittedDiffusion(config, encoding, grouping.n_groups, weights_of(networks))


class Trainer:
    """The encoded table on its device, and the networks as they learn."""

    def __init__(self, config: Config, encoding: Encoding, rows: TrainingRows, grouping: Grouping, run: Run) -> None:
        self.config, self.run, self.n_people = config, run, rows.n_people
        self.n_checks = round(20 * student_share(rows))
        with building(run.rng):
            # An anchored estimate starts from the reconstruction, so a null token alone would not hide the group.
            self.networks = Networks(
                config, encoding.sizes, len(encoding.scored), grouping.n_groups, null_token=not config.anchored
            ).to(run.device)
        self.generator = torch_generator(run.rng, run.device)
        codes, scores = encoding.encode(rows.values, run.rng)
        self.codes, self.scores, self.groups = map(self._tensor, (codes, scores, grouping.of_row))
        self.tokens = self.codes.new_zeros(len(codes), config.n_tokens)
        self.learnt = self._tensor(np.flatnonzero(~rows.held_out))
        checked = int(np.clip(CHECKED_ELEMENTS // len(self.networks.autoencoder.visible), 256, CHECKED_ROWS))
        # A small holdout is repeated: each copy gets noise of its own, which steadies the measurement.
        self.held_out, self.watched = (
            self._tensor(np.resize(run.rng.permutation(np.flatnonzero(side)), checked))
            for side in (rows.held_out, ~rows.held_out)
        )
        self.masks = Masks(encoding, codes, np.flatnonzero(~rows.held_out), run.rng, run.device)

        autoencoder, widths = self.networks.autoencoder, [*encoding.sizes, *[1] * len(encoding.scored)]
        autoencoder.visible.copy_(
            self._tensor(~np.isin(encoding.coded + encoding.scored, grouping.columns).repeat(widths))
        )
        counts = torch.bincount((self.codes + self.networks.segments.starts).flatten(), minlength=sum(encoding.sizes))
        autoencoder.baseline[: len(counts)] = ((counts + 0.5) / len(codes)).log()

    def aside(self) -> Trainer:
        """A trainer of the same networks for another thread, with its own random numbers and history."""
        other = copy.copy(self)
        other.run = replace(self.run, rng=self.run.rng.spawn(1)[0], verbose=False, stages=[])
        other.generator = torch_generator(other.run.rng, self.run.device)
        return other

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.run.device)

    def _cells(self, index: Tensor, given: Tensor) -> Cells:
        return self.networks.cells(self.codes[index], self.scores[index], given)

    def _groups(self, index: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The group's one-hot for the decoder and for the refiner: zeros where it is dropped for guidance."""
        kept = torch.rand(len(index), 1, generator=generator, device=index.device) >= self.config.group_dropout
        own = self.networks.group_vectors(self.groups[index])
        shown = own * kept
        return self.networks.refiner.decoded_with(own, shown), shown

    def _sequences(self) -> Tensor:
        return torch.cat([self.groups[:, None], self.tokens], dim=1)

    def _steps(self, most: int, epochs: int) -> int:
        n_rows, batch_size = len(self.learnt), self.config.batch_size
        return self.run.cap(min(most, epochs * math.ceil(n_rows / batch_size)), n_rows, batch_size)

    def _optimizer(self, network: nn.Module) -> Soap:
        config = self.config
        return Soap(network, config.betas, rotate=config.optimizer == "soap", decay=config.weight_decay)

    def _train(
        self,
        name: str,
        network: Network,
        loss: Callable[[Network, Tensor, Cells, torch.Generator], Tensor],
        steps: int,
        *,
        lr: float,
        time_share: float,
        conditioned_share: float = 0.0,
        extra: Callable[[float], Tensor] | None = None,
        stops_early: bool = True,
    ) -> None:
        """Train one stage. `loss` is a network's mean loss on the rows with the given indices."""
        config, optimizer = self.config, self._optimizer(network)
        order = batches(len(self.learnt), config.batch_size, self.generator)
        seed = int(self.run.rng.integers(2**63))
        # The averaged weights are the ones checked and kept, so that a stage stopped early is as good as annealed.
        average = copy.deepcopy(network).requires_grad_(False)
        averaged, current = ([weight.detach() for weight in each.parameters()] for each in (average, network))

        def step(progress: float) -> dict[str, Tensor]:
            index, given = self.masks.draw(
                self.learnt[next(order)], conditioned_share, self.generator, stress_rare=True
            )
            value = loss(network, index, self._cells(index, given), self.generator)
            schedule = min((optimizer.steps + 1) / min(30, steps / 4), 1, (1 - progress) / 0.6)
            optimizer.minimise(value + extra(progress) if extra else value, lr * (schedule if config.annealed else 1))
            torch._foreach_lerp_(averaged, current, 12 / (optimizer.steps + 11) if config.annealed else 1.0)
            return {"loss": value}

        def measure(rows: Tensor) -> float:
            # The same noise at every check, so that only the network differs.
            generator = torch.Generator(self.run.device).manual_seed(seed)
            index, given = self.masks.draw(rows, conditioned_share, generator, stress_rare=False)
            return loss(average, index, self._cells(index, given), generator).item()

        def check() -> dict[str, float]:
            # What a network gains on its own rows alone, it has memorised, so that gain counts against it.
            unseen, seen = measure(self.held_out), measure(self.watched)
            judged = {"held_out": unseen + config.memory_penalty * (unseen - seen)} if stops_early else {}
            return {"unseen_loss": unseen, "seen_loss": seen, **judged}

        epochs = math.ceil(steps * config.batch_size / len(self.learnt))
        n_checks = epochs if config.checks_each_epoch else self.n_checks
        self.run.train(
            name,
            average,
            step,
            steps,
            time_share=time_share,
            check=check,
            n_checks=n_checks,
            patience=config.patience,
            tolerance=CHECK_NOISE if config.annealed else 0.0,
            hurried_skips=n_checks // 3,
        )
        network.load_state_dict(average.state_dict())

    def train_autoencoder(self) -> None:
        config, autoencoder = self.config, self.networks.autoencoder
        with building(self.run.rng):
            discriminator = mlp(len(autoencoder.visible), config.d_autoencoder, 1).to(self.run.device)
        optimizer = self._optimizer(discriminator)
        latest: list[Tensor] = []

        def loss(network: Autoencoder, index: Tensor, cells: Cells, generator: torch.Generator) -> Tensor:
            x, group = cells.x, self._groups(index, generator)[0]
            reconstruction, quantisation, decoded = network.loss(x, self.codes[index], group)
            latest[:] = x, decoded
            return (reconstruction + quantisation).mean()

        def adversarial(progress: float) -> Tensor:
            """Update the row discriminator on the latest batch, and return the non-saturating loss against it."""
            real, decoded = latest
            if progress < config.adversarial_warm_up:
                return real.new_zeros(())
            fake = autoencoder.expected(decoded)
            judged = F.softplus(-discriminator(real)) + F.softplus(discriminator(fake.detach()))
            optimizer.minimise(judged.mean(), config.lr)
            return config.adversarial * F.softplus(-discriminator(fake)).mean()

        self._train(
            "autoencoder",
            autoencoder,
            loss,
            self._steps(config.autoencoder_steps, config.autoencoder_epochs),
            lr=config.lr * (2 if config.annealed else 1),
            time_share=0.12,
            extra=adversarial if config.adversarial else None,
            stops_early=not config.adversarial,  # the adversary trades reconstruction away on purpose
        )
        with torch.no_grad():
            for index in torch.arange(len(self.codes), device=self.run.device).split(4096):
                x = torch.cat([self.networks.segments.one_hot(self.codes[index]), self.scores[index]], dim=1)
                self.tokens[index] = autoencoder.encode(x)[1]

    def train_prior(self) -> None:
        config, prior = self.config, self.networks.prior
        assert prior is not None
        sequences = self._sequences()

        def loss(network: CodePrior, index: Tensor, cells: Cells, generator: torch.Generator) -> Tensor:
            return network.loss(cells, sequences[index]).mean()

        steps = self._steps(config.prior_steps, config.refiner_epochs)
        self._train("prior", prior, loss, steps, lr=2 * config.lr, time_share=0.5, conditioned_share=0.75)

    def train_refiner(self) -> None:
        config, networks = self.config, self.networks
        # With coarse codes rows share few sequences, so each is decoded once: without its group, and then with it.
        distinct = np.unique(self._sequences().cpu().numpy(), axis=0, return_inverse=True)
        sequences, which = self._tensor(distinct[0]), self._tensor(distinct[1].ravel())
        groups = networks.group_vectors(sequences[:, 0])
        decoded = torch.stack([networks.autoencoder.reconstruction(sequences[:, 1:], groups * kept) for kept in (0, 1)])
        # A covariance of p scores favours the n people that it was fitted on by about p^1.5 / n standard deviations.
        # No early stopping would check that, so it is fitted only where that is small.
        if config.anchored and 0 < self.scores.shape[1] ** 1.5 <= 0.1 * self.n_people:
            centres = decoded[1, which[self.learnt], networks.segments.width :]
            networks.refiner.align(self.scores[self.learnt] - centres)

        def loss(refiner: Refiner, index: Tensor, cells: Cells, generator: torch.Generator) -> Tensor:
            decoded_with, shown = self._groups(index, generator)
            context = refiner.context(cells, decoded[decoded_with.sum(1).long(), which[index]], shown)
            normal = torch.randn(len(index), 1 + cells.x.shape[1], generator=generator, device=self.run.device)
            level = (config.log_sigma_mean + config.log_sigma_std * normal[:, :1]).exp()
            return refiner.loss(self.codes[index], level, normal[:, 1:], context).mean()

        steps = self._steps(config.refiner_steps, config.refiner_epochs)
        lr = self.run.lr or config.lr
        self._train(
            "refiner", networks.refiner, loss, steps, lr=lr, time_share=0.75, conditioned_share=config.conditioned_share
        )
