"""Writes the tables of task-file.md from the schema. `make docs` runs it."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from nightscore.pipelines.task import choices
from nightscore.pipelines.task.section import Section

PAGE = Path(__file__).with_name("task-file.md")


def page() -> str:
    """Each table stands under a comment that names its class, or its list of choices."""
    sections = {own.__name__: own for own in _classes(Section)}

    def table(found: re.Match) -> str:
        rows = _keys(sections[found[1]]) if found[1] in sections else _params(found[1])
        return f"<!-- schema: {found[1]} -->\n" + "".join(
            f"| {' | '.join(row)} |\n" for row in rows
        )

    return re.sub(r"<!-- schema: (\w+) -->\n(?:\|.*\n)*", table, PAGE.read_text("utf-8"))


def _classes(parent: type) -> list[Any]:
    return [own for child in parent.__subclasses__() for own in (child, *_classes(child))]


def _keys(section: Any) -> Iterator[list[str]]:
    yield from (["key", "default", "meaning"], ["---"] * 3)
    for name, field in section.model_fields.items():
        if not (meaning := _meanings(section).get(name)):
            raise ValueError(f"{section.__name__}.{name} needs a docstring.")
        default = "required" if field.is_required() else _shown(field.default)
        yield [f"`{field.alias or name}`", default, meaning]


def _params(kind: str) -> Iterator[list[str]]:
    yield from (["`name`", "`params`, with their defaults"], ["---"] * 2)
    for name, choice in getattr(choices, kind).items():
        params = []
        for key, field in choice.params.model_fields.items():
            options = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            others = ", ".join(own for own in options if own != field.default)
            note = _meanings(choice.params).get(key) or (others and f"or {others}")
            params.append(f"`{key}` {_shown(field.default)}".strip() + f" ({note})" * bool(note))
        yield [f"`{name}`", ", ".join(params)]


def _meanings(section: type) -> dict[str, str]:
    """The docstring under each field. pydantic can read them, but would at every start."""
    found = {}
    for own in (own for own in reversed(section.__mro__) if issubclass(own, Section)):
        body = ast.parse(inspect.getsource(own)).body[0].body
        for field, text in pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def _shown(value: Any) -> str:
    if value in (None, (), {}) or isinstance(value, Section):
        return ""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return f"{value:,g}" if type(value) in (int, float) else str(value).lower()


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
