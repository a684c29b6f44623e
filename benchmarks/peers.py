"""What a careful PySpark user would write. Each can be run as a process of its column."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from nightscore.pipelines.engine.session import spark_session


class Model:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self.about = json.loads(Path(path).with_suffix(".json").read_text())
        self.spark, self.stored = spark, bytearray(Path(path).read_bytes())

    @property
    def columns(self) -> list[Column]:
        def encoded(name: str, categories: list[str] | None) -> Column:
            if categories is None:
                return F.col(name)
            codes = chain.from_iterable((F.lit(v), F.lit(at)) for at, v in enumerate(categories))
            return F.create_map(*codes)[F.lower(F.col(name).cast("string"))]

        return [
            encoded(name, column).cast("float").alias(name)
            for name, column in self.about["features"].items()
        ]

    @property
    def vector(self) -> Column:
        return F.array(
            *(F.coalesce(column, F.lit(np.nan).cast("float")) for column in self.columns)
        )


def loaded(stored: bytearray) -> Any:
    import xgboost

    booster = xgboost.Booster(model_file=stored)
    booster.set_param({"nthread": 1})
    return booster


def predictor(stored: bytearray) -> Callable[[np.ndarray], np.ndarray]:
    return partial(loaded(stored).inplace_predict, predict_type="margin")


def by_pandas_udf(rows: DataFrame, model: Model) -> DataFrame:
    shared = model.spark.sparkContext.broadcast(model.stored)

    @F.pandas_udf("float")
    def margin(batches: Iterator[pd.DataFrame]) -> Iterator[pd.Series]:
        predict = predictor(shared.value)
        return (pd.Series(predict(batch.to_numpy(np.float32))) for batch in batches)

    return rows.withColumn("margin", margin(F.struct(*model.columns)))


def by_predict_batch_udf(rows: DataFrame, model: Model) -> DataFrame:
    from pyspark.ml.functions import predict_batch_udf
    from pyspark.sql.types import FloatType

    stored = model.stored

    def make() -> Callable[[np.ndarray], np.ndarray]:
        predict = predictor(stored)
        return lambda values: predict(values)  # it counts the function's parameters

    shape = [[len(model.about["features"])]]
    margin = predict_batch_udf(
        make,
        return_type=FloatType(),
        batch_size=40_960,
        input_tensor_shapes=shape,
    )
    return rows.withColumn("margin", margin(model.vector))


def by_mlflow(rows: DataFrame, model: Model) -> DataFrame:
    from mlflow import pyfunc

    stored = model.stored

    class Forest(pyfunc.PythonModel):
        def load_context(self, context: Any) -> None:
            self.margin = predictor(stored)

        def predict(self, context, model_input, params=None):  # noqa: ANN001, ANN202
            return self.margin(
                model_input.to_numpy(np.float32)
            )  # with types, MLflow checks each row

    path = f"{tempfile.mkdtemp(dir=model.spark.sparkContext._temp_dir)}/model"
    pyfunc.save_model(path, python_model=Forest(), pip_requirements=[])
    margin = pyfunc.spark_udf(model.spark, path, result_type="float", env_manager="local")
    return rows.withColumn("margin", margin(F.struct(*model.columns)))


def by_xgboost_spark(rows: DataFrame, model: Model) -> DataFrame:
    """As a regressor, which spares it the vectors that its classifier builds for each row."""
    from xgboost import XGBRegressor
    from xgboost.spark import SparkXGBRegressor, SparkXGBRegressorModel

    estimator = XGBRegressor(n_jobs=1, missing=np.nan)
    estimator._Booster = loaded(model.stored)
    transformer = SparkXGBRegressorModel(estimator)
    SparkXGBRegressor()._copyValues(transformer)
    scored = transformer.transform(rows.withColumn("features", model.vector))
    return scored.withColumn("margin", F.log(F.col("prediction") / (1 - F.col("prediction"))))


def with_reasons(rows: DataFrame, model: Model) -> DataFrame:
    """The pandas UDF, and `pred_contribs` for the rows that it flags."""
    shared, names = (
        model.spark.sparkContext.broadcast(model.stored),
        np.array([*model.about["features"]]),
    )
    least = (
        np.log(model.about["threshold"] / (1 - model.about["threshold"])) - model.about["offset"]
    ) / model.about["slope"]

    @F.pandas_udf("margin float, reasons array<string>")
    def score(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        from xgboost import DMatrix

        booster = loaded(shared.value)
        for values in (batch.to_numpy(np.float32) for batch in batches):
            margin = booster.inplace_predict(values, predict_type="margin")
            flagged = np.flatnonzero(margin >= least)
            data = DMatrix(
                values[flagged],
                feature_types=booster.feature_types,
                enable_categorical=True,
                nthread=1,
            )
            largest = np.argsort(-booster.predict(data, pred_contribs=True)[:, :-1])[:, :4]
            reasons = dict(zip(flagged.tolist(), names[largest].tolist(), strict=True))
            yield pd.DataFrame(
                {"margin": margin, "reasons": [*map(reasons.get, range(len(margin)))]}
            )

    return rows.select("*", score(F.struct(*model.columns)).alias("result")).select("*", "result.*")


PEERS = {
    "iterator pandas UDF": by_pandas_udf,
    "predict_batch_udf": by_predict_batch_udf,
    "mlflow.pyfunc.spark_udf": by_mlflow,
    "xgboost.spark": by_xgboost_spark,
}
EXPLAINING = "pandas UDF with pred_contribs"


def score(
    spark: SparkSession, peer: str, model_file: str, day: str, source: str, target: str, *kept: str
) -> None:
    model = Model(spark, model_file)
    rows = (PEERS | {EXPLAINING: with_reasons})[peer](read(spark, source, day), model)
    probability = 1 / (1 + F.exp(-model.about["slope"] * F.col("margin") - model.about["offset"]))
    results = {
        "probability": probability,
        "flag": (probability >= model.about["threshold"]).cast("int"),
    }
    results |= (
        {"expected_loss": probability * F.col(amount)} if (amount := model.about["amount"]) else {}
    )
    columns = [
        "batch_date",
        *model.about["key"],
        *results,
        *kept,
        *["reasons"] * (peer == EXPLAINING),
    ]
    write(rows.withColumns(results).select(columns), target, day)


def night(
    spark: SparkSession, model_file: str, day: str, files: str, schema: str, folder: str
) -> None:
    """Its scores carry the group and the label, so that its audit needs no join."""
    rows = spark.read.csv(files, schema, header=True, mode="DROPMALFORMED")
    write(rows.withColumn("batch_date", F.lit(day).cast("date")), f"{folder}/records", day)
    scores = f"{folder}/scores"
    score(
        spark,
        "iterator pandas UDF",
        model_file,
        day,
        f"{folder}/records",
        scores,
        "sex",
        "is_fraud",
    )
    groups = read(spark, scores, day).groupBy("batch_date", "sex")
    write(
        groups.agg(F.count("*").alias("n"), *(F.avg(n).alias(n) for n in ("flag", "is_fraud"))),
        f"{folder}/audits",
        day,
    )


def read(spark: SparkSession, table: str, day: object) -> DataFrame:
    return spark.read.format("delta").load(table).where(f"batch_date = '{day}'")


def write(rows: DataFrame, table: str, day: object) -> None:
    writer = rows.write.format("delta").partitionBy("batch_date").mode("overwrite")
    writer.option("replaceWhere", f"batch_date = '{day}'").save(table)


if __name__ == "__main__":
    session = spark_session()  # the peers get Nightscore's own Spark settings
    {"score": score, "night": night}[sys.argv[1]](session, *sys.argv[2:])
