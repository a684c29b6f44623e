"""The rule that makes each record one to fit on, to validate on or to test on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError
from ..task.recipe import Training
from .sample import Sample

FEWEST_TIMES = 5
ByLabel = tuple[float, float]


@dataclass(frozen=True)
class Split:
    """Cuts on a record's time or hash. Only a stratified split's differ by label."""

    method: Literal["time", "stratified", "random"]
    validation_from: ByLabel
    validation_until: ByLabel
    test_from: ByLabel

    def roles(self, sample: Sample) -> dict[str, np.ndarray]:
        """Return a mask of the rows for each role. Rows in a gap, or with no time, have none."""
        position = sample.time if self.method == "time" else sample.split_draw
        start, until, test = (
            np.array(cut)[sample.label]
            for cut in (self.validation_from, self.validation_until, self.test_from)
        )
        return {
            "fit": position < start,
            "validation": (position >= start) & (position < until),
            "test": position >= test,
        }

    def seen_sql(self, position: str) -> str:
        """Write SQL that is true for the records whose role is to fit or to validate."""
        favourable, adverse = self.validation_until
        return f"{position} < if(label <=> 1, {adverse!r}D, {favourable!r}D)"


def choose_split(sample: Sample, training: Training, may_stratify: bool) -> Split:
    """Split by time where there are enough times, else by hash."""
    timed = ~np.isnan(sample.time)
    if sample.gap or len(np.unique(sample.time[timed])) >= FEWEST_TIMES:
        cuts = _cuts(
            sample.time[timed],
            sample.weight[timed],
            training,
            sample.gap or 86_400 * training.gap_days,
        )
        split = Split("time", *zip(cuts, cuts, strict=True))
    elif may_stratify:
        draws = (sample.split_draw[sample.label == label] for label in (0, 1))
        by_label = [_cuts(draw, np.ones(len(draw)), training, 0) for draw in draws]
        split = Split("stratified", *zip(*by_label, strict=True))
    else:
        cuts = _cuts(sample.split_draw, sample.weight, training, 0)
        split = Split("random", *zip(cuts, cuts, strict=True))
    require_both_labels(sample, split.roles(sample), split.method)
    return split


def require_both_labels(sample: Sample, roles: dict[str, np.ndarray], method: str) -> None:
    for role, rows in roles.items():
        adverse = int(sample.label[rows].sum())
        if adverse == rows.sum() or (sample.has_labels and not adverse):
            advice = "Ingest more labelled records."
            if sample.gap:
                advice = (
                    f"It leaves {sample.gap} months unused before the test rows, so the book needs "
                    f"over {2 * sample.gap + 2}. Ingest more months, or shorten label.within."
                )
            raise InputError(
                f"The {method} split leaves the {role} rows with one class or none "
                f"({adverse:,} adverse of {rows.sum():,}). {advice}"
            )


def _cuts(
    position: np.ndarray, weight: np.ndarray, training: Training, gap: float
) -> tuple[float, float, float]:
    test_from = _start_of_last(training.test, position, weight)
    before = position < test_from - gap
    if not before.any():
        return test_from - gap, test_from - gap, test_from
    share = training.validation / (1 - training.test)
    return _start_of_last(share, position[before], weight[before]), test_from - gap, test_from


def _start_of_last(share: float, position: np.ndarray, weight: np.ndarray) -> float:
    """Return the position from which the last share of the weight lies."""
    order = np.argsort(position, kind="stable")
    running = np.cumsum(weight[order])
    first = np.searchsorted(running, (1 - share) * running[-1] * (1 + 1e-12), side="right")
    return float(position[order[min(first, len(order) - 1)]])
