"""Spots the columns that describe who a person is, and prepares them for the audit."""

import re

import numpy as np
import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Rule, Spelling
from ..errors import InputError, nearest
from ..task.columns import Column
from .types import Guess, as_category, value_counts

AGE_BANDS = [26, 40, 62]
MOST_CODES = 25
BIRTH = re.compile(r"birth|(^|_)(dob|born|yob)($|_)")
_WORDS = re.compile(
    r"gender|ethnic|marital|marriage|married|religio|nationality|citizen|disabilit|disabled"
    r"|pregnan|veteran|hispanic|minority|national_?origin|family_?status|personal_?status"
    r"|civil_?status|foreign_?(worker|er|born)|geschlecht|sexual"
    r"|(^|_)(sex|sexo|sexe|genero|race|racial|male|female|edad|idade|alter|caste)($|_)"
    r"|^(applicant|borrower|client|customer|person)(age|sex|race)$|^age(group|band|range|years)$"
)
_AGE = re.compile(r"(^|_)age($|_)")
_THINGS = re.compile(
    r"(^|_)(account|acct|loan|card|credit|trade|line|file|oldest|policy|vehicle|car|device|email"
    r"|home|house|housing|property|building|business|company|firm|domain|days|months)($|_)"
)
_TELLING_VALUES = (
    {"male", "female"},
    {"m", "f"},
    {"man", "woman"},
    {"married", "single"},
    {"white", "black", "asian"},
)


def looks_protected(name: str, cells: pa.Array) -> bool:
    if (
        _WORDS.search(name)
        or BIRTH.search(name)
        or (_AGE.search(name) and not _THINGS.search(name))
    ):
        return True
    values = set(pc.utf8_lower(cells[:5000]).drop_null().unique().to_pylist())
    return any(
        telling <= values and len(values) <= 3 * len(telling) - 2 for telling in _TELLING_VALUES
    )


def as_groups(
    name: str, guess: Guess, cells: pa.Array, spelling: Spelling, asked: str | None
) -> str:
    """Change a guess into a column of groups. Returns the reference: as asked, or the largest."""
    if guess.type == "number":
        sizes = _numeric_groups(name, guess, cells, spelling)
        if asked and "bands" in guess.settings and re.fullmatch(r"-?\d+(\.\d+)?", asked):
            band = np.searchsorted(guess.settings["bands"], float(asked), side="right")
            asked = Column.model_validate(guess.settings).band_names[band]
    else:
        guess.settings = as_category(cells).settings | {"type": "category"}
        missing = guess.settings.get("missing", [])
        sizes = {value: n for value, n in value_counts(cells).items() if value not in missing}
    spelled = {group.lower(): group for group in sorted(sizes, key=sizes.__getitem__)}
    if asked and asked.lower() not in spelled:
        raise InputError(f'--protect: {name} has no group "{asked}". {nearest(asked, sizes)}')
    return spelled[(asked or max(sizes, key=sizes.__getitem__)).lower()]


def _numeric_groups(name: str, guess: Guess, cells: pa.Array, spelling: Spelling) -> dict[str, int]:
    rule = Rule(
        name, "number", tuple(guess.settings.get("missing", ())), unit=guess.settings.get("unit")
    )
    numbers = clean(cells, rule, spelling).values.drop_null().to_numpy()
    distinct, counts = np.unique(numbers, return_counts=True)
    is_whole = not (distinct % 1).any()
    is_age = re.search("age|alter|edad|idade", name) and 18 <= np.median(numbers) <= 90
    if is_whole and len(distinct) <= MOST_CODES and not is_age:
        guess.settings["type"] = "code"
        return {f"{code:.0f}": int(count) for code, count in zip(distinct, counts, strict=True)}
    quartiles = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75], method="lower")).tolist()
    edges = AGE_BANDS if is_age else [int(edge) if is_whole else edge for edge in quartiles]
    guess.settings |= {"type": "integer" if is_whole else "number", "bands": list(edges)}
    guess.why.append("in the usual age bands" if is_age else "in bands at its quartiles")
    sizes = np.bincount(np.searchsorted(edges, numbers, side="right"), minlength=len(edges) + 1)
    return dict(zip(Column.model_validate(guess.settings).band_names, sizes.tolist(), strict=True))
