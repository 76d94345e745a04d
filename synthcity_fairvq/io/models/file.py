"""The model file: safetensors, whose header holds the format's version, the tree as JSON, and a checksum."""

from __future__ import annotations

import hashlib
import io
import json
import os
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from synthcity_fairvq.common import replacing
from synthcity_fairvq.io.models.tree import build, pack, rewritten, unpack
from synthcity_fairvq.io.models.version1 import from_version_1

FORMAT = "synthcity_fairvq"
MIGRATIONS = (from_version_1,)
"""Each turns a node of one version into the form of the next."""

VERSION = len(MIGRATIONS) + 1
LONGEST_HEADER = 100_000_000  # safetensors' own limit

_SYMPTOMS = (
    SafetensorError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def to_bytes(tree: Any, version: int = VERSION) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    text = json.dumps(pack(tree, arrays))
    header = {"format": FORMAT, "version": str(version), "tree": text, "sha256": _checksum(text, arrays)}
    data = safetensors.numpy.save(arrays, metadata=header)
    # safetensors writes its header in a random order, and equal models should give equal files.
    end = 8 + int.from_bytes(data[:8], "little")
    ordered = json.dumps(json.loads(data[8:end]), sort_keys=True, separators=(",", ":")).encode()
    ordered += b" " * (-len(ordered) % 8)
    return len(ordered).to_bytes(8, "little") + ordered + data[end:]


def from_bytes(data: bytes) -> Any:
    """The modules that define the tree's classes must have been imported."""
    return _read(io.BytesIO(data), "The model in this pickle")


def write_model(tree: Any, path: str | os.PathLike[str]) -> None:
    """Save `tree`, replacing `path` only once the new file is whole."""
    with replacing(path) as scratch:
        scratch.write_bytes(to_bytes(tree))


def read_model(path: str | os.PathLike[str]) -> Any:
    with Path(path).open("rb") as file:
        return _read(file, os.fspath(path))


@contextmanager
def refusing_damage(source: object) -> Iterator[None]:
    """Whatever goes wrong while a model is rebuilt, the cause is the file."""
    try:
        yield
    except _SYMPTOMS as error:
        cause = textwrap.shorten(str(error), 200)
        raise ValueError(f"{source} is not a {FORMAT} model, or is cut short or damaged ({cause}).") from error


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _read(file: BinaryIO, source: str) -> Any:
    with refusing_damage(source):
        size = int.from_bytes(file.read(8), "little")
        if not 0 < size <= LONGEST_HEADER:
            raise ValueError("it has no safetensors header")
        header = json.loads(file.read(size)).get("__metadata__", {})
        if header.get("format") != FORMAT:
            raise ValueError("it is a safetensors file of another program")
        version = int(header["version"])
    if version > VERSION:
        raise ValueError(
            f"{source} has format version {version}, and this release reads up to {VERSION}. "
            f"Upgrade {FORMAT} to open it."
        )
    with refusing_damage(source):
        file.seek(0)
        arrays = safetensors.numpy.load(file.read())
        # Version 1 had no checksum.
        if (version != 1 or "sha256" in header) and header["sha256"] != _checksum(header["tree"], arrays):
            raise ValueError("its checksum does not match")
        tree = unpack(json.loads(header["tree"]), arrays)
        for migration in MIGRATIONS[version - 1 :]:
            tree = rewritten(tree, migration)
        return rewritten(tree, build)
