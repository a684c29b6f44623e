"""Spots proxies: columns that reveal a person's protected group without naming it."""

import re
from collections.abc import Collection

import numpy as np

from ...udfs.estimated_race import zip_codes
from .columns import DraftColumn

_GROUP = (
    "black|white|hispanic|hisp|latin[oax]?|asian|api|aian|native|multiracial|minority|race|racial"
    "|ethnic(ity)?|female|male|gender|sex"
)
_ESTIMATE = "p|pr|prob|probability|proba|pct|percent|share|pred|predicted|est|estimated?|proxy"
_PROXIES = {
    "an estimate of a protected attribute": re.compile(
        rf"bi[sf]s?g|(^|_)({_ESTIMATE})_?(\w+_)?({_GROUP})($|_)|(^|_)({_GROUP})_(\w+_)?({_ESTIMATE})($|_)"
    ),
    "a person's name or language": re.compile(
        r"surname|forename|nachname|vorname|apellido|salutation|^name$|(^|_)(language|[fl]name)$"
        r"|(last|first|family|given|middle|maiden|full|customer|applicant|borrower|client|holder)_?na?me?($|_)"
    ),
    "where a person lives": re.compile(
        r"(^|_)(zip|plz)(code|cd)?\d?($|_)|post(al)?_?code|(^|_)(postal|tract|county|city|town)($|_)"
        r"|neighbou?rhood|block_?group|census_?block|geoid|(^|_)(fips|zcta\d?|address|street)$"
        r"|(^|_)(lat|lon|lng|latitude|longitude)$|^long$"
    ),
}
# A shop's place says little of its customer, and a time at an address is no place.
_NOT_A_PERSONS = re.compile(
    r"merch|terminal|shop|store|branch|(^|_)(atm|pos|ip|e?mail)($|_)"
    r"|match|(^|_)(years?|months?|days|time|same|is|not|changed?|count|num)($|_)"
)


_SURNAME = re.compile(r"surname|(last|family)_?na?me?($|_)|(^|_)lname$")
_ZIP = re.compile(r"(^|_)zip(code|cd)?\d?($|_)|post(al)?_?code|(^|_)(postal|zcta\d?)$")


def surname_and_zip(columns: Collection[DraftColumn]) -> dict[str, DraftColumn] | None:
    """Find the applicant's, if the postal codes look like those of the US."""
    of_applicant = [
        c for c in columns if proxy_kind(c.name) and not re.match(r"co_|coapp|employer", c.name)
    ]
    surnames = [column for column in of_applicant if _SURNAME.search(column.name)]
    zips = [
        column
        for column in of_applicant
        if _ZIP.search(column.name)
        and np.count_nonzero(zip_codes(column.cells)) > len(column.cells) / 2
    ]
    return {"surname": surnames[0], "zip": zips[0]} if surnames and zips else None


def proxy_kind(name: str) -> str | None:
    """Describe the column if its name makes it an obvious proxy for race, sex or origin."""
    if _NOT_A_PERSONS.search(name):
        return None
    return next((kind for kind, names in _PROXIES.items() if names.search(name)), None)
