"""The `nightscore` command."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer

from ..pipelines.engine.choice import using_engine
from . import options
from .audit import audit
from .compare import compare
from .demo import demo
from .erase import erase
from .explain import explain
from .export_model import export_model
from .import_model import import_model
from .ingest import ingest
from .init import init
from .maintain import maintain
from .matches import matches
from .models import models
from .monitor import monitor
from .nightly import nightly
from .notices import notices
from .promote import promote
from .rebuild import rebuild
from .register import register
from .report import report
from .review_queue import queue
from .revise import revise
from .score import score
from .sql import sql
from .status import status
from .tokens import token
from .train import train
from .validate import validate


def with_engine_option(job: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--engine`, which holds for all that it runs."""

    @wraps(job)
    def command(*, engine: str | None, **arguments: Any) -> None:
        with using_engine(engine):
            job(**arguments)

    option = Parameter("engine", Parameter.KEYWORD_ONLY, default=None, annotation=options.Engine)
    parameters = [*signature(job).parameters.values(), option]
    vars(command)["__signature__"] = Signature(parameters)
    return command


app = typer.Typer(
    help="The nightly risk run of a lender or card issuer, on Spark and Delta Lake.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for job in (
    *(demo, init, nightly, ingest, train, compare, score, audit, queue, monitor, report),
    *(
        notices,
        matches,
        status,
        explain,
        models,
        revise,
        validate,
        promote,
        import_model,
        export_model,
    ),
    *(rebuild, maintain, erase, sql, register, token),
):
    app.command()(with_engine_option(job))
