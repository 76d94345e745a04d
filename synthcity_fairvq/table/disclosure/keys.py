"""Fresh identifiers. They count through a range that no source value lies in, so no source value need be kept."""

from __future__ import annotations

import re
import string
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

import numpy as np

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Indices

KEY_BLOCK = 10**9
"""A call that starts at a multiple of this has the rows up to the next multiple to itself."""

ROOMY = 10**7
"""With this many text keys free, blocks share them and keep the format. With fewer, later keys grow longer."""

LONGEST_KEY = 1_000_000

_GOLDEN = 0x9E3779B97F4A7C15
_ALPHABETS = (
    *(string.digits, string.ascii_uppercase, string.ascii_lowercase),
    *(string.digits + letters for letters in ("abcdef", "ABCDEF", string.ascii_uppercase, string.ascii_lowercase)),
    string.digits + string.ascii_letters,
)
_UUID_MARKS = (14, 19)  # its version and variant
_ALPHANUMERIC = re.compile("[0-9A-Za-z]")


def _free_range(taken: np.ndarray, low: int, high: int) -> tuple[int, int]:
    """The start and size of the widest range without a `taken` number, rounded inwards to tell nothing."""
    edges = np.array([low - 1, *np.sort(taken).tolist(), high + 1], dtype=object)
    at = int(np.diff(edges).argmax())
    start, end = int(edges[at]) + 1, int(edges[at + 1])
    unit = 10 ** max(0, len(str(end - start)) - 2)
    start = -(-start // unit) * unit
    return start, min(end // unit * unit - start, 2**62)


def _slots(first_row: int, count: int, size: int) -> Indices:
    """Places from 0 to `size` for consecutive rows. Blocks that lie past the end start far from one another."""
    block, within = divmod(first_row, KEY_BLOCK)
    start = block * KEY_BLOCK if (block + 1) * KEY_BLOCK <= size else (block * _GOLDEN % 2**64 * size) >> 64
    return ((start + within) % size + np.arange(count)) % size


@stored("Serials")
@dataclass(frozen=True)
class Serials:
    """Whole numbers from `start`, of which `size` are free."""

    start: int
    size: int
    unique: bool
    as_text: bool

    @classmethod
    def fit(cls, taken: np.ndarray, *, unique: bool, as_text: bool = False) -> Serials:
        if taken.dtype.kind in "iu":
            low, high = int(np.iinfo(taken.dtype).min), min(int(np.iinfo(taken.dtype).max), 2**63 - 1)
        else:
            low, high = 0, 2 ** (np.finfo(taken.dtype).nmant + 1)
        start = 10 ** len(str(int(max(taken.max(initial=0), 0))))
        if start <= high // 2:
            return cls(start, min(high + 1 - start, 2**62), unique, as_text)
        return cls(*_free_range(taken[(taken >= low) & (taken <= high)].astype(np.int64), low, high), unique, as_text)

    def draw(self, first_row: int, count: int, rng: np.random.Generator) -> np.ndarray:
        needed = first_row % KEY_BLOCK + count if self.unique else 1
        if needed > self.size:
            raise OverflowError(f"its type has room for {self.size:,} fresh keys, and {needed:,} are needed")
        keys = self.start + _slots(first_row, count, self.size)
        return keys.astype(str).astype(object) if self.as_text else keys


@stored("Pattern")
@dataclass(frozen=True)
class Pattern:
    """Text keys in the source's commonest format, such as 0000-AAAAA.

    Attributes:
        alphabets: The characters that each position may hold.
        start, size: The free range of the number that the last positions spell. Earlier positions are random.
        extra: How many digits make a key longer than any in the source.
        form: What a cell is: "string", "bytes" or "uuid".
    """

    alphabets: tuple[str, ...]
    start: int
    size: int
    extra: Annotated[int, Range(1, LONGEST_KEY)]
    unique: bool
    form: str

    def __post_init__(self) -> None:
        check_fields(self, "extra")

    @classmethod
    def fit(cls, values: list[Any], min_count: int, *, unique: bool) -> Pattern:
        form = {bytes: "bytes", UUID: "uuid"}.get(type(values[0]), "string") if values else "string"
        texts = [value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values]
        longest = max(map(len, texts), default=0)
        alphabets = _shared_format(texts[:: len(texts) // 2000 + 1], min_count)
        if set(alphabets) == {string.digits} and not all(map(str.isdigit, texts)):
            alphabets = (*"ID-", *alphabets)  # or a column of text would read back from a file as numbers
        start, size = _free_range(_spelled_numbers(texts, alphabets), 0, _counter(alphabets)[1] - 1)
        if size < 10:
            alphabets = (*"ID-", *[string.digits] * 15)
            start, size = _free_range(_spelled_numbers(texts, alphabets), 0, 10**15 - 1)
        return cls(alphabets, start, size, int(np.clip(longest + 1 - len(alphabets), 1, LONGEST_KEY)), unique, form)

    def draw(self, first_row: int, count: int, rng: np.random.Generator) -> np.ndarray:
        number, counted = self.start + _slots(first_row, count, self.size), _counter(self.alphabets)[0]
        points = np.empty((count, len(self.alphabets)), dtype=np.uint32)
        for at, alphabet in reversed(list(enumerate(self.alphabets))):
            if at >= counted:
                number, digit = np.divmod(number, len(alphabet))
            else:
                digit = rng.integers(len(alphabet), size=count)
            points[:, at] = _points(alphabet)[digit]
        keys = points.view(f"U{len(self.alphabets)}")[:, 0].tolist()
        if self.unique:
            used = first_row % KEY_BLOCK if self.size >= ROOMY else first_row
            cut = next(at for at, alphabet in enumerate(self.alphabets) if len(alphabet) > 1)
            for i in range(max(0, self.size - used), count):
                keys[i] = f"{keys[i][:cut]}{(first_row + i) // self.size:0{self.extra}}{keys[i][cut:]}"
        if self.form != "string":
            keys = [UUID(key) if self.form == "uuid" else key.encode("latin-1") for key in keys]
        return np.array(keys, dtype=object)


def _points(text: str) -> np.ndarray:
    return np.array([ord(character) for character in text], dtype=np.uint32)


def _shared_format(texts: list[str], min_count: int) -> tuple[str, ...]:
    """An alphabet for each position of the commonest shape. Only what `min_count` values share is kept as it is."""
    shapes = [_ALPHANUMERIC.sub("x", text) for text in texts]
    shape, count = Counter(shapes).most_common(1)[0] if shapes else ("", 0)
    if count < min_count:
        return ()
    alike = [text for text, other in zip(texts, shapes, strict=True) if other == shape]
    seen = [set(characters) for characters in zip(*alike, strict=True)]
    is_uuid = len(shape) == 36 and shape.count("-") == 4
    return tuple(_alphabet(found, fixed=is_uuid and at in _UUID_MARKS) for at, found in enumerate(seen))


def _alphabet(found: set[str], *, fixed: bool) -> str:
    """A constant digit, such as a leading zero, still ranges over all digits: the fresh keys need the room."""
    if fixed or (len(found) == 1 and not found <= set(string.digits)):
        return "".join(sorted(found))
    return next(alphabet for alphabet in _ALPHABETS if found <= set(alphabet))


def _counter(alphabets: tuple[str, ...]) -> tuple[int, int]:
    """The first of the last positions that spell a 62-bit number, and how many numbers they can spell."""
    first, total = len(alphabets), 1
    while first and total * len(alphabets[first - 1]) < 2**62:
        first -= 1
        total *= len(alphabets[first])
    return first, total


def _spelled_numbers(texts: list[str], alphabets: tuple[str, ...]) -> Indices:
    """The numbers that the last positions spell, in those `texts` that the format could produce."""
    alike = [text for text in texts if len(text) == len(alphabets)]
    if not (alike and alphabets):
        return np.zeros(0, dtype=np.int64)
    points = np.array(alike, dtype=f"U{len(alphabets)}").view(np.uint32).reshape(len(alike), -1)
    number, fits = np.zeros(len(alike), dtype=np.int64), np.ones(len(alike), dtype=bool)
    for at in range(_counter(alphabets)[0], len(alphabets)):
        matches = points[:, at, None] == _points(alphabets[at])
        number, fits = number * len(alphabets[at]) + matches.argmax(1), fits & matches.any(1)
    return number[fits]
