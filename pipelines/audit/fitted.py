"""Measures proxies and counterfactuals, on one sample."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from ...udfs.scorer import DECISION_DRAW, RULE_FLAG
from ..engine.scan import Scan
from ..records.features import declared_features
from ..records.sampling import decision_draw_sql
from ..records.scored import RULE_NAME
from ..runs.run import Run
from ..warehouse.registry import load_scorer
from .counterfactuals import counterfactual_rows
from .groups import reference_groups
from .proxies import proxy_rows
from .sampled import Pair, draw_audited, pairs


def fitted_measures(
    run: Run, rows: Scan, counts: pd.DataFrame, notes: list[str]
) -> Iterator[pa.Table]:
    task = run.task
    versions = sorted(int(version) for version in counts["model_version"].dropna().unique())
    scorers = {v: load_scorer(run.store, v) for v in versions}
    columns = [*declared_features(task), *(f for s in scorers.values() for f in s.inputs)]
    more = {name: name for name in ("label", "flag", "model_version")}
    for version, scorer in scorers.items():
        if scorer.random_draw:
            more[f"{DECISION_DRAW}_{version}"] = decision_draw_sql(scorer.random_draw)
    whole = counts.loc[counts["attribute"] == next(iter(task.protected))]
    total = int(whole["audited"].sum())
    usable = rows.where("flag IS NOT NULL OR label IS NOT NULL")
    usable = usable.with_columns({RULE_FLAG: f"if({RULE_NAME} IS NULL, NULL, flag)"})
    sample = draw_audited(usable, task, total, columns, more)
    if len(sample) < total:
        notes.append(
            f"Proxies and counterfactuals use a random {len(sample):,} of {total:,} records."
        )
    names = {
        name: list(dict.fromkeys(groups["group_name"]))
        for name, groups in counts.groupby("attribute")
    }
    references = reference_groups(counts, task, notes=[])

    def with_pairs(part: pd.DataFrame) -> tuple[pd.DataFrame, list[Pair]]:
        return part, list(pairs(part, task, names, references))  # pyright: ignore[reportArgumentType]

    for version, scorer in scorers.items():
        scored = sample.loc[sample["model_version"] == version]
        if len(scored):
            scored = scored.rename(columns={f"{DECISION_DRAW}_{version}": DECISION_DRAW})
            yield from counterfactual_rows(task, version, scorer, *with_pairs(scored))
    yield from proxy_rows(task, *with_pairs(sample))
