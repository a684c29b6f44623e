"""The `nightscore` command."""

import typer

from .audit import audit
from .compare import compare
from .demo import demo
from .explain import explain
from .import_model import import_model
from .ingest import ingest
from .init import init
from .maintain import maintain
from .models import models
from .monitor import monitor
from .nightly import nightly
from .promote import promote
from .rebuild import rebuild
from .register import register
from .report import report
from .review_queue import queue
from .score import score
from .sql import sql
from .status import status
from .tokens import token
from .train import train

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
    *(status, explain, models, promote, import_model, rebuild, maintain, sql, register, token),
):
    app.command()(job)
