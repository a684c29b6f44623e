"""Defines a guess about a column, and the counts that guesses rest on."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from ...udfs.arrow import pc

MOST_SENTINELS = 4


@dataclass
class Guess:
    """A column's entry in the task, with the reasons for it."""

    settings: dict[str, Any]
    why: list[str] = field(default_factory=list)

    @property
    def type(self) -> str:
        return self.settings["type"]


def value_counts(cells: pa.Array) -> Counter[str]:
    values, counts = cells.drop_null().value_counts().flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def share_of(mask: pa.Array) -> float:
    return pc.mean(pc.fill_null(mask, False)).as_py()
