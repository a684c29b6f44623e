"""Writes Parquet that is fit to become part of a table as it is."""

from typing import Any

import pyarrow as pa
from pyarrow import parquet

from .location import Location

ROW_GROUP_BYTES = 48 * 2**20


class RowGroups:
    """Gathers blocks into row groups. Only `repetitive` columns are worth a dictionary."""

    def __init__(self, to: Location, schema: pa.Schema, repetitive: Any) -> None:
        self.schema, self.waiting, self.bytes = schema, [], 0
        self.file = parquet.ParquetWriter(
            to.path, schema, to.filesystem, use_dictionary=repetitive, write_statistics=False
        )

    def add(self, columns: dict) -> None:
        if len(block := pa.table(columns, self.schema)):
            self.waiting.append(block)
            self.bytes += block.get_total_buffer_size()
        if self.bytes >= ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self.file.close()

    def _flush(self) -> None:
        if self.waiting:
            self.file.write_table(pa.concat_tables(self.waiting))
            self.waiting, self.bytes = [], 0
