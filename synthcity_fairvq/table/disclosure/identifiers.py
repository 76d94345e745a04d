"""Which columns identify people or records, and so get surrogates."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from stdnum import ean
from stdnum.util import get_number_modules

from synthcity_fairvq.table.disclosure.hints import hints_at, names_a_key, names_no_person
from synthcity_fairvq.table.disclosure.names import full_names, is_placeholder, name_part
from synthcity_fairvq.table.rows import FEW_VALUES, Mask
from synthcity_fairvq.table.types import Dates, Profile, Scale, find_scale, split_role, spread, whole_numbers

Kind: TypeAlias = Literal[
    "name", "given name", "surname", "e-mail address", "network address", "long number", "key", "free text"
]
"""A long number is a telephone, account, card or national number: their digits do not tell them apart."""

REASONS: dict[Kind, str] = {
    "name": "it holds people's names",
    "given name": "it holds given names",
    "surname": "it holds surnames",
    "e-mail address": "it holds e-mail addresses",
    "network address": "it holds network addresses",
    "long number": "it holds telephone, account or national numbers",
    "key": "its values are keys",
    "free text": "it is text that few people share",
}
WORDED: tuple[Kind, ...] = ("name", "given name", "surname", "e-mail address", "free text")

NEARLY_ALL = 0.9

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_HARDWARE_ADDRESS = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2}", re.IGNORECASE)
# Eight digits or more in three groups or more, ten in two, or seven that start with + or 0 or a country's letters.
_GROUPED_DIGITS = re.compile(
    r"(?=(\D*\d){8})\+?\(?\d+\)?([-./ ]{1,3}\(?\d+\)?){2,}( ?(x|ext\.?) ?\d+)?"
    r"|(?=(\D*\d){7})(\+|\(|0|[A-Z]{2} ?)[\d()\-/ ]+[A-Z]?( ?x\d+)?"
    r"|(?=(\D*\d){10})\d+([- ]\d+|(-\d+)?x\d+)|[A-Z]{2}\d\d( ?[A-Z\d]){11,30}"
)
_AMOUNT_OR_DATE = re.compile(
    r"\d{1,3}([ .]\d{3})+|(\d\d?[-./]\d\d?[-./](19|20)?\d\d|(19|20)\d\d[-./]\d\d?[-./]\d\d?)( .*)?"
    r"|\d+\.\d(\.\d+)+"  # versions
    r"|(0|\d*0[01]) ?- ?\d*(00|99)|[A-Z]{0,2} ?20\d\d-?20\d\d|\d\d[.:]\d\d ?- ?\d\d[.:]\d\d"  # bands, years and shifts
)
_PACKED_TIME = re.compile(r"1(\d{3}){3,6}|(19|20)\d\d[01]\d[0-3]\d(\d\d)+")
_MEASUREMENT = re.compile(r"\W{0,2}[\d,]*\.\d+\)?|(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})( [\d:]+)?")
_FORMATTED_KEY = re.compile(r"[A-Za-z]+[-_/#]?\d{3,}([-_/]?[A-Za-z\d]+)?|\d+(-\d+)*-[A-Za-z]+|\d+-\d+-\d+")


def identifier_kind(profile: Profile, personal: Kind | None, declared: str | None, *, is_key: bool) -> Kind | None:
    """Whether a column gets surrogates, and of what kind. `is_key` says that it is the people's serial number."""
    role = split_role(declared)[0]
    if role == "text":
        return personal if personal in WORDED else "free text"
    if role == "identifier":
        return personal or "key"
    if role is not None or profile.values.empty or profile.kind == "boolean":
        return None
    if personal:
        return personal
    scale = find_scale(profile, None)
    labels_people = is_key or (is_named_for_people(profile) and len(profile.values) > FEW_VALUES)
    return "key" if labels_people or is_record_key(profile, scale) else None


