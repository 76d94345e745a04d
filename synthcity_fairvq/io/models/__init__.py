"""The saved form of a model, and the migrations that keep older files opening."""

from synthcity_fairvq.io.models.file import from_bytes, read_model, refusing_damage, to_bytes, write_model
from synthcity_fairvq.io.models.pickles import upgraded
from synthcity_fairvq.io.models.tree import pack, stored, unpack

__all__ = [
    "from_bytes",
    "pack",
    "read_model",
    "refusing_damage",
    "stored",
    "to_bytes",
    "unpack",
    "upgraded",
    "write_model",
]
