"""Fresh identifiers. They count through a range that no source value lies in, so no source value need be kept."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, Any
from uuid import UUID

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Indices, Mask

KEY_BLOCK = 10**9
"""A call that starts at a multiple of this has the rows up to the next multiple to itself."""

ROOMY = 10**7
"""With this many text keys free, blocks share them and keep the format. With fewer, later keys grow longer."""

LONGEST_KEY = 1_000_000

_NETWORKS = {"ipv4": IPv4Address("240.0.0.1"), "ipv6": IPv6Address("2001:db8::1")}
_GOLDEN = 0x9E3779B97F4A7C15
_ALPHABETS = (
    *(string.digits, string.ascii_uppercase, string.ascii_lowercase),
    *(string.digits + letters for letters in ("abcdef", "ABCDEF", string.ascii_uppercase, string.ascii_lowercase)),
    string.digits + string.ascii_letters,
)
_UUID_MARKS = (14, 19)  # its version and variant
_ALPHANUMERIC = re.compile("[0-9A-Za-z]")


def _free_range(taken: np.ndarray, low: int, high: int) -> tuple[int, int]:
    """The start and size of the widest range without a `taken` number, or a size of 0 if it is too narrow.

    Its ends are round, and hundreds of places or more from any key, so that they point to none.
    """
    edges = np.array([low - 1, *np.sort(taken).tolist(), high + 1], dtype=object)
    at = int(np.diff(edges).argmax())
    below, above = int(edges[at]), int(edges[at + 1])
    unit = 10 ** max(2, min(len(str(above - below)), len(str(abs(below) or above))) - 2)
    start = low if below < low else (below // unit + 2) * unit
    end = high + 1 if above > high else (above // unit - 1) * unit
    return start, min(max(end - start, 0), 2**62)


def _slots(first_row: int, count: int, size: int) -> Indices:
    """Places from 0 to `size` for consecutive rows. Blocks that lie past the end start far from one another."""
    block, within = divmod(first_row, KEY_BLOCK)
    start = block * KEY_BLOCK if (block + 1) * KEY_BLOCK <= size else (block * _GOLDEN % 2**64 * size) >> 64
    return ((start + within) % size + np.arange(count, dtype=np.int64)) % size


@stored("Serials")
@dataclass(frozen=True)
class Serials:
    """Whole numbers from `start`, of which `size` are free. `form` is "number", "text", "ipv4" or "ipv6".

    Attributes:
        lead: The start and size of a small free range of the source's width, for the first rows, if `start` is wider.
    """

    start: int
    size: int
    unique: bool
    form: str
    lead: tuple[int, int] = (0, 0)

    @classmethod
    def fit(cls, taken: np.ndarray, *, unique: bool, form: str = "number") -> Serials:
        """Keys of the source's width where it has room, and else as few digits more as will do."""
        if taken.dtype.kind in "iu":
            least, most = int(np.iinfo(taken.dtype).min), min(int(np.iinfo(taken.dtype).max), 2**63 - 1)
        else:
            least, most = 0, 2 ** (np.finfo(taken.dtype).nmant + 1)
        taken = taken[(taken >= least) & (taken <= most)].astype(np.int64)
        width = len(str(int(taken.max(initial=0))))
        same = _free_range(taken[taken >= 10 ** (width - 1)], 10 ** (width - 1), min(10**width - 1, most))
        if same[1] >= ROOMY:
            return cls(*same, unique, form)
        start, size = _free_range(taken, 0, min(max(10 ** (width + 1), KEY_BLOCK) - 1, most))
        if size >= ROOMY:
            return cls(start, size, unique, form, same if sum(same) <= start and same[1] >= len(taken) else (0, 0))
        if most < ROOMY and taken.min(initial=0) >= 0 and most - taken.max(initial=0) < most // 2 and least < 0:
            return cls(least, -least, unique, form)  # a narrow type whose positive half is in use
        return cls(*_free_range(taken, least if taken.max(initial=0) > most // 2 else 0, most), unique, form)

    @classmethod
    def of_addresses(cls, version: int) -> Serials:
        """In 240.0.0.0/4 and in 2001:db8::/32, which no real machine has."""
        return cls(0, 2**28 - 1 if version == 4 else 2**62, False, f"ipv{version}")

    def draw(self, first_row: int, count: int, rng: np.random.Generator) -> np.ndarray:
        needed = first_row % KEY_BLOCK + count if self.unique else 1
        if needed > self.size:
            raise OverflowError(f"its type has room for {self.size:,} fresh keys, and {needed:,} are needed")
        keys, n_leading = self.start + _slots(first_row, count, self.size), max(self.lead[1] - first_row, 0)
        keys[:n_leading] = self.lead[0] + first_row % KEY_BLOCK + np.arange(min(n_leading, count), dtype=np.int64)
        if self.form in _NETWORKS:
            return np.array([str(_NETWORKS[self.form] + key) for key in keys.tolist()], dtype=object)
        return keys.astype(str).astype(object) if self.form == "text" else keys

    def clashes(self, values: pd.Series) -> Mask:
        numbers = pd.to_numeric(values, errors="coerce")
        inside = (numbers >= self.start) & ((numbers < self.start + self.size) | (numbers == numbers.max()))
        inside |= numbers.between(self.lead[0], sum(self.lead) - 1)
        return inside.to_numpy(dtype=bool, na_value=False) & (self.form not in _NETWORKS)

    def avoiding(self, values: pd.Series) -> Serials:
        taken = pd.to_numeric(values[self.clashes(values)]).to_numpy(dtype=np.int64)
        lead = (0, 0) if (taken < self.start).any() else self.lead
        taken, end = taken[taken >= self.start], self.start + self.size
        start, size = _free_range(taken[taken < end], self.start, end - 1)
        if len(taken) and size < min(ROOMY, self.size / 100):
            start = 10 ** len(str(int(taken.max())))
            size = 9 * start
        return replace(self, start=start, size=size, lead=lead)


@stored("Pattern")
@dataclass(frozen=True)
class Pattern:
    """Text keys in the source's commonest format, such as 0000-AAAAA.

    Attributes:
        alphabets: The characters that each position may hold.
        start, size: The free range of the number that the last positions spell. Earlier positions are random.
        extra: How many digits make a key longer than any in the source, for when that range runs out.
        span: How many keys there are with such digits in front. Seeds start far apart among them.
        form: What a cell is: "string", "bytes" or "uuid".
    """

    alphabets: tuple[str, ...]
    start: int
    size: int
    extra: Annotated[int, Range(1, LONGEST_KEY)]
    span: int
    unique: bool
    form: str

    def __post_init__(self) -> None:
        check_fields(self, "extra")

    @classmethod
    def fit(cls, values: list[Any], min_count: int, *, unique: bool) -> Pattern:
        form = {bytes: "bytes", UUID: "uuid"}.get(type(values[0]), "string") if values else "string"
        texts = _texts(values)
        alphabets = _shared_format(texts[:: len(texts) // 2000 + 1], min_count)
        if set(alphabets) == {string.digits} and not all(map(str.isdigit, texts)):
            alphabets = (*"ID-", *alphabets)  # or a column of text would read back from a file as numbers
        if all(len(alphabet) == 1 for alphabet in alphabets):
            alphabets = (*"ID-", *[string.digits] * 9)
        return cls(alphabets, 0, _counter(alphabets)[1], 1, 1, unique, form).avoiding(pd.Series(values, dtype=object))

    @property
    def _cut(self) -> int:
        """Where a key grows."""
        return next(at for at, alphabet in enumerate(self.alphabets) if len(alphabet) > 1)

    def _grown(self, texts: list[str]) -> Mask:
        """Which `texts` are like a key that has grown."""
        classes = [f"[{re.escape(alphabet)}]" for alphabet in self.alphabets]
        pattern = re.compile("".join([*classes[: self._cut], r"\d+", *classes[self._cut :]]))
        return np.array([len(text) > len(classes) and bool(pattern.fullmatch(text)) for text in texts], dtype=bool)

    def clashes(self, values: pd.Series) -> Mask:
        texts = _texts(values)
        numbers = _spelled_numbers(texts, self.alphabets)
        longer = self._grown(texts) * np.array([len(text) for text in texts], dtype=int)
        return ((numbers >= self.start) & (numbers < self.start + self.size)) | (
            np.arange(len(texts)) == (longer.argmax() if longer.any() else -1)
        )

    def avoiding(self, values: pd.Series) -> Pattern:
        texts = _texts(values[self.clashes(values)])
        numbers, alphabets = _spelled_numbers(texts, self.alphabets), self.alphabets
        start, size = _free_range(numbers[numbers >= 0], self.start, self.start + self.size - 1)
        extra = min(max([self.extra, *(len(text) + 1 - len(alphabets) for text in texts)]), LONGEST_KEY)
        if not size:  # the format is full, so every key is longer than any in the source
            alphabets = (*alphabets[: self._cut], *[string.digits] * extra, *alphabets[self._cut :])
            start, size, extra = 0, _counter(alphabets)[1], 1
        return replace(self, alphabets=alphabets, start=start, size=size, extra=extra, span=max(KEY_BLOCK, self.span))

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
            cut, laps = self._cut, _slots(first_row, count, self.span) // self.size
            for i in range(max(0, self.size - used), count):
                keys[i] = f"{keys[i][:cut]}{laps[i]:0{self.extra}}{keys[i][cut:]}"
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


def _texts(values: Iterable[Any]) -> list[str]:
    return [value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values]


def _spelled_numbers(texts: list[str], alphabets: tuple[str, ...]) -> Indices:
    """The number that the last positions of each text spell, or -1 if the format could not produce it."""
    fits = np.array([len(text) == len(alphabets) for text in texts], dtype=bool)
    points = np.array([text[: len(alphabets)] for text in texts], dtype=f"U{len(alphabets)}").view(np.uint32)
    points, number = points.reshape(len(texts), len(alphabets)), np.zeros(len(texts), dtype=np.int64)
    for at in range(_counter(alphabets)[0], len(alphabets)):
        matches = points[:, at, None] == _points(alphabets[at])
        number, fits = number * len(alphabets[at]) + matches.argmax(1), fits & matches.any(1)
    return np.where(fits, number, -1)
