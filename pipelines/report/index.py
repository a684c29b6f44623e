"""The pages that lead to all others: one for each task, and one for the warehouse."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from ...udfs.location import Location
from ..records.batches import stored_batches
from ..records.provenance import scored_models
from ..warehouse.paths import reports_folder
from ..warehouse.store import Row, Store
from .page import render, write

LATEST = "_latest.json"  # in a task's folder, so that the index need open no other task's tables
NIGHT = re.compile(r"\d{4}-\d\d-\d\d")


def links(store: Store, day: date | None = None) -> dict[str, str]:
    """Return a page's navigation. That of a night leads to the nights around it too."""
    by_title = {"All tasks": "../index.html", f"All of {store.folder.name}": "index.html"}
    if not day:
        return by_title
    nights = [name for name in _pages(reports_folder(store.folder)) if NIGHT.fullmatch(name)]
    earlier = [n for n in nights if n < str(day)][-1:]
    later = [n for n in nights if n > str(day)][:1]
    by_title |= {f"← {night}": f"{night}.html" for night in earlier}
    return by_title | {f"{night} →": f"{night}.html" for night in later}


def note_night(store: Store, day: date, state: str, attention: list[str]) -> None:
    """Keep the state of a task's latest night: `failed`, `attention` or `clear`."""
    folder = reports_folder(store.folder)
    if str(day) >= _latest(folder).get("night", ""):
        write(
            json.dumps({"night": str(day), "state": state, "matters": len(attention)}),
            folder / LATEST,
        )


def write_indexes(store: Store) -> None:
    folder = reports_folder(store.folder)
    tasks = sorted(_tasks(folder.parent, folder.name), key=lambda task: task["name"])
    (own,) = (task for task in tasks if task["name"] == folder.name)
    stored = stored_batches(store).values()
    versions = scored_models(store, stored)
    batches = {
        str(b.date): {"records": b.rows, "model_version": versions.get(b.date)} for b in stored
    }
    page = render("task_index.html", {"All tasks": "../index.html"}, task=own, batches=batches)
    write(page, folder / "index.html")
    write(render("index.html", task=None, tasks=tasks), folder.parent / "index.html")


def _tasks(root: Location, current: str) -> Iterator[Row]:
    for entry in root.listing():
        if not entry.is_file and (pages := _pages(root / entry.base_name)):
            yield {
                "name": entry.base_name,
                "has_index": entry.base_name == current
                or bool((root / entry.base_name / "index.html").size),
                "latest": _latest(root / entry.base_name),
                "nights": [name for name in reversed(pages) if NIGHT.fullmatch(name)],
                "others": [name for name in pages if not NIGHT.fullmatch(name)],
            }


def _pages(folder: Location) -> list[str]:
    names = (
        file.base_name.removesuffix(".html")
        for file in folder.listing()
        if file.extension == "html"
    )
    return sorted(name for name in names if name != "index")


def _latest(folder: Location) -> Row:
    """It is empty if there is none, or while another task's run is writing it."""
    with (
        suppress(OSError, ValueError),
        (folder / LATEST).filesystem.open_input_stream((folder / LATEST).path) as file,
    ):
        return json.loads(file.read())
    return {}
