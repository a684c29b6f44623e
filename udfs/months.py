"""Calendar months as numbers, for a time that is a date or is a count of months itself."""

import numpy as np
import pyarrow as pa

from .errors import DataError

MICROS_PER_MONTH = 2_629_800 * 10**6  # on average
LOOKS_LIKE_A_DATE = 190_001  # as 202601 does, which is 89 above 202512


def month_of(moment: np.ndarray, is_calendar: bool) -> np.ndarray:
    """Return the month of each moment in microseconds. For dates, January 1970 is 0."""
    if is_calendar:
        return moment.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
    if moment.max(initial=0) >= LOOKS_LIKE_A_DATE * MICROS_PER_MONTH:
        raise DataError(
            "time_unit: months is for a count of months. For a time such as 202601, give its "
            'column {type: date, format: "%Y%m"}.'
        )
    return moment // MICROS_PER_MONTH


def start_of(month: np.ndarray, is_calendar: bool) -> np.ndarray:
    if is_calendar:
        return month.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
    return month * MICROS_PER_MONTH


def months(is_calendar: bool, moments: pa.Array) -> pa.Array:
    """Do as `month_of` does, for a column with nulls."""
    numbers = month_of(moments.fill_null(0).to_numpy(), is_calendar)
    return pa.array(numbers, mask=moments.is_null().to_numpy(zero_copy_only=False))
