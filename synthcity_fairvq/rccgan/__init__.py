"""RCC-GAN: a regularised GAN with a compound condition."""

from synthcity_fairvq.rccgan.config import PRESETS, Config
from synthcity_fairvq.rccgan.stability import plot_stability

__all__ = ["PRESETS", "Config", "plot_stability"]
