"""Fair, private synthetic tables: FairDiffuseVQVAE and RCC-GAN."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synthcity_fairvq.openmp import avoid_worker_threads

if TYPE_CHECKING:
    from synthcity_fairvq.evaluation import evaluate
    from synthcity_fairvq.synthesizer import RCCGAN, FairDiffuseVQVAE, load

__all__ = ["RCCGAN", "FairDiffuseVQVAE", "evaluate", "load"]

avoid_worker_threads()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fairvq --help` does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'evaluation' if name == 'evaluate' else 'synthesizer'}"), name)
