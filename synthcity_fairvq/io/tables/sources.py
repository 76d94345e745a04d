"""From a path to a table's bytes, and from bytes to text."""

from __future__ import annotations

import codecs
import gzip
import io
import sys
import zipfile
from pathlib import Path, PurePath

from synthcity_fairvq.common import notify
from synthcity_fairvq.io.tables.formats import FORMATS, WRITTEN, is_gzip, opening, suffix_of

STDIN = Path("-")


def table_name(path: Path) -> PurePath:
    """The name whose suffix says the format: the file's own, or that of the table in an archive."""
    if path == STDIN:
        return PurePath("stdin.csv")
    if path.is_dir():
        return PurePath(f"{path.resolve().stem}.parquet")
    name = PurePath(_member(path) if _is_zip(path) else path.stem if is_gzip(path) else path.name)
    if suffix_of(name) not in FORMATS:
        raise ValueError(f"Its name does not say its format, as {', '.join(FORMATS)} and .zip do.")
    return name


def output_name(path: Path) -> PurePath:
    """The table's name, with the nearest suffix that can be written."""
    try:
        name = table_name(path)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from error
    nearest = {"Excel": ".xlsx", "JSON Lines": ".jsonl"}.get(FORMATS[suffix_of(name)], ".csv")
    return name if suffix_of(name) in WRITTEN else name.with_suffix(nearest)


def read_bytes(path: Path) -> bytes:
    if path == STDIN:
        data = sys.stdin.buffer.read()
    elif _is_zip(path):
        member = _member(path)
        with opening("a zip"), zipfile.ZipFile(path) as archive:
            data = archive.read(member)
    else:
        data = path.read_bytes()
    if is_gzip(path):
        with opening("a gzip"):
            data = gzip.decompress(data)
    if not data:
        raise ValueError("It is empty.")
    return data


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _member(path: Path) -> str:
    with opening("a zip"), zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not PurePath(name).name.startswith(".")]  # macOS adds those
    tables = [name for name in names if PurePath(name).suffix.lower() in FORMATS]
    tables = [name for name in tables if not name.lower().endswith(".txt")] or tables  # a table and its read-me
    if len(tables) != 1:
        raise ValueError(f"It holds {len(tables)} tables, not one. Unpack the one to read.")
    return tables[0]


def read_lines(data: bytes, encoding: str | None) -> tuple[list[str], str]:
    """The lines with their ends, and the encoding that writes them back, byte-order mark included."""
    codec = codecs.lookup(encoding or _detected(data)).name
    if codec == "ascii" or (codec == "utf-8" and data.startswith(codecs.BOM_UTF8)):
        codec = "utf-8" if codec == "ascii" else "utf-8-sig"
    try:
        lines = io.TextIOWrapper(io.BytesIO(data), codec, newline="").readlines()
    except UnicodeError:
        raise ValueError(
            f"It is not {codec} text. Pass --encoding: spreadsheets often write cp1252 or utf-16."
        ) from None
    if not (encoding or codec.startswith("utf")):
        notify(f"Took the text to be {codec}. If letters come out wrong, pass --encoding.")
    # Fixed-width exports pad with NUL, and joined files have a byte-order mark at each seam.
    return [line.replace("\0", "").lstrip("\ufeff") for line in lines], codec


def _detected(data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(data, encoding_era=era, max_bytes=len(data), prefer_superset=False)["encoding"] or "utf-8"
