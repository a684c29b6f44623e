"""What a careful PySpark user would write. Each is run as a process of its own."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nightscore.pipelines.session import spark_session

from .cards import CATEGORIES, NUMBERS


def ingest(spark: SparkSession, source: str, target: str) -> None:
    """`spark.read.csv` with an explicit schema, and no checks."""
    numbers = [f"{name} double" for name in (*NUMBERS, "amount")]
    schema = ["id bigint", *numbers, *(f"{name} string" for name in CATEGORIES), "is_fraud int"]
    rows = spark.read.csv(source, ", ".join(schema), header=True)
    _write(rows.withColumn("batch_date", F.current_date()), target)


def score(spark: SparkSession, source: str, target: str, model: str) -> None:
    """An iterator pandas UDF around `inplace_predict`, loaded once a task, on one thread."""
    about = json.loads(Path(model).with_suffix(".json").read_text())
    shared = spark.sparkContext.broadcast(bytearray(Path(model).read_bytes()))

    @F.pandas_udf("double")
    def probability(batches: Iterator[pd.DataFrame]) -> Iterator[pd.Series]:
        import xgboost

        booster = xgboost.Booster({"nthread": 1}, model_file=shared.value)
        booster.set_param({"nthread": 1})
        for batch in batches:
            margin = booster.inplace_predict(batch.to_numpy(np.float32), predict_type="margin")
            yield pd.Series(1 / (1 + np.exp(-margin.astype(float) - about["offset"])))

    features = [F.col(name).cast("float") for name in (*NUMBERS, "amount")]
    for name, values in CATEGORIES.items():
        codes = chain.from_iterable((F.lit(v), F.lit(float(at))) for at, v in enumerate(values))
        features.append(F.create_map(*codes)[F.col(name)].cast("float").alias(name))
    rows = spark.read.format("delta").load(source)
    rows = rows.select(
        "batch_date", "id", "amount", probability(F.struct(*features)).alias("probability")
    )
    flag = (F.col("probability") >= about["threshold"]).cast("int")
    rows = rows.withColumns({"flag": flag, "expected_loss": F.col("probability") * F.col("amount")})
    _write(rows.drop("amount"), target)


def _write(rows: DataFrame, target: str) -> None:
    rows.write.format("delta").partitionBy("batch_date").save(target)


if __name__ == "__main__":
    # The peers get Nightscore's own Spark settings.
    with spark_session() as session:
        {"ingest": ingest, "score": score}[sys.argv[1]](session, *sys.argv[2:])
