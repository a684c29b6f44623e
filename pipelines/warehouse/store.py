"""One task's tables as the driver sees them, through delta-rs and with no JVM."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, Schema, write_deltalake

from ...udfs.location import MIB, Location
from ...udfs.splits import Split
from ..errors import InputError
from ..task import Task
from .delta_files import LiveFile, arrow_schema, live_files, splits_of
from .features import refuse_unhonoured
from .migrations import absent_columns, format_version, migrate_table
from .paths import Warehouse, storage_options, warehouse_root
from .tables import ALL_TABLES, Table

Row = dict[str, Any]
MOST_SMALL_FILES, SMALL_TABLE_FILE_BYTES = 32, 4 * MIB


def open_table(location: Location) -> DeltaTable | None:
    """Open a table, or return None if nothing was ever committed there."""
    if not any(file.extension == "json" for file in (location / "_delta_log").listing()):
        return None
    return _of_known_format(
        location, DeltaTable(location.uri, storage_options=storage_options(location))
    )


def _of_known_format(path: Location, delta: DeltaTable) -> DeltaTable:
    known = next((table.version for table in ALL_TABLES if table.name == path.name), 1)
    version = format_version(delta)
    if version > known:
        raise InputError(f"{path} has format version {version}. Upgrade Nightscore to open it.")
    return delta


def delta_schema(fields: Sequence[Row]) -> Schema:
    return Schema.from_json(json.dumps({"type": "struct", "fields": fields}))


@dataclass
class Store:
    """Notes the version of each table that it reads or writes, for `runs`."""

    folder: Location
    versions_read: dict[str, int] = field(default_factory=dict)
    versions_written: dict[str, int] = field(default_factory=dict)
    check_lock: Callable[[], None] = lambda: None  # raises if another run may be writing
    opened: dict[str, DeltaTable] = field(default_factory=dict)
    listed: dict[tuple[str, int], list[LiveFile]] = field(default_factory=dict)  # by version
    answers: dict[tuple[str, int, str], pa.Table] = field(default_factory=dict)  # by version
    offered: set[str] = field(default_factory=set)  # the files that were given to a commit

    def path(self, table: Table) -> Location:
        return self.folder / table.name

    def open(self, table: Table) -> DeltaTable | None:
        if delta := self.latest(table):
            self.versions_read.setdefault(table.name, delta.version())
        return delta

    def latest(self, table: Table) -> DeltaTable | None:
        """Only the commits since it was last opened are read."""
        if delta := self.opened.get(table.name):
            delta.update_incremental()
            return _of_known_format(self.path(table), delta)
        if delta := open_table(self.path(table)):
            self.opened[table.name] = delta
        return delta

    def rows(self, table: Table, where: str = "true", columns: Iterable[str] = "*") -> list[Row]:
        """Read some rows, which must be few."""
        return self.query(table, f"SELECT {', '.join(columns)} FROM t WHERE {where}")

    def query(self, table: Table, sql: str) -> list[Row]:
        """The table is `t`. If there is none, there are no rows."""
        return self.arrow(table, sql).to_pylist()

    def arrow(self, table: Table, sql: str) -> pa.Table:
        """Do the same as an Arrow table, which has no columns if there is no table."""
        if not (delta := self.open(table)):
            return pa.table({})
        if (key := (table.name, delta.version(), sql)) not in self.answers:
            nulls = "".join(f", NULL AS {c['name']}" for c in absent_columns(delta, table))
            engine = QueryBuilder().register("stored", delta)
            result = engine.execute(f"WITH t AS (SELECT *{nulls} FROM stored) {sql}")
            self.answers[key] = pa.table(result.read_all())
        return self.answers[key]

    def schema(self, table: Table) -> pa.Schema:
        """It is empty if there is no table."""
        delta = self.latest(table)
        return arrow_schema(delta) if delta else pa.schema([])

    def files(self, table: Table) -> list[LiveFile]:
        delta = self.open(table)
        return self._files_of(table, delta) if delta else []

    def _files_of(self, table: Table, delta: DeltaTable) -> list[LiveFile]:
        if (key := (table.name, delta.version())) not in self.listed:
            self.listed[key] = live_files(delta, self.path(table))
        return self.listed[key]

    def partitions(self, table: Table) -> list[Row]:
        """List each partition's values and its count of `rows`, from the log alone."""
        rows: Counter[tuple] = Counter()
        for file in self.files(table):
            rows[tuple(file.partition.items())] += file.rows
        return [dict(partition, rows=count) for partition, count in rows.items()]

    def splits(self, table: Table, is_chosen: Callable[[Row], bool]) -> list[Split]:
        """Return the splits of the chosen partitions."""
        files = [file for file in self.files(table) if is_chosen(file.partition)]
        return splits_of(self.opened[table.name], self.path(table), files) if files else []

    def write(
        self, table: Table, rows: Sequence[Mapping] | pa.Table, replacing: str | None = None
    ) -> None:
        """Add rows to a small table, in the one commit that removes those they replace."""
        given = set().union(*rows) if isinstance(rows, Sequence) else rows.column_names
        if unstated := sorted(set(given) - table.columns.keys()):
            raise ValueError(f'The table {table.name} has no column "{unstated[0]}".')
        delta = self.writable(table, table.fields)
        self._merge_small_files(table, delta)
        schema = pa.schema(delta.schema().to_arrow())
        if isinstance(rows, Sequence):
            data = pa.Table.from_pylist(rows, schema)
        else:
            data = rows.select(schema.names).cast(schema)
        if replacing:
            write_deltalake(delta, data, mode="overwrite", predicate=replacing)
        else:
            write_deltalake(delta, data, mode="append")
        self.note_written(table)

    def _merge_small_files(self, table: Table, delta: DeltaTable) -> None:
        """Each write adds a file, and each query opens them all."""
        if len(delta.file_uris()) > MOST_SMALL_FILES:
            sizes = (file.size for file in self._files_of(table, delta))
            if sum(size < SMALL_TABLE_FILE_BYTES // 8 for size in sizes) > MOST_SMALL_FILES:
                delta.optimize.compact(target_size=SMALL_TABLE_FILE_BYTES)

    def note_written(self, table: Table) -> None:
        if delta := self.latest(table):
            self.versions_written[table.name] = delta.version()

    def require_writable(self, table: Table) -> None:
        if delta := self.latest(table):
            refuse_unhonoured(delta, self.path(table), commits_files=bool(table.partitioned_by))

    def writable(
        self, table: Table, fields: Sequence[Row], properties: Mapping[str, str] = {}
    ) -> DeltaTable:
        """Return the table in today's format. If there is none, create it with these columns."""
        self.check_lock()
        self.require_writable(table)
        if delta := self.latest(table):
            migrate_table(delta, table)
            return delta
        self.path(table).make_folder()
        self.opened[table.name] = DeltaTable.create(
            self.path(table).uri,
            delta_schema(fields),
            partition_by=list(table.partitioned_by),
            storage_options=storage_options(self.path(table)),
            description=table.about,
            configuration={**table.properties, **properties},
            raise_if_key_not_exists=False,
        )
        return self.opened[table.name]


def task_store(task: Task, warehouse: Warehouse) -> Store:
    return Store(warehouse_root(warehouse) / task.name)


def quoted(value: Any) -> str:
    """Quote any text as a literal for delta-rs."""
    return "'" + str(value).replace("'", "''") + "'"


def among(column: str, values: Iterable[Any]) -> str:
    """Write an IN condition for dates or run identifiers, which need no escaping."""
    literals = ", ".join(f"'{value}'" for value in sorted(set(values)))
    return f"{column} IN ({literals})" if literals else "false"
