"""Rejects each row whose key an earlier row of the same batch already has."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.expressions.tree import Call, Literal
from ...udfs.key_hashes import HashRange, any_hash_repeats
from ...udfs.repeats import FILE_NUMBER, IS_REPEAT, as_json, repeated_keys
from ..engine.scan import Scan
from ..engine.shuffle import Selection, annotate
from ..records.expressions import key_text_sql
from .staged import Fault, Staged

log = logging.getLogger(__name__)
REASON = "an earlier row's key"
KEYS_PER_TASK = 8_000_000


def without_duplicates(staged: Staged, key: Sequence[str], stored: Scan | None) -> Staged:
    """`stored` holds the records that the batches keep, which come before all staged ones."""
    if not (stored or _may_repeat(staged)):
        return staged
    log.info("Looking for repeated keys")
    identity = ["batch_date", *key]
    inputs = [Selection(staged.records, [FILE_NUMBER, "source_row"])]
    if stored:
        inputs.append(Selection(stored))
    if not any(marks := annotate(repeated_keys, identity, *inputs, shared=identity)):
        return staged
    records = staged.records.with_annotations(marks, {IS_REPEAT: pa.bool_()})
    repeats = _as_rejects(records.where(IS_REPEAT), staged, key)
    count = repeats.aggregate([], rows=Aggregate("count", "source_row"))["rows"][0].as_py()
    example = repeats.first(["source_file", "source_row", "value"]) or {}
    return replace(
        staged,
        records=records.where(f"{IS_REPEAT} IS NULL"),
        repeats=repeats,
        faults=[*staged.faults, Fault(REASON, ", ".join(key), count, **example)],
    )


def _may_repeat(staged: Staged) -> bool:
    count = 1 + staged.rows // KEYS_PER_TASK
    ranges = [HashRange(number, count) for number in range(count)]
    return any(staged.records.engine.map(any_hash_repeats, ranges, staged.key_hashes))


def _as_rejects(repeats: Scan, staged: Staged, key: Sequence[str]) -> Scan:
    names = [rule.name for rule, _ in staged.files[0].plan.inputs]
    # Under other names first, since a task may have a column called `value`.
    texts = {
        "_raw": Call(partial(as_json, names), tuple(repeats[name] for name in names), pa.string()),
        "value": key_text_sql(key),
        "raw": "_raw",
        "reason": Literal(REASON, pa.string()),
        "column_name": Literal(", ".join(key), pa.string()),
    }
    return repeats.with_columns(texts)
