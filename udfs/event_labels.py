"""Labels each snapshot by what its entity did next, within one bucket of entities."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .joins import annotated, key_numbers

ENTITY, MONTH, HAS_EVENT, LABEL = "_entity", "_month", "_has_event", "_event_label"
MONTHS_PER_ENTITY = 2**24


class Horizon(NamedTuple):
    months: int
    snapshots: int  # that an entity has in them, if it stays
    on_exit: int | None


def event_labels(horizon: Horizon, records: pa.Table, snapshots: pa.Table) -> pa.Table:
    """`records` are those whose horizon has passed. `snapshots` has them, and all that followed."""
    own, every = (
        entity.astype(np.int64) * MONTHS_PER_ENTITY + table[MONTH].to_numpy()
        for entity, table in zip(
            key_numbers([ENTITY], records, snapshots), (records, snapshots), strict=True
        )
    )
    seen = np.unique(every)
    bad = np.unique(every[snapshots[HAS_EVENT].fill_null(False).to_numpy()])

    def count(months: np.ndarray, first: int, last: int) -> np.ndarray:
        return np.searchsorted(months, own + last, "right") - np.searchsorted(months, own + first)

    label = np.select(
        [
            count(bad, 0, 0) > 0,
            count(bad, 1, horizon.months) > 0,
            count(seen, 1, horizon.months) >= horizon.snapshots,
        ],
        [np.nan, 1, 0],
        np.nan if horizon.on_exit is None else horizon.on_exit,
    )
    return annotated(records, {LABEL: pa.array(label, pa.int32(), from_pandas=True)})
