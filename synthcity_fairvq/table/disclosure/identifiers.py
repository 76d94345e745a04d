"""Which columns identify people, and so get surrogates."""

from __future__ import annotations

import re

import numpy as np

from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import FEW_VALUES
from synthcity_fairvq.table.types import MOST_STRAY_TEXT, SURROGATE_ROLES, Profile, Scale, whole_numbers

_PERSON = (
    "(customer|cust|client|patient|user|member|employee|emp|person|student|subject|participant|respondent|applicant"
    "|borrower|passenger|driver|owner|account|household|contact)"
)
_PERSONAL_ID = re.compile(rf"^(id|pid|uid)$|\b(ssn|mrn|iban|passport|{_PERSON} ?(id|key|no|nr|num|number|code))$")
_PERSON_ALONE = re.compile(rf"^{_PERSON}$")
_PHONE = re.compile(r"\b(phone|telephone|mobile|fax)( no| number)?$")
_SERIAL = re.compile(r"\b(no|nr|number|index)$|^unnamed 0$")
_PERSONAL_NAME = re.compile(rf"\b(first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name$")
_TWO_NAMES = re.compile(r"[A-Z][a-z]+,? [A-Z].+")
_MEASUREMENT = re.compile(r"\W{0,2}[\d,]*\.\d+\)?|(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})( [\d:]+)?")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_KEY = re.compile(r"\b(id|key|uuid|guid)$|^id\b")
_CODE = re.compile(r"\b(code|zip|zipcode|postcode|postal)$")


def is_named_as_id(profile: Profile) -> bool:
    return any(pattern.search(profile.words) for pattern in (_PERSONAL_ID, _PERSON_ALONE, _KEY))


def is_named_as_code(profile: Profile) -> bool:
    return bool(_CODE.search(profile.words))


def holds_emails(profile: Profile) -> bool:
    return profile.share_matching(_EMAIL) > 0.5


def holds_names(profile: Profile) -> bool:
    if profile.kind != "string":
        return False
    if profile.words == "name":
        return profile.is_mostly_rare or len(profile.values) > FEW_VALUES or profile.share_matching(_TWO_NAMES) > 0.8
    return bool(_PERSONAL_NAME.search(profile.words))


def may_name_people(profile: Profile, role: Role) -> bool:
    """Whether the column looks like an identifier that repeats, and so like an `entity` that was not declared."""
    if profile.distinct_share >= 0.95:
        return False
    if role == "category" and len(profile.values) > FEW_VALUES:
        return is_named_as_id(profile) or profile.share_matching(r"[A-Za-z]+[-_]?\d{3,}|\d{7,}") > 0.8
    return role in SURROGATE_ROLES and is_named_as_id(profile)


def surrogate_role(profile: Profile, scale: Scale | None) -> Role | None:
    words, many = profile.words, len(profile.values) > FEW_VALUES or profile.is_mostly_rare
    personal = (_PERSONAL_ID.search(words) and len(profile.values) > 2) or (_PHONE.search(words) and many)
    if scale is not None:
        whole = whole_numbers(profile, scale)
        return "identifier" if whole is not None and (personal or _is_key(profile, whole)) else None
    if profile.kind == "boolean":
        return None
    if holds_emails(profile) or holds_names(profile):
        return "text"
    short_list = len(profile.values) <= FEW_VALUES and profile.common.any()
    if personal or (profile.is_mostly_rare and not short_list) or (many and _PERSON_ALONE.search(words)):
        if not (personal or is_named_as_id(profile) or is_named_as_code(profile)):
            _refuse_misspelt_measurements(profile)
        coded = personal or is_named_as_id(profile) or profile.share_matching(r"(?=.*\d)\S+( \S+)?|[A-Z-]+") > 0.8
        return "identifier" if coded else "text"
    return None


def _refuse_misspelt_measurements(profile: Profile) -> None:
    """Surrogates in place of amounts or dates would look like data, and be nonsense."""
    if profile.share_matching(_MEASUREMENT) > 0.5:
        raise ValueError(
            f"Column {profile.name!r} holds mostly numbers or dates, but over {MOST_STRAY_TEXT:.0%} of its cells are "
            "spelled in other ways. Correct or empty those cells, or give it the role 'identifier' with roles=."
        )


def _is_key(profile: Profile, whole: np.ndarray) -> bool:
    if not profile.is_mostly_rare:
        return False
    if _KEY.search(profile.words) or _are_long_codes(profile, whole):
        return True
    if _SERIAL.search(profile.words):
        return profile.distinct_share > 0.95
    if profile.distinct_share < 1 or not _step_by_one(whole):
        return False
    # Measurements this dense would coincide about ten times by chance.
    low, high = np.quantile(whole, [0.25, 0.75])
    return bool(len(whole) ** 2 / 2 > 10 * 2 * (high - low))


def _step_by_one(whole: np.ndarray) -> bool:
    return bool(np.abs(whole).max() <= 2**53 and np.gcd.reduce((whole - whole[0]).astype(np.int64)) == 1)


def _are_long_codes(profile: Profile, whole: np.ndarray) -> bool:
    """Integers too long for a float are codes. So are long ones of one width, unless they are Unix times."""
    if profile.kind == "integer" and np.abs(whole).max() > 2**53:
        return True
    if not _step_by_one(whole):
        return False
    least, most = (str(int(number)) for number in (whole.min(), whole.max()))
    is_time = len(most) in (10, 13, 16) and most[0] == "1"
    return len(least) == len(most) >= (7 if profile.kind == "string" else 9) and least[0] != "-" and not is_time
