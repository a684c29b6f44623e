"""Finds the record that each late outcome is for, and whether it is news, within one bucket."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .joins import annotated, key_numbers
from .labels import REVIEW

MATCH = {
    "_records": pa.int64(),  # how many it could be for
    "_record_date": pa.date32(),
    "_record_ingest_id": pa.string(),
    "_time": pa.int64(),
    "_entry": pa.string(),
    "_is_stored": pa.bool_(),
}
OF_OUTCOMES = ["_named_batch", "_named_source", "known_on", "label", "review_notes", "_sequence"]
OF_RECORDS = ["batch_date", "ingest_id", "_time", "_entry"]
OF_STORED = ["batch_date", "known_on", "label", "source", "review_notes", "sequence"]
RECORD = ["key", "batch_date"]


class Feed(NamedTuple):
    key: Sequence[str]
    day: date


def match_outcomes(
    feed: Feed, outcomes: pa.Table, records: pa.Table, *stored: pa.Table
) -> pa.Table:
    """Give each outcome the columns of `MATCH`. `stored` are any labels so far."""
    tables = outcomes, records, *stored
    numbers = key_numbers(feed.key, *tables)
    given, candidates, *earlier = (
        table.drop_columns(list(feed.key)).to_pandas(date_as_object=False).assign(key=number)
        for table, number in zip(tables, numbers, strict=True)
    )
    pairs = given[["key", "_named_batch"]].reset_index(names="outcome")
    pairs = pairs.merge(candidates[RECORD].reset_index(names="record"), on="key")
    pairs = pairs[pairs["_named_batch"].isna() | (pairs["_named_batch"] == pairs["batch_date"])]
    count = np.bincount(pairs["outcome"], minlength=len(given))
    position = np.zeros(len(given), np.int64)
    position[pairs["outcome"]] = pairs["record"]
    record = records.take(pa.array(position, mask=count != 1))
    given["batch_date"] = record["batch_date"].to_pandas(date_as_object=False)
    is_stored = _is_stored(given, earlier[0], feed.day) if earlier else np.zeros(len(given), bool)
    values = [count, *(record[name] for name in OF_RECORDS), is_stored]
    return annotated(outcomes, dict(zip(MATCH, values, strict=True)))


def _is_stored(given: pd.DataFrame, stored: pd.DataFrame, day: date) -> np.ndarray:
    """Tell the outcomes that a feed sends again: they say what the last stored label does.

    For an outcome with a day, that is the last label of that day. For others it is the last so far.
    """
    stored = stored.sort_values(["known_on", "sequence"])
    stored = stored.rename(columns={"label": "stored_label", "review_notes": "stored_notes"})
    of_day = stored.drop_duplicates([*RECORD, "known_on"], keep="last")
    so_far = stored.loc[stored["known_on"] <= pd.Timestamp(day)].drop_duplicates(
        RECORD, keep="last"
    )
    said = ["stored_label", "stored_notes", "source"]
    is_dated = given["known_on"].notna()
    last = given.merge(of_day, "left", [*RECORD, "known_on"])[said]
    last = last.where(is_dated, given.merge(so_far[[*RECORD, *said]], "left", RECORD)[said], axis=0)
    is_same_source = np.where(
        given["_named_source"].isna(),
        pd.Series(last["source"], dtype=str).str.lower() != REVIEW,
        given["_named_source"] == last["source"],
    )
    has_new_notes = given["review_notes"].notna() & (given["review_notes"] != last["stored_notes"])
    rows = given.assign(
        is_same=(given["label"] == last["stored_label"]) & is_same_source & ~has_new_notes,
        is_dated=is_dated,
        has_label=given["label"].notna(),
        day=given["known_on"].fillna(pd.Timestamp(day)),
    ).sort_values(["has_label", "_sequence"])
    # Within a day the last row wins. One with no day comes after all the record's others.
    is_same = rows.groupby([*RECORD, "day"], dropna=False)["is_same"].transform("last")
    has_dated = rows.groupby(RECORD, dropna=False)["is_dated"].transform("any")
    return (is_same & (rows["is_dated"] | ~has_dated)).sort_index().to_numpy(bool)
