"""Reads YAML with every value as text, and within limits."""

import math
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

MOST_BYTES, MOST_DEPTH = 4 * 2**20, 30
# The limit on a file's size with its aliases expanded: its characters, plus ten for each value.
MOST_EXPANDED = 4 * MOST_BYTES


class TextLoader(yaml.SafeLoader):
    """Leaves typing to the schema, since YAML would make `No` false and `010` eight."""

    yaml_implicit_resolvers = {
        start: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth, self.expanded, self.sizes = 0, 0, {}

    def compose_node(self, parent: yaml.Node | None, index: int) -> yaml.Node | None:
        """Track depth and expanded size, since a few aliases can expand beyond memory."""
        event: Any = self.peek_event()
        before, self.depth = self.expanded, self.depth + 1
        if self.depth > MOST_DEPTH:
            raise _error_at(
                event.start_mark, f"it is nested over {MOST_DEPTH} deep, which is the limit"
            )
        node = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # A node with no size yet is still being composed, so the alias is inside it.
            self.expanded += self.sizes.get(id(node), math.inf)
        else:
            self.expanded += 10 + len(getattr(event, "value", ""))
            self.sizes[id(node)] = self.expanded - before
        if self.expanded > MOST_EXPANDED:
            raise _error_at(
                event.start_mark, "its aliases stand for over 16 MiB, which is the limit"
            )
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise _error_at(key.start_mark, f'"{key.value}" is given twice')
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _error_at(mark: Any, problem: str) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(None, None, problem, mark)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over 4 MiB, which is the limit. Is it a task file?")
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {error}") from None


def parse_yaml(text: str, where: str) -> Any:
    try:
        return yaml.load(text, TextLoader)
    except RecursionError:  # aliases of aliases
        raise InputError(f"{where}: bad YAML: it is nested too deep.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{where}{line}: bad YAML: {getattr(error, 'problem', error)}") from None
