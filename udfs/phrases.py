"""Says a feature's value in plain words, where the task gives no sentence for it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from .arrow import pc

type Form = Literal["text", "number", "percent", "seconds", "yes_or_no"]
SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
LONGEST_PLAIN = 1e15


@dataclass(frozen=True)
class Phrase:
    """A sentence around a value, as in "Income is ", "12,300" and " a year"."""

    before: str
    missing: str  # the whole sentence for no value
    after: str = ""
    form: Form = "number"
    after_one: str | None = None  # for a value of 1, if that differs

    @classmethod
    def of_name(cls, name: str, form: Form, unit: str = "") -> Phrase:
        words, is_currency = name.replace("_", " "), unit in ("$", "€", "£", "¥")
        before = f"{words[:1].upper()}{words[1:]}{': ' if form == 'yes_or_no' else ' is '}"
        after = "" if is_currency or not unit else unit if unit == "%" else f" {unit}"
        return cls(before + (unit if is_currency else ""), f"No {words} is on file", after, form)

    def sentences(self, values: pa.Array) -> pa.Array:
        after = self.after
        if self.after_one is not None:
            after = pc.if_else(pc.equal(values, 1), self.after_one, self.after)
        said = pc.binary_join_element_wise(self.before, self._shown(values), after, "")
        return said.fill_null(self.missing)

    def _shown(self, values: pa.Array) -> pa.Array:
        match self.form:
            case "text":
                return values.cast(pa.string())
            case "yes_or_no":
                return pc.if_else(values.cast(pa.bool_()), "yes", "no")
            case "percent":
                return pc.round(pc.multiply(values, 100.0), 1).cast(pa.string())
            case "seconds":
                return _duration(values)
            case "number":
                return readable(values)


def readable(numbers: pa.Array) -> pa.Array:
    """Write 1234567.891 as 1,234,567.89, 7.0 as 7, and 0.012345 as 0.0123."""
    values = numbers.to_numpy(zero_copy_only=False)
    sizes = np.abs(values)
    is_plain = (sizes >= 1) & (sizes < LONGEST_PLAIN)
    cents = pa.array(values.round(2), mask=~is_plain).cast(pa.decimal128(18, 2), safe=False)
    texts = pc.replace_substring(cents.cast(pa.string()), ".00", "")
    for _ in range(int(np.log10(sizes[is_plain].max(initial=1) + 0.005)) // 3):
        texts = pc.replace_substring_regex(texts, r"^(-?\d+)(\d{3})", r"\1,\2")
    is_other = ~is_plain & ~np.isnan(values)
    others = pa.array([f"{value:.3g}" for value in values[is_other].tolist()], pa.string())
    return pc.replace_with_mask(texts, pa.array(is_other), others)


def _duration(seconds: pa.Array) -> pa.Array:
    """Use the longest unit of which there are at least two."""
    values, lengths = seconds.to_numpy(zero_copy_only=False), np.array([*SECONDS.values()])
    unit = (values[:, None] < 2 * lengths[:-1]).sum(axis=1)
    counts = readable(pa.array((values / lengths[unit]).round(), from_pandas=True))
    return pc.binary_join_element_wise(counts, pa.array([*SECONDS]).take(unit), " ")
