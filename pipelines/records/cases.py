"""The queue's cases. Their state follows from the stored queues and the reviewers' verdicts."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...udfs.labels import REVIEW
from ..task import Task
from ..warehouse.store import Store, among
from ..warehouse.tables import CASES, LABELS, QUEUE
from .batches import label_feeds
from .expressions import key_text_sql

OF_A_RECORD = "record "
DAY = timedelta(1)
OPENED = pa.schema({"opened_on": pa.date32(), "entity": pa.string(), "entity_column": pa.string()})
VERDICTS = pa.schema(
    {"batch_date": pa.date32(), "known_on": pa.date32(), "label": pa.int32()}
    | dict.fromkeys(["entity", "review_notes", "key"], pa.string())
)


def entry_sql(task: Task) -> str:
    """Name a record's entity or, so that none is overlooked for lack of one, the record itself."""
    record = f"concat('{OF_A_RECORD}', {key_text_sql(task.record_key)})"
    if not task.queued_entity:
        return record
    return f"coalesce(cast(`{task.queued_entity}` AS string), {record})"


def entities_in_hand(store: Store, task: Task, night: date) -> list[str]:
    """List the entities with a case from an earlier night that is open or confirmed on this one."""
    cases = _cases(store, task, night, opened_before=night)
    is_in_hand = cases["state"].isin(["open", "confirmed"])
    entities = cases.loc[is_in_hand & (cases["entity_column"] == task.queued_entity), "entity"]
    return [entity for entity in entities if not entity.startswith(OF_A_RECORD)]


def refresh_cases(store: Store, task: Task) -> None:
    """Bring the table `cases` up to the latest queue and the latest verdict."""
    if not (store.open(QUEUE) or store.open(CASES)):
        return
    cases = _cases(store, task)[list(CASES.columns)]
    schema = pa.schema({name: "date32" if name.endswith("_on") else "string" for name in cases})
    now = pa.Table.from_pandas(cases, preserve_index=False).cast(schema)
    stored = store.arrow(CASES, f"SELECT {', '.join(schema.names)} FROM t")
    before = stored.cast(schema) if stored else schema.empty_table()
    changed: Any = (
        pa.concat_tables([before, now]).group_by(schema.names).aggregate([([], "count_all")])
    )
    days = changed.filter(changed["count_all"].to_numpy() == 1)["opened_on"].unique()
    if len(days):
        rows = now.filter(np.isin(now["opened_on"], days))
        store.write(CASES, rows, replacing=among("opened_on", days.to_pylist()))


def _cases(
    store: Store, task: Task, as_of: date | None = None, opened_before: date = date.max
) -> Any:
    """Return a data frame of the cases as they stood on a day, by default the latest known."""
    quiet: Any = task.queue.quiet_days * DAY
    sql = (
        "SELECT batch_date, entity, entity_column FROM t WHERE is_update IS NOT TRUE "
        f"AND batch_date < '{opened_before}' ORDER BY 1, 2"
    )
    cases = _frame(store.arrow(QUEUE, sql), OPENED)
    verdicts = _verdicts(store, task, as_of or date.max)
    if not as_of:
        nights = [row["day"] for row in store.rows(QUEUE, columns=["max(batch_date) AS day"])]
        as_of = max(filter(None, [*nights, *verdicts["known_on"].dt.date]), default=date.min)

    def case_open_on(day: str) -> Any:
        openings = cases[["opened_on", "entity"]].reset_index(names="case")
        ordered = verdicts.sort_values(day)
        paired = pd.merge_asof(
            ordered, openings, left_on=day, right_on="opened_on", by="entity", tolerance=quiet
        )
        return paired["case"].set_axis(ordered.index).astype(float)

    # A verdict is for the case that its record fell in, or else for one that was open when it came.
    verdicts["case"] = case_open_on("batch_date").fillna(case_open_on("known_on"))
    # One adverse record confirms a case, whatever was said of the others.
    ordered = verdicts.sort_values(["label", "known_on", "key"], ascending=[False, True, True])
    deciding = ordered.groupby("case").first().reindex(cases.index.astype(float))
    label, decided_on = deciding["label"].to_numpy(float), deciding["known_on"].to_numpy()

    reopened_on = cases.groupby("entity")["opened_on"].shift(-1)
    last_day = np.fmin(cases["opened_on"] + quiet, reopened_on - DAY).to_numpy()
    has_lapsed = last_day < np.datetime64(as_of)
    return cases.assign(
        state=np.select(
            [label == 1, label == 0, has_lapsed], ["confirmed", "cleared", "lapsed"], "open"
        ),
        closed_on=np.where(np.isnan(label) & has_lapsed, last_day, decided_on),
        review_notes=deciding["review_notes"].to_numpy(),
    )


def _verdicts(store: Store, task: Task, as_of: date) -> Any:
    """Return each record's latest verdict that was known on a day."""
    stored, feeds = store.schema(LABELS).names, [feed["ingest_id"] for feed in label_feeds(store)]
    if not {*task.record_key} <= {*stored}:
        return _frame(pa.table({}), VERDICTS)
    key = ", ".join(f'CAST("{name}" AS varchar)' for name in task.record_key)
    review = "review_entity, review_notes" if "review_entity" in stored else "NULL AS a, NULL AS b"
    sql = (
        f"SELECT batch_date, known_on, label, {review}, concat_ws(', ', {key}) FROM t "
        f"WHERE lower(source) = '{REVIEW}' AND known_on <= '{as_of}' "
        f"AND {among('ingest_id', feeds)} ORDER BY known_on, sequence"
    )
    verdicts = _frame(store.arrow(LABELS, sql), VERDICTS)
    # A verdict that is sent again, with other notes, keeps its day.
    records = [verdicts["batch_date"], verdicts["key"]]
    is_repeated = verdicts["label"] == verdicts["label"].groupby(records).shift()
    verdicts["known_on"] = verdicts["known_on"].mask(is_repeated).groupby(records).ffill()
    verdicts = verdicts.drop_duplicates(["batch_date", "key"], keep="last")
    return _with_entities(store, verdicts) if verdicts["entity"].isna().any() else verdicts


def _with_entities(store: Store, verdicts: Any) -> Any:
    """Format version 1 of `labels` names no entity, but the sheet's records are in the queue."""
    days = among("batch_date", verdicts.loc[verdicts["entity"].isna(), "batch_date"].dt.date)
    queued = {
        (pd.Timestamp(entry["batch_date"]), ", ".join(record["key"])): entry["entity"]
        for entry in store.rows(QUEUE, days, ["batch_date", "entity", "riskiest"])
        for record in entry["riskiest"]
    }
    records = zip(verdicts["batch_date"], verdicts["key"], strict=True)
    entities = pd.Series([*map(queued.get, records)], verdicts.index, verdicts["entity"].dtype)
    return verdicts.assign(entity=verdicts["entity"].fillna(entities)).dropna(subset="entity")


def _frame(rows: pa.Table, schema: pa.Schema) -> Any:
    typed = rows.rename_columns(schema.names).cast(schema) if rows else schema.empty_table()
    return typed.to_pandas(date_as_object=False)
