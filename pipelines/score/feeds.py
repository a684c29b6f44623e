"""Two ways to bring records to one scorer. Both leave files of scores in scratch space."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import functions as F

from ...udfs.file_scoring import ROW, SEEN, Scoring, score_stretch
from ...udfs.location import Location
from ...udfs.scoring import ticket, with_results
from ...udfs.stretches import Stretch
from ..records.batches import Batch
from ..records.labels import live_records
from ..records.seen import seen_in_training
from ..runs.run import Run
from ..warehouse import direct, large
from ..warehouse.commits import NewFile
from ..warehouse.paths import spark_path
from ..warehouse.registry import ModelCard
from ..warehouse.store import among
from ..warehouse.tables import RECORDS, SCORES

STAMP_GROUP_BYTES = 2**20  # small, since a task reads them a block of rows at a time


@dataclass(frozen=True)
class Feeds:
    run: Run
    batch: Batch
    ingest_ids: Sequence[str]  # those of the batch that are to be scored
    model: ModelCard
    scoring: Scoring

    def scores(self) -> list[NewFile]:
        stretches = direct.stretches(
            self.run.store,
            RECORDS,
            lambda own: (
                own["batch_date"] == self.batch.date and own["ingest_id"] in self.ingest_ids
            ),
        )
        return self._through_spark() if stretches is None else self._from_files(stretches)

    @property
    def _origin(self) -> dict[str, object]:
        return {"model_version": self.model.model_version, "run_id": self.run.id}

    def _through_spark(self) -> list[NewFile]:
        scoring = self.scoring
        records = live_records(self.run, [self.batch]).where(among("ingest_id", self.ingest_ids))
        scored = with_results(records, scoring.scorer, scoring.reasons).withColumns(
            {
                "expected_loss": scoring.expected_loss(
                    F.col("probability"), map(F.col, scoring.exposure)
                ),
                SEEN: seen_in_training(self.model, [self.batch]),
                **{name: F.lit(value) for name, value in self._origin.items()},
            }
        )
        return large.written(
            self.run, SCORES, scored.select(*scoring.schema.names, *SCORES.partitioned_by)
        )

    def _from_files(self, stretches: list[Stretch]) -> list[NewFile]:
        folder, stamps = self.run.scratch / uuid.uuid4().hex, self._stamps(stretches)
        folder.make_folder()
        calls = [
            (
                own,
                stamps and (stamps / f"file={own.file_name}"),
                (folder / own.name),
            )
            for own in stretches
        ]
        context = self.run.spark.sparkContext
        shared = context.broadcast(self.scoring)
        self.run.cleanup.callback(shared.destroy)
        tasks = direct.spread(context, calls, self.batch.rows)
        tasks.map(lambda call: score_stretch(shared.value, *call)).collect()
        return [NewFile(to, own.partition | self._origin, own.name) for own, _, to in calls]

    def _stamps(self, stretches: list[Stretch]) -> Location | None:
        """Roles and draws come from Spark's own hash, so Spark works them out, file by file."""
        random_draw = self.scoring.scorer.random_draw
        if not (random_draw or str(self.batch.date) in self.model.ingests):
            return None
        folder, table = self.run.scratch / uuid.uuid4().hex, self.run.store.path(RECORDS)
        names = {own.file.path.removeprefix(f"{table.path}/") for own in stretches}
        # As Parquet, because Delta's reader does not tell a row's place in its file.
        reader = self.run.spark.read.schema(large.schema(self.run.store, RECORDS))
        files = (spark_path(table / name) for name in names)
        reader.option("basePath", spark_path(table)).parquet(*files).select(
            F.col("_metadata.file_name").alias("file"),
            F.col("_metadata.row_index").alias(ROW),
            seen_in_training(self.model, [self.batch]).alias(SEEN),
            *([ticket(random_draw)] if random_draw else []),
        ).write.option("parquet.block.size", STAMP_GROUP_BYTES).partitionBy("file").parquet(
            spark_path(folder)
        )
        return folder
