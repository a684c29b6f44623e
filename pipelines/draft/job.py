"""Runs `nightscore init`: samples a table, drafts a task and writes its file."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..ingest.delta_source import snapshot
from ..ingest.inputs import Input
from ..ingest.sources import (
    Given,
    given_inputs,
    listed_inputs,
    looks_like_a_catalog_name,
    table_input,
)
from ..records.batches import today
from ..records.tokens import numbers_masked
from ..task.columns import Source
from ..task.load import apply_override, parse_task, validated
from .draft import Draft
from .reasons import draft_codes
from .roles import Roles
from .sample import sample_table
from .tables import Table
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
    reads_table: bool = False  # whether its nights need no path


def draft_task(
    path: str | Path | Given,
    roles: Roles,
    to: Path,
    overrides: Sequence[str] = (),
    force: bool = False,
) -> DraftSummary:
    """Write a ready-to-run task file for a table, a DataFrame or a folder's first file."""
    given: dict[str, Any] = {}
    for override in overrides:
        apply_override(given, override)
    source = validated(Source, given.get("source"), "--set source")
    with numbers_masked():
        first, table = _first_input(path, given.get("spark") or {})
        log.info("Reading a sample of %s", first.name)
        sample = sample_table(first, source, roles.named)
        draft = Draft(sample, roles, given, table)
        settings = draft.settings()
    for override in overrides:
        apply_override(settings, override)
    rows = len(sample.columns[0])
    heading = [
        f"Drafted by `nightscore init` from {rows:,} rows of {first.name}. Check its guesses."
    ]
    text = task_text(heading, settings, draft.comments)
    task = parse_task(text, to)
    if "reasons" not in settings and (codes := draft_codes(task)):
        text = task_text(heading, settings | {"reasons": {"codes": codes}}, draft.comments)
    _save(text, to, force)
    estimate = task.audit.estimate_race
    return DraftSummary(
        task.name,
        to,
        rows,
        [*task.feature_names],
        task.protected | ({"estimated_race": estimate.reference} if estimate else {}),
        task.tokens,
        draft.guesses(),
        bool(task.source.table),
    )


def _first_input(path: Any, spark_settings: dict[str, str]) -> tuple[Input, Table | None]:
    if looks_like_a_catalog_name(path):
        first, name = table_input(path, spark_settings), path
    else:
        first = given_inputs(listed_inputs(path), today(), [])[0]
        if first.kind != "delta" or first.partition:
            return first, None
        name = first.path
    partitions = snapshot(first).delta.metadata().partition_columns if first.kind == "delta" else []
    return first, Table(name, partitions)


def _save(text: str, to: Path, force: bool) -> None:
    try:
        if to.exists() and not force and to.read_bytes() != text.encode():
            raise InputError(f"{to} exists. Give another name, or --force to write over it.")
        to.parent.mkdir(parents=True, exist_ok=True)
        to.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{to} cannot be written: {error.strerror}.") from None
