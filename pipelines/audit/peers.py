"""One HMDA lender against its peers: in each market, those with half to twice its volume."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...udfs.arrow import pc
from ..errors import InputError
from ..stats.intervals import Estimate, share
from ..stats.significance import two_sided
from ..task import Task
from .groups import in_one_spelling, reference_groups
from .sums import UNKNOWN
from .verdicts import GROUP, Metric, judged

ORIGINATED, PURCHASED = 1, 6
MINORITY = "tract_minority_population_percent"
COLUMNS = "lei", "derived_msa_md", "county_code", "action_taken", "rate_spread", MINORITY
TRACTS = "tract", "majority minority", "all tracts"
OUTCOMES = {
    "denial": "label",
    "rate_spread": f"if(action_taken = {ORIGINATED}, rate_spread, NULL)",
    "tract": f"if(action_taken = {ORIGINATED}, cast({MINORITY} > 50 AS int), NULL)",
}


class Gap(NamedTuple):
    """A mean of the lender's and the same of its peers'. Their variances assume one spread."""

    own: np.ndarray
    peers: np.ndarray
    own_variance: np.ndarray
    peers_variance: np.ndarray
    n: np.ndarray
    peers_n: np.ndarray

    def less(self, other: Gap) -> Gap:
        return Gap(
            self.own - other.own,
            self.peers - other.peers,
            self.own_variance + other.own_variance,
            self.peers_variance + other.peers_variance,
            self.n,
            np.minimum.reduce([self.peers_n, other.n, other.peers_n]),
        )


def against_peers(rows: DataFrame, task: Task, lender: str, notes: list[str]) -> pa.Table:
    compared, has_enough_peers = _with_peers(rows, lender, notes)
    sums: Any = in_one_spelling(_sums(compared, task), "denial_n", ["is_own"])
    references = reference_groups(sums, task, notes, "denial_n")
    named = sums[["attribute", "group_name"]].drop_duplicates(ignore_index=True)
    sums = sums.set_index(["is_own", "attribute", "group_name"])
    named["reference_group"] = named["attribute"].map(references).fillna(TRACTS[2])
    shared = {"subject": "observed", "segment": f"lei={lender}", "model_version": None}
    groups = pa.Table.from_pandas(named.assign(**shared), GROUP, preserve_index=False)
    is_tracts = (named["attribute"] == TRACTS[0]).to_numpy()
    is_compared = (named["group_name"] != named["reference_group"]).to_numpy() & ~is_tracts

    def gap(outcome: str, group: str) -> Gap:
        return _gap(sums, outcome, named["attribute"], named[group])

    found = []
    for outcome in "denial", "rate_spread":
        within = gap(outcome, "group_name").less(gap(outcome, "reference_group"))
        found += [
            judged(groups, m, task.audit, is_compared)
            for m in _metrics(f"{outcome}_gap", within, at_most=0)
        ]
    lending = _metrics("minority_tract_share", gap("tract", "group_name"), at_least=0)
    measured = pa.concat_tables(found + [judged(groups, m, task.audit, is_tracts) for m in lending])
    if has_enough_peers:
        return measured
    notes.append("Most of its markets have one peer, which is too few to pass it against.")
    status = pc.replace_substring(measured["status"], "pass", "insufficient_data")
    return measured.set_column(measured.column_names.index("status"), "status", status)


def _metrics(name: str, gap: Gap, **limit: float) -> list[Metric]:
    excess, error = gap.own - gap.peers, np.sqrt(gap.own_variance + gap.peers_variance)
    tested = gap.n, gap.peers_n, two_sided(share(excess, error))
    return [
        Metric(name, Estimate.normal(gap.own, np.sqrt(gap.own_variance)), gap.n),
        Metric(
            f"peer_{name}", Estimate.normal(gap.peers, np.sqrt(gap.peers_variance)), gap.peers_n
        ),
        Metric(f"{name}_over_peers", Estimate.normal(excess, error), *tested, **limit),
    ]


def _with_peers(rows: DataFrame, lender: str, notes: list[str]) -> tuple[DataFrame, bool]:
    """Peers' rows are weighted so that each market counts for them as it does for the lender.

    The second result says whether most of its compared applications have several peers.
    """
    applications = rows.where(F.col("action_taken") != PURCHASED).withColumns(
        {
            "_market": F.coalesce(F.concat(F.lit("metro "), "derived_msa_md"), "county_code"),
            "_lender": F.upper("lei"),
        }
    )
    volumes = applications.groupBy("_market", "_lender").count().dropna().toArrow().to_pandas()
    is_own = volumes["_lender"] == lender
    if not is_own.any():
        raise InputError(f'No application with a county or a metro area has the LEI "{lender}".')
    own = volumes["_market"].map(volumes[is_own].set_index("_market")["count"])
    is_peer = ~is_own & volumes["count"].between(own / 2, own * 2)
    of_peers = (volumes["count"] * is_peer).groupby(volumes["_market"]).transform("sum")
    if not is_peer.any():
        raise InputError(f"No other lender has half to twice the volume of {lender} in any market.")
    chosen = volumes.assign(is_own=is_own, _weight=np.where(is_own, 1, own / of_peers))
    chosen = chosen[is_peer | (is_own & (of_peers > 0))]
    covered, total = chosen["count"][chosen["is_own"]].sum(), volumes["count"][is_own].sum()
    notes.append(
        f"{chosen['_lender'].nunique() - 1:,} peers in {chosen['_market'].nunique():,} markets, "
        f"which hold {covered:,} of its {total:,} applications."
    )
    weights = rows.sparkSession.createDataFrame(chosen.drop(columns="count"))
    has_several = is_peer.groupby(volumes["_market"]).transform("sum") > 1
    has_enough = 2 * volumes["count"][is_own & has_several].sum() > covered
    return applications.join(F.broadcast(weights), ["_market", "_lender"], "inner"), has_enough


def _sums(rows: DataFrame, task: Task) -> pd.DataFrame:
    groups = {
        **{
            n: F.coalesce(F.col(task.group_column(n)).cast("string"), F.lit(UNKNOWN))
            for n in task.protected
        },
        TRACTS[0]: F.lit(TRACTS[1]),
    }
    memberships = F.array(
        *(F.struct(F.lit(n).alias("attribute"), g.alias("group_name")) for n, g in groups.items())
    )
    terms = {
        "n": "1",
        "w": "_weight",
        "ww": "_weight * _weight",
        "wx": "_weight * {0}",
        "wxx": "_weight * {0} * {0}",
    }
    sums = [
        F.expr(f"sum(if({value} IS NULL, 0, {term.format(value)}))").alias(f"{outcome}_{name}")
        for outcome, value in OUTCOMES.items()
        for name, term in terms.items()
    ]
    keys = ["is_own", "attribute", "group_name"]
    stacked = rows.select("is_own", "_weight", "label", *COLUMNS, F.inline(memberships))
    return stacked.groupBy(keys).agg(*sums).toArrow().to_pandas()


def _gap(sums: pd.DataFrame, outcome: str, attribute: pd.Series, group: pd.Series) -> Gap:
    sides = (
        sums.reindex(
            pd.MultiIndex.from_arrays([[is_own] * len(group), attribute, group]), fill_value=0
        )
        for is_own in (True, False)
    )
    columns = [f"{outcome}_{name}" for name in ("n", "w", "ww", "wx", "wxx")]
    n, w, ww, wx, wxx = np.array([side[columns].to_numpy(float).T for side in sides]).swapaxes(0, 1)
    spread = np.maximum(share(wxx.sum(0), w.sum(0)) - share(wx.sum(0), w.sum(0)) ** 2, 0)
    return Gap(*share(wx, w), *(spread * share(ww, w**2)), *n)
