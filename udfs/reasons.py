"""Builds the column `reasons`, which has the principal reasons for each flag."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .attribution import contributions
from .encoding import Feature
from .scorer import Scorer

NONE = -1
# Reasons that are not features. No column can have these names, and they have no value.
OVERRIDES = {
    "(draw)": "A random draw, which the model uses to even out the groups, turned this decision.",
    "(group)": "The model treats groups differently, and that turned this decision.",
    "(cut-off)": "Nothing raised the risk. The cut-off is below the average applicant's risk.",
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
class Wording:
    """A feature's sentence for a value above its `centre`, for one that is not, and for none."""

    high: str
    low: str
    missing: str
    centre: float = np.nan  # without one, as for a category, `low` serves every value

    def choices(self, values: pd.Series) -> np.ndarray:
        """Return the position of each value's sentence among the three."""
        is_high = np.zeros(len(values), bool)
        if not np.isnan(self.centre):  # as the model reads them, and as the centre was found
            is_high = values.to_numpy(np.float32, na_value=np.nan).astype(float) > self.centre
        return np.select([values.isna(), is_high], [2, 0], 1)


@dataclass(frozen=True)
class Reasons:
    """How many reasons to give, and the wording for each feature."""

    count: int = 4
    words: Mapping[str, Wording] = field(default_factory=dict)

    def of(
        self,
        scorer: Scorer,
        records: pd.DataFrame,
        scores: pd.DataFrame,
        wanted: np.ndarray | None = None,
    ) -> pa.Array:
        """Return a list of reasons for each flagged record, and null for the others.

        `wanted` is a mask of the records to explain instead of the flagged ones.
        """
        is_flagged = scores["flag"].to_numpy() == 1 if wanted is None else wanted
        if not self.count or not is_flagged.any():
            return pa.nulls(len(records), pa.list_(REASON))
        flagged, names = records.loc[is_flagged], [*(f.name for f in scorer.inputs), *OVERRIDES]
        override = _overrides(scorer, flagged, scores.loc[is_flagged], names)
        # Some more than are given, since features that share a sentence count as one.
        cause, size = _largest(contributions(scorer, flagged), names, self.count + len(self.words))
        is_unexplained = (
            (override == NONE) & (cause[:, 0] == NONE) & (scores.loc[is_flagged, "flag"] == 1)
        )
        override[is_unexplained] = names.index("(cut-off)")
        # An override is listed first and only once, and has no contribution.
        cause[cause == override[:, None]] = NONE
        cause = np.column_stack([override, cause])
        size = np.column_stack([np.full(len(override), np.nan), size])
        sentences, sentence = self._sentences(cause, names, flagged)
        for slot in range(1, cause.shape[1] if self.words else 0):
            is_said = (sentence[:, :slot] == sentence[:, slot, None]).any(axis=1)
            cause[is_said & (sentence[:, slot] != NONE), slot] = NONE
        is_given = (cause != NONE) & (np.cumsum(cause != NONE, axis=1) <= self.count)
        row, cause, sentence = np.nonzero(is_given)[0], cause[is_given], sentence[is_given]
        members = [
            pa.array(names).take(cause),
            _values(scorer.inputs, flagged, cause, row),
            pa.array(size[is_given], from_pandas=True),
            pa.array(sentences).take(pa.array(sentence, mask=sentence == NONE)),
        ]
        lengths = np.zeros(len(records) + 1, np.int32)
        lengths[1:][is_flagged] = is_given.sum(axis=1)
        return pa.ListArray.from_arrays(
            np.cumsum(lengths, dtype=np.int32),
            pa.StructArray.from_arrays(members, fields=list(REASON)),
            mask=pa.array(~is_flagged),
        )

    def _sentences(
        self, cause: np.ndarray, names: list[str], records: pd.DataFrame
    ) -> tuple[list[str], np.ndarray]:
        """Return all distinct sentences, and for each cause the position of its own, or NONE."""
        worded = {name: (w.high, w.low, w.missing) for name, w in self.words.items()}
        sentences = list(dict.fromkeys([*OVERRIDES.values(), *chain(*worded.values())]))
        sentence = np.full(cause.shape, NONE)
        for position, name in enumerate(names):
            if name in OVERRIDES:
                sentence[cause == position] = sentences.index(OVERRIDES[name])
            elif name in worded:
                rows, slots = np.nonzero(cause == position)
                choices = self.words[name].choices(records[name].iloc[rows])
                sentence[rows, slots] = np.array([*map(sentences.index, worded[name])])[choices]
        return sentences, sentence


def _largest(sizes: np.ndarray, names: list[str], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the features that raise each record's risk most, and their contributions.

    Ties go by name. A feature that does not raise the risk is no reason, and becomes NONE.
    """
    by_name = np.argsort(names[: len(sizes)])
    order = by_name[np.argsort(-sizes[by_name].T, axis=1, kind="stable")[:, :count]]
    size = np.take_along_axis(sizes.T, order, axis=1)
    order[size <= 0] = NONE
    return order, size


def _overrides(
    scorer: Scorer, flagged: pd.DataFrame, scores: pd.DataFrame, names: list[str]
) -> np.ndarray:
    """Return the position in `names` of what caused each flag that the features do not explain.

    That is the record's exposure, its group or a random draw. Other records get NONE.
    """
    override = np.full(len(flagged), NONE)
    if scorer.exposure:
        typical_loss = scores["probability"].to_numpy() * scorer.exposure.if_missing
        would_pass = typical_loss < getattr(scorer.cutoff, "threshold", 0)
        override[would_pass] = names.index(scorer.exposure.columns[0].name)
    if scorer.group_pair or scorer.random_draw:
        unadjusted = replace(scorer, group_pair=None, random_draw=None)
        would_pass = unadjusted.score(flagged)["flag"].to_numpy() == 0
        is_certain = np.isclose(scores["chance"], 1)
        cause = np.where(is_certain, names.index("(group)"), names.index("(draw)"))
        override[would_pass] = cause[would_pass]
    return np.where(scores["flag"] == 1, override, NONE)


def _values(
    inputs: tuple[Feature, ...], flagged: pd.DataFrame, cause: np.ndarray, row: np.ndarray
) -> pa.Array:
    """Return each cause's value in its record, as text."""
    parts, order = [], np.argsort(cause, kind="stable")
    positions, starts, counts = np.unique(cause[order], return_index=True, return_counts=True)
    for position, start, count in zip(positions, starts, counts, strict=True):
        if position >= len(inputs):
            parts.append(pa.nulls(count, pa.string()))
            continue
        feature = inputs[position]
        values = pa.array(flagged[feature.name].iloc[row[order[start : start + count]]])
        parts.append(pc.cast(values, "bool") if feature.stored_as == "boolean" else values)
    texts = [pa.nulls(0, pa.string()), *(pc.cast(part, pa.string()) for part in parts)]
    return pa.concat_arrays(texts).take(np.argsort(order))
