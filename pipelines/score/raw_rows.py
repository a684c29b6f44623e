"""Plans how a caller's rows, whose columns may each be raw or clean, become a model's inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from ...udfs.cleaning.hmda import CENSUS_FIGURES
from ...udfs.cleaning.rows import CleaningPlan
from ...udfs.cleaning.rule import ARROW_TYPES, TEXT_TYPES, Rule, Spelling
from ...udfs.errors import UnreadableFile
from ...udfs.frame_cleaning import REJECT_REASON, FrameCleaning
from ...udfs.location import Location
from ...udfs.names import NameIndex, bare
from ...udfs.reading.parquet import rows_of
from ...udfs.reading.source import Layout
from ...udfs.staging import cleaned_schema
from ..engine.local import LocalEngine
from ..engine.scan import Scan
from ..errors import InputError, nearest
from ..ingest import input_columns
from ..ingest.headers import InputColumn, match_header
from ..ingest.spelling import find_spelling
from ..records.expressions import derived_columns, with_task_expression
from ..task import Task

HEAD_ROWS = 20_000  # in which the spelling of numbers and dates that come as text is looked for


@dataclass
class Sources:
    """Where each column that is needed comes from. The dictionaries give the frame's names."""

    given: dict[str, str] = field(default_factory=dict)
    raw: dict[str, tuple[Rule, str | None]] = field(default_factory=dict)
    derived: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class RawPlan:
    """`cleaning` takes the caller's columns `raw`, and then those of `given`."""

    cleaning: FrameCleaning
    raw: list[str]
    given: list[str]
    for_spark: list[tuple[pa.Field, str]]  # the derived columns that it leaves out, with their SQL

    @property
    def rules(self) -> list[tuple[int, Rule]]:
        """List each raw column's position and rule."""
        return [(at, rule) for rule, at in self.cleaning.plan.inputs if isinstance(at, int)]

    def depends_on_spelling(self, text_columns: Collection[str]) -> bool:
        return any(
            self.raw[at] in text_columns and rule.type not in TEXT_TYPES for at, rule in self.rules
        )

    def spelled_as(self, task: Task, head: pa.Table) -> FrameCleaning:
        """Return the cleaning for the decimal mark and date order of some rows of `raw`."""
        plan, positions = self.cleaning.plan, range(len(self.raw))
        blocks = (rows_of(batch, positions) for batch in head.combine_chunks().to_batches())
        try:
            spelling = find_spelling(blocks, plan.layout, self.rules, task.source)
        except UnreadableFile as problem:
            raise InputError(f"The DataFrame {problem}") from None
        return replace(self.cleaning, plan=replace(plan, spelling=spelling))


def plan_raw_rows(task: Task, header: Sequence[str], needed: Collection[str]) -> RawPlan:
    sources = Sources()
    for name in needed:
        _find(task, header, name, sources)
    if task.source.format == "hmda" and sources.raw.keys() & {*CENSUS_FIGURES}:
        for name in "census_tract", "tract_population":  # which tell a figure from a filler
            _find(task, header, name, sources)
    plan = _cleaning_plan(task, sources)
    given = pa.schema({name: _stored_type(task, name) for name in sources.given})
    rows = Scan.of(LocalEngine(Location.local("")), [], pa.schema([*cleaned_schema(plan), *given]))
    for_spark = []
    for column, sql in derived_columns(task):
        if column.name not in sources.derived:
            continue
        setting = f"columns.{column.name}"
        if not for_spark and (planned := with_task_expression(rows, column, sql, setting)):
            rows = planned
        else:
            for_spark.append((column, sql))
    names = [name for name in rows.types if name in task.stored_columns or name == "batch_date"]
    schema = rows.reader(names).schema.append(pa.field(REJECT_REASON, pa.string()))
    cleaning = FrameCleaning(plan, given, rows.steps, schema)
    return RawPlan(cleaning, list(plan.layout.names), list(sources.given.values()), for_spark)


def _find(task: Task, header: Sequence[str], name: str, sources: Sources) -> None:
    """Note how to get a column, and all that it is made from."""
    if name in {*sources.given, *sources.raw, *sources.derived}:
        return
    exact = {column.lower(): column for column in header}.get(name)
    declared = task.stored_columns.get(name)
    read = next(iter(input_columns.record_columns(task, only=[name])), None)
    given_as = _given_as(header, read) if read else None
    # Under its stored name alone, a column that files name otherwise is clean.
    is_from_file = given_as and (
        not exact or given_as == exact or bare(given_as) not in map(bare, task.stored_columns)
    )
    if read and given_as and is_from_file:
        sources.raw[name] = read.rule, given_as
    elif exact:
        sources.given[name] = exact
        return
    elif read and read.optional:
        sources.raw[name] = read.rule, None
    elif not (declared and declared.sql):
        advice = nearest(name, {column.lower() for column in header} - {*task.stored_columns})
        raise InputError(f'Column "{name}" is missing, and the model needs it. {advice}')
    if declared and declared.expression:
        parts = declared.uses & {*task.stored_columns, "batch_date"}
        before = replace(
            sources, given={**sources.given}, raw={**sources.raw}, derived={*sources.derived}
        )
        try:
            for part in sorted(parts - {name}):
                _find(task, header, part, sources)
            sources.derived.add(name)
        except InputError:
            if not given_as:
                raise
            vars(sources).update(vars(before))  # a column that is there needs no fallback


def _given_as(header: Sequence[str], column: InputColumn) -> str | None:
    if not NameIndex(header).match(*column.names, keeps_symbols=column.has_exact_names):
        return None
    (position,) = match_header("The DataFrame", header, [replace(column, optional=False)])
    return None if position is None else header[position]


def _cleaning_plan(task: Task, sources: Sources) -> CleaningPlan:
    names = tuple(dict.fromkeys(header for _, header in sources.raw.values() if header))
    inputs = tuple(
        (rule, names.index(header) if header else None) for rule, header in sources.raw.values()
    )
    spelling = Spelling(task.source.decimal or ".", task.source.date_order)
    is_hmda = task.source.format == "hmda"
    return CleaningPlan(Layout("parquet", names), spelling, inputs, "", is_hmda=is_hmda)


def _stored_type(task: Task, name: str) -> pa.DataType:
    return pa.date32() if name == "batch_date" else ARROW_TYPES[task.stored_columns[name].type]
