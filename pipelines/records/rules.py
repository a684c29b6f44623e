"""Finds the first rule that holds for each record."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.rule import ARROW_TYPES
from ...udfs.expressions.tree import Call, Case, Column, Expression, Literal
from ...udfs.policy import ValueList
from ...udfs.reasons import RULE
from ...udfs.scans import Step
from ...udfs.scorer import RULE_FLAG
from ..engine.scan import Scan
from ..errors import InputError, NeedsSpark, nearest
from ..task import Task
from ..task.policy import DecisionRule
from ..warehouse.store import Store, quoted
from ..warehouse.tables import RULE_LISTS

UNDECIDED = Step(Literal(None, pa.int32()), RULE)


@dataclass(frozen=True)
class Rules:
    """A task's rules, with their lists by name."""

    task: Task
    lists: Mapping[str, pa.Array] = field(default_factory=dict)

    @classmethod
    def stored(cls, store: Store, version: int, task: Task) -> Rules:
        """`task` is the version's own."""
        lists = {}
        for rule in (rule for rule in task.decision.rules if rule.column):
            of_rule = f"model_version = {version:d} AND rule = {quoted(rule.name)}"
            rows = store.arrow(RULE_LISTS, f"SELECT value FROM t WHERE {of_rule}")
            texts = rows["value"].cast(pa.string()) if rows else pa.chunked_array([], pa.string())
            if texts.null_count:
                raise InputError(
                    f"Retention has removed the list of model {version}'s rule {rule.name}. "
                    f"`revise --model {version}` makes a version with today's."
                )
            lists[rule.name] = texts.combine_chunks()
        return cls.of_texts(task, lists)

    @classmethod
    def of_texts(cls, task: Task, lists: Mapping[str, pa.Array]) -> Rules:
        """Give each list the type of its rule's column. One that is not among them is empty."""
        types, empty = cls(task).types, pa.array([], pa.string())
        typed = {
            rule.name: lists.get(rule.name, empty).cast(types[rule.column])
            for rule in task.decision.rules
            if rule.column
        }
        return cls(task, typed)

    def __iter__(self) -> Iterator[DecisionRule]:
        return iter(self.task.decision.rules)

    def __bool__(self) -> bool:
        return bool(self.task.decision.rules)

    @property
    def types(self) -> dict[str, pa.DataType]:
        """The columns that a rule may name."""
        columns = self.task.stored_columns.items()
        return {"batch_date": pa.date32(), **{n: ARROW_TYPES[c.type] for n, c in columns}}

    @property
    def columns(self) -> list[str]:
        return [name for name in self.types if any(name in rule.uses for rule in self)]

    @property
    def list_rows(self) -> pa.Table | None:
        """Its rows of `rule_lists`, without the version."""
        parts = [
            pa.table(
                {
                    "rule": pa.repeat(rule.name, len(values)),
                    "column_name": pa.repeat(rule.column, len(values)),
                    "value": values.cast(pa.string()),
                }
            )
            for rule in self
            if (values := self.lists.get(rule.name))
        ]
        return pa.concat_tables(parts) if parts else None

    def condition(self, rule: DecisionRule) -> Expression | None:
        """Compile a rule's `when`, or return None if only Spark can evaluate it."""
        from ..task.expressions import UnknownColumn, Unsupported, compile_sql

        try:
            condition = compile_sql(rule.when or "true", self.types)
        except UnknownColumn as unknown:
            advice = nearest(str(unknown), self.types)
            raise InputError(f"{setting(rule)}: `{unknown}` is no column. {advice}") from None
        except Unsupported:
            return None
        if condition.type != pa.bool_():
            raise InputError(
                f"{setting(rule)}: `{rule.when}` is not true or false. Compare it, as in `x > 0`."
            )
        return condition

    def step(self, number: int, condition: Expression) -> Step:
        """Give a rule the rows that no earlier one has. On others, its condition may even fail."""
        rule, so_far = self.task.decision.rules[number], Column(RULE, pa.int32())
        holds = Case((condition,), (Literal(number, pa.int32()),), UNDECIDED.expression)
        if rule.column:
            column = Column(rule.column, self.types[rule.column])
            is_listed = Call(ValueList(self.lists[rule.name]).has, (column,), pa.bool_())
            holds = Case((is_listed,), (holds,), UNDECIDED.expression)
        is_decided = Call(pc.is_valid, (so_far,), pa.bool_())
        return Step(Case((is_decided,), (so_far,), holds), RULE, setting(rule))

    @property
    def flag_step(self) -> Step:
        flags = pa.array([int(rule.flag) for rule in self], pa.int32())
        return Step(
            Call(partial(pc.take, flags), (Column(RULE, pa.int32()),), pa.int32()), RULE_FLAG
        )

    def steps(self) -> Sequence[Step]:
        """Return all steps, for rows that are in memory and so cannot go to Spark."""
        steps = []
        for number, rule in enumerate(self):
            if not (condition := self.condition(rule)):
                raise NeedsSpark(f"{setting(rule)}: only Spark can evaluate `{rule.when}`.")
            steps.append(self.step(number, condition))
        return [UNDECIDED, *steps, self.flag_step] if steps else []


def with_rules(rows: Scan, rules: Rules) -> Scan:
    """Add `RULE` and `RULE_FLAG`, if there are any rules."""
    if not rules:
        return rows
    # A column that no batch has yet is null.
    stored = {**{name: rules.types[name] for name in rules.columns}, **rows.stored}
    rows = replace(rows, stored=stored, steps=(*rows.steps, UNDECIDED))
    for number, rule in enumerate(rules):
        if not (condition := rules.condition(rule)):
            rows, condition = _by_spark(rows, rules, rule)
        rows = replace(rows, steps=(*rows.steps, rules.step(number, condition)))
    return replace(rows, steps=(*rows.steps, rules.flag_step))


def setting(rule: DecisionRule) -> str:
    return f"decision.rules.{rule.name}"


def spark_condition(rule: DecisionRule) -> str:
    """As the condition of a CASE, anything but a boolean is refused."""
    return f"CASE WHEN ({rule.when}\n) THEN true ELSE false END"


def _by_spark(rows: Scan, rules: Rules, rule: DecisionRule) -> tuple[Scan, Expression]:
    from ..engine.spark_expressions import evaluated_by_spark

    result = pa.field(f"_{uuid.uuid4().hex}", pa.bool_())
    used = [name for name in rules.columns if name in rule.uses]
    undecided, settings = rows.where(f"{RULE} IS NULL"), rules.task.session_settings
    files = evaluated_by_spark(
        undecided, used, spark_condition(rule), result, setting(rule), settings
    )
    rows = rows.with_annotations(files, {result.name: result.type})
    return rows, rows[result.name]
