"""Keeping text from running as a formula when a spreadsheet opens a CSV file."""

from __future__ import annotations

import re

# Text that already has apostrophes gets one more, so that `unguard` can undo exactly what `guard` did.
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")
# Bare dashes, and signed numbers with any unit: a spreadsheet runs nothing there, and an apostrophe would spoil them.
_HARMLESS = re.compile(r"\s*([+-]+|[+-][$€£¥₹₩]?[\d.,]+([eE][+-]?\d+)?([^\W\d]|[ \xa0%°/$€£¥])*)\s*")


def _needs_guard(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)


def guard(text: str) -> str:
    return f"'{text}" if _needs_guard(text) else text


def unguard(text: str) -> str:
    if quoted := re.fullmatch(r'="([^"]*)"', text):  # how exports keep a spreadsheet from dropping leading zeros
        return quoted[1]
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
