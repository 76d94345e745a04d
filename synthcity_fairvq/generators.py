"""Pickles of format version 1 name this module first, so it is where they can be told what they need."""

from __future__ import annotations


def __getattr__(name: str) -> None:
    if name not in ("FairDiffuseVQVAE", "RCCGAN"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    raise ImportError(
        "This pickle was saved by synthcity_fairvq 0.1. Run `fairvq upgrade FILE` on it once, and load it again. "
        f"In code, import {name} from synthcity_fairvq."
    )
