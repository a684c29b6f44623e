"""A sample of the records, to look at."""

import pandas as pd

from ..records.batches import finished_batches
from ..records.sampling import DRAW, draw_rows, draw_sql
from ..records.workspace import live_records
from ..runs.run import new_workspace
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from ..warehouse.tables import RECORDS


def sample_records(task: Task, warehouse: Warehouse = None, rows: int = 100_000) -> pd.DataFrame:
    """Draw so many records at random, with the labels that came in the files."""
    work = new_workspace(task, task_store(task, warehouse))
    batches = finished_batches(work.store).values()
    # Six standard deviations of slack; the surplus is dropped.
    share = (rows + 6 * rows**0.5 + 10) / sum(batch.rows for batch in batches)
    draw = draw_sql("look", task, ["batch_date", "source_file", "source_row"])
    columns = {name: name for name in work.store.schema(RECORDS).names}
    return (
        draw_rows(live_records(work, batches), draw, share, more=columns)
        .head(rows)
        .drop(columns=DRAW)
    )
