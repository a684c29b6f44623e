"""Recomputes one stored decision, and traces it to its model and its input file."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
from deltalake.exceptions import DeltaError

from ...udfs.attribution import contributions
from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Rule, Spelling
from ...udfs.encoding import as_sent
from ...udfs.expressions.tree import Literal
from ...udfs.reasons import RULE, Reasons
from ...udfs.scans import Step, apply_steps
from ..errors import InputError, NeedsSpark, NightscoreError, listed
from ..ingest import input_columns
from ..records.tokens import require_same_key
from ..records.versions import ModelVersion
from ..task import Task
from ..warehouse.delta_files import arrow_schema
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard
from ..warehouse.store import Row, Store, open_table, quoted, task_store
from ..warehouse.tables import INGESTS, MODELS, RECORDS, RUNS, SCORES

ROW_RULES = Rule("source_file", "text", required=True), Rule("source_row", "integer", required=True)


@dataclass(frozen=True)
class Explanation:
    score: Row  # as it is stored, which is what was recomputed
    reasons: list[Row]
    contributions: list[Row]  # of every feature, largest first
    model: ModelCard
    training: Row  # the run, and the version of `records`
    input: Row


def explain_decision(
    task: Task, key: Sequence[str], warehouse: Warehouse = None, day: date | None = None
) -> Explanation:
    """`key` is as the input file spells it. With no key in the task, it is file and row."""
    store, is_the_key = task_store(task, warehouse), _condition(task, key)
    if {*task.tokens} & {*task.key}:
        require_same_key(store)
    scores = store.rows(SCORES, is_the_key + (f" AND batch_date = '{day}'" if day else ""))
    if not scores:
        raise InputError(f"There is no score for that key{f' on {day}' if day else ''}.")
    if len(scores) > 1:
        days = sorted((row["batch_date"] for row in scores), reverse=True)
        raise InputError(f"That key was scored on {listed(days, 5)}. Choose one with --date.")
    (stored,) = scores
    of_ingest = f"batch_date = '{stored['batch_date']}' AND ingest_id = '{stored['ingest_id']}'"
    record = _scored_record(store, stored, f"{of_ingest} AND {is_the_key}")
    records = record.to_pylist()
    version = stored["model_version"]
    model = ModelVersion.load(store, version, Reasons.count)
    scorer, record = model.decider.scorer, _prepared(model, record, stored)
    (again,) = model.decider.decide(record).to_pylist()
    _require_same(stored, again)
    sizes = contributions(scorer, as_sent(scorer.inputs, record))[:, 0].tolist()
    every = [
        {"feature": feature.name, "value": records[0][feature.name], "contribution": size}
        for feature, size in zip(scorer.features, sizes, strict=True)
    ]
    of_file = f"{of_ingest} AND source_file = {quoted(records[0]['source_file'])}"
    return Explanation(
        stored,
        stored["reasons"] or again["reasons"] or [],
        sorted(every, key=lambda row: -row["contribution"]),
        model.card,
        store.rows(MODELS, f"model_version = {version}", ["run_id", "records_version"])[0],
        store.rows(INGESTS, of_file, ["path", "sha256", "ingested_at"])[0]
        | {"source_row": records[0]["source_row"]},
    )


def _prepared(model: ModelVersion, record: pa.RecordBatch, stored: Row) -> pa.RecordBatch:
    """Compute the draw and the rules again. A rule that needs Spark is taken as it was stored."""
    steps = model.draw_steps({column.name: column.type for column in record.schema})
    try:
        steps += model.rules.steps()
    except NeedsSpark:
        number = {rule.name: at for at, rule in enumerate(model.rules)}.get(stored["rule"])
        steps += [Step(Literal(number, pa.int32()), RULE), model.rules.flag_step]
    return apply_steps(steps, record)


def _scored_record(store: Store, score: Row, where: str) -> pa.RecordBatch:
    """Read the record as it was scored: from an earlier version, if it has been replaced since."""
    if rows := store.rows(RECORDS, where):
        return pa.RecordBatch.from_pylist(rows, store.schema(RECORDS))
    runs = store.rows(RUNS, f"run_id = {quoted(score['run_id'])}", ["versions_read"])
    version = json.loads(runs[0]["versions_read"] or "{}").get(RECORDS.name) if runs else None
    is_live = any(part["ingest_id"] == score["ingest_id"] for part in store.partitions(RECORDS))
    if not is_live and version is not None and (then := open_table(store.path(RECORDS))):
        with suppress(DeltaError, OSError, pa.ArrowException):  # its files have been deleted
            then.load_as_version(version)
            if rows := pa.table(then.scan(predicate=where)).to_pylist():
                return pa.RecordBatch.from_pylist(rows, arrow_schema(then))
    raise InputError(
        f"The record that was scored on {score['batch_date']} has since been replaced or deleted, "
        "and its old version is gone, so the decision cannot be recomputed. `scores` has its "
        "reasons. `nightscore score` decides on the records that the date has now."
    )


def _condition(task: Task, key: Sequence[str]) -> str:
    """Each part is cleaned as it was at ingest, so that it is found as a user would write it."""
    rules = [input_columns.column(task, name, required=True).rule for name in task.key] or ROW_RULES
    if not task.key and len(key) == 1:
        rules = rules[1:]
    if len(key) != len(rules):
        raise InputError(f"The key has {len(rules)} parts: {listed(rule.name for rule in rules)}.")
    conditions = []
    for rule, text in zip(rules, key, strict=True):
        cleaned = clean(pa.array([text]), rule, Spelling())
        if (value := cleaned.values[0].as_py()) is None:
            raise InputError(f"That is no value of {rule.name}, which is of type {rule.type}.")
        conditions.append(f'"{rule.name}" = {value if isinstance(value, int) else quoted(value)}')
    return " AND ".join(conditions)


def _require_same(stored: Row, again: Row) -> None:
    flag, probability = again["flag"], again["probability"]
    # Another processor may round an exponential's last bit otherwise.
    is_near = stored["probability"] is None or math.isclose(
        probability, stored["probability"], rel_tol=1e-9
    )
    if flag != stored["flag"] or not is_near:
        raise NightscoreError(
            f"The stored score (probability {stored['probability']}, flag {stored['flag']}) is not "
            f"what its model gives for its record ({probability}, {flag}). One of them was altered."
        )
