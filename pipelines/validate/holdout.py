"""Chooses the records that a validation may use, and counts those that it leaves out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.arrow import pc
from ...udfs.expressions.tree import Call
from ..engine.scan import Scan
from ..errors import InputError
from ..records.batches import Batch
from ..records.labels import is_mature_sql, labels_as_of, record_date_sql, with_labels
from ..records.provenance import seen_in_training_sql
from ..records.versions import ModelVersion
from ..records.workspace import live_records
from ..runs.run import Run
from ..task.schema import KEY

PERIOD, MOST_PERIODS = "_period", 24
UNITS = "day", "week", "month", "quarter", "year"
LEFT_OUT = {
    "seen_in_training": "had a role in training",
    "before_training": "came earlier, while history windows may not have been full",
    "not_matured": "have not matured",
    "no_label": "have no outcome",
    "other_definitions": "were cleaned under other definitions",
}


@dataclass(frozen=True)
class Holdout:
    records: Scan  # with `label`, and in `PERIOD` the first day of their period
    unit: str  # of the periods
    rows: int
    left_out: dict[str, int]  # by the keys of `LEFT_OUT`

    @property
    def sentence(self) -> str:
        return _sentence(self.left_out)


def choose_holdout(
    run: Run, batches: Sequence[Batch], models: Sequence[ModelVersion], columns: Sequence[str]
) -> Holdout:
    """Keep the matured records that none of the models has seen. `columns` are needed as well."""
    needed = [
        run.task.definitions([KEY, "label", *run.task.event_columns, *columns]),
        *(m.card.definitions for m in models),
    ]
    usable = [batch for batch in batches if not any(map(batch.defined_otherwise, needed))]
    counts = Counter(other_definitions=sum(b.rows for b in batches if b not in usable))
    if not usable:
        raise _nothing_left(counts)
    seen = filter(None, (seen_in_training_sql(model.card, usable) for model in models))
    is_seen = " OR ".join(f"({sql})" for sql in seen) or "false"
    as_of = labels_as_of(run.store, usable[-1].date)
    records = live_records(run, usable).with_columns({"_is_seen": is_seen})
    use = (
        "CASE WHEN _is_seen THEN 'seen_in_training' "
        f"WHEN batch_date < DATE '{_first_date(models[0])}' THEN 'before_training' "
        "WHEN label IS NOT NULL THEN 'used' "
        f"WHEN {is_mature_sql(run, as_of) or 'true'} THEN 'no_label' ELSE 'not_matured' END"
    )
    records = with_labels(run, records, usable, as_of)
    records = records.with_columns({"_use": use, "_day": record_date_sql(run.task)})
    days = set()
    for group in records.aggregate(
        ["_use", "_day"], rows=Aggregate("count", "source_row")
    ).to_pylist():
        counts[group["_use"]] += group["rows"]
        days |= {group["_day"]} if group["_use"] == "used" else set()
    if not days:
        raise _nothing_left(counts)
    fitting = (
        u for u in UNITS if len(pc.floor_temporal(pa.array(days), 1, u).unique()) <= MOST_PERIODS
    )
    unit = next(fitting, UNITS[-1])
    period = Call(partial(pc.floor_temporal, unit=unit), (records["_day"],), pa.date32())
    records = records.where("_use = 'used'").with_columns({PERIOD: period})
    return Holdout(records, unit, counts["used"], {why: counts[why] for why in LEFT_OUT})


def _first_date(model: ModelVersion) -> str:
    reads_history = model.task.history_columns.keys() & model.card.definitions.keys()
    return min(model.card.ingests) if reads_history and model.card.ingests else "1900-01-01"


def _sentence(counts: dict[str, int]) -> str:
    parts = [f"{counts[why]:,} that {words}" for why, words in LEFT_OUT.items() if counts[why]]
    return f"Left out: {'; '.join(parts)}." if parts else "No record was left out."


def _nothing_left(counts: Counter[str]) -> InputError:
    return InputError(
        f"No record is both matured and new to the models. {_sentence(counts)} Ingest later "
        "records and their labels, or widen --from and --to."
    )
