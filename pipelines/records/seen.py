"""Which records a model had a chance to learn from."""

from collections.abc import Iterable

from pyspark.sql import Column
from pyspark.sql import functions as F

from ..warehouse.registry import ModelCard
from ..warehouse.store import among
from .batches import Batch


def seen_in_training(model: ModelCard, batches: Iterable[Batch]) -> Column:
    within = []
    for batch in batches:
        if trained_on := model.ingests.get(str(batch.date)):
            # Rows appended since are new. A batch replaced since may hold the same people.
            ingests = set(trained_on) & set(batch.ingest_ids) or batch.ingest_ids
            within.append(f"(batch_date = '{batch.date}' AND {among('ingest_id', ingests)})")
    if not within:
        return F.lit(False)
    return F.coalesce(F.expr(model.split["seen"]), F.lit(False)) & F.expr(" OR ".join(within))
