"""The two generators as plain-pandas classes, and opening a saved one."""

from __future__ import annotations

import os

import torch

from synthcity_fairvq import rccgan, storage, vqdiffusion
from synthcity_fairvq.synthesizer import Synthesizer


class FairDiffuseVQVAE(Synthesizer):
    """A VQ autoencoder and a diffusion refiner. Given a protected column, it samples with demographic parity.

    The arguments are those of `Synthesizer`.
    """

    name = "fair_diffuse_vqvae"
    presets = vqdiffusion.PRESETS
    fair_by_default = True
    guided = True


class RCCGAN(Synthesizer):
    """A regularised compound-conditional GAN. It applies a fairness step only when `fairness=` asks for one.

    The arguments are those of `Synthesizer`.
    """

    name = "rccgan"
    presets = rccgan.PRESETS
    fair_by_default = False
    guided = False


GENERATORS: dict[str, type[Synthesizer]] = {cls.name: cls for cls in (FairDiffuseVQVAE, RCCGAN)}


def load(path: str | os.PathLike[str], *, device: str | torch.device | None = None) -> Synthesizer:
    """Open a model that `save` wrote. Nothing in the file is executed."""
    saved = storage.read(path)
    return GENERATORS[saved["generator"]]._restore(saved, device)
