"""Spots the columns that describe who a person is, and prepares them for the audit."""

import re

import numpy as np
import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.rule import Spelling
from ..errors import InputError, nearest
from ..task.columns import BIRTH, Column
from .columns import DraftColumn
from .guess import value_counts
from .types import as_category

AGE_BANDS = [26, 40, 62]
AGE_LIMITS = {"min": 1, "max": 120, "outside": "missing"}  # anything else is a code
MOST_CODES = 25
_PROTECTED_NAMES = re.compile(
    r"gender|ethnic|marital|marriage|married|religio|nationality|citizen|disabilit|disabled"
    r"|pregnan|veteran|hispanic|minority|national_?origin|family_?status|personal_?status"
    r"|civil_?status|foreign_?(worker|er|born)|geschlecht|sexual"
    r"|(^|_)(sex|sexo|sexe|genero|race|racial|male|female|edad|idade|alter|caste)($|_)"
    r"|^(applicant|borrower|client|customer|person)(age|sex|race)$|^age(group|band|range|years)$"
)
_AGE = re.compile(r"(^|_)age($|_)")
_NOT_A_PERSON = re.compile(
    r"(^|_)(account|acct|loan|card|credit|trade|line|file|oldest|policy|vehicle|car|device|email"
    r"|home|house|housing|property|building|business|company|firm|domain|days|months)($|_)"
)
_GROUP_VALUES = (
    {"male", "female"},
    {"m", "f"},
    {"man", "woman"},
    {"married", "single"},
    {"white", "black", "asian"},
)


def looks_protected(name: str, cells: pa.Array) -> bool:
    if (
        _PROTECTED_NAMES.search(name)
        or BIRTH.search(name)
        or (_AGE.search(name) and not _NOT_A_PERSON.search(name))
    ):
        return True
    values = set(pc.utf8_lower(cells[:5000]).drop_null().unique().to_pylist())
    return any(groups <= values and len(values) <= 3 * len(groups) - 2 for groups in _GROUP_VALUES)


def as_groups(column: DraftColumn, spelling: Spelling, asked: str | None) -> str:
    """Turn the column's guess into groups, and return the reference: `asked`, or the largest."""
    name, guess, cells = column.name, column.guess, column.cells
    if guess.type in ("number", "integer"):
        sizes = _numeric_groups(column, spelling)
        if asked and "bands" in guess.settings and re.fullmatch(r"-?\d+(\.\d+)?", asked):
            band = np.searchsorted(guess.settings["bands"], float(asked), side="right")
            asked = Column.model_validate(guess.settings).band_names[band]
    else:
        guess.settings = as_category(name, cells).settings | {"type": "category"}
        missing = guess.settings.get("missing", [])
        sizes = {value: n for value, n in value_counts(cells).items() if value not in missing}
    spelled = {group.lower(): group for group in sorted(sizes, key=sizes.__getitem__)}
    if asked and asked.lower() not in spelled:
        raise InputError(f'--protect: {name} has no group "{asked}". {nearest(asked, sizes)}')
    return spelled[(asked or max(sizes, key=sizes.__getitem__)).lower()]


def _numeric_groups(column: DraftColumn, spelling: Spelling) -> dict[str, int]:
    """Turn a numeric column into codes or bands, and return the size of each group."""
    guess, numbers = column.guess, column.numbers(spelling)
    is_named_age = bool(
        re.search(
            r"(^|_|applicant|borrower|client|customer|person)(age|alter|edad|idade)($|_|\d|years|yrs)",
            column.name,
        )
    )
    is_age = is_named_age and 18 <= np.median(numbers) <= 90
    if is_age:
        guess.settings |= AGE_LIMITS
        numbers = column.numbers(spelling)
    distinct, counts = np.unique(numbers, return_counts=True)
    is_whole = not (distinct % 1).any()
    if is_whole and len(distinct) <= MOST_CODES and not is_age:
        guess.settings["type"] = "code"
        if special := guess.settings.pop("special", None):
            guess.settings["missing"] = [*guess.settings.get("missing", ()), *special]
        return {f"{code:.0f}": int(count) for code, count in zip(distinct, counts, strict=True)}
    quartiles = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75], method="lower")).tolist()
    edges = AGE_BANDS if is_age else [int(edge) if is_whole else edge for edge in quartiles]
    guess.settings |= {"type": "integer" if is_whole else "number", "bands": list(edges)}
    guess.why.append("in the usual age bands" if is_age else "in bands at its quartiles")
    sizes = np.bincount(np.searchsorted(edges, numbers, side="right"), minlength=len(edges) + 1)
    return dict(zip(Column.model_validate(guess.settings).band_names, sizes.tolist(), strict=True))