def is_named_for_people(profile: Profile) -> bool:
    """Whether a column is named as a person's ID, and its values could be one."""
    if not hints_at(profile, "person's key") or len(profile.values) < 10:
        return False
    if profile.kind == "string":
        return profile.share_matching(r"\S*\d\S*") > 0.5 or personal_kind(profile) is not None
    return profile.words.endswith(("id", "ssn", "mrn")) or (" " in profile.words and len(profile.values) > FEW_VALUES)


def some_texts(profile: Profile) -> list[str]:
    """A sample of the distinct values, as short texts."""
    values = [value.decode("latin-1") if isinstance(value, bytes) else value for value in spread(profile.values)]
    return [str(value).strip().removesuffix(".0")[:300] for value in values if not is_placeholder(value)]


def _share(texts: Sequence[str], test: Callable[[str], Any]) -> float:
    return sum(bool(test(text)) for text in texts) / max(1, len(texts))


def is_ip_address(text: str) -> bool:
    try:
        return bool(ipaddress.ip_interface(re.sub(r"(?<=\.\d)(\d*):\d+$", r"\1", text)))
    except ValueError:
        return False


def _is_network_address(text: str) -> bool:
    is_version = re.fullmatch(r"\d(\.[12]?\d){3}", text)
    return (is_ip_address(text) and not is_version) or bool(_HARDWARE_ADDRESS.fullmatch(text))


def personal_labels(profile: Profile) -> Mask:
    """Which common labels identify somebody, in a column that is mostly other things: a person among firms."""
    texts = profile.values[profile.common].astype(object).map(lambda value: value if isinstance(value, str) else "")
    texts = texts.reset_index(drop=True)
    dialled = texts.map(lambda text: sum(map(str.isdigit, text)) >= 9 and _is_grouped_number(text)).astype(bool)
    found = texts.map(lambda text: bool(_EMAIL.search(text)) or _is_network_address(text)).astype(bool)
    # One name or long number among many labels is more likely a brand or a code.
    for more in () if names_no_person(profile) else (dialled, pd.Series(full_names(texts.tolist()), dtype=bool)):
        found |= more & (more.sum() >= max(2, 0.15 * len(more)))
    personal = np.zeros(len(profile.values), dtype=bool)
    personal[profile.common] = found
    return personal


def personal_kind(profile: Profile) -> Kind | None:
    """The kind of direct identifier that a column's values show it to be, however many rows share each."""
    if profile.kind not in ("string", "bytes", "integer", "floating", "mixed", "mixed-integer", "decimal"):
        return None
    texts = some_texts(profile)
    if _share(texts, _EMAIL.search) > 0.5:
        return "e-mail address"
    if _share(texts, _is_network_address) > 0.5:
        return "network address"
    if not (hints_at(profile, "thing") or hints_at(profile, "postal")) and _are_long_numbers(profile, texts):
        return "long number"
    return name_part(profile)


def _are_long_numbers(profile: Profile, texts: list[str]) -> bool:
    is_long = _share(texts, lambda text: sum(map(str.isdigit, text)) >= 7) > 0.5
    if not is_long or profile.share_matching(r"-?\d+\.\d*[1-9]\d*") > 0.5 or _are_dates(profile):
        return False
    if are_barcodes(texts):
        return False
    if _share(texts, _is_grouped_number) > 0.5:
        return True
    # Other digits are amounts or times unless something shows otherwise, as a measure taken for a key is destroyed.
    digits = [text.replace(" ", "") for text in texts if text.replace(" ", "").isdecimal()]
    if len(digits) < NEARLY_ALL * len(texts):
        return _have_check_digits(texts[:30])
    if _share(digits, lambda text: text.endswith("00")) > 0.5:
        return False
    if any(hints_at(profile, hint) for hint in ("long number", "person's key")):
        return True
    width, count = Counter(map(len, digits)).most_common(1)[0]
    if width < 8 or hints_at(profile, "code"):
        return False
    is_time = all(map(_PACKED_TIME.fullmatch, digits))
    in_form = count >= NEARLY_ALL * len(digits) and (width >= 12 or np.median(profile.rows) > 1) and not is_time
    return bool(in_form) or _have_check_digits(digits[:30])


