"""Draws the records that monitors compare later batches with.

A night scores every record, so these are not only the labelled ones that the model learned from.
"""

from collections.abc import Iterable, Sequence

import pandas as pd

from ...udfs.encoding import Feature
from ...udfs.scorer import DECISION_DRAW
from ..records.batches import Batch
from ..records.features import declared_random_draw
from ..records.rules import Rules, with_rules
from ..records.sampling import DRAW, decision_draw_sql, draw_rows, draw_sql, identity_columns
from ..records.workspace import live_records
from ..runs.run import Run

ROWS = 100_000


def draw_population(
    run: Run, batches: Sequence[Batch], before_test: str, rules: Rules, features: Iterable[Feature]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sample the training batches twice: all their records, and those that the split held out."""
    task, share = run.task, ROWS / sum(batch.rows for batch in batches)
    records = with_rules(live_records(run, batches), rules)
    records = records.with_columns({"_is_holdout": f"NOT coalesce({before_test}, false)"})
    draw = draw_sql("monitor", task, identity_columns(task, len(batches) > 1))
    shares = f"if(_is_holdout, {share / task.train.test!r}D, {share!r}D)"
    more = {
        DECISION_DRAW: decision_draw_sql(declared_random_draw(task)),
        "_is_holdout": "_is_holdout",
    }
    rows = draw_rows(records, draw, shares, features, more)
    return rows.loc[rows[DRAW] < share], rows.loc[rows["_is_holdout"]]
