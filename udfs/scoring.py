"""The pandas UDF that feeds a scorer."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from .encoding import Feature
from .scorer import Scorer


def feature_columns(features: Iterable[Feature]) -> list[Column]:
    """Each feature as a float or a string, so that no batch's nulls can change its pandas type."""

    def as_sent(feature: Feature) -> Column:
        stored = F.col(feature.name).cast(feature.stored_as)
        return stored.cast("float" if feature.categories is None else "string").alias(feature.name)

    return [as_sent(feature) for feature in features]


def decisions(spark: SparkSession, scorer: Scorer) -> Column:
    """A struct of `probability` and `flag`, from the columns that the scorer names."""
    shared = spark.sparkContext.broadcast(scorer)

    def score(records: pd.DataFrame) -> pd.DataFrame:
        return shared.value.score(records)

    pandas_udf: Any = F.pandas_udf  # its declared overloads leave out a struct as input
    udf = pandas_udf(score, "probability double, flag int")
    return udf(F.struct(*feature_columns(scorer.inputs)))