def are_barcodes(texts: Sequence[str]) -> bool:
    return len(texts) > 2 and _share(texts, ean.is_valid) > NEARLY_ALL


def _is_grouped_number(text: str) -> bool:
    in_form = _GROUPED_DIGITS.fullmatch(text) or re.fullmatch(r"0\d{9,}", text)
    return bool(in_form) and not _AMOUNT_OR_DATE.fullmatch(text)


def _are_dates(profile: Profile) -> bool:
    return isinstance(find_scale(profile, None), Dates)


def _have_check_digits(texts: list[str]) -> bool:
    """Whether a scheme that python-stdnum knows accepts the numbers, and not the same with another last digit."""
    altered = [re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 1) % 10), text) for text in texts]
    return len(texts) >= 10 and any(
        all(map(scheme.is_valid, texts[:3])) and _share(texts, scheme.is_valid) - _share(altered, scheme.is_valid) > 0.7
        for scheme in get_number_modules()
    )


def is_formatted_key(profile: Profile) -> bool:
    """Whether the values are serial numbers in a fixed form, such as ORD-1042."""
    texts = some_texts(profile) if profile.kind == "string" else []
    keys = [text for text in texts if _FORMATTED_KEY.fullmatch(text) and not _AMOUNT_OR_DATE.fullmatch(text)]
    return len(keys) > NEARLY_ALL * len(texts) and not _are_dates(profile)


def is_record_key(profile: Profile, scale: Scale | None) -> bool:
    """Whether a column that no one shares numbers its rows, and measures nothing."""
    if not profile.is_mostly_rare or len(profile.values) < 10:
        return False
    named = names_a_key(profile)
    if profile.distinct_share < (0.5 if named else NEARLY_ALL):
        return False
    if scale is None or is_formatted_key(profile):
        return named or is_formatted_key(profile)
    if (whole := whole_numbers(profile, scale)) is None:
        return False
    if named:
        return profile.distinct_share > NEARLY_ALL or not re.search(r"\b(no|nr|number)$", profile.words)
    if profile.distinct_share < 1 or np.abs(whole).max() > 2**53 or np.gcd.reduce(np.diff(whole).astype(np.int64)) != 1:
        return False
    # Measurements this dense would coincide about ten times by chance.
    low, high = np.quantile(whole, [0.25, 0.75])
    return bool(len(whole) ** 2 / 2 > 10 * 2 * (high - low))


def unshared_kind(profile: Profile) -> Kind | None:
    """What stands in for labels that are nearly all different, and of which none could be shown."""
    if profile.values.empty or find_scale(profile, None) is not None:
        return None
    if any(not is_placeholder(value) for value in profile.values[profile.common]):
        return None
    filled = profile.rows[[not is_placeholder(value) for value in profile.values]]
    if len(filled) < 10 or profile.kind not in ("string", "bytes", "mixed", "mixed-integer", "unknown-array"):
        return None
    coded = _share(some_texts(profile), re.compile(r"(?=.*\d)\S+( \S+)?|[A-Z-]+").fullmatch) > 0.8
    if not coded:
        return "free text"
    if not hints_at(profile, "key") and _share(some_texts(profile), _MEASUREMENT.fullmatch) > 0.5:
        # Surrogates in place of amounts or dates would look like data, and be nonsense.
        raise ValueError(
            f"Column {profile.name!r} holds mostly numbers or dates, but too many of its cells are spelled in other "
            "ways. Correct or empty those cells, or give it the role 'identifier' with roles=."
        )
    owners = profile.distinct_share > NEARLY_ALL or len(filled) > NEARLY_ALL * filled.sum() or hints_at(profile, "key")
    return "key" if owners and not names_no_person(profile) else None
