"""Runs the audit's measures that fit or apply a model, on one sample."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from ...udfs.scorer import DECISION_DRAW
from ...udfs.scoring import ticket
from ..records.features import declared, declared_features
from ..runs.run import Run
from ..warehouse.registry import load_scorer
from .controls import controlled_odds
from .counterfactuals import counterfactual_rows
from .groups import reference_groups
from .proxies import proxy_rows
from .sampled import Pair, draw_rows, pairs


def fitted_measures(
    run: Run, rows: DataFrame, counts: pd.DataFrame, notes: list[str]
) -> Iterator[pa.Table]:
    task, limits = run.task, run.task.audit
    versions = sorted(int(version) for version in counts["model_version"].dropna().unique())
    scorers = {v: load_scorer(run.store, v) for v in versions if limits.proxies}
    columns = [declared(task, name) for name in limits.controls]
    if limits.proxies:
        columns += [*declared_features(task), *(f for s in scorers.values() for f in s.inputs)]
    tickets = [
        ticket(s.random_draw).alias(f"{DECISION_DRAW}_{v}")
        for v, s in scorers.items()
        if s.random_draw
    ]
    whole = counts.loc[counts["attribute"] == next(iter(task.protected))]
    total = int(whole["audited"].sum())
    usable = rows.where("flag IS NOT NULL OR label IS NOT NULL")
    sample = draw_rows(usable, task, total, columns, "label", "flag", "model_version", *tickets)
    if len(sample) < total:
        notes.append(f"Regressions and proxies use a random {len(sample):,} of {total:,} records.")
    names = {
        name: list(dict.fromkeys(own["group_name"])) for name, own in counts.groupby("attribute")
    }
    references = reference_groups(counts, task, notes=[])

    def with_pairs(part: pd.DataFrame) -> tuple[pd.DataFrame, list[Pair]]:
        return part, list(pairs(part, task, names, references))  # pyright: ignore[reportArgumentType]

    subjects: dict[tuple[str, int | None], Any] = {("observed", None): sample["label"].notna()}
    subjects |= {("model", version): sample["model_version"] == version for version in versions}
    for (subject, version), chosen in subjects.items():
        if chosen.any() and limits.controls:
            yield controlled_odds(task, subject, version, *with_pairs(sample.loc[chosen]))
        if chosen.any() and version in scorers:
            own = sample.loc[chosen].rename(columns={f"{DECISION_DRAW}_{version}": DECISION_DRAW})
            yield from counterfactual_rows(task, version, scorers[version], *with_pairs(own))
    if limits.proxies:
        yield from proxy_rows(task, *with_pairs(sample))
