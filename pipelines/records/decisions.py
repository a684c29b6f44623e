"""The view `decisions`: each live score, its record's unprotected columns, and today's label.

A catalog can hold only SQL, so this states the rule of labels.py in the SQL that DuckDB and Spark
share. A test holds the two to the same answers.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

from ...udfs.labels import REVIEW
from ...udfs.scoring import POLICY_COLUMNS
from ..task import Task
from ..task.load import validated
from ..warehouse.store import Store
from ..warehouse.tables import INGESTS, LABELS, MODELS, RECORDS, RUNS, SCORES, Table
from .monthly_book import LEAST_SHARE

DECISIONS = "decisions"
VIEWED_TABLES = SCORES, RECORDS, INGESTS, LABELS
WRITING_JOBS = "'nightly', 'ingest', 'ingest_night', 'ingest_labels', 'score', 'register'"


class Dialect(NamedTuple):
    name: str  # in SQLGlot
    quote: str
    utc_day: str  # of a timestamp, in days since 1970
    day: str  # the same of a date


DUCKDB = Dialect("duckdb", '"', "floor(epoch({}) / 86400)", "({} - DATE '1970-01-01')")
SPARK = Dialect("spark", "`", "floor(unix_seconds({}) / 86400)", "unix_date({})")


def stored_task(store: Store) -> Task | None:
    """Return the task as it was last run, for `sql`, which is given no task file."""
    of_runs = f"task IS NOT NULL AND status != 'failed' AND job IN ({WRITING_JOBS})"
    rows = store.query(RUNS, f"SELECT task FROM t WHERE {of_runs} ORDER BY started_at DESC LIMIT 1")
    rows = rows or store.query(MODELS, "SELECT task FROM t ORDER BY model_version DESC LIMIT 1")
    return validated(Task, json.loads(rows[0]["task"]), str(store.folder)) if rows else None


def decisions_sql(
    task: Task, store: Store, dialect: Dialect, name_of: Callable[[Table], str]
) -> str:
    def quoted(name: str) -> str:
        return f"{dialect.quote}{name}{dialect.quote}"

    of_scores, key = store.schema(SCORES).names, ["batch_date", *map(quoted, task.record_key)]
    of_policy = [name for name in POLICY_COLUMNS if name not in task.record_key]
    shown = {*task.stored_columns, *RECORDS.columns} - task.protected_columns - {"label"}
    columns = [f"s.{quoted(name)}" for name in of_scores]
    for name in (name for name in store.schema(RECORDS).names if name in shown):
        if name in of_policy:
            columns.append(f"r.{name} AS record_{name}")
        elif name not in of_scores:
            columns.append(f"r.{quoted(name)}")
    joins = [f"JOIN {name_of(RECORDS)} r ON {_equal('r', 's', ['ingest_id', *key])}"]
    today, label = dialect.utc_day.format("current_timestamp"), "r.label"
    if task.label.event:
        on = f"e.entity = r.{quoted(task.entity[0])} AND e.month = {_month_sql(task, dialect)}"
        joins.append(f"LEFT JOIN ({_event_labels_sql(task, dialect, name_of)}) e ON {on}")
        label = "e.label"
    elif store.open(LABELS):
        late = _late_labels_sql(task, key, f"{dialect.day.format('known_on')} <= {today}", name_of)
        on = key if task.key else ["ingest_id", *key]
        joins.append(f"LEFT JOIN ({late}) l ON {_equal('l', 's', on)}")
        # A review never overrides another source's adverse label.
        label = "if(coalesce(l.of_others, r.label) = 1, 1, coalesce(l.latest, r.label))"
    known_until = today
    if task.label.adverse_only:
        last_feed = f"max({dialect.day.format('batch_date')})"
        feeds = f"SELECT {last_feed} AS last_day FROM {name_of(INGESTS)} WHERE content = 'labels'"
        joins.append(f"CROSS JOIN ({feeds}) f")
        label = f"coalesce({label}, if(f.last_day IS NULL, NULL, 0))"
        known_until = f"least({today}, f.last_day)"
    if days := task.label.matures_after_days:
        record_day = dialect.day.format("r.batch_date")
        if time := task.calendar_time:
            of_time = dialect.day if task.stored_columns[time].type == "date" else dialect.utc_day
            record_day = f"coalesce({of_time.format(f'r.{quoted(time)}')}, {record_day})"
        label = f"if({known_until} - {record_day} >= {days}, {label}, NULL)"
    return (
        f"SELECT {', '.join(columns)}, CAST({label} AS int) AS label "
        f"FROM {name_of(SCORES)} s {' '.join(joins)}"
    )


def _month_sql(task: Task, dialect: Dialect) -> str:
    time = f"r.{dialect.quote}{task.time}{dialect.quote}"
    return f"12 * year({time}) + month({time})" if task.calendar_time else f"floor({time})"


def _event_labels_sql(task: Task, dialect: Dialect, name_of: Callable[[Table], str]) -> str:
    """Give each entity and month its label, by the rule of monthly_book.py."""
    import sqlglot

    (event,) = sqlglot.transpile(task.label.event or "", "spark", dialect.name, comments=False)
    month, horizon = _month_sql(task, dialect), task.label.horizon
    is_known = f"r.ingest_id IN (SELECT ingest_id FROM {name_of(INGESTS)}) AND {month} IS NOT NULL"
    if task.calendar_time:
        is_known += f" AND {month} <= 12 * year(current_date) + month(current_date)"
    ahead = f"ORDER BY month RANGE BETWEEN 1 FOLLOWING AND {horizon} FOLLOWING"
    on_exit = 0 if task.label.on_exit == "favourable" else "NULL"
    return f"""
        WITH snapshots AS (
            SELECT r.{dialect.quote}{task.entity[0]}{dialect.quote} AS entity, {month} AS month,
                max(if({event}, 1, 0)) AS bad, count(*) AS n
            FROM {name_of(RECORDS)} r WHERE {is_known} GROUP BY 1, 2
        ), sizes AS (
            SELECT month, sum(n) AS n, lag(sum(n), 1, 0) OVER (ORDER BY month) AS n_before
            FROM snapshots GROUP BY month
        ), months AS (
            SELECT month, count(*) OVER ({ahead}) AS later,
                month - lag(month) OVER (ORDER BY month) AS step
            FROM sizes WHERE n >= {LEAST_SHARE} * n_before
        ), expected AS (
            SELECT greatest(floor({horizon} / min(step)), 1) AS snapshots FROM months
        )
        SELECT entity, month, CASE
            WHEN bad = 1 OR later < expected.snapshots THEN NULL
            WHEN max(bad) OVER (PARTITION BY entity {ahead}) = 1 THEN 1
            WHEN count(*) OVER (PARTITION BY entity {ahead}) >= expected.snapshots THEN 0
            ELSE {on_exit} END AS label
        FROM snapshots JOIN months USING (month) CROSS JOIN expected"""


def _late_labels_sql(
    task: Task, key: list[str], is_known: str, name_of: Callable[[Table], str]
) -> str:
    """Give each record its latest label, and its latest that is no reviewer's verdict."""
    groups, ingests = [f"x.{name}" for name in key], name_of(INGESTS)
    rows = f"{name_of(LABELS)} x"
    if not task.key:  # a row number holds only for the ingest that it was given for
        groups.append("i.ingest_id")
        rows += (
            f" JOIN (SELECT DISTINCT batch_date, ingest_id, rebuilt_from FROM {ingests}) i"
            " ON i.batch_date = x.batch_date AND instr("
            "concat(i.ingest_id, coalesce(i.rebuilt_from, '')), x.record_ingest_id) > 0"
        )
    latest = "max_by(x.label, (x.known_on, x.sequence))"
    return (
        f"SELECT {', '.join(groups)}, {latest} AS latest, "
        f"{latest} FILTER (WHERE lower(x.source) != '{REVIEW}') AS of_others FROM {rows} "
        f"WHERE {is_known} AND x.ingest_id IN (SELECT ingest_id FROM {ingests}) "
        f"GROUP BY {', '.join(groups)}"
    )


def _equal(one: str, other: str, columns: list[str]) -> str:
    return " AND ".join(f"{one}.{name} = {other}.{name}" for name in columns)
