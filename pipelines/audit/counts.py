"""Counts every protected group's outcomes in one pass of Spark."""

from collections import defaultdict

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from ..task import Task
from .intervals import Count
from .metrics import Basis

UNKNOWN = "unknown"
MOST_GROUPS = 1000
Counts = dict[
    tuple[str, str], dict[str, dict[Basis, Count]]
]  # by subject and attribute, then group


def count_groups(rows: DataFrame, task: Task, has_scores: bool) -> Counts:
    """Groups that differ only in letter case are one."""
    outcomes = ["label", "flag", "seen_in_training"] if has_scores else ["label"]
    columns = {attribute: task.group_column(attribute) for attribute in task.protected}
    cells = rows.groupBy(*columns.values(), *outcomes).agg(F.count("*").alias("_rows"))
    memberships = [
        F.struct(F.lit(attribute), F.coalesce(F.col(column).cast("string"), F.lit(UNKNOWN)))
        for attribute, column in columns.items()
    ]
    stacked = cells.select(
        F.inline(F.array(*memberships)).alias("_of", "_group"), *outcomes, "_rows"
    )
    bases = _bases(has_scores)
    sums = [F.sum(F.when(chosen, F.col("_rows"))) for pair in bases.values() for chosen in pair]
    spelling = F.max_by("_group", F.struct("_rows", "_group"))
    limit = MOST_GROUPS * len(columns)
    groups = (
        stacked.groupBy("_of", F.lower("_group")).agg(spelling, *sums).limit(limit + 1).collect()
    )
    if len(groups) > limit:
        raise InputError(
            f"A protected column has over {MOST_GROUPS:,} groups. Recode it into fewer."
        )
    counts: Counts = defaultdict(lambda: defaultdict(dict))
    for attribute, _, name, *totals in sorted(groups):
        for (subject, basis), favourable, total in zip(
            bases, totals[::2], totals[1::2], strict=True
        ):
            counts[subject, attribute][name][basis] = Count(favourable or 0, total or 0)
    return {
        key: present
        for key, by_group in counts.items()
        if (present := {name: own for name, own in by_group.items() if own["all"].rows})
    }


def _bases(has_scores: bool) -> dict[tuple[str, Basis], tuple[Column, Column]]:
    """For each subject and basis: the favourable rows, and all that count."""
    label = F.col("label")
    bases: dict[tuple[str, Basis], tuple[Column, Column]] = {}
    if has_scores:
        passed = F.col("flag") == 0
        deserving = (label == 0) & ~F.col("seen_in_training")
        bases["model", "all"] = passed, F.lit(True)
        bases["model", "deserving"] = passed & deserving, deserving
    bases["observed", "all"] = label == 0, label.isNotNull()
    return bases
