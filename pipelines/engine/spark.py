"""The engine for any Spark: a caller's session, spark-submit's, or one over Spark Connect."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from ...udfs.errors import DataError
from ...udfs.location import Location
from ...udfs.tasks import RESULTS, InClosure, Work, from_result, run_items
from .base import Engine, as_input_error
from .cluster import is_connect, ready_executors
from .session import spark_session

ROWS_PER_TASK = 2_500_000  # a task takes a tenth of a second to start, and these some seconds


class SparkEngine(Engine):
    """Spark starts on first use, so that bad input is refused without waiting for a JVM."""

    name = "spark"

    def __init__(self, scratch: Location, settings: Mapping[str, str]) -> None:
        super().__init__(scratch)
        self.settings = settings

    @property
    def cores(self) -> int:
        return ready_executors(spark_session(self.settings))

    def map[Item, Result](
        self,
        function: Callable[[Any, Item], Result],
        items: Sequence[Item],
        shared: Any = None,
        rows: int | None = None,
    ) -> list[Result]:
        if not items:
            return []
        with self.frame(
            run_items, Work(function, shared, items, self.scratch), RESULTS, rows
        ) as frame:
            results = unpickled(frame)
        for result in results:
            if isinstance(result, DataError):
                raise as_input_error(result)
        return results

    @contextmanager
    def frame(
        self, function: Callable, work: Work, schema: Any, rows: int | None
    ) -> Iterator[DataFrame]:
        """Yield the rows that a function of `udfs.tasks` makes from the items of some work."""
        spark, cores = spark_session(self.settings), self.cores
        tasks = len(work.items)
        if rows is not None:
            tasks = min(tasks, cores * max(1, math.ceil(rows / ROWS_PER_TASK / cores)))
        # The items may hold the key for tokens, and a broadcast goes through a file.
        sent = broadcast(spark, work.shared)
        try:
            numbers = spark.range(0, len(work.items), 1, max(tasks, 1))
            yield numbers.mapInArrow(partial(function, work._replace(shared=sent)), schema)
        finally:
            if not isinstance(sent, InClosure):
                sent.destroy()


def broadcast(spark: SparkSession, value: Any) -> Any:
    """Return what gives tasks the value, as its attribute `value`."""
    return InClosure(value) if is_connect(spark) else spark.sparkContext.broadcast(value)


def unpickled(results: DataFrame) -> list[Any]:
    return [from_result(result.as_buffer()) for result in results.toArrow()["result"]]
