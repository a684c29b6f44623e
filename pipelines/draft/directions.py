"""Drafts the direction of the credit features whose names leave no doubt about it."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Spelling
from .columns import DraftColumn

_RISING = re.compile(
    r"(^|_)(late|dpd\d*|dti|ltv|cltv|inq)($|_)|delinq|past_?due|overdue|arrears|utili[sz]ation"
    r"|(debt|loan|payment)_to_(income|value)|inquir|enquir|bankrupt|derog|charge_?offs"
)
_FALLING = re.compile(r"(^|_)(income|salary|fico|savings)($|_)|(credit|bureau)_score")
# These may turn the meaning round, as in "months since delinquency".
_UNCLEAR = re.compile(r"since|recent|never|(^|_)(no|not|last|max_delq|type|code|id)($|_)|_per_")


def draft_directions(
    columns: Iterable[DraftColumn], spelling: Spelling, is_adverse: np.ndarray | None
) -> dict[str, str]:
    """Where the sample has labels, it must agree."""
    directions = {}
    for column in columns:
        name = column.name
        is_rising = bool(_RISING.search(name))
        is_falling = bool(_FALLING.search(name)) and not re.search("_to_|ratio|debt|pct", name)
        if column.guess.type != "number" or _UNCLEAR.search(name) or is_rising == is_falling:
            continue
        if is_adverse is not None:
            values = clean(column.cells, column.rule, spelling, column.is_typed).values
            ranks = pd.Series(values.to_numpy(zero_copy_only=False)).rank()
            lead = ranks[is_adverse].mean() - ranks[~is_adverse].mean()
            if not (lead > 0 if is_rising else lead < 0):
                continue
        directions[name] = "rising" if is_rising else "falling"
    return directions
