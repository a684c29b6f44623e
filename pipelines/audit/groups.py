"""Merges the spellings of each group, and chooses the reference groups."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...udfs.encoding import category_key
from ..errors import InputError, nearest
from ..task import Task
from .sums import AND, UNKNOWN, audited_attributes, is_unknown

MOST_GROUPS = 1000


def in_one_spelling(counts: Any, size: str, apart: Sequence[str]) -> pd.DataFrame:
    """Merge groups or segments that differ only in spelling, under their commonest spelling.

    `size` is the column that counts rows, and `apart` lists further columns to group by.
    """
    for column, within in ("group_name", ["attribute"]), ("segment", []):
        if column in counts:
            merged = {spelling: category_key(spelling) for spelling in counts[column].unique()}
            if len(set(merged.values())) == len(merged):
                continue
            keys = [*(counts[name] for name in within), counts[column].map(merged)]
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
    """Return each attribute's reference group, as the records spell it.

    It is the one that the task names, or else the largest known group.
    """
    sizes, chosen = counts.groupby(["attribute", "group_name"])[size].sum(), {}
    for attribute, names in audited_attributes(task).items():
        groups = {
            group: n
            for (group_attribute, group), n in sizes.items()
            if group_attribute == attribute and n
        }
        spellings = {category_key(name): name for name in groups}
        if len(names) > 1:
            reference = AND.join(chosen[name] for name in names)
        else:
            reference = task.protected[attribute] or _largest_known(groups)
            if task.protected[attribute] and category_key(reference) not in spellings:
                notes.append(
                    f'{attribute}: no record is in the reference group "{reference}", so no group '
                    f"could be compared. {nearest(reference, groups)}"
                )
        chosen[attribute] = spellings.get(category_key(reference), reference)
    return chosen


def _largest_known(sizes: dict[str, Any]) -> str:
    return max(sizes, key=lambda name: (not is_unknown(name), sizes[name]), default=UNKNOWN)
