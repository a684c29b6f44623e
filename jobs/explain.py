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
        found = pipelines.explain_decision(loaded, key, warehouse, date)
        outcome.tell(found, _lines(found))


def _lines(found: Explanation) -> Iterator[str]:
    score, model, source = found.score, found.model, found.input
    values = [
        f"{n.replace('_', ' ')} {score[n]:.4g}"
        for n in ("probability", "anomaly_score", "expected_loss")
        if score.get(n) is not None
    ]
    decision = "flagged" if score["flag"] else "not flagged"
    yield f"Decision  {score['batch_date']}: {', '.join([decision, *values])}"
    yield from details([f"Recomputed, and the same as run {score['run_id']} stored."])
    for place, reason in enumerate(found.reasons, 1):
        value = "" if reason["feature"].startswith("(") else f" is {reason['value'] or 'missing'}"
        yield f"Reason {place}  {reason['feature']}{value}" + f": {reason['wording']}" * bool(
            reason["wording"]
        )
    largest = sorted(found.contributions, key=lambda row: -abs(row["contribution"]))[:SHOWN]
    rows = [
        [row["feature"], str(row["value"]), round(row["contribution"], 4)]
        for row in found.contributions
        if row in largest
    ]
    yield from details(aligned(["feature", "value", "contribution"], rows))
    yield f"Model     version {model.model_version}, {', '.join([recipe(model), *marks(model)])}"
    origin = (
        "Imported"
        if found.training["records_version"] is None
        else f"Trained on version {found.training['records_version']} of records"
    )
    yield from details(
        [f"Flags from {model.threshold:.4g}. {origin} by run {found.training['run_id']}."]
    )
    yield f"Input     row {source['source_row']:,} of {source['path']}"
    yield from details([f"SHA-256 {source['sha256']}"])
