"""`nightscore demo`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from .. import pipelines
from . import options
from .nightly import night_lines
from .review_queue import queue_lines
from .terminal import command
from .train import train_lines
from .validate import validation_lines

SHOWN = 5
ENGINES = {"spark": "It ran on Spark.", "local": "It ran on the local engine, with no Java."}
STORY = """\
demo_cards: eight weeks of payments to learn from, then three nights as they came. Cards get
stolen, terminals are compromised, and chargebacks come days late. Here is the last night."""


def demo(
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only write the inputs of the manual's guides there."),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Run nights on generated card transactions and loan applications."""
    with command("demo", as_json) as outcome:
        from ..pipelines.warehouse.paths import warehouse_root

        if data:
            paths = pipelines.write_samples(data)
            outcome.tell({"files": paths}, [f"Generated {path}" for path in paths])
            return
        root = warehouse_root(warehouse)
        nights = pipelines.run_demo(warehouse, tuple(overrides or ()))
        *earlier, (_, morning), (_, loans) = nights
        lines = ["All of the demo's data is generated.", "", STORY, ENGINES[morning.engine], ""]
        lines += [line for _, night in earlier if night.train for line in train_lines(night.train)]
        lines += night_lines(morning)
        if morning.queue:
            lines += [
                "",
                "The first cards to review this morning:",
                *list(queue_lines(morning.queue, SHOWN))[1:],
            ]
        lines += [
            "",
            "demo_loans: a book of loan applications, with a rule, grades and a shadow model.",
            ENGINES[loans.engine],
            "",
            *night_lines(loans),
            *validation_lines(nights.validation),
        ]
        where = f" --warehouse {shlex.quote(str(root))}" if warehouse else ""
        lines += [
            "",
            f"Pages     {root / '_reports' / 'index.html'}",
            f"Tables    {root}",
            f"Try       nightscore queue demo_cards{where}",
        ]
        told = [{"task": name, **vars(night)} for name, night in nights]
        outcome.tell(
            {"nights": told, "validation": nights.validation.page, "tables": str(root)}, lines
        )
