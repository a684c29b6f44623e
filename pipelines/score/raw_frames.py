"""Makes a model's inputs from a caller's DataFrame, whose columns may each be raw or clean."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type

from ...udfs.cleaning.cells import clean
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
from ..engine.session import REQUIRED
from ..errors import InputError, nearest
from ..ingest import input_columns
from ..ingest.derived import expressions
from ..ingest.headers import InputColumn, match_header
from ..ingest.spelling import find_spelling
from ..records.expressions import with_task_expression
from ..task import Task

GIVEN = "_given"  # a struct of the caller's own columns
HEAD_ROWS = 20_000  # in which the spelling of numbers and dates that come as text is looked for


@dataclass
class Sources:
    """Where each column that is needed comes from. The dictionaries give the frame's names."""

    given: dict[str, str] = field(default_factory=dict)
    raw: dict[str, tuple[Rule, str | None]] = field(default_factory=dict)
    derived: set[str] = field(default_factory=set)


def as_records(task: Task, frame: DataFrame, needed: Collection[str]) -> DataFrame:
    """Return the needed columns as `records` would hold them, with `GIVEN` and `REJECT_REASON`."""
    sources = Sources()
    for name in needed:
        _find(task, frame, name, sources)
    if task.source.format == "hmda" and sources.raw.keys() & {*CENSUS_FIGURES}:
        for name in "census_tract", "tract_population":  # which tell a figure from a filler
            _find(task, frame, name, sources)
    plan, raw_names = _cleaning_plan(task, frame, sources)
    given = pa.schema({name: _stored_type(task, name) for name in sources.given})
    sent = [
        *map(_quoted, raw_names),
        *(_quoted(sources.given[f.name]).cast(from_arrow_type(f.type)) for f in given),
    ]

    rows = Scan.of(LocalEngine(Location.local("")), [], pa.schema([*cleaned_schema(plan), *given]))
    for_spark = []
    for column, sql in expressions(task):
        if column.name in sources.derived:
            planned = (
                None
                if for_spark
                else with_task_expression(rows, column, sql, f"columns.{column.name}")
            )
            rows = planned or rows
            for_spark += [] if planned else [(column, sql)]
    names = [name for name in rows.types if name in task.stored_columns or name == "batch_date"]
    schema = rows.reader(names).schema.append(pa.field(REJECT_REASON, pa.string()))
    cleaning = FrameCleaning(plan, given, rows.steps, schema)
    arrow_udf: Any = F.arrow_udf  # its declared overloads leave out a struct as input
    udf = arrow_udf(lambda rows: cleaning.apply(rows), from_arrow_schema(schema))
    cleaned = udf(F.struct(*(column.alias(f"_{at}") for at, column in enumerate(sent))))
    records = frame.select(F.struct("*").alias(GIVEN), cleaned.alias("_clean")).select(
        GIVEN, "_clean.*"
    )
    for column, sql in for_spark:
        _require_settings(frame, column.name)
        value = F.expr(sql).cast(from_arrow_type(column.type))
        records = records.withColumn(column.name, F.when(F.isnull(REJECT_REASON), value))
    return records


def _find(task: Task, frame: DataFrame, name: str, sources: Sources) -> None:
    """Note how to get a column, and all that it is made from."""
    if name in {*sources.given, *sources.raw, *sources.derived}:
        return
    exact = {column.lower(): column for column in frame.columns}.get(name)
    declared = task.stored_columns.get(name)
    read = next(iter(input_columns.record_columns(task, only=[name])), None)
    header = _header_of(frame, read) if read else None
    # Under its stored name alone, a column that files name otherwise is clean.
    is_from_file = header and (
        not exact or header == exact or bare(header) not in map(bare, task.stored_columns)
    )
    if read and header and is_from_file:
        is_typed_time = dict(frame.dtypes)[header].startswith(("date", "timestamp"))
        sources.raw[name] = replace(read.rule, format=None) if is_typed_time else read.rule, header
        if header == exact:
            _refuse_ambiguous(frame, header, read.rule)
    elif exact:
        sources.given[name] = exact
        return
    elif declared and declared.fallback and read:
        sources.raw[name] = read.rule, None
    elif not (declared and declared.sql):
        advice = nearest(
            name, {column.lower() for column in frame.columns} - {*task.stored_columns}
        )
        raise InputError(f'Column "{name}" is missing, and the model needs it. {advice}')
    if declared and declared.expression:
        parts = declared.uses & {*task.stored_columns, "batch_date"}
        before = replace(
            sources, given={**sources.given}, raw={**sources.raw}, derived={*sources.derived}
        )
        try:
            for part in sorted(parts - {name}):
                _find(task, frame, part, sources)
            sources.derived.add(name)
        except InputError:
            if not header:
                raise
            vars(sources).update(vars(before))  # a column that is there needs no fallback


