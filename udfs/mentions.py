"""Finds a person's values in the text of rejects, whose cells were never cleaned."""

import json
import re
from collections.abc import Iterable, Mapping

import pyarrow as pa

from .arrow import pc


def as_whole_cell(spellings: Iterable[str]) -> str:
    """Write a pattern for a value that is no part of a longer one. 7 may be 007 or 7.0."""
    escaped = {form for text in spellings for form in (text, json.dumps(text)[1:-1])}
    return rf"0*(?:{'|'.join(map(re.escape, sorted(escaped)))})(?:\.0+)?(?:[^\w.-]|$)"


def mentions(person: Mapping[str, Iterable[str]], raw: pa.Array) -> pa.Array:
    """Mark the rows that have all of a person's values: in their columns, where a row names any."""
    is_theirs = raw.is_valid()
    for column, spellings in person.items():
        name, value = rf'[{{ ,]"(?i:{re.escape(column)})": ?', as_whole_cell(spellings)
        has_value = pc.if_else(
            pc.match_substring_regex(raw, name),
            pc.match_substring_regex(raw, rf'{name}"?[\s\'=]*{value}'),
            pc.match_substring_regex(raw, rf"(?:^|[^\w.-]){value}"),
        )
        is_theirs = pc.and_kleene(is_theirs, has_value)
    return is_theirs
