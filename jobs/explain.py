"""`nightscore explain`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .columns import aligned
from .models import marks, recipe
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines import Task
    from ..pipelines.queries.explain import Explanation

SHOWN = 12


def explain(
    task: options.TaskName,
    key: Annotated[
        list[str],
        typer.Argument(
            metavar="KEY...", help="A value for each key column; or, with none, [FILE] ROW."
        ),
    ],
    date: options.KeyDate = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Recompute one stored decision, and show its reasons and where it came from."""
    with task_command("explain", task, warehouse, overrides, as_json) as (loaded, outcome):
        explanation = pipelines.explain_decision(loaded, key, warehouse, date)
        outcome.tell(explanation, _lines(loaded, explanation))


def _lines(task: Task, explanation: Explanation) -> Iterator[str]:
    from ..pipelines.records.reason_text import reason_text

    score, model, source = explanation.score, explanation.model, explanation.input
    values = [
        f"{name.replace('_', ' ')} {score[name]:.4g}"
        for name in ("probability", "anomaly_score", "expected_loss", "points")
        if score.get(name) is not None
    ]
    decision = "flagged" if score["flag"] else "not flagged"
    decision += f" by the rule {score['rule']}" if score.get("rule") else ""
    values += [f"grade {score['grade']}"] if score.get("grade") else []
    yield f"Decision  {score['batch_date']}: {', '.join([decision, *values])}"
    yield from details([f"Recomputed, and the same as run {score['run_id']} stored."])
    for rank, reason in enumerate(explanation.reasons, 1):
        code = reason.get("code") or reason["feature"]
        yield f"Reason {rank}  {code}: {reason_text(task, reason)}"
    largest = sorted(explanation.contributions, key=lambda row: -abs(row["contribution"]))[:SHOWN]
    rows = [
        [row["feature"], str(row["value"]), round(row["contribution"], 4)]
        for row in explanation.contributions
        if row in largest
    ]
    yield from details(aligned(["feature", "value", "contribution"], rows))
    yield f"Model     version {model.model_version}, {', '.join([recipe(model), *marks(model)])}"
    records_version = explanation.training["records_version"]
    origin = "Imported"
    if records_version is not None:
        origin = f"Trained on version {records_version} of records"
    run_id = explanation.training["run_id"]
    yield from details([f"Flags from {model.threshold:.4g}. {origin} by run {run_id}."])
    yield f"Input     row {source['source_row']:,} of {source['path']}"
    yield from details([f"SHA-256 {source['sha256']}"])
