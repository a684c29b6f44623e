"""How a night's queue really did, once its labels have matured."""

from collections.abc import Iterator
from datetime import date

from ...udfs.aggregation import Aggregate
from ..engine.scan import Scan
from ..records.cases import entry_sql
from ..runs.run import Run
from ..warehouse.store import among
from ..warehouse.tables import QUEUE
from .readings import Reading


def of_queues(run: Run, rows: Scan, days: list[date]) -> Iterator[tuple[date, Reading]]:
    """`rows` are labelled and scored. A batch that the model learned from would be flattered."""
    task = run.task
    stored = run.store.rows(
        QUEUE, among("batch_date", days), ["batch_date", "entity", "entity_column", "is_update"]
    )
    if not (queued := [entry for entry in stored if entry["entity_column"] == task.queued_entity]):
        return
    rows = rows.in_partitions("batch_date", (entry["batch_date"] for entry in queued))
    names = [f"{entry['batch_date']} {entry['entity']}" for entry in queued]
    updates = [name for name, entry in zip(names, queued, strict=True) if entry["is_update"]]
    rows = rows.with_columns({"_entry": f"concat_ws(' ', batch_date, {entry_sql(task)})"})
    amount = f"`{task.amount}`" if task.amount else "0"
    columns = {
        "_is_queued": rows.is_in("_entry", names),
        "_entry": "if(_is_queued, _entry, NULL)",
        "_lost": f"cast(if(label = 1, {amount}, NULL) AS double)",
    }
    entries = rows.with_columns(columns).aggregate(
        ["batch_date", "_entry"],
        is_seen=Aggregate("max", "seen_in_training"),
        label=Aggregate("max", "label"),
        lost=Aggregate("sum", "_lost"),
    )
    for day, of_day in entries.to_pandas().groupby("batch_date"):
        assert isinstance(day, date)
        judged = of_day.dropna(subset=["_entry", "label"])
        if len(judged) and not of_day["is_seen"].to_numpy().any():
            labels = judged.loc[~judged["_entry"].isin(updates), "label"].to_numpy()
            if n := len(labels):
                yield day, Reading("quality", "queue", "card_precision_at_k", labels.mean(), n=n)
            if task.amount:
                caught, total = (
                    float(part["lost"].fillna(0).to_numpy().sum()) for part in (judged, of_day)
                )
                yield day, Reading("quality", "queue", "amount_caught", caught, total, len(judged))
