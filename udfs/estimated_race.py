"""Estimates race and ethnicity from surname and ZIP code (BISG), by the CFPB's method of 2014."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .compiled import compiled
from .expressions.casts import as_text
from .joins import key_numbers
from .policy import ValueList
from .scans import Batches

GROUPS = "white", "black", "hispanic", "asian_pacific", "native", "multiracial"
SURNAME, ZIP = "_surname", "_zip"
ZIP_CODES = 100_000
PAIRS = np.triu_indices(len(GROUPS))
SUFFIXES = {"jr", "sr", "ii", "iii", "iv", "2nd", "3rd", "md", "dds", "phd", "esq"}
PARTICLES = {
    "de",
    "del",
    "la",
    "las",
    "los",
    "da",
    "di",
    "do",
    "dos",
    "van",
    "von",
    "der",
    "st",
    "al",
    "el",
}
# Letters that have no accent to take off.
LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "\u0131": "i"}
)
ZIP_AS_SAVED = r"^(?:(?P<alone>\d{3,5})|(?P<plus_four>\d{3,5})\D{0,3}\d{4})(?:\.0*|-)?$"


@dataclass(frozen=True, eq=False)
class Census:
    surnames: ValueList
    # A row for each surname, then one for all that are not listed, then zeros for no surname.
    by_surname: np.ndarray  # P(group | surname)
    by_zip: np.ndarray  # P(ZIP | group), with a row for each possible code

    def probabilities(self, surnames: pa.Array, zips: pa.Array) -> np.ndarray:
        """Return a row for each person and a column for each group. NaN is no estimate."""
        names = surnames.dictionary_encode()
        rows = np.append(self._rows(as_text(names.dictionary)), -1)[names.indices.fill_null(-1)]
        return combined(self.by_surname[rows], self.by_zip[zip_codes(zips)])

    def _rows(self, names: pa.Array) -> np.ndarray:
        rows, unlisted = self.surnames.positions(names), len(self.surnames.values)
        is_plain = pc.ascii_is_alpha(names).to_numpy(zero_copy_only=False)
        rows[(rows < 0) & is_plain] = unlisted
        others = np.flatnonzero(rows < 0)
        spellings = [candidates(name) for name in names.take(others).to_pylist()]
        owner = np.repeat(others, [len(of_name) for of_name in spellings])
        listed = self.surnames.positions(pa.array([s for of in spellings for s in of], pa.string()))
        rows[owner] = unlisted
        owners, first = np.unique(owner[listed >= 0], return_index=True)
        rows[owners] = listed[listed >= 0][first]
        return rows


def combined(by_surname: np.ndarray, by_place: np.ndarray) -> np.ndarray:
    """Apply Bayes' rule: `P(group | surname, place) ∝ P(group | surname) P(place | group)`."""
    joint = by_surname * by_place
    total = joint @ np.ones(len(GROUPS))
    return joint / np.where(total > 0, total, np.nan)[:, None]


@lru_cache(2**16)
def candidates(surname: str) -> tuple[str, ...]:
    """List the names to look a surname up by: each part around a hyphen, and then each word."""
    letters = unicodedata.normalize("NFKD", surname.casefold().translate(LETTERS))
    plain = re.sub(r"[^a-z0-9\s,/-]", "", re.sub(r"[\u2010-\u2015\u2212]", "-", letters))
    parts = [_words(part) for part in re.split("[-/]", plain)]
    words = (word for part in parts for word in part if word not in PARTICLES)
    return tuple(filter(None, dict.fromkeys([*map("".join, parts), *words])))


def _words(part: str) -> list[str]:
    """Drop suffixes and lone initials, but not the O of O Leary or the D of D Angelo."""
    words = re.findall(r"\w+", part)
    kept = [
        word
        for at, word in enumerate(words, 1)
        if word not in SUFFIXES and (len(word) > 1 or (word in "od" and at < len(words)))
    ]
    return kept or words


def zip_codes(column: pa.Array) -> np.ndarray:
    """Read ZIP+4, and codes that have lost their leading zeros. Anything else is 0."""
    coded = column.dictionary_encode()
    parts = pc.extract_regex(pc.utf8_trim_whitespace(as_text(coded.dictionary)), ZIP_AS_SAVED)
    digits = pc.binary_join_element_wise(*parts.flatten(), "")
    codes = digits.fill_null("0").cast(pa.int32()).to_numpy()
    return np.append(codes, 0)[coded.indices.fill_null(-1)]


@dataclass(frozen=True)
class Summing:
    census: Census
    keys: list[str]


def sum_moments(summing: Summing, batches: Batches) -> list[tuple[tuple, int, np.ndarray]]:
    """Return each key, its records with no estimate, and the sums of products of four of the rest's
    probabilities, by two of `PAIRS`. Both estimators and their intervals follow from those.
    """
    totals: dict[tuple, tuple[int, np.ndarray]] = {}
    for key, unknown, moments in _by_batch(summing, batches):
        before = totals.get(key, (0, 0))
        totals[key] = before[0] + unknown, before[1] + moments
    return [(key, *total) for key, total in totals.items()]


def _by_batch(summing: Summing, batches: Batches) -> Iterator[tuple[tuple, int, np.ndarray]]:
    for batch in filter(len, batches):
        probabilities = summing.census.probabilities(batch[SURNAME], batch[ZIP])
        (cell,) = key_numbers(summing.keys, rows := pa.table(batch.select(summing.keys)))
        keys = rows.take(pd.Series(cell).drop_duplicates().index.to_numpy()).to_pylist()
        moments = np.zeros((len(keys), len(PAIRS[0]), len(PAIRS[0])))
        _add_moments(probabilities, cell, *PAIRS, moments)
        unknown = np.bincount(cell, np.isnan(probabilities[:, 0])).astype(int).tolist()
        yield from zip((tuple(key.values()) for key in keys), unknown, moments, strict=True)


@compiled
def _add_moments(
    probabilities: np.ndarray,
    cell: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    moments: np.ndarray,
) -> None:
    products = np.empty(len(first))
    for row in range(len(cell)):
        if np.isnan(probabilities[row, 0]):
            continue
        for pair in range(len(first)):
            products[pair] = probabilities[row, first[pair]] * probabilities[row, second[pair]]
        sums = moments[cell[row]]
        for one in range(len(products)):
            factor = products[one]
            for other in range(len(products)):
                sums[one, other] += factor * products[other]
