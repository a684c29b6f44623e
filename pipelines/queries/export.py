"""Exports a query's rows as CSV, Parquet, JSON or a workbook."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv, parquet

from ...udfs.arrow import pc
from ..errors import InputError


def export(reader: pa.RecordBatchReader, path: Path) -> int:
    """Write the rows atomically, in the format of the file's suffix, and return their count."""
    write = _WRITERS.get(path.suffix.lower())
    if not write:
        raise InputError(f"{path.name}: the name must end in one of {', '.join(_WRITERS)}.")
    row_count = 0

    def counted_batches() -> Iterator[pa.RecordBatch]:
        nonlocal row_count
        for batch in reader:
            row_count += len(batch)
            yield batch

    with written_whole(path) as partial:
        write(pa.RecordBatchReader.from_batches(reader.schema, counted_batches()), partial)
    return row_count


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes this one's place if nothing goes wrong."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def json_rows(reader: pa.RecordBatchReader) -> Iterator[dict[str, Any]]:
    for batch in reader:
        yield from map(_as_json, batch.to_pylist())


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(member) for member in value]
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    if value is None or isinstance(value, int | str):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _write_csv(reader: pa.RecordBatchReader, path: Path) -> None:
    names = _escape_formulas(pa.array(reader.schema.names)).to_pylist()
    types = [_for_csv(pa.nulls(0, field.type)).type for field in reader.schema]
    with csv.CSVWriter(str(path), pa.schema(zip(names, types, strict=True))) as writer:
        for batch in reader:
            writer.write(pa.record_batch([_for_csv(column) for column in batch.columns], names))


def _for_csv(column: pa.Array) -> pa.Array:
    column = _flat(column)
    return _escape_formulas(column) if pa.types.is_string(column.type) else column


def _flat(column: pa.Array) -> pa.Array:
    """Write what does not fit in one cell as JSON."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        values = [None if v is None else json.dumps(_as_json(v)) for v in column.to_pylist()]
        return pa.array(values, pa.string())
    return column


def _escape_formulas(text: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Text that has one already gets another, so that `ingest --labels` can always take one off.
    """
    guarded = pc.replace_substring_regex(text, r"^('*\s*[=+\-@]|[\t\r])", r"'\1")
    return pc.if_else(pc.match_substring_regex(text, r"^[+-][\d.]+$"), text, guarded)


def _write_parquet(reader: pa.RecordBatchReader, path: Path) -> None:
    with parquet.ParquetWriter(path, reader.schema) as writer:
        for batch in reader:
            writer.write(batch)


def _write_json_lines(reader: pa.RecordBatchReader, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in json_rows(reader))


def _write_json(reader: pa.RecordBatchReader, path: Path) -> None:
    path.write_text(json.dumps(list(json_rows(reader))), encoding="utf-8")


def _write_workbook(reader: pa.RecordBatchReader, path: Path) -> None:
    from .workbook import MOST_ROWS, too_much, write_workbook

    batches, count = [], 0
    for batch in reader:  # all first, so that too many are refused at once
        batches.append(batch)
        if (count := count + len(batch)) >= MOST_ROWS:
            raise too_much(f"{MOST_ROWS - 1:,} rows")
    columns = ([_flat(column).to_pylist() for column in batch.columns] for batch in batches)
    rows = (row for of_batch in columns for row in zip(*of_batch, strict=True))
    write_workbook(reader.schema.names, rows, path)


_WRITERS = {
    ".csv": _write_csv,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
}
