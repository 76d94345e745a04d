"""RCC-GAN's two encodings as RDT transformers. Their NumPy cores, `nvmm` and `cantor`, do not need RDT."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synthcity_fairvq.common import require
from synthcity_fairvq.transformers import cantor
from synthcity_fairvq.transformers.nvmm import FITTED_QUANTILES, Mixture

if TYPE_CHECKING:
    from synthcity_fairvq.transformers.encoder import CantorConditionalEncoder
    from synthcity_fairvq.transformers.normalizer import NVMMVGMNormalizer

__all__ = ["FITTED_QUANTILES", "CantorConditionalEncoder", "Mixture", "NVMMVGMNormalizer", "cantor"]

_MODULES = {"CantorConditionalEncoder": "encoder", "NVMMVGMNormalizer": "normalizer"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the GAN can use the cores without loading RDT.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("rdt", name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
