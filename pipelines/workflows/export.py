"""Writes a model version in the form that a file's name asks for."""

from pathlib import Path

import pyarrow as pa

from ..errors import InputError, listed
from ..queries.export import export, written_whole
from ..queries.scorecard_sql import scorecard_sql
from ..records.points_table import PointsTable, points_table
from ..records.versions import ModelVersion
from ..report.page import render
from ..task import Task
from ..train.archive import write_archive
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model
from ..warehouse.store import task_store

OF_A_SCORECARD = ".csv", ".xlsx", ".sql", ".html"


def export_model(
    task: Task, file: str | Path, warehouse: Warehouse = None, version: int | None = None
) -> ModelCard:
    """Write one version, by default the champion: whole as `.zip`, or a scorecard as a table."""
    path, store = Path(file), task_store(task, warehouse)
    if (suffix := path.suffix.lower()) not in (".zip", *OF_A_SCORECARD):
        raise InputError(
            f"{path.name}: the name must end in .zip or, for a scorecard, {listed(OF_A_SCORECARD)}."
        )
    card = find_model(store, version)
    if suffix == ".zip":
        write_archive(store, card.model_version, path)
        return card
    if not (table := points_table(ModelVersion.load(store, card.model_version, reasons=0))):
        raise InputError(
            f"Model {card.model_version} is no scorecard, so it can be written only as .zip. "
            "Train one with model.name=scorecard."
        )
    if suffix in (".csv", ".xlsx"):
        export(_as_rows(table).to_reader(), path)
        return card
    if suffix == ".sql":
        text = scorecard_sql(
            table, store, f"The scorecard of {task.name}, version {card.model_version}."
        )
    else:
        text = render("scorecard.html", task=task, model=card, scorecard=table)
    with written_whole(path) as partial:
        partial.write_text(text, "utf-8")
    return card


def _as_rows(table: PointsTable) -> pa.Table:
    figures = "points", "low", "high", "share", "adverse_rate", "weight_of_evidence"
    return pa.Table.from_pylist(
        [
            {"feature": scored.feature.name, "bin": bin.name}
            | {name: getattr(bin, name) for name in figures}
            | {"information_value": scored.information_value}
            for scored in table.features
            for bin in scored.bins
        ]
    )
