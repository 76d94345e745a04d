"""What a column's name suggests. A hint only tips a case that the values leave open."""

from __future__ import annotations

import re

from synthcity_fairvq.table.types import Profile

_PERSON = (
    "(customer|cust|client|patient|user|member|employee|emp|person|student|subject|participant|respondent|applicant"
    "|borrower|passenger|driver|owner|account|household|contact)"
)
_THING = (
    "(product|item|sku|article|part|model|brand|category|store|shop|branch|site|station|school|company|department"
    "|course|drug|town|city|county|state|region|country|zip|zipcode|postal|postcode)"
)
_HINTS = {
    "person's key": rf"^(pid|uid|{_PERSON})$|\b(ssn|mrn|iban|passport|{_PERSON} ?(id|key|no|nr|num|number|code))$",
    "person's name": rf"^name$|\b(first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name$",
    "name": r"name$",
    "thing": rf"\b{_THING} ?(id|key|no|nr|num|number|code|name)?$",
    "key": r"\b(id|key|uuid|guid|no|nr|number|index)$|^id\b|^unnamed 0$",
    "telephone": r"\b(tel|phone|telephone|mobile|fax)( no| number)?$",
    "age": r"^age$",
    "birth": r"\b(birth|born|dob)",
}


def hints_at(profile: Profile, hint: str) -> bool:
    return bool(re.search(_HINTS[hint], profile.words))
