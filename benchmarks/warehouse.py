"""Sets a warehouse up for a benchmark: a trained model that peers can load too, and batches."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import polars
import pyarrow as pa

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, Task
from nightscore.pipelines.engine.local import LocalEngine
from nightscore.pipelines.ingest.date_conflicts import cleaning
from nightscore.pipelines.runs.run import running
from nightscore.pipelines.task.schema import KEY
from nightscore.pipelines.warehouse.commits import Partitions
from nightscore.pipelines.warehouse.tables import INGESTS, RECORDS
from nightscore.udfs.scorer_format import scorer_from_bytes
from nightscore.udfs.writing import DataFile, Destination, write_batches

from .shapes import Shape

TRAINED_ON, SMALL_DAY, LARGE_DAY = (date(2026, 1, day) for day in (1, 2, 3))
SMALL_ROWS, TRAINING_ROWS, FILE_ROWS = 10_000, 50_000, 500_000
FIRST_OF_TRAINING = 4_000_000_000


@dataclass(frozen=True)
class Bench:
    shape: Shape
    folder: Path

    @classmethod
    def trained(cls, shape: Shape, folder: Path) -> Bench:
        bench = cls(shape, folder)
        bench.ingest(TRAINED_ON, TRAINING_ROWS, FIRST_OF_TRAINING)
        pipelines.train_model(bench.task, folder)
        model = polars.read_delta(str(bench.table("models"))).row(0, named=True)
        scorer, task = scorer_from_bytes(model["scorer"]), bench.task
        about = {
            "features": {feature.name: feature.categories for feature in scorer.features},
            "slope": scorer.calibration.slope,
            "offset": scorer.calibration.offset,
            "threshold": scorer.cutoff.threshold,
            "key": task.record_key,
            "amount": task.amount,
        }
        bench.model.write_bytes(model["booster"])
        bench.model.with_suffix(".json").write_text(json.dumps(about))
        return bench

    @property
    def task(self) -> Task:
        return self.shape.task(self.folder)

    @property
    def model(self) -> Path:
        return self.folder / f"{self.shape.name}.ubj"

    def table(self, name: str) -> Path:
        return self.folder / self.shape.name / name

    def emptied(self, name: str) -> Path:
        shutil.rmtree(self.table(name), ignore_errors=True)
        return self.table(name)

    def ingest(self, day: date, rows: int, first: int = 0) -> None:
        files = self.shape.write_csv(self.folder / "csv", rows, first)
        pipelines.ingest_files(self.task, [files], self.folder, IngestOptions(day))
        shutil.rmtree(files)

    def generate(self, day: date, rows: int) -> None:
        """Straight into Delta, for a shape with no derived column."""
        make, label = self.shape.rows, self.task.label.column
        generate(
            self.task,
            self.folder,
            day,
            rows,
            lambda first, size: make(first, size).rename_columns({label: "label"}),
        )

    def require_same(self, ours: str, theirs: str, day: date) -> None:
        tables = (
            polars.scan_delta(str(self.table(name))).filter(batch_date=day)
            for name in (ours, theirs)
        )
        first, second = (
            rows.sort(self.task.record_key).select("probability").collect() for rows in tables
        )
        np.testing.assert_allclose(first, second, atol=2e-6, rtol=0)


def generate(
    task: Task,
    warehouse: Path,
    day: date,
    rows: int,
    make: Callable[[int, int], pa.Table],
    **logged: object,
) -> None:
    """Store a batch as ingest would, from a function of the first row's number and the count."""
    with running("generate", task, warehouse) as run:
        partition = {"batch_date": day, "ingest_id": run.id}

        def batch(first: int, size: int) -> pa.Table:
            made = make(first, size)
            for name, value in (partition | {"source_file": "generated"}).items():
                made = made.append_column(name, pa.repeat(value, size))
            return made.append_column("source_row", pa.array(np.arange(size) + first + 1))

        def write(destination: Destination, first: int) -> list[DataFile]:
            return write_batches(
                destination, batch(first, min(FILE_ROWS, rows - first)).to_batches()
            )

        destination = run.destination(RECORDS, batch(0, 1).schema)
        written = LocalEngine(run.engine.scratch).map(write, range(0, rows, FILE_ROWS), destination)
        files = [file for of_task in written for file in of_task]
        run.commit(RECORDS, destination.schema, files, Partitions({"batch_date": {day}}))
        definitions = json.dumps(task.definitions([*task.stored_columns, "label", KEY]))
        row = {
            "content": "records",
            "definitions": definitions,
            "cleaning": cleaning(task),
            "sha256": run.id,
        }
        run.store.write(INGESTS, [partition | row | logged | {"ingested_at": datetime.now(UTC)}])
