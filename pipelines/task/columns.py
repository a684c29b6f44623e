"""The part of a task that says how files are read and cleaned."""

import codecs
import re
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...udfs.cleaning.rule import Rule
from ...udfs.names import snake_case
from .section import Section, Texts

ColumnType = Literal[
    "number", "integer", "code", "category", "text", "boolean", "date", "timestamp"
]
SPARK_TYPES = {
    "number": "double",
    "integer": "bigint",
    "code": "bigint",
    "label": "int",
    "special": "string",
    "category": "string",
    "text": "string",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}
YES, NO = ("1", "true", "yes"), ("0", "false", "no")
BIRTH = re.compile(r"birth|(^|_)(dob|born|yob)($|_)")
_FUTURE_DATE = re.compile(r"matur|expir|(^|_)(exp|due|end|until)($|_)")
_CLEANING = (
    *("from_", "missing", "special", "recode", "allowed", "min", "max"),
    *("format", "two_digit_years", "unit", "digits"),
)


class Source(Section):
    table: str | None = None
    """A catalog name or a Delta table's path, which a night [reads](lakehouse.md) if given no
    file."""
    query: str | None = None
    """Or else Spark SQL, in which `:date` is the batch's date."""
    date_column: str | None = None
    """A batch is the rows of its date in this column, which need not be in `columns`."""
    late_days: int = Field(0, ge=0, le=366)
    """Each night looks at so many earlier dates again, for late and corrected rows."""
    format: Literal["hmda", "hmda_lender"] | None = None
    """`hmda` declares [HMDA's columns](hmda.md) and recognises its public layouts. `hmda_lender`
    is the register as a lender files it."""
    encoding: str = "utf-8"
    """Any text encoding that Python knows, such as `cp1252` or `utf-16`."""
    separator: Annotated[str, Field(pattern=r"^[\t -!#-~]$")] | None = None
    """Any one ASCII character. It is found unless given."""
    names: Texts = ()
    """The columns, in order, of a file with no header."""
    sheet: str | None = None
    """The workbook's sheet. It is found unless given."""
    decimal: Literal[".", ","] | None = None
    """`.` or `,`. It is [found](ingest.md#decimal-mark-and-date-order) unless given."""
    date_order: Literal["day_first", "month_first"] | None = None
    """`day_first` or `month_first`. It is found unless given."""
    max_rejected: float = Field(0.01, ge=0, le=1)
    """Above this share of rejects, the whole batch is refused."""

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f'"{name}" is no text encoding; try utf-8, cp1252 or utf-16') from None
        return codecs.lookup(name).name.removesuffix("-sig")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.table and self.query:
            raise ValueError("give table or query, not both")
        if self.late_days and not self.is_dated:
            raise ValueError("late_days needs a date_column, or :date in the query")
        return self

    @property
    def is_dated(self) -> bool:
        """Tell whether each date has rows of its own, rather than the whole table."""
        return bool(self.date_column) or has_date_parameter(self.query)

    @property
    def without_layout(self) -> Self:
        """Return the settings that also hold for the task's other files, such as its labels."""
        return self.model_copy(update={"names": (), "format": None, "sheet": None})


