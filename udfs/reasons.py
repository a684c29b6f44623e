"""The principal reasons for each flag, as the column `reasons`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .attribution import contributions
from .encoding import Feature
from .scorer import Scorer

NONE = -1
# No column can have these names, and they never come with a value.
TURNS = {
    "(draw)": "A random draw, which the model uses to even out the groups, turned this decision.",
    "(group)": "The model treats groups differently, and that turned this decision.",
}
REASON = pa.struct(
    {
        "feature": pa.string(),
        "value": pa.string(),
        "contribution": pa.float64(),
        "wording": pa.string(),
    }
)


@dataclass(frozen=True)
class Reasons:
    count: int = 4
    words: Mapping[str, str] = field(default_factory=dict)

    def of(
        self,
        scorer: Scorer,
        records: pd.DataFrame,
        scores: pd.DataFrame,
        wanted: np.ndarray | None = None,
    ) -> pa.Array:
        """A list for each record that is flagged, or else wanted, and null for the others."""
        is_flagged = scores["flag"].to_numpy() == 1 if wanted is None else wanted
        if not self.count or not is_flagged.any():
            return pa.nulls(len(records), pa.list_(REASON))
        flagged, names = records.loc[is_flagged], [*(f.name for f in scorer.inputs), *TURNS]
        turn = _turns(scorer, flagged, scores.loc[is_flagged], names)
        cause, size = _largest(contributions(scorer, flagged), names, self.count)
        cause[cause == turn[:, None]] = NONE
        cause, size = np.column_stack([turn, cause]), np.column_stack([turn * np.nan, size])
        is_given = (cause != NONE) & (np.cumsum(cause != NONE, axis=1) <= self.count)
        row, cause = np.nonzero(is_given)[0], cause[is_given]
        wordings = pa.array([{**self.words, **TURNS}.get(name) for name in names], pa.string())
        members = [
            pa.array(names).take(cause),
            _values(scorer.inputs, flagged, cause, row),
            pa.array(size[is_given], from_pandas=True),
            wordings.take(cause),
        ]
        lengths = np.zeros(len(records) + 1, np.int32)
        lengths[1:][is_flagged] = is_given.sum(axis=1)
        return pa.ListArray.from_arrays(
            np.cumsum(lengths, dtype=np.int32),
            pa.StructArray.from_arrays(members, fields=list(REASON)),
            mask=pa.array(~is_flagged),
        )


def _largest(sizes: np.ndarray, names: list[str], count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each record, the features that raise its risk most. Ties go by name.

    Where none raises it, the one that lowers it least is given, so that no flag has no reason.
    """
    by_name = np.argsort(names[: len(sizes)])
    order = by_name[np.argsort(-sizes[by_name].T, axis=1, kind="stable")[:, :count]]
    size = np.take_along_axis(sizes.T, order, axis=1)
    order[:, 1:][size[:, 1:] <= 0] = NONE
    return order, size


def _turns(
    scorer: Scorer, flagged: pd.DataFrame, scores: pd.DataFrame, names: list[str]
) -> np.ndarray:
    """What, other than its features, made each record's decision a flag."""
    turn = np.full(len(flagged), NONE)
    if scorer.exposure:
        at_usual = scores["probability"].to_numpy() * scorer.exposure.if_missing
        is_turned = at_usual < getattr(scorer.cutoff, "threshold", 0)
        turn[is_turned] = names.index(scorer.exposure.columns[0].name)
    if scorer.group_pair or scorer.random_draw:
        is_turned = (
            replace(scorer, group_pair=None, random_draw=None).score(flagged)["flag"].to_numpy()
            == 0
        )
        is_certain = np.isclose(scores["chance"], 1)
        turn[is_turned] = np.where(is_certain, *map(names.index, ["(group)", "(draw)"]))[is_turned]
    return np.where(scores["flag"] == 1, turn, NONE)


def _values(
    inputs: tuple[Feature, ...], flagged: pd.DataFrame, cause: np.ndarray, row: np.ndarray
) -> pa.Array:
    """Each cause's value in its record, as text."""
    parts, order = [], np.argsort(cause, kind="stable")
    for position, start, count in zip(
        *np.unique(cause[order], return_index=True, return_counts=True), strict=True
    ):
        if position >= len(inputs):
            parts.append(pa.nulls(count, pa.string()))
            continue
        feature = inputs[position]
        values = pa.array(flagged[feature.name].iloc[row[order[start : start + count]]])
        parts.append(pc.cast(values, "bool") if feature.stored_as == "boolean" else values)
    return pa.concat_arrays([pc.cast(part, pa.string()) for part in parts]).take(np.argsort(order))