def _header_of(frame: DataFrame, column: InputColumn) -> str | None:
    if not NameIndex(frame.columns).match(*column.names, keeps_symbols=column.has_exact_names):
        return None
    (position,) = match_header("The DataFrame", frame.columns, [replace(column, optional=False)])
    return None if position is None else frame.columns[position]


def _refuse_ambiguous(frame: DataFrame, header: str, rule: Rule) -> None:
    """A value that a recode gives may be one that cleaning would change again."""
    results = pa.array(sorted(set(rule.recode.values())), pa.string())
    once = clean(results, replace(rule, recode={}, missing=()), Spelling()).values.to_pylist()
    twice = clean(results, rule, Spelling()).values.to_pylist()
    for text, as_clean, as_raw in zip(results.to_pylist(), once, twice, strict=True):
        if as_clean == as_raw:
            continue
        column = _quoted(header)
        is_text = F.lower(F.trim(column.cast("string"))) == text.strip().lower()
        is_number = column.cast("string").try_cast("double") == F.lit(text).try_cast("double")
        if frame.isStreaming or not frame.where(is_text | is_number).isEmpty():
            raise InputError(
                f'Column "{header}" has the value {text}, which cleaning would make {as_raw}, so '
                "it matters whether its rows are clean already. If they come from `records`, keep "
                f"their ingest_id. If they are raw, give the column another name, and add that to "
                f"columns.{rule.name}.from."
            )


def _cleaning_plan(
    task: Task, frame: DataFrame, sources: Sources
) -> tuple[CleaningPlan, list[str]]:
    names = list(dict.fromkeys(header for _, header in sources.raw.values() if header))
    inputs = tuple(
        (rule, names.index(header) if header else None) for rule, header in sources.raw.values()
    )
    layout, types = Layout("parquet", tuple(names)), dict(frame.dtypes)
    in_frame = [(position, rule) for rule, position in inputs if position is not None]
    spelling = Spelling(task.source.decimal or ".", task.source.date_order)
    is_spelled = any(
        types[names[at]] == "string" and rule.type not in TEXT_TYPES for at, rule in in_frame
    )
    if is_spelled and not frame.isStreaming:
        head = frame.select([*map(_quoted, names)]).limit(HEAD_ROWS).toArrow()
        blocks = (rows_of(batch, range(len(names))) for batch in head.combine_chunks().to_batches())
        try:
            spelling = find_spelling(blocks, layout, in_frame, task.source)
        except UnreadableFile as problem:
            raise InputError(f"The DataFrame {problem}") from None
    return CleaningPlan(layout, spelling, inputs, "", is_hmda=task.source.format == "hmda"), names


def _require_settings(frame: DataFrame, name: str) -> None:
    for key, value in REQUIRED.items():
        if frame.sparkSession.conf.get(key) not in (value, f"Etc/{value}"):
            raise InputError(
                f"columns.{name} is left to Spark, which gives what ingest does only with {key} "
                f"set to {value}. Set that, or give the column."
            )


def _stored_type(task: Task, name: str) -> pa.DataType:
    return pa.date32() if name == "batch_date" else ARROW_TYPES[task.stored_columns[name].type]


def _quoted(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")
