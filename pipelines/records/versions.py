"""A stored model version, ready to decide: its scorer, its rules and its policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.expressions.tree import Call
from ...udfs.policy import Points, Policy
from ...udfs.scans import Step
from ...udfs.scorer import DECISION_DRAW
from ...udfs.scoring import Decider, result_schema
from ..engine.scan import Scan
from ..errors import InputError, listed
from ..task import Task
from ..warehouse.migrations import comparable
from ..warehouse.registry import ModelCard, find_model, load_scorer, model_task
from ..warehouse.store import Store
from .rules import Rules, with_rules
from .sampling import decision_draw_sql
from .wording import task_reasons


@dataclass(frozen=True)
class ModelVersion:
    card: ModelCard
    decider: Decider
    rules: Rules

    @classmethod
    def load(cls, store: Store, version: int | None, reasons: int) -> ModelVersion:
        """Load one version, or the champion, to give at most so many reasons."""
        card = find_model(store, version)
        task, scorer = model_task(store, card.model_version), load_scorer(store, card.model_version)
        scale = Points(**vars(task.scale)) if task.scale else None
        worded = replace(task_reasons(task, store, card.model_version, scorer), count=reasons)
        decider = Decider(scorer, Policy(worded, scale, task.decision.grades))
        return cls(card, decider, Rules.stored(store, card.model_version, task))

    @property
    def number(self) -> int:
        return self.card.model_version

    @property
    def task(self) -> Task:
        """The task that it was stored with."""
        return self.rules.task

    @property
    def columns(self) -> list[str]:
        """Name the columns of a record that it reads."""
        scorer = self.decider.scorer
        drawn_from = scorer.random_draw.columns if scorer.random_draw else ()
        names = [feature.name for feature in (*scorer.inputs, *drawn_from)]
        return list(dict.fromkeys([*names, *self.rules.columns]))

    def prepared(self, records: Scan) -> Scan:
        """Add the columns that its decider needs beside the stored ones."""
        if draw := self.decider.scorer.random_draw:
            records = records.with_columns({DECISION_DRAW: decision_draw_sql(draw)})
        return with_rules(records, self.rules)

    def draw_steps(self, types: Mapping[str, pa.DataType]) -> list[Step]:
        """Plan any draw for rows that are in memory."""
        from ..task.expressions import compile_sql

        draw = self.decider.scorer.random_draw
        return [Step(compile_sql(decision_draw_sql(draw), types), DECISION_DRAW)] if draw else []

    def decided(self, records: Scan, prefix: str) -> Scan:
        """Decide anew, into columns such as `<prefix>flag`."""
        rows, schema = self.prepared(records), result_schema(self.decider.scorer)
        inputs = tuple(rows[name] for name in self.decider.columns)
        rows = rows.with_columns({prefix: Call(self.decider.as_struct, inputs, pa.struct(schema))})
        parts = {
            prefix + part.name: Call(
                partial(pc.struct_field, indices=part.name), (rows[prefix],), part.type
            )
            for part in schema
        }
        return rows.with_columns(parts)


def require_same_definitions(task: Task, definitions: Mapping[str, Any], model: str) -> None:
    """Refuse a task that would give a model other values than those that it knows."""
    now = task.definitions(name for name in definitions if name in task.stored_columns)
    if changed := [
        n for n, then in definitions.items() if comparable(now.get(n)) != comparable(then)
    ]:
        raise InputError(
            f"{model} learned from another definition of {listed(changed, 3)} than the task has. "
            "Give the task that it was trained with."
        )