class Column(Section):
    type: ColumnType = "number"
    """One of those above."""
    from_: Texts = Field((), alias="from")
    """The file's name for the column, or several to try. Two columns may come from one."""
    about: str | None = None
    """The column's comment in `records`."""
    optional: bool = False
    """If true, a file may lack the column. It is then empty."""
    missing: Texts = ()
    r"""Values that mean "missing" in this column. Empty cells and `.` always do. So do `NA`, `N/A`,
    `#N/A`, `<NA>`, `NaN`, `NaT`, `null`, `None`, `\N`, `?` and SAS's `.A` to `.Z`, except in text
    and categories."""
    special: Texts = ()
    """Codes among a column's numbers, such as a bureau's `[-9, -8, -7]`. The number is then
    missing, and the category `<name>_special`, a feature too, keeps which code it was."""
    recode: dict[str, str] = {}
    """A mapping from written to stored values. Others pass through."""
    allowed: Texts = ()
    """The permitted values. A category is stored as they spell it."""
    min: float | None = None
    """The least permitted value."""
    max: float | None = None
    """The greatest."""
    outside: Literal["reject", "missing", "keep"] = "reject"
    """What happens to any other value: `reject` the row, make it `missing`, or `keep` it. All are
    counted."""
    format: str | None = None
    """A `strptime` format, for dates in a spelling that is [not
    recognised](ingest.md#files-as-they-are-saved). Or a count, as in `days since 1960-01-01` or
    `seconds since 1970-01-01`."""
    two_digit_years: Literal["past", "future"] | None = None
    """Which [century](ingest.md#two-digit-years) such a year is in."""
    unit: str | None = None
    """Text to remove from each cell, such as `%`."""
    digits: Annotated[int, Field(gt=0, le=100)] | None = None
    """For text: pad digits with zeros to this length and drop a `.0`, which undoes a spreadsheet's
    damage."""
    token: bool = False
    """For text: store a [keyed hash](fraud.md#tokens) in place of the value."""
    sql: str | None = None
    """Makes a derived column, from a Spark SQL expression over earlier columns and `batch_date`."""
    fallback: str | None = None
    """An expression for where the file has no such column, or the cell is missing."""
    bands: tuple[float, ...] = ()
    """Rising edges. They add the category `<name>_band`, with values such as `under 26`, `26 to 39`
    and `40 and over`."""

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"type": value}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        given = [
            name.rstrip("_") for name in _CLEANING if getattr(self, name) not in (None, (), {})
        ]
        if self.sql and given:
            raise ValueError(
                f'a column made by "sql" is not read from a file, so has no "{given[0]}"'
            )
        if self.token and (self.type != "text" or self.expression or self.allowed):
            raise ValueError("a token is of type text, read from the file, with no allowed values")
        is_limited = self.bands or self.special or self.min is not None or self.max is not None
        if is_limited and self.type not in ("number", "integer"):
            raise ValueError(
                f"min, max, special and bands are for a number or an integer, not a {self.type}"
            )
        if any(low >= high for low, high in pairwise(self.bands)):
            raise ValueError("bands must rise, such as [26, 40, 62]")
        if self.type == "integer" and any(edge % 1 for edge in self.bands):
            raise ValueError("an integer's bands must be whole numbers")
        if self.type in ("number", "integer", "code"):
            for target in self.recode.values():
                if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", target):
                    raise ValueError(f'recode gives "{target}", so the type must be category')
        return self

    @property
    def expression(self) -> str | None:
        return self.sql or self.fallback

    @property
    def uses(self) -> set[str]:
        """Return the words of its expression that may name the columns it is derived from."""
        return names_in(self.expression or "")

    @property
    def band_names(self) -> list[str]:
        """Return the name of each band. A band includes its lower edge."""
        edges = [f"{edge:.15g}" for edge in self.bands]
        ends = [
            f"{edge - 1:.15g}" if self.type == "integer" else f"under {edge:.15g}"
            for edge in self.bands[1:]
        ]
        middle = [f"{low} to {end}" for low, end in zip(edges, ends, strict=False)]
        return [f"under {edges[0]}", *middle, f"{edges[-1]} and over"]

    def rule(self, name: str, **overrides: Any) -> Rule:
        """Return its settings as the cleaner's `Rule`, with `overrides` on top."""
        settings = self.model_dump(include={field.name for field in fields(Rule)})
        settings |= {"missing": self.missing + self.special, **overrides}
        return Rule(name, **settings)

    def comment(self, name: str) -> str:
        """Return the column's comment in `records`."""
        if self.about:
            return self.about
        if self.sql:
            return f"Derived as {self.sql}"
        header = self.from_[0] if self.from_ else name
        source = f'The input column "{header}".'
        return f"{source} It is stored as a token." if self.token else source

    def band_column(self, name: str) -> Column:
        """Return the derived column that holds the bands of this one, which is called `name`."""
        tests = [*(f"< {edge!r}D" for edge in self.bands), f">= {self.bands[-1]!r}D"]
        pairs = zip(tests, self.band_names, strict=True)
        cases = " ".join(f"WHEN `{name}` {test} THEN '{band}'" for test, band in pairs)
        about = f"The band of {name}."
        return Column.model_validate(
            {"type": "category", "sql": f"CASE {cases} END", "about": about}
        )

    def meaning(self, name: str) -> dict[str, Any]:
        """Return the settings that decide what a stored value means."""
        settings = {"type", "missing", "recode", "unit", "digits", "token"}
        settings |= {"special", "sql", "fallback"}
        if self.outside == "missing":
            settings |= {"allowed", "min", "max"}
        meaning = self.model_dump(mode="json", include=settings, exclude_defaults=True)
        source = snake_case(self.from_[0]) if self.from_ else name
        return meaning if source == name else {**meaning, "from": source}


