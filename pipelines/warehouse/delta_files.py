"""The files of any Delta table, as its log gives them, and the splits that tasks read them in."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable
from pyarrow import fs, parquet

from ...udfs.location import Location
from ...udfs.splits import Split
from ...udfs.writing import ROWS_PER_FILE


class Statistics(NamedTuple):
    """What the log says of one column of one file. Any part may be unknown."""

    min: Any
    max: Any
    null_count: int | None


@dataclass(frozen=True, eq=False)
class LiveFile:
    location: Location
    partition: dict[str, Any]
    rows: int  # without those that a deletion vector hides
    deleted_rows: int
    size: int
    modified_at: int
    logged_path: str
    statistics: Statistics  # of the column that was asked for


def arrow_schema(delta: DeltaTable) -> pa.Schema:
    return pa.schema(column.remove_metadata() for column in pa.schema(delta.schema().to_arrow()))


def live_files(delta: DeltaTable, folder: Location, statistics_of: str = "") -> list[LiveFile]:
    """List the files of the table's version, oldest first."""
    if not delta.file_uris():
        return []
    actions = pa.table(delta.get_add_actions(True))
    partitioned_by = delta.metadata().partition_columns
    used = ["path", "num_records", "deletion_vector.cardinality", "size_bytes", "modification_time"]
    used += [f"partition.{name}" for name in partitioned_by]
    stored_name = _stored_names(delta).get(statistics_of, statistics_of)
    of_column = [f"{part}.{stored_name}" for part in Statistics._fields]
    used += of_column
    files = []
    for action in actions.select([n for n in used if n in actions.column_names]).to_pylist():
        location = _located(action["path"], folder)
        if (rows := action.get("num_records")) is None:  # its writer kept no statistics
            rows = parquet.read_metadata(location.path, filesystem=location.filesystem).num_rows
        deleted = action.get("deletion_vector.cardinality") or 0
        partition = {name: action[f"partition.{name}"] for name in partitioned_by}
        logged = action["size_bytes"], action["modification_time"], action["path"]
        statistics = Statistics(*map(action.get, of_column))
        files.append(LiveFile(location, partition, rows - deleted, deleted, *logged, statistics))
    return sorted(files, key=lambda file: (file.modified_at, file.location.path))


def splits_of(delta: DeltaTable, folder: Location, files: Iterable[LiveFile]) -> list[Split]:
    """Make a split of each file or, of a large one, of each of its parts."""
    files = list(files)
    deleted = _deleted_positions(delta, folder) if any(file.deleted_rows for file in files) else {}
    stored_names = _stored_names(delta)
    splits = []
    for file in files:
        positions = deleted[file.location.path] if file.deleted_rows else None
        parts = math.ceil(file.rows / (2 * ROWS_PER_FILE))
        splits += [
            Split(
                file.location, file.rows // parts, file.partition, n, parts, positions, stored_names
            )
            for n in range(parts)
        ]
    return splits


def _stored_names(delta: DeltaTable) -> dict[str, str]:
    """Under column mapping, the files and their statistics have other names for the columns."""
    return {
        column["name"]: physical
        for column in json.loads(delta.schema().to_json())["fields"]
        if (physical := column["metadata"].get("delta.columnMapping.physicalName"))
    }


def _deleted_positions(delta: DeltaTable, folder: Location) -> dict[str, np.ndarray]:
    """Read the deletion vectors, by the path of their data file."""
    positions = {}
    for batch in pa.RecordBatchReader.from_stream(delta.deletion_vectors()):
        for uri, is_kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
            path = _located(uri.as_py(), folder).path
            positions[path] = np.flatnonzero(~is_kept.values.to_numpy(zero_copy_only=False))
    return positions


def _located(logged_path: str, folder: Location) -> Location:
    if ":/" in logged_path:  # in another table's folder, as after a shallow clone
        return Location(*fs.FileSystem.from_uri(logged_path.replace("s3a:", "s3:", 1)))
    return folder / unquote(logged_path)
