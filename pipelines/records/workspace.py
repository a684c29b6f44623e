"""What a stage works with, and how it reads and writes the tables that are the size of the data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ...udfs.writing import DataFile, Destination
from ..engine.base import Engine
from ..engine.scan import Scan
from ..task import Task
from ..warehouse.commits import Partitions, commit_files, statistics_columns
from ..warehouse.store import Row, Store
from ..warehouse.tables import RECORDS, REJECTS, Table
from .batches import Batch


@dataclass
class Workspace:
    task: Task
    store: Store
    engine: Engine
    id: str  # of the run, which its files carry in their names

    def scan(self, table: Table, is_chosen: Callable[[Row], bool]) -> Scan:
        """Return the rows of the partitions that are chosen by their values."""
        return Scan.of(self.engine, self.store.splits(table, is_chosen), self.store.schema(table))

    def destination(self, table: Table, schema: pa.Schema) -> Destination:
        """Prepare for tasks to write a table's files, or refuse a table that cannot take them."""
        self.store.require_writable(table)
        personal = () if table is REJECTS else self.task.personal_columns
        statistics = tuple(statistics_columns(table, schema, personal))
        return Destination(
            self.store.path(table), schema, self.id, table.partitioned_by, statistics
        )

    def commit(
        self, table: Table, schema: pa.Schema, files: Sequence[DataFile], replacing: Partitions
    ) -> None:
        """In one commit, put files in place of some partitions."""
        destination = self.destination(table, schema)
        commit_files(self.store, table, destination, files, replacing, self.task.comments)

    def replace(
        self, table: Table, rows: Scan, columns: Sequence[str], replacing: Partitions
    ) -> None:
        """Write some columns of a scan, and commit them in place of some partitions."""
        schema = rows.reader(columns).schema
        self.commit(table, schema, rows.write(self.destination(table, schema)), replacing)


def live_records(work: Workspace, batches: Collection[Batch]) -> Scan:
    """Return the batches' records, with the labels that came in their files."""
    return live_rows(work, RECORDS, batches)


def live_rows(work: Workspace, table: Table, batches: Collection[Batch]) -> Scan:
    """Return a table's rows of the batches, without those of any ingest that was replaced."""
    live = {(batch.date, id) for batch in batches for id in batch.ingest_ids}
    return work.scan(table, lambda part: (part["batch_date"], part["ingest_id"]) in live)
