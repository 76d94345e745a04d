"""What a column's name suggests, for the cases in which values of two kinds look alike."""

from __future__ import annotations

import re

from synthcity_fairvq.table.types import Profile

_PERSON = (
    "(customer|cust|client|patient|user|member|employee|emp|person|student|subject|participant|respondent|applicant"
    "|borrower|doctor|nurse|staff|worker|passenger|driver|owner|household|contact)"
)
_THING = (
    "(product|item|sku|article|model|brand|category|store|shop|branch|site|station|school|company|department"
    "|course|drug|sensor|device|machine)"
)
_PLACE = "(town|city|county|state|region|country|zip|zipcode|postal|postcode)"
_SUFFIX = "(id|key|no|nr|num|number|code|name)"
_IMPERSONAL = (
    "(grade|band|level|step|tier|scale|rank|class|job|position|role|title|occupation|plan|type|group|team|unit|ward"
    "|office|depot|warehouse|room|hotel|building|property|location|zone|area|district|tract|route|flight|vehicle|order"
    "|invoice|batch|lot|part|stock|project|campaign|event|movie|book|year|quarter|month|week|day)"
)
_HINTS = {
    "person's key": rf"^(pid|uid|{_PERSON})$|\b(ssn|mrn|iban|passport|{_PERSON} ?(id|key|no|nr|num|number|code))$",
    "person's name": rf"\b(first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name$",
    "name": r"name$",
    "thing": rf"\b{_THING} ?(id|key|no|nr|num|number|code|name)?$",
    "place": rf"\b{_PLACE} ?(id|key|no|nr|num|number|code|name|4)?$|^{_PLACE} of ",
    "of a thing": rf"\b({_THING}|{_PLACE})\b",
    "nobody": rf"\b({_THING}|{_PLACE}|{_IMPERSONAL}) ?{_SUFFIX}?$",
    "personal": (
        r"^(?!.*\b(mean|median|average|avg|min|minimum|max|maximum)\b).*"
        r"(salar|gehalt|lohn|sueldo|stipend|stundensatz|\b(wages?|pay|income|earnings|bonus|commission|compensation"
        r"|remuneration|pension|hourly|tenure|seniority|hired?|age|dob|born|birth\w*)\b)"
    ),
    "price": r"price|preis|\b(prix|precio|prezzo|preco|prijs|pris|cena|costs?|msrp)\b",
    "extent": r"\b(area|capacity|population|distance|length|width|volume|lat|latitude|lon|lng|longitude)\b",
    "code": r"\bcode$",
    "key": r"\b(id|key|uuid|guid|no|nr|number)$|^id\b|^index$|^unnamed 0$",
    "long number": r"\b(tel|phone|telephone|mobile|fax|account)( no| number)?$",
    "postal": r"\b(zip|post)",
    "age": r"^age$",
    "birth": r"\b(birth|born|dob)",
}


def hints_at(profile: Profile, hint: str) -> bool:
    return bool(re.search(_HINTS[hint], profile.words))


def names_no_person(profile: Profile) -> bool:
    return hints_at(profile, "thing") or hints_at(profile, "place")


def person_words(profile: Profile) -> set[str]:
    """The words of the name that say what kind of person: "driver" for driver_id."""
    return {word for word in profile.words.split() if re.fullmatch(_PERSON, word)}


def noun_of(profile: Profile) -> set[str]:
    """What a key is named after, if anything: "rep" for sales_rep_id."""
    return set([word for word in profile.words.split() if not re.fullmatch(rf"{_SUFFIX}|\d+", word)][-1:])


def names_a_key(profile: Profile) -> bool:
    return hints_at(profile, "key") or hints_at(profile, "person's key")
