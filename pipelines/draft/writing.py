"""Writes a task's settings as short, commented YAML."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from ..task.yaml_text import TextLoader

Comments = Mapping[tuple[str, ...], str]
_ONE_PER_LINE = ("source", "label", "columns", "protected", "history", "features", "reasons")


class _TextDumper(yaml.SafeDumper):
    """Quotes only what the task's loader would misread."""

    yaml_implicit_resolvers = TextLoader.yaml_implicit_resolvers

    def represent_number(self, number: float) -> yaml.Node:
        return self.represent_str(str(number))

    def represent_text(self, text: str) -> yaml.Node:
        style = None if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


for _type in int, float, bool:
    _TextDumper.add_representer(_type, _TextDumper.represent_number)
_TextDumper.add_representer(str, _TextDumper.represent_text)


def task_text(heading: list[str], settings: Mapping[str, Any], comments: Comments) -> str:
    lines = [f"# {_one_line(line)}" for line in heading]
    return "\n".join([*lines, *_lines(settings, comments)]) + "\n"


def _lines(settings: Mapping[str, Any], comments: Comments) -> Iterator[str]:
    def line(path: tuple[str, ...], value: str) -> str:
        comment = f"  # {_one_line(comments[path])}" if comments.get(path) else ""
        return f"{'  ' * (len(path) - 1)}{_inline(path[-1])}:{value}{comment}"

    for key, value in settings.items():
        if key not in _ONE_PER_LINE or not isinstance(value, dict):
            yield line((key,), f" {_inline(value)}")
            continue
        yield "\n" + line((key,), "")
        for name, entry in value.items():
            if (key, name) == ("reasons", "codes") and isinstance(entry, dict):
                yield line((key, name), "")
                yield from (line((key, name, code), f" {_inline(entry[code])}") for code in entry)
            else:
                is_bare_type = isinstance(entry, dict) and list(entry) == ["type"]
                yield line((key, name), f" {_inline(entry['type'] if is_bare_type else entry)}")


def _inline(value: Any) -> str:
    style: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True}
    return yaml.dump([value], Dumper=_TextDumper, width=10**9, **style).strip()[1:-1]


def _one_line(text: str) -> str:
    """Flatten text to one line, so that nothing from a data file can break out of a comment."""
    return re.sub(" +", " ", "".join(c if c.isprintable() else " " for c in text))
