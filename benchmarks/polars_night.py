"""What a careful user with one machine would write: Polars, XGBoost and delta-rs, in one pass."""

import json
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import xgboost
from deltalake import DeltaTable, write_deltalake

TYPES = {"bigint": pl.Int64, "int": pl.Int32, "double": pl.Float64, "string": pl.String}


def night(model_file: str, day: str, files: str, columns: str, folder: str) -> None:
    """Each file is scored while it is in memory, so no record is read twice."""
    about = json.loads(Path(model_file).with_suffix(".json").read_text())
    booster, scored = xgboost.Booster(model_file=model_file), []
    schema = {name: TYPES[type] for name, type in map(str.split, columns.split(", "))}

    if DeltaTable.is_deltatable(files):
        of_day = DeltaTable(files).file_uris(file_pruning_predicate=f"day = '{day}'")
        inputs = map(pl.read_parquet, of_day)
    else:
        texts = sorted(Path(files).iterdir())
        inputs = (pl.read_csv(file, schema=schema, ignore_errors=True) for file in texts)

    def records() -> Iterator[pa.RecordBatch]:
        for rows in inputs:
            rows = rows.drop_nulls(about["key"]).with_columns(batch_date=date.fromisoformat(day))
            scored.append(scores_of(rows, booster, about))
            yield from rows.to_arrow().to_batches()

    stored = pl.DataFrame(schema=schema | {"batch_date": pl.Date}).to_arrow().schema
    write(pa.RecordBatchReader.from_batches(stored, records()), f"{folder}/records", day)
    scores = pl.concat(scored)
    write(scores.to_arrow(), f"{folder}/scores", day)
    groups = scores.group_by("batch_date", "sex").agg(
        pl.len().cast(pl.Int64).alias("n"), pl.mean("flag", "is_fraud")
    )
    write(groups.to_arrow(), f"{folder}/audits", day)


def scores_of(rows: pl.DataFrame, booster: xgboost.Booster, about: dict[str, Any]) -> pl.DataFrame:
    def encoded(name: str, categories: list[str] | None) -> pl.Expr:
        if categories is None:
            return pl.col(name).cast(pl.Float32)
        text = pl.col(name).str.to_lowercase()
        return text.cast(pl.Enum(categories), strict=False).to_physical().cast(pl.Float32)

    values = rows.select(encoded(*feature) for feature in about["features"].items())
    margin = booster.inplace_predict(values.to_numpy(order="c"), predict_type="margin")
    probability = pl.Series(1 / (1 + np.exp(-about["slope"] * margin - about["offset"])))
    return rows.select("batch_date", *about["key"], "sex", "is_fraud").with_columns(
        probability=probability.cast(pl.Float64),
        flag=(probability >= about["threshold"]).cast(pl.Int32),
        expected_loss=probability * rows[about["amount"]],
    )


def write(rows: Any, table: str, day: str) -> None:
    replaced = f"batch_date = '{day}'"
    write_deltalake(table, rows, partition_by=["batch_date"], mode="overwrite", predicate=replaced)


if __name__ == "__main__":
    night(*sys.argv[1:])
