"""Pairs denied applicants with approved ones who were no better, within one bucket of a shuffle."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .compiled import compiled
from .joins import key_numbers

ALIKE, IS_DENIED = "_alike", "_is_denied"  # the first is equal for those who may be paired


class Matching(NamedTuple):
    slopes: Mapping[str, float]  # of the log-odds of approval, on each control that is a number
    order: list[str]  # the columns that break ties
    most: int  # approved applicants for each denied one


class Pairs(NamedTuple):
    denied: pa.Table
    approved: pa.Table
    lead: np.ndarray  # of the denied applicant, in log-odds


def matched_files(matching: Matching, rows: pa.Table) -> Pairs:
    """The approved applicants are those whom the denied one leads by most."""
    rows = rows.sort_by([(name, "ascending") for name in matching.order])
    merits, score = np.zeros((len(rows), len(matching.slopes))), np.zeros(len(rows))
    for at, (name, slope) in enumerate(matching.slopes.items()):
        values = rows[name].cast(pa.float64(), safe=False).fill_null(0).to_numpy()
        merits[:, at] = np.copysign(1, slope) * values
        score += slope * values
    (alike,), is_denied = key_numbers([ALIKE], rows), rows[IS_DENIED].to_numpy()
    order = np.lexsort([score, is_denied, alike])
    matches = _weakest_no_better(merits[order], alike[order], is_denied[order], matching.most)
    position, slot = np.nonzero(matches >= 0)
    denied, approved = order[position], order[matches[position, slot]]
    return Pairs(rows.take(denied), rows.take(approved), score[denied] - score[approved])


@compiled
def _weakest_no_better(
    merits: np.ndarray, alike: np.ndarray, is_denied: np.ndarray, most: int
) -> np.ndarray:
    """Within each set of alike rows, the approved come first, the weakest of them leading.

    An approved row that `most` others are no better than can never be chosen, so each row is
    compared only with the few that are left.
    """
    matches = np.full((len(alike), most), -1, np.int32)
    kept, count = np.empty(len(alike), np.int32), 0
    for row in range(len(alike)):
        if row and alike[row] != alike[row - 1]:
            count = 0
        matched = 0
        for other in kept[:count]:
            is_no_better = True
            for control in range(merits.shape[1]):
                is_no_better &= merits[other, control] <= merits[row, control]
            if is_no_better:
                matches[row, matched] = other if is_denied[row] else -1
                matched += 1
                if matched == most:
                    break
        if matched < most and not is_denied[row]:
            kept[count] = row
            count += 1
    return matches
