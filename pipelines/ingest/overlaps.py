"""Refuses rows that a batch would hold twice, where the task has no key to tell them by."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from .opening import File
from .staged import Staged

FEWEST_TO_TELL = 5  # distinct rows that two files share by no chance
ADVICE = (
    "Give only the fuller one, with --replace if need be. If both are meant, give --allow-repeat."
)


def refuse_same_start(files: Sequence[File]) -> None:
    """An export that was taken twice, as it grew, starts with the same rows both times."""
    starts: dict[tuple, File] = {}
    for file in files:
        rows = file.first_rows
        start = (*file.input.constants.items(), *rows)
        if len(set(rows)) >= FEWEST_TO_TELL and starts.setdefault(start, file) is not file:
            raise InputError(f"{file.name} starts with the rows of {starts[start].name}. {ADVICE}")


def refuse_overlap(staged: Staged, stored: DataFrame) -> None:
    """`stored` holds the records that the batches keep.

    Distinct records can be identical, so shared rows count only where chance cannot explain them.
    """
    names = sorted({*staged.files[0].plan.positions} & {*stored.columns} - {"label"})
    # As JSON, since the hash would skip a null and so not tell which column it was in.
    content = F.xxhash64(F.to_json(F.struct("batch_date", *names))).alias("content")
    old, new = (
        rows.select(content, "source_file", "source_row") for rows in (stored, staged.records)
    )
    in_place = new.select("content", "source_row", F.lit(1).alias("is_there")).distinct()
    repeated = (
        old.join(in_place, ["content", "source_row"], "left")
        .groupBy("source_file")
        .agg(F.count("*").alias("rows"), F.count("is_there").alias("repeated"))
        .where("rows > 1 AND repeated = rows")
        .first()
    )
    if repeated:
        raise InputError(
            f"The new rows start with all {repeated.rows:,} that are stored from "
            f"{repeated.source_file}. {ADVICE}"
        )
    sides = old.withColumn("is_new", F.lit(0)).unionByName(new.withColumn("is_new", F.lit(1)))
    copies = sides.groupBy("content").agg(F.count("*").alias("n"), F.sum("is_new").alias("new"))
    shared, twins = (
        copies.where("n = 2").selectExpr("count_if(new = 1)", "count_if(new != 1)").collect()[0]
    )
    # By chance, a pair lies across the two sides at most as often as within one.
    if shared >= FEWEST_TO_TELL + 3 * twins:
        raise InputError(f"{shared:,} of the new rows are stored already. {ADVICE}")
