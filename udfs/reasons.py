"""Builds the column `reasons`, which has the principal reasons for each flag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .attribution import contributions
from .encoding import Feature
from .phrases import Phrase
from .scorer import Scorer

NONE = -1
RULE = "_rule"  # a column: the position of the first rule that holds, or null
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
        "code": pa.string(),
    }
)


@dataclass(frozen=True)
class Wording:
    """A feature's sentence for a value above its `centre`, for one that is not, and for none."""

    high: str | None = None
    low: str | None = None
    missing: str | None = None
    centre: float = np.nan  # without one, as for a category, `low` serves every value

    def choices(self, values: pd.Series) -> np.ndarray:
        """Return the position of each value's sentence among the three."""
        is_high = np.zeros(len(values), bool)
        if not np.isnan(self.centre):  # as the model reads them, and as the centre was found
            is_high = values.to_numpy(np.float32, na_value=np.nan).astype(float) > self.centre
        return np.where(pd.isna(values.to_numpy()), 2, np.where(is_high, 0, 1))


class FixedReason(NamedTuple):
    """One that is no feature, such as a rule."""

    name: str
    code: str
    wording: str


@dataclass(frozen=True)
class Reasons:
    """How many reasons to give, and each feature's code and wording."""

    count: int = 4
    words: Mapping[str, Wording] = field(default_factory=dict)
    codes: Mapping[str, str] = field(default_factory=dict)  # by default the feature's name
    phrases: Mapping[str, Phrase] = field(default_factory=dict)  # for values with no sentence
    rules: Sequence[FixedReason] = ()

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
        if not is_flagged.all():
            records, scores = records.loc[is_flagged], scores.loc[is_flagged]
        cause, size = self._causes(scorer, records, scores)
        sentences, sentence = self._sentences(scorer.inputs, records, cause)
        for slot in range(1, cause.shape[1] if self.words else 0):
            is_said = (sentence[:, :slot] == sentence[:, slot, None]).any(axis=1)
            cause[is_said & (sentence[:, slot] != NONE), slot] = NONE
        is_given = (cause != NONE) & (np.cumsum(cause != NONE, axis=1) <= self.count)
        row, cause, sentence = np.nonzero(is_given)[0], cause[is_given], sentence[is_given]
        values, phrases = self._values(scorer.inputs, records, cause, row)
        names, fixed = [feature.name for feature in scorer.inputs], self._fixed
        members = [
            pa.array([*names, *(reason.name for reason in fixed)]).take(cause),
            values,
            pa.array(size[is_given], from_pandas=True),
            pc.coalesce(
                pa.array(sentences).take(pa.array(sentence, mask=sentence == NONE)), phrases
            ),
            pa.array([*map(self.code, names), *(reason.code for reason in fixed)]).take(cause),
        ]
        lengths = np.zeros(len(is_flagged) + 1, np.int32)
        lengths[1:][is_flagged] = is_given.sum(axis=1)
        return pa.ListArray.from_arrays(
            np.cumsum(lengths, dtype=np.int32),
            pa.StructArray.from_arrays(members, fields=list(REASON)),
            mask=pa.array(~is_flagged),
        )

    def code(self, feature: str) -> str:
        return self.codes.get(feature, feature)

    @property
    def _fixed(self) -> list[FixedReason]:
        return [*(FixedReason(name, name, text) for name, text in OVERRIDES.items()), *self.rules]

    def _causes(
        self, scorer: Scorer, records: pd.DataFrame, scores: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each record's causes in order, and their contributions.

        A cause is a position among the scorer's inputs and then the fixed reasons, or else NONE.
        """
        names = [*(feature.name for feature in scorer.inputs), *OVERRIDES]
        flag, model_flag = (scores[name].to_numpy() == 1 for name in ("flag", "model_flag"))
        rule = np.full(len(records), NONE)
        if self.rules:
            position = records[RULE].to_numpy(float, na_value=np.nan)
            rule = np.where(flag & ~np.isnan(position), len(names) + position, NONE).astype(int)
        # Where only a rule flagged the record, no feature had a part in it.
        is_by_model = model_flag | (rule == NONE)
        sizes = np.zeros((len(scorer.features), len(records)))
        if is_by_model.any():
            explained = records if is_by_model.all() else records.loc[is_by_model]
            sizes[:, is_by_model] = contributions(scorer, explained)
        codes = [self.code(feature.name) for feature in scorer.features]
        # Some more than are given, since features that share a sentence count as one.
        cause, size = _largest(_summed(sizes, codes), names, self.count + len(self.words))
        override = np.where(model_flag, _overrides(scorer, records, scores, names), NONE)
        override[(override == NONE) & (cause[:, 0] == NONE) & model_flag] = names.index("(cut-off)")
        # An override is listed first and only once, and has no contribution.
        code_of = np.array([*map(self.code, names), ""])
        cause[code_of[cause] == code_of[override][:, None]] = NONE
        no_size = np.full((len(records), 2), np.nan)
        return np.column_stack([rule, override, cause]), np.column_stack([no_size, size])

    def _sentences(
        self, inputs: Sequence[Feature], records: pd.DataFrame, cause: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        """Return all stated sentences, and for each cause the position of its own, or NONE."""
        worded = {name: (w.high, w.low, w.missing) for name, w in self.words.items()}
        fixed = [reason.wording for reason in self._fixed]
        stated = dict.fromkeys(filter(None, [*fixed, *chain(*worded.values())]))
        numbers = {text: number for number, text in enumerate(stated)}
        sentence = np.array([*[NONE] * len(inputs), *map(numbers.get, fixed), NONE])[cause]
        for position in np.unique(cause).tolist():
            if 0 <= position < len(inputs) and (name := inputs[position].name) in worded:
                rows, slots = np.nonzero(cause == position)
                of_feature = np.array([numbers.get(text or "", NONE) for text in worded[name]])
                sentence[rows, slots] = of_feature[
                    self.words[name].choices(records[name].iloc[rows])
                ]
        return list(stated), sentence

    def _values(
        self, inputs: Sequence[Feature], records: pd.DataFrame, cause: np.ndarray, row: np.ndarray
    ) -> tuple[pa.Array, pa.Array]:
        """Return each cause's value in its record: as text, and in a plain sentence."""
        texts, phrases, order = [], [], np.argsort(cause, kind="stable")
        positions, starts, counts = np.unique(cause[order], return_index=True, return_counts=True)
        for position, start, count in zip(positions, starts, counts, strict=True):
            if position >= len(inputs):
                texts.append(pa.nulls(count, pa.string()))
                phrases.append(texts[-1])
                continue
            feature = inputs[position]
            values = _column(
                feature, records[feature.name].array[row[order[start : start + count]]]
            )
            texts.append(values.cast(pa.string()))
            phrases.append(
                (self.phrases.get(feature.name) or plain_phrase(feature)).sentences(values)
            )
        unsorted, none = np.argsort(order), pa.nulls(0, pa.string())
        return (
            pa.concat_arrays([none, *texts]).take(unsorted),
            pa.concat_arrays([none, *phrases]).take(unsorted),
        )


def plain_phrase(feature: Feature, unit: str = "") -> Phrase:
    if feature.stored_as == "boolean":
        return Phrase.of_name(feature.name, "yes_or_no")
    return Phrase.of_name(feature.name, "number" if feature.categories is None else "text", unit)


def _column(feature: Feature, values: pd.api.extensions.ExtensionArray) -> pa.Array:
    type = pa.float64() if feature.categories is None else pa.string()
    column = pa.array(np.asarray(values), from_pandas=True).cast(type)
    return column.cast(pa.bool_()) if feature.stored_as == "boolean" else column


def _summed(sizes: np.ndarray, codes: Sequence[str]) -> np.ndarray:
    """Give each code's whole contribution to the one of its features that has the largest."""
    members: dict[str, list[int]] = {}
    for position, code in enumerate(codes):
        members.setdefault(code, []).append(position)
    for group in (np.array(group) for group in members.values() if len(group) > 1):
        total, leader = sum(sizes[group]), group[sizes[group].argmax(axis=0)]
        sizes[group] = 0
        sizes[leader, np.arange(sizes.shape[1])] = total
    return sizes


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
        would_pass = unadjusted.score(flagged)["model_flag"].to_numpy() == 0
        is_certain = np.isclose(scores["chance"], 1)
        cause = np.where(is_certain, names.index("(group)"), names.index("(draw)"))
        override[would_pass] = cause[would_pass]
    return override
