"""Runs `nightscore init`: samples a table, drafts a task and writes its file."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..ingest.inputs import find_inputs
from ..records.tokens import numbers_masked
from ..task.columns import Source
from ..task.load import apply_override, parse_task, validated
from .draft import Draft, Roles
from .sample import sample_table
from .writing import task_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DraftSummary:
    task: str
    file: Path
    rows_sampled: int
    features: list[str]
    protected: dict[str, str | None]
    tokens: list[str]
    guesses: list[str]


def draft_task(
    path: str | Path, roles: Roles, to: Path, overrides: Sequence[str] = (), force: bool = False
) -> DraftSummary:
    """Write a ready-to-run task file for the table at a path, or the first table in a folder."""
    given: dict[str, Any] = {}
    for override in overrides:
        apply_override(given, override)
    source = validated(Source, given.get("source"), "--set source")
    with numbers_masked():
        first = find_inputs([path], [])[0]
        log.info("Reading a sample of %s", first.name)
        sample = sample_table(first, source, roles.named)
        draft = Draft(sample, roles, given)
        settings = draft.settings()
    for override in overrides:
        apply_override(settings, override)
    rows = len(sample.columns[0])
    heading = [
        f"Drafted by `nightscore init` from {rows:,} rows of {first.name}. Check its guesses."
    ]
    text = task_text(heading, settings, draft.comments)
    task = parse_task(text, to)
    _save(text, to, force)
    return DraftSummary(
        task.name, to, rows, [*task.feature_names], task.protected, task.tokens, draft.guesses()
    )


def _save(text: str, to: Path, force: bool) -> None:
    try:
        if to.exists() and not force and to.read_bytes() != text.encode():
            raise InputError(f"{to} exists. Give another name, or --force to write over it.")
        to.parent.mkdir(parents=True, exist_ok=True)
        to.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{to} cannot be written: {error.strerror}.") from None
