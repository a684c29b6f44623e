"""The one way to draw a sample: by a hash of each row, so that no layout or engine changes it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from ...udfs.decisions import RandomDraw
from ...udfs.encoding import Feature, model_input
from ...udfs.expressions.tree import Call
from ...udfs.scorer import RULE_FLAG
from ..engine.scan import Scan, Value
from ..task import Task

DRAW = "_draw"


def draw_sql(purpose: str, task: Task, columns: Sequence[str]) -> str:
    """Write SQL for a number in [0, 1) that depends only on the seed and on some columns."""
    return _uniform_sql(purpose, task.train.seed, [f"`{name}`" for name in columns])


def decision_draw_sql(draw: RandomDraw) -> str:
    """Write the same for a model that decides at random."""
    stored = [f"cast(`{column.name}` AS {column.stored_as})" for column in draw.columns]
    return _uniform_sql("decide", draw.seed, stored)


def identity_columns(task: Task, has_several_batches: bool) -> list[str]:
    """With one batch its date is left out, so that a file gives the same sample on any day."""
    identity = list(task.key or ["source_row"])
    return [*identity, "batch_date"] if has_several_batches else identity


def draw_rows(
    rows: Scan,
    draw: str,
    share: float | str,
    features: Iterable[Feature] = (),
    more: Mapping[str, Value] = {},
) -> pd.DataFrame:
    """Collect the rows whose draw is below a share, which may be SQL, in the order of `DRAW`.

    They have the features as models read them, any flags that rules gave, and any more columns.
    """
    limit = share if isinstance(share, str) else f"{float(share)!r}D"
    more = {**more, RULE_FLAG: RULE_FLAG} if RULE_FLAG in rows.types else more
    drawn = rows.with_columns({DRAW: draw}).where(f"{DRAW} < {limit}").with_columns(more)
    inputs = model_inputs(drawn, features, pa.float32())
    return drawn.with_columns(inputs).collect([*inputs, *more, DRAW]).sort_by(DRAW).to_pandas()


def model_inputs(rows: Scan, features: Iterable[Feature], number: pa.DataType) -> dict[str, Call]:
    """Convert each feature to a number or a text.

    Where two models read one column in both ways, its text serves them both.
    """
    types = {}
    for feature in features:
        if feature.categories is not None or feature.name not in types:
            types[feature.name] = number if feature.categories is None else pa.string()
    return {n: Call(partial(model_input, type), (rows[n],), type) for n, type in types.items()}


def _uniform_sql(purpose: str, seed: int, expressions: Sequence[str]) -> str:
    hashed = f"xxhash64('{purpose}', {seed}, {', '.join(expressions)})"
    return f"shiftrightunsigned({hashed}, 11) / {2**53}D"
