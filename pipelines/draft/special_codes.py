"""Finds the codes among a column's numbers, such as a bureau's -9 or an income of 9999999."""

import re

import numpy as np

_NEGATIVE = re.compile(r"-(\d|9+[0-9]|8{2,}|7{2,})")
_HIGH = re.compile(r"9+[0-9]|9{4,}0+|8{3,}|7{3,}|9+\.9+")
MOST_CODES = 5
# With fewer distinct values than this, a column is a scale or a price list, not a measurement.
FEWEST_VALUES = 8
COMMON_SHARE, FEWEST_ROWS = 0.005, 3


def special_codes(numbers: np.ndarray) -> list[str]:
    """Return the values that look like codes and lie apart from the real measurements."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < 3:
        return []
    codes = []
    for candidates in _low_codes(values, counts), _high_codes(values, counts):
        texts = [f"{code:.15g}" for code in candidates]
        # One or two rows at -4 or 97 are just the end of a tail.
        if counts[np.isin(values, candidates)].sum() >= FEWEST_ROWS or "999" in " ".join(texts):
            codes += texts
    return codes


def _low_codes(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the codes, such as -9, at the low end of the sorted distinct values."""
    negatives = int(np.searchsorted(values, 0))
    n_codes = 0
    while n_codes < min(negatives, MOST_CODES) and _NEGATIVE.fullmatch(f"{values[n_codes]:.15g}"):
        n_codes += 1
    if not n_codes or len(values) - n_codes < 2:
        return values[:0]
    if n_codes < negatives:  # among real negatives, only one that is far beyond them
        return values[:n_codes][values[:n_codes] < min(10 * values[n_codes], -90)]
    rest = values[n_codes:]
    is_apart = (
        rest[0] - values[n_codes - 1] > 2 * np.median(np.diff(rest)) or values[n_codes - 1] < -2
    )
    # Next to 0, a negative is a code only if it is commoner than a thinning tail would be.
    is_spike = counts[:n_codes].max() > 2 * np.median(counts[n_codes : n_codes + 5])
    is_measured = len(rest) >= 2 * FEWEST_VALUES
    is_never_small = rest[0] > 10 or np.median(rest) > 100
    are_codes = is_apart or (is_measured and (is_spike or is_never_small))
    return values[:n_codes] if are_codes else values[:0]


def _high_codes(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the codes, such as 9999, at the high end of the sorted distinct values."""
    n_codes = 0
    while n_codes < min(len(values) - 2, MOST_CODES) and _HIGH.fullmatch(
        f"{values[-n_codes - 1]:.15g}"
    ):
        n_codes += 1
    for count in range(n_codes, 0, -1):
        rest, rows = values[:-count], counts[-count:].sum()
        gap = values[-count] / rest[-1] if rest[-1] > 0 else np.inf
        is_common = rows >= max(FEWEST_ROWS, COMMON_SHARE * counts.sum())
        is_measured = len(rest) >= FEWEST_VALUES
        if gap > 10 or (is_measured and (gap > 2 or (gap > 1.1 and is_common))):
            return values[-count:]
    # Any one value is a code if many rows have it and no other comes near.
    is_far = values[-1] > 10 * np.abs(values[:-1]).max()
    is_common = counts[-1] >= max(FEWEST_ROWS, 2 * COMMON_SHARE * counts.sum())
    return values[-1:] if is_far and is_common and len(values) > 2 * FEWEST_VALUES else values[:0]
