"""What a queue's entry is called."""

from ..records.expressions import key_text_sql
from ..task import Task


def entry_sql(task: Task) -> str:
    """Name a record's entity or, so that none is overlooked for lack of one, the record itself."""
    record = f"concat('record ', {key_text_sql(task.record_key)})"
    if not task.queued_entity:
        return record
    return f"coalesce(cast(`{task.queued_entity}` AS string), {record})"
