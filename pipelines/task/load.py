"""Reads a task file, applies `--set`, and words whatever is wrong with it."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...udfs.names import snake_case
from ...udfs.reading.source import MOST_COLUMNS
from ..errors import InputError, nearest
from .checks import check
from .schema import Task
from .section import Section
from .yaml_text import parse_yaml, read_text

CONF = Path(__file__).parents[2] / "conf"
_SHORT_FORMS = {
    "columns": "type",
    "label": "column",
    "features": "include",
    "model": "name",
    "imbalance": "name",
    "mitigation": "name",
}
_RANGE = re.compile(r"(?P<stem>.*?)(?P<first>\d{1,4})\.\.(?P=stem)(?P<last>\d{1,4})")


def load_task(task: str | Path, overrides: Iterable[str] = ()) -> Task:
    """Load the task at a path, or a shipped one by name. Each override is `KEY=VALUE`."""
    path = find_file(str(task), CONF, "task")
    return parse_task(read_text(path), path, overrides)


def read_settings(path: Path) -> dict[str, Any]:
    if not isinstance(settings := parse_yaml(read_text(path), path.name), dict):
        raise InputError(f"{path.name} must hold keys and their values.")
    return settings


def with_settings(task: Task, changes: Iterable[tuple[str, Any]], where: str) -> Task:
    """Return the task with other values for some keys, which may be dotted as for `--set`."""
    settings = task.model_dump(mode="json", exclude_unset=True)
    for key, value in changes:
        _assign(settings, key, value)
    return _checked_task(settings, where)


def without_features(task: Task, names: Collection[str], where: str) -> Task:
    """Return the task less some features, and less the settings that name them."""
    if not (names := [name for name in names if name in task.feature_names]):
        return task
    settings: dict[str, Any] = {
        "features.exclude": [*task.features.exclude, *names],
        "prepare.log": [name for name in task.prepare.log if name not in names],
    }
    if monotone := getattr(task.model.params, "monotone", {}):
        settings["model.params.monotone"] = {k: v for k, v in monotone.items() if k not in names}
    return with_settings(task, settings.items(), where)


def parse_task(text: str, path: Path, overrides: Iterable[str] = ()) -> Task:
    settings = parse_yaml(text, path.name)
    if not isinstance(settings, dict):
        raise InputError(f"{path.name} is not a task file. `nightscore init` drafts one.")
    settings = {"name": snake_case(path.stem), **settings}
    settings["columns"] = _spelled_out(settings.get("columns") or {}, path)
    source = settings.get("source")
    if isinstance(source, dict) and source.get("format") in ("hmda", "hmda_lender"):
        settings["columns"] = _columns_of_format(source["format"]) | settings["columns"]
    for override in overrides:
        apply_override(settings, override)
    return _checked_task(settings, path.name)


def _columns_of_format(name: str) -> dict[str, Any]:
    """A format may extend another's columns, and do `without` some of them."""
    path = CONF / "formats" / f"{name}.yaml"
    format = read_settings(path)
    inherited = _columns_of_format(format["extends"]) if "extends" in format else {}
    kept = {key: column for key, column in inherited.items() if key not in format["without"]}
    return kept | _spelled_out(format["columns"], path)


def _checked_task(settings: Any, where: str) -> Task:
    task = validated(Task, settings, where)
    try:
        check(task)
    except ValueError as error:
        raise InputError(f"{where}: {str(error).removesuffix('.')}.") from None
    return task


def validated[AnySection: Section](
    section: type[AnySection], settings: Any, where: str
) -> AnySection:
    try:
        return section.model_validate(settings or {})
    except ValidationError as error:
        raise InputError(f"{where}: {_worded(error.errors()[0])}") from None


def find_file(name: str, folder: Path, kind: str) -> Path:
    """Find a file by its path, or else by its name among those shipped in the folder."""
    shipped = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    for path in (
        Path(name),
        shipped.get(name.removesuffix(".yaml")),
        Path(f"{name}.yaml"),
    ):
        if path and path.is_file():
            return path
    raise InputError(
        f'"{name}" is neither a {kind} file nor a shipped {kind}. {nearest(name, shipped)}'
    )


def _spelled_out(columns: Any, path: Path) -> dict[str, Any]:
    """Make one entry per column: `v1..v28` stands for 28 of them."""
    if not isinstance(columns, dict):
        raise InputError(f"{path.name}: columns: give each as `name: type`, not in a list.")
    spelled: dict[str, Any] = {}
    for key, column in columns.items():
        names = [str(key)]
        if span := _RANGE.fullmatch(names[0]):
            names = [f"{span['stem']}{n}" for n in range(int(span["first"]), int(span["last"]) + 1)]
        for name in map(snake_case, names):
            if not name or name in spelled:
                raise InputError(f'{path.name}: columns: "{key}" needs a name of its own.')
            spelled[name] = column
        if len(spelled) > MOST_COLUMNS:
            raise InputError(f"{path.name}: columns: the limit is {MOST_COLUMNS:,}.")
    return spelled


def apply_override(settings: dict[str, Any], override: str) -> None:
    key, equals, value = override.partition("=")
    if not equals:
        raise InputError(
            f'--set takes KEY=VALUE, such as model.params.max_depth=4, not "{override}".'
        )
    _assign(settings, key, parse_yaml(value, f"--set {key}") if len(value) > 1 else value or None)


def _assign(settings: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = ["spark", key] if key.startswith("spark.") else key.split(".")
    for parent in parents:
        section = settings.get(parent) or {}
        if not isinstance(section, dict):
            section = {_SHORT_FORMS.get(parents[0], parent): section}
        # A copy, because a range or a YAML anchor shares one mapping among several columns.
        settings[parent] = dict(section)
        settings = settings[parent]
    settings[last] = value


def _worded(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        message = "this key is required"
    elif problem["type"] == "literal_error":
        options = re.findall(r"'(.+?)'", problem["ctx"]["expected"])
        message = f'"{problem["input"]}" is not a choice. {nearest(str(problem["input"]), options)}'
    else:
        message = f"{problem['msg'].lower()}, not {str(problem['input'])[:60]!r}"
    return f"{place}: {message}".removeprefix(": ").removesuffix(".") + "."
