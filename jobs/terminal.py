"""A command's result on standard output, its error on standard error, and its exit code."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, is_dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..pipelines import GateError, NightscoreError
from ..pipelines.errors import root_cause
from .progress import printable, showing_progress

if TYPE_CHECKING:
    from ..pipelines import Task


@dataclass
class Outcome:
    """What a command has to say, in both forms."""

    lines: list[str]
    facts: dict[str, Any]
    breaches: list[str] = field(default_factory=list)  # of the task's gates

    def tell(self, summary: Any, lines: Iterable[str]) -> None:
        self.facts |= summary if isinstance(summary, dict) else asdict(summary)
        self.lines += lines


@contextmanager
def command(job: str, as_json: bool) -> Iterator[Outcome]:
    """Run a command's body. No failure shows a stack trace, which goes to the log."""
    from ..pipelines.engine.choice import asked_engine, start_if_submitted
    from ..pipelines.engine.logs import log_to_file

    outcome, log_file = Outcome([], {"job": job, "status": "succeeded"}), None
    try:
        log_file = log_to_file(job)
        with showing_progress():
            asked_engine()
            yield outcome
            start_if_submitted({})
    except BrokenPipeError:
        raise typer.Exit from None
    except Exception as error:
        code, message = _explained(error, log_file)
        typer.echo(printable(message), err=True)
        if as_json:
            typer.echo(json.dumps({"job": job, "status": "failed", "error": message}))
        raise typer.Exit(code) from None
    if outcome.breaches:
        outcome.facts["status"] = "breached"
        outcome.lines += [f"Gate      {breach}" for breach in outcome.breaches]
    if as_json and outcome.facts:
        typer.echo(json.dumps(outcome.facts, default=_as_json))
    elif not as_json and outcome.lines:
        typer.echo(printable("\n".join(outcome.lines)))
    if outcome.breaches:
        raise typer.Exit(GateError.exit_code)


@contextmanager
def task_command(
    job: str, name: str, warehouse: str | None, overrides: list[str] | None, as_json: bool
) -> Iterator[tuple[Task, Outcome]]:
    """Run a command on one task, which ends by saying where its tables are."""
    with command(job, as_json) as outcome:
        from ..pipelines import load_task
        from ..pipelines.engine.choice import sent_path, start_if_submitted
        from ..pipelines.runs.alerts import alerting
        from ..pipelines.warehouse.store import task_store

        with alerting(job, Path(name).stem):
            task = load_task(sent_path(name), overrides or ())
            if job != "register":  # which starts Spark itself, with Delta
                start_if_submitted(task.session_settings)
            folder = task_store(task, warehouse).folder
            yield task, outcome
        outcome.tell({"task": task.name, "tables": str(folder)}, [f"Tables    {folder}"])


def tell_nights(
    outcome: Outcome,
    nights: Iterable[tuple[date, Any]],
    lines_of: Callable[[Any], Iterable[str]],
) -> None:
    """Report a range of nights, of which those with no input have no summary."""
    by_date = dict(nights)
    for day, night in by_date.items():
        outcome.lines += lines_of(night) if night else [f"No input  {day}"]
        outcome.breaches += getattr(night, "breaches", [])
    skipped = [day for day, night in by_date.items() if not night]
    outcome.tell({"nights": [*filter(None, by_date.values())], "no_input": skipped}, [])


def details(lines: Iterable[str]) -> list[str]:
    """Indent lines to stand under a summary's heading."""
    return [f"{'':10}{line}" for line in lines]


def _as_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    return vars(value) if is_dataclass(value) else str(value)


def _explained(error: Exception, log_file: Path | None) -> tuple[int, str]:
    if isinstance(error, NightscoreError):
        code, message = error.exit_code, str(error).strip()
    else:
        code, message = 1, f"Failed with {root_cause(error)}"
    if log_file and (error.__cause__ or not isinstance(error, NightscoreError)):
        logging.getLogger().error("The job failed", exc_info=error)
        message += f"\nThe log is {log_file}"
    return code, message
