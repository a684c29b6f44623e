"""Drafts the reason codes: related features share one."""

import re
from collections import Counter

from ..task import Task
from ..task.columns import SpecialColumn
from ..task.history import HistoryColumn

# Numbered columns with such names have nothing in common.
_ANONYMOUS = re.compile(
    r".{0,2}|var(iable)?|col(umn)?|feat(ure)?|attr(ibute)?|field|dim|pca?|num|cat"
)
MOST_IN_A_SERIES, MOST_CODES = 24, 99


def draft_codes(task: Task) -> dict[str, dict]:
    """A fraud's reviewer wants the values, so only a letter's reasons get sentences."""
    groups: dict[str, list[str]] = {}
    stems = Counter(map(_stem, task.columns))
    for name in task.feature_names:
        groups.setdefault(_subject(task, name, stems), []).append(name)
    if len(groups) > MOST_CODES:
        groups = {subject: names for subject, names in groups.items() if len(names) > 1}
    codes = {}
    for number, (subject, names) in enumerate(groups.items(), 1):
        columns, words = [task.stored_columns[name] for name in names], subject.replace("_", " ")
        is_worded = task.kind != "fraud" and all(
            column.type in ("number", "integer") and not isinstance(column, HistoryColumn)
            for column in columns
        )
        sentences = {
            "high": f"High {words}",
            "low": f"Low {words}",
            "missing": f"No {words} on file",
        }
        codes[f"R{number:02}"] = {"features": names, **(sentences if is_worded else {})}
    return codes


def _subject(task: Task, name: str, stems: Counter[str]) -> str:
    """Name what a feature is about: a measure over any window, or a series such as `bill_1`."""
    column = task.stored_columns[name]
    if isinstance(column, HistoryColumn):
        return name.removesuffix(f"_{column.window}")
    name = column.of if isinstance(column, SpecialColumn) else name
    is_series = 1 < stems[_stem(name)] <= MOST_IN_A_SERIES and not _ANONYMOUS.fullmatch(_stem(name))
    return _stem(name) if is_series else name


def _stem(name: str) -> str:
    return re.sub(r"_?\d+$", "", name)
