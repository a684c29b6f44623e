"""A shadow against the validated version: where they disagree, and what each would catch."""

from collections.abc import Iterator

import numpy as np

from ..stats.backtests import roc_auc
from ..stats.intervals import Count, rate
from .decisions import Decisions
from .figures import Figure, Segment

# By the validated version's flag and the shadow's. One that is swapped in is newly approved.
SWAPS = {"swap_in": (1, 0), "swap_out": (0, 1)}


def against_shadow(live: Decisions, shadow: Decisions, has_amount: bool) -> Iterator[Figure]:
    name, sums = f"shadow={shadow.model.number}", ["adverse", "loss"][: 1 + has_amount]
    pairs = live.counts("flag", by=[shadow["flag"]])
    for swap, (flag, shadows_flag) in SWAPS.items():
        is_swapped = (pairs["flag"] == flag) & (pairs[shadow["flag"]] == shadows_flag)
        totals = pairs[is_swapped].sum()
        segment = Segment("shadows", name, totals["rows"])
        yield segment.figure(f"{swap}_records", totals["rows"])
        yield segment.figure(f"{swap}_adverse_rate", rate(Count(totals["adverse"], totals["rows"])))
        if has_amount:
            yield segment.figure(f"{swap}_loss", totals["loss"])

    segment = Segment("shadows", name, pairs["rows"].sum())
    scores = shadow.counts("score", by=["label"])
    if scores["label"].nunique() == 2:
        ranked = (scores[column].to_numpy() for column in ("score", "label", "rows"))
        yield segment.figure("shadow_roc_auc", roc_auc(*ranked))
    caught = pairs[pairs["flag"] == 1].sum()
    yield segment.figure("budget", caught["rows"])
    for total, by_shadow in _caught_within(shadow, caught["rows"], sums).items():
        yield segment.figure(f"{total}_caught", caught[total])
        yield segment.figure(f"shadow_{total}_caught", by_shadow)
        yield segment.figure(f"{total}_difference", by_shadow - caught[total])


def _caught_within(shadow: Decisions, budget: float, sums: list[str]) -> dict[str, float]:
    """Move the shadow's cut-off until it flags so many records. Those that tie count in part."""
    counts = shadow.counts("rule_flag", "risk").fillna({"rule_flag": 0.5})
    ordered = counts.sort_values(["rule_flag", "risk"], ascending=False)
    ordered = ordered[ordered["rule_flag"] > 0]
    rows = ordered["rows"].to_numpy()
    flagged_share = ((budget - np.cumsum(rows) + rows) / rows).clip(0, 1)
    return {total: float(ordered[total] @ flagged_share) for total in sums}
