"""What is added up for each group, in SQL that tasks and DuckDB both run."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..task import Task

UNKNOWN, AND = "unknown", " & "
ESTIMATED_RACE = "estimated_race"
NOT_ESTIMATED, WEIGHTED = "records_not_estimated", ":weighted"
AGAINST_BEST = "_against_best"  # ends the name of a metric whose reference is the best-off group
_NO_GROUP = re.compile(
    r"(^| & )(n/?a|none|null|missing|u)($| & )|unknown|undisclosed|unspecified|declined|refused"
    r"|prefer not|free form text"
    r"|not.(available|applicable|provided|stated|specified|reported|known)",
    re.IGNORECASE,
)
BANDS = {f"{low:g}-{high:g}": low for low, high in pairwise([0, 0.01, 0.05, 0.2, 0.5, 1])}
# Only records that the model never saw are compared with their labels.
_IS_HOLDOUT = "label IS NOT NULL AND NOT seen_in_training"
_STEPS = " + ".join(f"cast(probability >= {low} AS int)" for low in BANDS.values())

# Records are first gathered into cells, which differ in these...
CELL = {
    "label": "label",
    "flag": "flag",
    "is_holdout": _IS_HOLDOUT,
    "band": f"CASE WHEN {_IS_HOLDOUT} THEN {_STEPS} END",
}
# ...and which have the sums of these...
IN_CELL = {"n": "1", "p": "probability", "pp": "probability * probability"}

# ...and a group's sums are taken over its cells.
_OBSERVED = {
    "audited": ("n", "label IS NOT NULL OR flag IS NOT NULL"),
    "labelled": ("n", "label IS NOT NULL"),
    "adverse": ("n", "label = 1"),
}
_OF_MODEL = {
    "scored": ("n", "flag IS NOT NULL"),
    "flagged": ("n", "flag = 1"),
    "with_probability": ("n", "p IS NOT NULL"),
    "probabilities": ("p", "true"),
    "squares": ("pp", "true"),
    "deserving": ("n", "is_holdout AND label = 0"),
    "false_alarms": ("n", "is_holdout AND label = 0 AND flag = 1"),
    "cases": ("n", "is_holdout AND label = 1"),
    "missed": ("n", "is_holdout AND label = 1 AND flag = 0"),
    **{
        f"{name}_{band}": (term, f"band = {band}")
        for band in range(1, len(BANDS) + 1)
        for name, term in {
            "rows": "n",
            "cases": "n * label",
            "p": "p",
            "variance": "p - pp",
        }.items()
    },
}
OBSERVED, OF_MODEL = list(_OBSERVED), list(_OF_MODEL)
IN_GROUP = {
    name: f"cast(coalesce(sum(CASE WHEN {condition} THEN {term} END), 0) AS double)"
    for name, (term, condition) in (_OBSERVED | _OF_MODEL).items()
}


def is_unknown(group: str) -> bool:
    """Tell whether a name says that the group is not known, as "Race Not Available" does."""
    return bool(_NO_GROUP.search(group))


def segment_sql(by: Sequence[str]) -> str:
    """Write SQL for the name of a record's segment."""
    parts = [f"concat('{name}=', coalesce(cast(`{name}` AS string), '{UNKNOWN}'))" for name in by]
    return f"concat_ws(', ', {', '.join(parts)})" if by else "'all'"


def audited_attributes(task: Task) -> dict[str, tuple[str, ...]]:
    """Name each protected column and each intersection, with the columns that it is made of."""
    chosen = [*((name,) for name in task.protected), *task.audit.intersections]
    return {AND.join(names): names for names in chosen}
