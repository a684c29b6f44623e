"""Keeps the decisions that are about to be replaced, in `score_history`."""

from collections.abc import Sequence

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ...udfs.splits import Split
from ...udfs.writing import DataFile
from ..engine.scan import Scan
from ..engine.shuffle import joined
from ..records.workspace import Workspace
from ..warehouse.commits import Partitions
from ..warehouse.tables import SCORE_HISTORY, SCORES

DECISION = "model_version", "flag", "probability", "anomaly_score", "expected_loss", "rule"


def keep_replaced(
    work: Workspace, replacing: Partitions, unless_in: Sequence[DataFile] | None
) -> None:
    """Keep them all, or else those that the new files of scores do not repeat."""
    replaced, schema = work.scan(SCORES, replacing.__contains__), work.store.schema(SCORES)
    if unless_in and work.task.key:
        new = Scan.of(
            work.engine, (Split(f.location, f.rows, f.partition) for f in unless_in), schema
        )
        compared = [name for name in DECISION if name in schema.names]
        new = new.with_columns({f"_new_{name}": name for name in compared})
        replaced = joined(replaced, new, work.task.key, [f"_new_{name}" for name in compared])
        is_same = " AND ".join(
            f"coalesce({n} = _new_{n}, {n} IS NULL AND _new_{n} IS NULL)" for n in compared
        )
        replaced = replaced.where(f"NOT ({is_same})")
    replaced = replaced.with_columns({"replaced_by": Literal(work.id, pa.string())})
    work.replace(SCORE_HISTORY, replaced, [*schema.names, "replaced_by"], replacing)
