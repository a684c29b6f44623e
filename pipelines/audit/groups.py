"""Which counted rows are one group, and which group the others are compared with."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...udfs.encoding import category_key
from ..errors import InputError, nearest
from ..task import Task
from .sums import AND, UNKNOWN, audited_attributes, is_unknown

MOST_GROUPS = 1000


def in_one_spelling(counts: Any, size: str, apart: Sequence[str]) -> pd.DataFrame:
    """Groups or segments that differ only in spelling are one, in their commonest spelling."""
    for column, within in ("group_name", ["attribute"]), ("segment", []):
        if column in counts:
            keys = [*(counts[name] for name in within), counts[column].map(category_key)]
            totals = counts[size].groupby([*keys, counts[column]]).transform("sum")
            counts[column] = counts[column].to_numpy()[totals.groupby(keys).transform("idxmax")]
    if counts.groupby("attribute")["group_name"].nunique().max() > MOST_GROUPS:
        raise InputError(
            f"A protected column has over {MOST_GROUPS:,} groups. Recode it into fewer."
        )
    return counts.groupby([*apart, "attribute", "group_name"], dropna=False).sum().reset_index()


def reference_groups(
    counts: Any, task: Task, notes: list[str], size: str = "audited"
) -> dict[str, str]:
    """The task's choices as the records spell them, or else the largest known groups."""
    sizes, chosen = counts.groupby(["attribute", "group_name"])[size].sum(), {}
    for attribute, names in audited_attributes(task).items():
        groups = {group: n for (of, group), n in sizes.items() if of == attribute and n}
        spellings = {category_key(name): name for name in groups}
        if len(names) > 1:
            wanted = AND.join(chosen[name] for name in names)
        elif not (wanted := task.protected[attribute]):
            wanted = max(
                groups, key=lambda name: (not is_unknown(name), groups[name]), default=UNKNOWN
            )
        elif category_key(wanted) not in spellings:
            notes.append(
                f'{attribute}: no record is in the reference group "{wanted}", so no group could '
                f"be compared. {nearest(wanted, groups)}"
            )
        chosen[attribute] = spellings.get(category_key(wanted), wanted)
    return chosen
