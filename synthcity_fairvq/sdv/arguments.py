"""The constructor arguments of CTGANSynthesizer. Those that we spell alike need no counterpart."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from synthcity_fairvq.options import translate

SPELT_ALIKE = ("batch_size", "verbose", "epochs")
_IGNORED = """
    embedding_dim generator_dim discriminator_dim generator_decay discriminator_lr discriminator_decay
    discriminator_steps log_frequency pac enforce_min_max_values enforce_rounding
"""
_COUNTERPARTS = {"generator_lr": "lr", "enable_gpu": "device", **dict.fromkeys(_IGNORED.split())}


def from_ctgan(arguments: Mapping[str, Any]) -> tuple[Any, Any]:
    """The options of the model, and those of its fit."""
    device = {"enable_gpu": None if arguments["enable_gpu"] else "cpu"} if "enable_gpu" in arguments else {}
    return translate({**arguments, **device}, _COUNTERPARTS)
