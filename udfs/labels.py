"""The one rule for which of a record's labels stands on a date."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .joins import annotated, matches
from .masking import CARD_NUMBER, masked

REVIEW = "review"  # the `source` of a reviewer's verdict
LATE = "_late"
LATE_TYPE = pa.list_(pa.struct({"known_on": pa.date32(), "label": pa.int32()}))
MICROS = 1_000_000
MICROS_PER_DAY = 86_400 * MICROS


def late_label_lists(key: Sequence[str], records: pa.Table, labels: pa.Table) -> pa.Table:
    """List each record's late labels, so that each takes the place of the one before.

    A review never overrides another source's adverse label, so such a verdict is left out.
    """
    labels = labels.append_column("record", matches(key, labels, records))
    labels = labels.filter(labels["record"].is_valid())
    labels = labels.sort_by([(name, "ascending") for name in ("record", "known_on", "sequence")])
    record, label = labels["record"].to_numpy(), labels["label"].to_numpy()
    is_verdict = is_review(labels["source"]).to_numpy()
    of_others = pd.Series(np.where(is_verdict, np.nan, label)).groupby(record).ffill().to_numpy()
    in_file = records["label"].to_numpy()[record]
    is_overruled = (
        is_verdict & (label == 0) & (np.where(np.isnan(of_others), in_file, of_others) == 1)
    )
    labels = labels.filter(pa.array(~is_overruled))
    labelled, starts = np.unique(record[~is_overruled], return_index=True)
    events = pc.make_struct(labels["known_on"], labels["label"], field_names=["known_on", "label"])
    lists = pa.ListArray.from_arrays(
        np.append(starts, len(labels)), events.combine_chunks(), LATE_TYPE
    )
    return annotated(records.take(labelled), {LATE: lists})


def standing(field: str, as_of: date, lists: pa.Array) -> pa.Array:
    """Return the `label` or `known_on` of the last late label that was known on a date."""
    events, record = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
    known = np.flatnonzero(pc.less_equal(events.field("known_on"), as_of).to_numpy(False))
    last = np.full(len(lists), -1)
    np.maximum.at(last, record[known], known)
    return events.field(field).take(pa.array(last, mask=last < 0))


def is_review(source: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.equal(pc.utf8_lower(source), REVIEW).fill_null(False)


def notes_as_json(headers: Sequence[str], *columns: pa.Array) -> pa.Array:
    """Join each row's filled cells, with any card's number masked."""
    notes = (
        {name: masked(cell, CARD_NUMBER) for name, cell in zip(headers, row, strict=True) if cell}
        for row in zip(*(column.to_pylist() for column in columns), strict=True)
    )
    texts = [json.dumps(filled, ensure_ascii=False) if filled else None for filled in notes]
    return pa.array(texts, pa.string())


def in_microseconds(per_unit: float, times: pa.Array) -> pa.Array:
    """Put dates, timestamps, or numbers of some unit, on one axis."""
    if pa.types.is_temporal(times.type):
        return times.cast(pa.timestamp("us")).cast(pa.int64())
    exact = pc.multiply(times.cast(pa.float64(), safe=False), float(per_unit))
    return pc.round(exact, 0, "half_towards_infinity").cast(pa.int64())


@dataclass(frozen=True)
class LabelClock:
    """Tells the moment from which a late label is known: the end of its day, as its hour is not."""

    # Where time is a mere number: each batch's date in order, and the moment after its last record.
    batch_ends: tuple[tuple[date, int], ...] | None = None

    def known_at(self, known_on: pa.Array, batch_date: pa.Array) -> pa.Array:
        """`batch_date` is that of the label's record."""
        if self.batch_ends is None:
            return pc.add(in_microseconds(0, known_on), MICROS_PER_DAY)
        # Nothing places a day within a batch, so only later batches may know.
        day = pc.max_element_wise(known_on, batch_date).to_numpy(zero_copy_only=False)
        dates = np.array([day for day, _ in self.batch_ends], "datetime64[D]")
        ends = np.maximum.accumulate(
            [np.iinfo(np.int64).min // 2, *(end for _, end in self.batch_ends)]
        )
        return pa.array(ends[np.searchsorted(dates, day, "right")])
