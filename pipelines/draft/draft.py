"""Puts the guesses about a table together into a task's settings."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from ...udfs.cleaning.rule import TIME_TYPES, Spelling
from ...udfs.encoding import category_key
from ...udfs.names import NameIndex, snake_case
from ..errors import InputError, listed
from ..task.columns import BIRTH
from .columns import DraftColumn, draft_columns, sample_spelling
from .directions import draft_directions
from .guess import Guess
from .history import draft_history
from .label import guess_kind, guess_label, later_label
from .monthly_book import book_history, is_monthly, usual_event
from .protected import AGE_BANDS, as_groups, looks_protected
from .proxies import proxy_kind, surname_and_zip
from .roles import Roles
from .sample import TableSample
from .special_codes import special_codes
from .tables import Table, source_settings
from .types import as_number

_CLOCK = re.compile(r"^(time|timestamp|step|epoch|unix_?time)$|_(timestamp|epoch)$")


def _label_position(
    sample: TableSample, name: str | None, given: Mapping[str, Any], table: Table | None
) -> int | None:
    """The label may be in another table. Otherwise, a name that is not found is a mistake."""
    if not name:
        return None
    stated = given.get("label")
    is_elsewhere = isinstance(stated, dict) and bool(stated.keys() & {"table", "query"})
    is_near_one = get_close_matches(name.lower(), [other.lower() for other in sample.names], 1, 0.8)
    if (is_elsewhere or (table and not is_near_one)) and not NameIndex(sample.names).find(name):
        return None
    return sample.position(name)


class Draft:
    def __init__(
        self,
        sample: TableSample,
        roles: Roles,
        given: Mapping[str, Any],
        table: Table | None = None,
    ) -> None:
        """Guess the label and columns. `given` holds the `--set` settings, which beat any guess."""
        self.sample, self.roles, self.time_unit = sample, roles, given.get("time_unit")
        self.table, label = table, _label_position(sample, roles.label, given, table)
        stated_label = given.get("label")
        self.event = stated_label.get("event") if isinstance(stated_label, dict) else None
        self.label_position, self.is_book = label, False
        if label is None:
            self.label = later_label(roles.label, roles.adverse)
        else:
            self.label = guess_label(sample, label, roles.adverse)
        self.columns = draft_columns(sample, label, map(sample.position, roles.key))
        self.derived: dict[str, Guess] = {}
        stated = given.get("columns")
        if not isinstance(stated, dict):
            stated = {}
        stated = {snake_case(name): entry for name, entry in stated.items()}
        for column in self.columns.values():
            if entry := stated.get(column.name):
                entry = entry if isinstance(entry, dict) else {"type": entry}
                is_retyped = entry.get("type", column.guess.type) != column.guess.type
                column.guess = Guess(entry) if is_retyped else Guess(column.guess.settings | entry)

    def settings(self) -> dict[str, Any]:
        key, entity = (self._identifiers(names) for names in (self.roles.key, self.roles.entity))
        time = self._typed_column("time", self.roles.time, ("number", *TIME_TYPES))
        amount = self._typed_column("amount", self.roles.amount, ("number",))
        spelling = sample_spelling(self.sample, self.columns)
        if time and time.guess.type == "timestamp":
            self._derive(f"{time.name}_hour", f"hour(`{time.name}`)", "the hour of the day, in UTC")
        self._mark_special_codes(spelling, time)
        proxies = self._proxies()
        protected = self._protected(spelling, time, proxies)
        estimated_from = self._race_estimate(protected)
        header = NameIndex(self.sample.names)
        columns = {column.name: column.entry(header) for column in self.columns.values()}
        excluded = [*self._clocks(time), *proxies]
        kind = self.roles.kind or guess_kind(self.label)
        history, label = {}, self.label.settings
        left_out = {*key, *entity, *excluded, *protected, time and time.name}
        numbers = [
            column
            for column in self.columns.values()
            if column.guess.type in ("number", "integer") and column.name not in left_out
        ]
        if entity and time:
            owner = self._column(self.roles.entity[0])
            self.is_book = is_monthly(owner, time, spelling, self.time_unit)
        if self.is_book and time:
            names, key = [column.name for column in numbers], key or [entity[0], time.name]
            unit = None if time.guess.type in TIME_TYPES else "months"
            history = {"history": {entity[0]: book_history(names)}, "time_unit": unit}
            label = self._book_label(names)
        elif entity and time:
            history = draft_history(entity, time, amount, kind, self.time_unit)
        is_of_credit = kind in ("default", "denial")
        directions = draft_directions(numbers, spelling, self._is_adverse()) if is_of_credit else {}
        features = {"exclude": excluded, "monotone": directions}
        settings = {
            "kind": kind,
            "key": key,
            "entity": entity,
            "time": time.name if time else None,
            "time_unit": history.get("time_unit"),
            "amount": amount.name if amount else None,
            "label": label,
            "source": self._source(spelling, time),
            "columns": columns | {name: guess.settings for name, guess in self.derived.items()},
            "protected": protected,
            "audit": estimated_from and {"estimate_race": estimated_from},
            "history": history.get("history"),
            "features": {name: value for name, value in features.items() if value},
        }
        return {key: value for key, value in settings.items() if value}

    def _race_estimate(self, protected: Mapping[str, Any]) -> dict[str, str]:
        """As text, a surname such as Null stays a name, and a ZIP code keeps its zeros."""
        unprotected = [column for column in self.columns.values() if column.name not in protected]
        by_role = surname_and_zip(unprotected) or {}
        why = "not a feature, but for an audit by estimated race"
        for column in by_role.values():
            column.guess = Guess({"type": "text"}, [why])
        return {role: column.name for role, column in by_role.items()}

    def _book_label(self, numbers: Sequence[str]) -> dict[str, Any]:
        """With no column of outcomes, a snapshot is labelled by its account's later ones."""
        if self.label_position is not None or self.roles.label:
            return self.label.settings
        if not (event := self.event or usual_event(numbers)):
            self.label.why[0] = 'a monthly book, so say what is bad, as in label.event="late >= 3"'
            return self.label.settings
        self.label.why[0] = f"adverse if {event} in one of the next months"
        return {"event": event, "within": "12mo", "on_exit": "unknown"}

    def _is_adverse(self) -> np.ndarray | None:
        if self.label_position is None:
            return None
        outcomes = self.sample.columns[self.label_position].fill_null("").to_pylist()
        adverse = set(map(category_key, self.label.settings["adverse"]))
        known = {outcome: category_key(outcome) in adverse for outcome in set(outcomes)}
        return np.array([known[outcome] for outcome in outcomes])

    @property
    def comments(self) -> dict[tuple[str, ...], str]:
        return {
            ("label",): self.label.why[0],
            ("history",): "features from each one's past"
            + ("" if self.is_book else "; a label counts 7 days after its record"),
            ("audit",): "estimates race from surname and US ZIP code, for the audit alone",
            ("features", "monotone"): "which way risk must move; guessed from the names",
            ("protected",): "audited against these reference groups, and never features",
            ("reasons",): "the features of one code count as one reason; reword them for letters",
            **{("columns", name): why for name, why in self._reasons().items()},
        }

    def guesses(self) -> list[str]:
        """Describe the guesses in words. Columns that share a reason share a line."""
        columns: dict[str, list[str]] = {}
        for name, why in self._reasons().items():
            columns.setdefault(why, []).append(name)
        lines = [f"{listed(names)}: {why}" for why, names in columns.items()]
        if {"lei", "loan_purpose"} <= {column.name for column in self.columns.values()}:
            lines.append(
                "This looks like HMDA, whose codes and leaks the shipped task `hmda` knows"
            )
        if not (self.roles.key or self.is_book):
            lines.append("No --key, so a record is known by its file and row")
        return [f"{self.label.settings['column']}: {self.label.why[0]}", *lines]

    def _reasons(self) -> dict[str, str]:
        guesses = {column.name: column.guess for column in self.columns.values()} | self.derived
        return {name: ", ".join(guess.why) for name, guess in guesses.items() if guess.why}

    def _column(self, name: str) -> DraftColumn:
        if column := self.columns.get(self.sample.position(name)):
            return column
        raise InputError(f'"{name}" is the label, so it can have no other role.')

    def _identifiers(self, names: Sequence[str]) -> list[str]:
        """Make these columns text, unless they are dates or tokens, and return their names."""
        columns = [self._column(name) for name in names]
        for column in columns:
            if column.guess.type not in TIME_TYPES and "token" not in column.guess.settings:
                column.guess = Guess({"type": "text"})
        return [column.name for column in columns]

    def _typed_column(
        self, role: str, name: str | None, types: Sequence[str]
    ) -> DraftColumn | None:
        """Return the column given for a role, retyped as a number if it has none of `types`."""
        if not name:
            return None
        column = self._column(name)
        present = column.cells.drop_null()
        if column.guess.type not in types:
            number = as_number("", present) if len(present) else None
            if not number:
                raise InputError(
                    f'--{role}: "{name}" must be a {" or a ".join(types)}, '
                    f"but holds {listed(present[:3].to_pylist()) or 'nothing'}. "
                    f"Give its type and format with --set columns.{column.name}=..."
                )
            column.guess = number
        return column

    def _source(self, spelling: Spelling, time: DraftColumn | None) -> dict[str, Any]:
        """Return `source` with the spelling stated, as a later file may be too short to show it."""
        is_usual = spelling.decimal == "." and self.sample.layout.separator == ","
        source = {
            **(source_settings(self.table, self.columns.values(), time) if self.table else {}),
            "names": list(self.sample.source.names),
            "decimal": None if is_usual else spelling.decimal,
            "date_order": spelling.date_order,
        }
        return {key: value for key, value in source.items() if value}

    def _derive(self, name: str, sql: str, why: str, **settings: Any) -> str:
        """Add a derived integer column under a free name, and return that name."""
        taken = {column.name for column in self.columns.values()}
        taken |= {other.removesuffix("_band") for other in taken}
        while name in taken:
            name += "_derived"
        self.derived[name] = Guess({"type": "integer", "sql": sql, **settings}, [why])
        return name

    def _mark_special_codes(self, spelling: Spelling, time: DraftColumn | None) -> None:
        for column in self.columns.values():
            guess = column.guess
            if column is time or guess.type != "number":
                continue
            if codes := special_codes(column.numbers(spelling)):
                guess.settings.setdefault("special", codes)
                guess.why.append(f"{', '.join(codes)} taken as special codes, not as numbers")

    def _proxies(self) -> list[str]:
        """Return the likely proxies that would be features, except those named by `--protect`."""
        asked, names = {self._column(name).name for name in self.roles.references}, []
        for column in self.columns.values():
            kind = proxy_kind(column.name)
            if kind and column.name not in asked and column.guess.type not in ("text", *TIME_TYPES):
                column.guess.why.append(
                    f"{kind}, a stand-in for a protected group, so not a feature"
                )
                names.append(column.name)
        return names

    def _protected(
        self, spelling: Spelling, time: DraftColumn | None, proxies: Sequence[str]
    ) -> dict[str, str | None]:
        """Prepare the protected columns for the audit, and return each one's reference group."""
        asked = {self._column(name).name: group for name, group in self.roles.references.items()}
        protected: dict[str, str | None] = {}
        for column in self.columns.values():
            name, guess = column.name, column.guess
            if name not in asked and (
                guess.type == "text" or name in proxies or not looks_protected(name, column.cells)
            ):
                continue
            if guess.type in TIME_TYPES:
                if name in asked or BIRTH.search(name):
                    as_of = "batch_date"
                    if time and time.guess.type in TIME_TYPES:
                        as_of = f"`{time.name}`"
                    sql = f"floor(months_between({as_of}, `{name}`) / 12)"
                    age = self._derive(
                        f"age_by_{name}", sql, "for the audit", bands=list(AGE_BANDS)
                    )
                    protected[age] = asked.get(name) or None
            elif column.cells.null_count == len(column.cells):
                raise InputError(f'--protect: "{name}" is empty in the sample.')
            else:
                guess.why[:] = [why for why in guess.why if "not a feature" not in why]
                if name not in asked:
                    guess.why.append("looks protected, so audited and not a feature")
                protected[name] = as_groups(column, spelling, asked.get(name))
        return protected

    def _clocks(self, time: DraftColumn | None) -> list[str]:
        """Return the numeric columns that only count time: no model has seen their later values."""
        clocks = [
            column
            for column in self.columns.values()
            if column is not time and column.guess.type == "number" and _CLOCK.search(column.name)
        ]
        for clock in clocks:
            clock.guess.why.append("looks like a clock, so not a feature (see --time)")
        return [clock.name for clock in clocks]
