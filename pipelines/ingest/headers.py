"""Matches the columns that a task asks for to a file's header. One header serves one column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...udfs.cleaning.rule import Rule
from ...udfs.names import Match, NameIndex, spelled_out
from ..errors import InputError, nearest


@dataclass(frozen=True)
class InputColumn:
    """A column to read, and the names that a file may give it."""

    rule: Rule
    names: tuple[str, ...]
    optional: bool = False
    default: str | None = None
    has_exact_names: bool = False  # the task spells the names as the file does, as in `from`
    advice: str = ""  # for where it is missing


class _Candidate(NamedTuple):
    """A column that matches a header."""

    column: InputColumn
    match: Match


def match_header(
    file: str, header: Sequence[str], columns: Sequence[InputColumn]
) -> list[int | None]:
    """Return each column's position in the header, or None for an absent optional column."""
    index = NameIndex(header)
    # `rate` may match "Rate %", but not if it is optional or exactly named: that would be a guess.
    matches = [
        index.match(*column.names, keeps_symbols=column.optional or column.has_exact_names)
        for column in columns
    ]
    candidates: dict[int, list[_Candidate]] = {}  # by position in the header
    for column, match in zip(columns, matches, strict=True):
        if match and len(match.positions) == 1:
            candidates.setdefault(match.positions[0], []).append(_Candidate(column, match))

    def position(column: InputColumn, match: Match | None) -> int | None:
        if not match:
            return None
        if len(match.positions) > 1:
            twins = " and ".join(f'"{header[at]}" (column {at + 1})' for at in match.positions[:2])
            raise InputError(f'{file}: both {twins} could be "{column.rule.name}". Rename one.')
        at = match.positions[0]
        candidate = _Candidate(column, match)
        rivals = [other for other in candidates[at] if not _is_same_source(candidate, other)]
        if any(rival.match.distance < match.distance for rival in rivals):
            return None
        tied = [rival.column for rival in rivals if rival.match.distance == match.distance]
        if tied:
            raise InputError(
                f'{file}: "{header[at]}" could be "{column.rule.name}" or "{tied[0].rule.name}". '
                "Spell it as the task does."
            )
        return at

    positions = list(map(position, columns, matches, strict=True))
    missing = [
        column
        for column, at in zip(columns, positions, strict=True)
        if at is None and not column.optional
    ]
    if missing:
        name, more = missing[0].names[0], len({column.names for column in missing}) - 1
        others = f", as are {more} more" if more else ""
        unused = [name for at, name in enumerate(header) if at not in positions]
        advice = f"{nearest(name, unused)} {missing[0].advice}".strip()
        advice = advice or "If it may be absent, mark it optional in the task."
        raise InputError(f'{file}: column "{name}" is missing{others}. {advice}')
    return positions


def date_column(table: str, name: str, header: Sequence[str]) -> str:
    """Find `source.date_column` as the table spells it."""
    if positions := NameIndex(header).find(name):
        return header[positions[0]]
    raise InputError(f'source.date_column: {table} has no column "{name}". {nearest(name, header)}')


def _is_same_source(first: _Candidate, second: _Candidate) -> bool:
    """Return whether two columns may share a header, because the task names it alike for both."""
    if first.column.has_exact_names and second.column.has_exact_names:
        return first.match.name.strip() == second.match.name.strip()
    return spelled_out(first.match.name) == spelled_out(second.match.name)
