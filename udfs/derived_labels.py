"""Maps a derived column's values to labels, as the cleaner maps a file's."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from .arrow import pc
from .errors import DataError
from .expressions.casts import as_text, try_cast


@dataclass(frozen=True)
class LabelValues:
    column: str
    adverse: Sequence[str]
    favourable: Sequence[str]
    unknown: Sequence[str]

    def labels(self, outcomes: pa.Array) -> pa.Array:
        coded = as_text(outcomes).dictionary_encode()
        labels = [self._label(text) for text in coded.dictionary.to_pylist()]
        return pa.array(labels, pa.int32()).take(coded.indices)

    def _label(self, outcome: str) -> int | None:
        for label, values in (1, self.adverse), (0, self.favourable), (None, self.unknown):
            numbers = try_cast(pa.float64(), pa.array([outcome, *values]))
            is_same_number = pc.any(pc.equal(numbers[1:], numbers[0])).as_py()
            if is_same_number or outcome.lower() in map(str.lower, values):
                return label
        raise DataError(
            f'columns.{self.column} gives "{outcome}", which is none of the label\'s adverse, '
            "favourable or unknown values. Add it to one of them."
        )
