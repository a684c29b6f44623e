"""Scores raw rows that are in memory, one applicant or many, with no Spark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from ...udfs.errors import DataError
from ...udfs.frame_cleaning import REJECT_REASON
from ...udfs.scans import Step, apply_steps
from ...udfs.scoring import result_schema
from ..engine.base import as_input_error
from ..errors import InputError, NeedsSpark
from ..records.batches import today
from ..records.tokens import require_same_key
from ..records.versions import ModelVersion, require_same_definitions
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from .raw_rows import HEAD_ROWS, RawPlan, plan_raw_rows

type Rows = pd.DataFrame | pa.Table | pa.RecordBatch | Sequence[Mapping[str, Any]]


class _Plan(NamedTuple):
    raw: RawPlan
    steps: Sequence[Step]  # for the draw and the rules


@dataclass(frozen=True)
class LoadedModel:
    task: Task
    version: ModelVersion
    _rule_steps: Sequence[Step]
    _plans: dict[tuple, _Plan] = field(default_factory=dict)  # by the header and the day

    def score(self, rows: Rows) -> pd.DataFrame:
        """Return what a night would decide on each row or, if ingest would not take it, why.

        The rows have the input's columns, and any history features that the model reads.
        """
        table = _as_table(rows)
        if "batch_date" not in table.column_names:
            table = table.append_column("batch_date", pa.repeat(today(), len(table)))
        try:
            decided = self._decided(table)
        except DataError as fault:
            raise as_input_error(fault) from None
        columns = {name: decided[name].to_numpy() for name in decided.column_names}
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(columns, index, copy=False)

    def _decided(self, table: pa.Table) -> pa.Table:
        (plan, steps), decider = self._plan(tuple(table.column_names)), self.version.decider
        if not len(table):
            return (
                result_schema(decider.scorer)
                .append(pa.field(REJECT_REASON, "string"))
                .empty_table()
            )
        cleaning = plan.cleaning
        if plan.depends_on_spelling({part.name for part in table.schema if _is_text(part.type)}):
            cleaning = plan.spelled_as(self.task, table.select(plan.raw)[:HEAD_ROWS])
        sent = table.select([*plan.raw, *plan.given]).to_struct_array().combine_chunks()
        records = pa.RecordBatch.from_struct_array(cleaning.apply(sent))
        rejections = records[REJECT_REASON]
        is_record = rejections.is_null()
        if is_record.false_count:
            records = records.filter(is_record)
        records = apply_steps(steps, records)
        decided = (
            decider.decide(records) if len(records) else result_schema(decider.scorer).empty_table()
        )
        if is_record.false_count:
            kept = is_record.to_numpy(zero_copy_only=False)
            decided = decided.take(pa.array(kept.cumsum() - 1, mask=~kept))
        return decided.append_column(REJECT_REASON, rejections)

    def _plan(self, header: tuple[str, ...]) -> _Plan:
        if (key := (header, today())) not in self._plans:
            raw = plan_raw_rows(self.task, header, self.version.columns)
            if raw.for_spark:
                column, sql = raw.for_spark[0]
                raise NeedsSpark(
                    f"columns.{column.name}: only Spark can evaluate `{sql}`. Pass that column "
                    "in, or use score_frame."
                )
            types = {part.name: part.type for part in raw.cleaning.schema}
            self._plans[key] = _Plan(raw, [*self.version.draw_steps(types), *self._rule_steps])
        return self._plans[key]


def load_model(task: Task, warehouse: Warehouse = None, version: int | None = None) -> LoadedModel:
    """Load one version, by default the champion, with its rules, grades and wording."""
    store = task_store(task, warehouse)
    loaded = ModelVersion.load(store, version, task.reasons.count)
    require_same_definitions(task, loaded.card.definitions, f"Model {loaded.number}")
    if set(task.tokens) & set(loaded.columns):
        require_same_key(store)
    return LoadedModel(task, loaded, loaded.rules.steps())


def _as_table(rows: Rows) -> pa.Table:
    try:
        if isinstance(rows, pd.DataFrame):
            columns = [pa.array(values.array, from_pandas=True) for _, values in rows.items()]
            return pa.table(columns, list(map(str, rows.columns)))
        if isinstance(rows, Sequence):
            names = dict.fromkeys(name for row in rows for name in row)
            return pa.table({name: [row.get(name) for row in rows] for name in names})
        return pa.table(rows)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"Give a pandas DataFrame, an Arrow table or a list of dictionaries, with one type "
            f"in each column ({type(error).__name__})."
        ) from None


def _is_text(type: pa.DataType) -> bool:
    is_string = type in (pa.string(), pa.large_string(), pa.string_view())
    return is_string or pa.types.is_dictionary(type)
