"""RCC-GAN: a regularised GAN with a compound condition."""

from synthcity_fairvq.rccgan.config import PRESETS, Config
from synthcity_fairvq.rccgan.fitting import fit_gan
from synthcity_fairvq.rccgan.stability import plot_stability

__all__ = ["PRESETS", "Config", "fit_gan", "plot_stability"]
