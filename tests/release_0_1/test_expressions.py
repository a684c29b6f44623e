"""Release 0.1 spelled three shipped expressions with arrays. Its models must go on working."""

import json
import random
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
import yaml

from nightscore.pipelines import load_task
from nightscore.pipelines.records.batches import Batch
from nightscore.pipelines.task.columns import names_in
from nightscore.pipelines.task.expressions import compile_sql

OLD = yaml.safe_load(Path(__file__).with_name("expressions.yaml").read_text())
CASES = [
    ("hmda", "derived_ethnicity", "fallback", [1, 11, 14, 15, 2, 2, 2, 3, 4, 5]),
    ("hmda", "derived_race", "fallback", [1, 11, 2, 20, 21, 27, 3, 31, 4, 44, 5, 5, 5, 6, 7, 8]),
    ("taiwan_default", "months_late", "sql", [-2, -1, 0, 1, 8]),
]


@pytest.mark.parametrize(("task", "name", "setting", "codes"), CASES)
def test_todays_spelling_gives_what_spark_gives_for_the_old(task, name, setting, codes, spark):
    sql, chance = getattr(load_task(task).columns[name], setting), random.Random(0)
    columns = {}
    for column in sorted(names_in(sql) & set(load_task(task).columns)):
        gaps = [None] * (1 if column.endswith("_1") else 3 * len(codes))
        columns[column] = pa.array(chance.choices(codes + gaps, k=20_000), pa.int64())
    rows = pa.record_batch(columns)
    expected = spark.createDataFrame(pa.table(rows)).selectExpr(OLD[name]).toArrow().column(0)
    values = compile_sql(sql, dict.fromkeys(columns, pa.int64())).evaluate(rows)
    assert values.to_pylist() == expected.to_pylist()
    assert len(values.unique()) >= 5


@pytest.mark.parametrize(("task", "name", "setting", "codes"), CASES)
def test_either_spelling_is_the_same_definition(task, name, setting, codes):
    def definitions(sql):
        overrides = [f"columns.{name}.{setting}={json.dumps(sql)}"] if sql else []
        return load_task(task, overrides).definitions([name])

    for stored, asked in (OLD[name], None), (None, OLD[name]):
        batch = Batch(date.min, ({"definitions": json.dumps(definitions(stored))},), 1)
        assert batch.defined_otherwise(definitions(asked)) == []
        assert batch.defined_otherwise(definitions(f"({OLD[name]})")) == [name]
