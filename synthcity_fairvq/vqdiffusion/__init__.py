"""FairDiffuseVQVAE: a VQ autoencoder, a prior over its codes, and a diffusion refiner in input space."""

from synthcity_fairvq.vqdiffusion.config import PRESETS, Config
from synthcity_fairvq.vqdiffusion.fitting import fit_diffusion

__all__ = ["PRESETS", "Config", "fit_diffusion"]
