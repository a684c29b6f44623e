"""Matches the columns that a task asks for to a file's header. One header serves one column."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    is_as_in_file: bool = False  # the task spells the names as the file does, as in `from`


def match_header(
    file: str, header: Sequence[str], columns: Sequence[InputColumn]
) -> list[int | None]:
    """Each column's position in the header, or None for an optional one that the file lacks."""
    index = NameIndex(header)
    # A column that the task names `rate` may be "Rate %", unless a guess is all there is to it.
    matches = [
        index.match(*column.names, keeps_symbols=column.optional or column.is_as_in_file)
        for column in columns
    ]
    claims: dict[int, list[tuple[InputColumn, Match]]] = {}
    for column, match in zip(columns, matches, strict=True):
        if match and len(match.positions) == 1:
            claims.setdefault(match.positions[0], []).append((column, match))

    def position(column: InputColumn, match: Match | None) -> int | None:
        if not match:
            return None
        if len(match.positions) > 1:
            twins = " and ".join(f'"{header[at]}" (column {at + 1})' for at in match.positions[:2])
            raise InputError(f'{file}: both {twins} could be "{column.rule.name}". Rename one.')
        at = match.positions[0]
        rivals = [claim for claim in claims[at] if not _is_same_source((column, match), claim)]
        if any(other.distance < match.distance for _, other in rivals):
            return None
        if tied := [rival for rival, other in rivals if other.distance == match.distance]:
            raise InputError(
                f'{file}: "{header[at]}" could be "{column.rule.name}" or "{tied[0].rule.name}". '
                "Spell it as the task does."
            )
        return at

    positions = list(map(position, columns, matches, strict=True))
    missing = [
        column.names[0]
        for column, at in zip(columns, positions, strict=True)
        if at is None and not column.optional
    ]
    if missing:
        others = f", as are {len(missing) - 1} more" if missing[1:] else ""
        unused = [name for at, name in enumerate(header) if at not in positions]
        advice = nearest(missing[0], unused) or "If it may be absent, mark it optional in the task."
        raise InputError(f'{file}: column "{missing[0]}" is missing{others}. {advice}')
    return positions


def _is_same_source(first: tuple[InputColumn, Match], second: tuple[InputColumn, Match]) -> bool:
    """Two columns come from one header only if the task gives both the same name for it."""
    (column, match), (other_column, other) = first, second
    if column.is_as_in_file and other_column.is_as_in_file:
        return match.name.strip() == other.name.strip()
    return spelled_out(match.name) == spelled_out(other.name)
