"""One task's tables as the driver sees them, through delta-rs and with no JVM."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable, Field, QueryBuilder, Schema, write_deltalake
from deltalake.schema import PrimitiveType

from ..errors import InputError
from .tables import FORMAT_PROPERTY, FORMAT_VERSION, Table

Row = dict[str, Any]
Warehouse = str | Path | None


def local_path(path: str) -> str:
    """The path that a `file:` URI stands for. Anything else stays as it is."""
    return (
        unquote(re.sub(r"^file:(//(localhost)?)?", "", path)) if path.startswith("file:") else path
    )


def warehouse_root(warehouse: Warehouse) -> Path:
    given = local_path(str(warehouse or os.environ.get("NIGHTSCORE_WAREHOUSE") or "warehouse"))
    if "://" in given:
        raise InputError(f"{given}: the warehouse must be a folder, local or mounted.")
    root = Path(given).expanduser().resolve()
    if root.is_file():
        raise InputError(f"{root} is a file, but the warehouse must be a folder.")
    if set("[]|") & set(str(root)):  # delta-rs panics on these
        raise InputError(f"{root}: the warehouse's path cannot have [, ] or | in it.")
    return root


def open_table(path: Path) -> DeltaTable | None:
    """The table at a path, or None if nothing was ever committed there."""
    if not (path.is_dir() and DeltaTable.is_deltatable(path.as_uri())):
        return None
    table = DeltaTable(path.as_uri())
    version = int(table.metadata().configuration.get(FORMAT_PROPERTY, FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade Nightscore to open it.")
    return table


@dataclass
class Store:
    """Notes the version of each table that it reads or writes, for `runs`."""

    folder: Path
    versions_read: dict[str, int] = field(default_factory=dict)
    versions_written: dict[str, int] = field(default_factory=dict)

    def path(self, table: Table) -> Path:
        return self.folder / table.name

    def open(self, table: Table) -> DeltaTable | None:
        if delta := open_table(self.path(table)):
            self.versions_read.setdefault(table.name, delta.version())
        return delta

    def rows(self, table: Table, where: str = "true", columns: Iterable[str] = "*") -> list[Row]:
        """Rows of a small table."""
        if not (delta := self.open(table)):
            return []
        query = f"SELECT {', '.join(columns)} FROM t WHERE {where}"
        return pa.table(QueryBuilder().register("t", delta).execute(query).read_all()).to_pylist()

    def files(self, table: Table) -> pa.Table:
        """Each data file's `path`, partition values and count of `rows`, from the log alone."""
        names = ["path", *table.partitioned_by, "rows"]
        if not (delta := self.open(table)) or not delta.file_uris():
            return pa.table({name: pa.array([], pa.int64()) for name in names})
        logged = ["path", *(f"partition.{name}" for name in table.partitioned_by), "num_records"]
        return pa.table(delta.get_add_actions(flatten=True)).select(logged).rename_columns(names)

    def slices(self, table: Table) -> list[Row]:
        """Each partition's values and its count of `rows`."""
        counted = (
            self.files(table).group_by(list(table.partitioned_by)).aggregate([("rows", "sum")])
        )
        return counted.rename_columns({"rows_sum": "rows"}).to_pylist()

    def write(
        self, table: Table, rows: Sequence[Mapping] | pa.Table, replacing: str | None = None
    ) -> None:
        """Add rows to a small table, in the one commit that removes those they replace."""
        delta = open_table(self.path(table)) or self._create(table)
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

    def note_written(self, table: Table) -> None:
        self.versions_written[table.name] = DeltaTable(self.path(table).as_uri()).version()

    def _create(self, table: Table) -> DeltaTable:
        fields = [
            Field(name, PrimitiveType(type), metadata={"comment": comment})
            for name, (type, comment) in table.columns.items()
        ]
        self.path(table).mkdir(parents=True, exist_ok=True)
        return DeltaTable.create(
            self.path(table).as_uri(),
            Schema(fields),
            description=table.about,
            configuration=table.properties,
            raise_if_key_not_exists=False,
        )


def quoted(value: Any) -> str:
    """Any text as a literal for delta-rs."""
    return "'" + str(value).replace("'", "''") + "'"


def among(column: str, values: Iterable[Any]) -> str:
    """A condition that Spark and delta-rs both parse, for dates and for our own identifiers."""
    literals = ", ".join(f"'{value}'" for value in sorted(set(values)))
    return f"{column} IN ({literals})" if literals else "false"