class SpecialColumn(Column):
    """A category that records which special code another column had."""

    of: str

    @property
    def uses(self) -> set[str]:
        return {self.of}


class Label(Section):
    column: str = "label"
    """The outcome's column: the file's, or a [derived one](labels.md#derived-from-other-columns). A
    file may lack it."""
    event: str | None = None
    """Or else a Spark SQL condition on a monthly snapshot. A record is adverse if it [comes to
    hold](monthly-book.md#labels) for its entity."""
    within: str = "12mo"
    """The months in which it must."""
    on_exit: Literal["unknown", "favourable"] = "unknown"
    """The label of an entity that leaves the book before then: `unknown` or `favourable`."""
    adverse: Texts = YES
    """The values that become label 1."""
    favourable: Texts = NO
    """The values that become label 0."""
    unknown: Texts = ()
    """The values that mean no outcome, besides empty and `NA`. Any other value rejects the row."""
    files: str | None = None
    """A pattern for [second files](labels.md#in-a-second-file) that hold the labels by position."""
    table: str | None = None
    """A catalog name or a Delta table's path, with [outcomes that come
    later](lakehouse.md#labels)."""
    query: str | None = None
    """Or else Spark SQL, in which `:date` is the night's date."""
    known_on: str | None = None
    """Their column for the day or time at which each became known, if not `known_on`."""
    matures_after_days: int = Field(0, ge=0, le=36_500)
    """Younger records count as unlabelled."""
    adverse_only: bool = False
    """Late labels list [adverse outcomes only](labels.md#time)."""
    known_after_days: float = Field(7, gt=0, le=36_500)
    """For `history`: how long after its record a label in the file counts as
    known."""

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"column": value}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if both := {a.lower() for a in self.adverse} & {f.lower() for f in self.favourable}:
            raise ValueError(f'"{min(both)}" is both adverse and favourable; give both lists')
        if self.table and self.query:
            raise ValueError("give table or query, not both")
        if not re.fullmatch(r"[1-9]\d{0,2} ?mo", self.within, re.IGNORECASE):
            raise ValueError(f'within: "{self.within}" is no number of months. Write it as 12mo')
        for name in "files", "table", "query", "matures_after_days", "adverse_only":
            if self.event and getattr(self, name):
                raise ValueError(f"an event gives the labels by itself, so leave out {name}")
        if self.adverse_only and not self.matures_after_days:
            raise ValueError(
                "adverse_only needs matures_after_days: how long before no news is good news"
            )
        return self

    @property
    def horizon(self) -> int:
        """Return `within` as a number of months, or 0 if there is no event."""
        return int(self.within[:-2]) if self.event else 0

    def meaning(self) -> dict[str, Any]:
        adverse, favourable = (sorted(map(str.lower, v)) for v in (self.adverse, self.favourable))
        return {"column": snake_case(self.column), "adverse": adverse, "favourable": favourable}


def usual_century(name: str) -> Literal["past", "future"] | None:
    """Guess from a column's name whether its two-digit years lie in the past or the future."""
    if BIRTH.search(name):
        return "past"
    if _FUTURE_DATE.search(name):
        return "future"
    return None


def is_catalog_name(table: str) -> bool:
    is_dotted_name = re.fullmatch(r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`))*", table)
    return bool(is_dotted_name) and not (Path(table) / "_delta_log").is_dir()


def has_date_parameter(query: str | None) -> bool:
    return bool(re.search(r"(?<![:\w]):date\b", query or ""))


def names_in(expression: str) -> set[str]:
    """Return every word of a SQL expression that could be a column name."""
    code = re.sub(r"'(?:\\.|[^'\\])*'|\"(?:\\.|[^\"\\])*\"", " ", expression)
    return set(re.findall(r"\b\w++(?!\s*\()", code.lower()))
