"""The part of a task that says how files are read and cleaned."""

import codecs
import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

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
    "category": "string",
    "text": "string",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}
YES, NO = ("1", "true", "yes"), ("0", "false", "no")
_CLEANING = ("from_", "missing", "recode", "allowed", "min", "max", "format", "unit", "digits")


class Source(Section):
    format: Literal["hmda"] | None = None
    encoding: str = "utf-8"
    separator: Annotated[str, Field(pattern=r"^[\t -!#-~]$")] | None = None
    names: Texts = ()
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    max_rejected: float = Field(0.01, ge=0, le=1)

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f'"{name}" is no text encoding; try utf-8, cp1252 or utf-16') from None
        return codecs.lookup(name).name.removesuffix("-sig")


class Column(Section):
    type: ColumnType = "number"
    from_: Texts = Field((), alias="from")
    about: str | None = None
    optional: bool = False
    missing: Texts = ()
    recode: dict[str, str] = {}
    allowed: Texts = ()
    min: float | None = None
    max: float | None = None
    outside: Literal["reject", "missing", "keep"] = "reject"
    format: str | None = None
    unit: str | None = None
    digits: Annotated[int, Field(gt=0, le=100)] | None = None
    sql: str | None = None
    fallback: str | None = None
    bands: tuple[float, ...] = ()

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
        is_limited = self.bands or self.min is not None or self.max is not None
        if is_limited and self.type not in ("number", "integer"):
            raise ValueError(
                f"min, max and bands are for a number or an integer, not a {self.type}"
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
    def band_names(self) -> list[str]:
        """Each band includes its lower edge."""
        edges = [f"{edge:.15g}" for edge in self.bands]
        ends = [
            f"{edge - 1:.15g}" if self.type == "integer" else f"under {edge:.15g}"
            for edge in self.bands[1:]
        ]
        middle = [f"{low} to {end}" for low, end in zip(edges, ends, strict=False)]
        return [f"under {edges[0]}", *middle, f"{edges[-1]} and over"]

    def comment(self, name: str) -> str:
        source = (
            f"Derived as {self.sql}"
            if self.sql
            else f'The input column "{(*self.from_, name)[0]}".'
        )
        return self.about or source

    def band_column(self, name: str) -> "Column":
        """The derived column that holds the bands of this one, which is called `name`."""
        tests = [*(f"< {edge!r}D" for edge in self.bands), f">= {self.bands[-1]!r}D"]
        pairs = zip(tests, self.band_names, strict=True)
        cases = " ".join(f"WHEN `{name}` {test} THEN '{band}'" for test, band in pairs)
        about = f"The band of {name}."
        return Column.model_validate(
            {"type": "category", "sql": f"CASE {cases} END", "about": about}
        )

    def meaning(self, name: str) -> dict[str, Any]:
        """The settings that decide what a stored value means."""
        settings = {"type", "missing", "recode", "unit", "digits", "sql", "fallback"}
        if self.outside == "missing":
            settings |= {"allowed", "min", "max"}
        meaning = self.model_dump(mode="json", include=settings, exclude_defaults=True)
        source = snake_case(self.from_[0]) if self.from_ else name
        return meaning if source == name else {**meaning, "from": source}


class Label(Section):
    column: str
    adverse: Texts = YES
    favourable: Texts = NO
    unknown: Texts = ()
    files: str | None = None
    matures_after_days: int = Field(0, ge=0, le=36_500)
    adverse_only: bool = False

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"column": value}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if both := {a.lower() for a in self.adverse} & {f.lower() for f in self.favourable}:
            raise ValueError(f'"{min(both)}" is both adverse and favourable; give both lists')
        if self.adverse_only and not self.matures_after_days:
            raise ValueError(
                "adverse_only needs matures_after_days: how long before no news is good news"
            )
        return self

    def meaning(self) -> dict[str, Any]:
        adverse, favourable = (sorted(map(str.lower, v)) for v in (self.adverse, self.favourable))
        return {"column": snake_case(self.column), "adverse": adverse, "favourable": favourable}


def names_in(expression: str) -> set[str]:
    """Every word of a SQL expression that could be a column."""
    code = re.sub(r"'(?:\\.|[^'\\])*'|\"(?:\\.|[^\"\\])*\"", " ", expression)
    return set(re.findall(r"\b\w++(?!\s*\()", code.lower()))
