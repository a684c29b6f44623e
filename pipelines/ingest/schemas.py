"""The columns that an ingest writes."""

import pyarrow as pa

from ...udfs.cleaning.rows import REJECT_TEXTS
from ...udfs.cleaning.rule import ARROW_TYPES
from ...udfs.staging import ORIGIN
from ..task import Task

_BATCH = {"batch_date": pa.date32(), "ingest_id": pa.string()}
REJECTS_SCHEMA = pa.schema(_BATCH | ORIGIN | dict.fromkeys(REJECT_TEXTS, pa.string()))


def labels_schema(task: Task) -> pa.Schema:
    of_record = (records_schema(task).field(name) for name in ("batch_date", *task.record_key))
    types = {"label": pa.int32(), "known_on": pa.date32(), "source": pa.string()}
    types |= {"sequence": pa.int64(), "record_ingest_id": pa.string(), "ingest_id": pa.string()}
    types |= {"review_entity": pa.string(), "review_notes": pa.string()}
    return pa.schema([*of_record, *types.items()])


def records_schema(task: Task) -> pa.Schema:
    declared = {name: ARROW_TYPES[column.type] for name, column in task.stored_columns.items()}
    types = _BATCH | ORIGIN | declared | {"label": pa.int32()}
    return pa.schema({name: types[name] for name in ("batch_date", *task.record_key, *types)})
