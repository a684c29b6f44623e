"""One HMDA lender against its peers: in each market, those with half to twice its volume."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.arrow import pc
from ...udfs.expressions.tree import Call
from ..engine.scan import Scan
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
MARKET_AND_LENDER = ["_market", "_lender"]
TRACTS = "tract", "majority minority", "all tracts"
OUTCOMES = {
    "denial": "label",
    "rate_spread": f"if(action_taken = {ORIGINATED}, rate_spread, NULL)",
    "tract": f"if(action_taken = {ORIGINATED}, cast({MINORITY} > 50 AS int), NULL)",
}


class Gap(NamedTuple):
    """A mean of the lender's and the same of its peers'. Their variances assume one spread."""

    lender: np.ndarray
    peers: np.ndarray
    lender_variance: np.ndarray
    peers_variance: np.ndarray
    n: np.ndarray
    peers_n: np.ndarray

    def less(self, other: Gap) -> Gap:
        return Gap(
            self.lender - other.lender,
            self.peers - other.peers,
            self.lender_variance + other.lender_variance,
            self.peers_variance + other.peers_variance,
            self.n,
            np.minimum.reduce([self.peers_n, other.n, other.peers_n]),
        )


def against_peers(rows: Scan, task: Task, lender: str, notes: list[str]) -> pa.Table:
    applications = rows.where(f"action_taken != {PURCHASED}").with_columns(
        {
            "_market": "coalesce(concat('metro ', derived_msa_md), county_code)",
            "_lender": Call(pc.utf8_upper, (rows["lei"],), pa.string()),
        }
    )
    weights, has_enough_peers = _weights(applications, lender, notes)
    sums: Any = in_one_spelling(_sums(applications, weights, task), "denial_n", ["is_own"])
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

    tables = []
    for outcome in "denial", "rate_spread":
        within = gap(outcome, "group_name").less(gap(outcome, "reference_group"))
        tables += [
            judged(groups, m, task.audit, is_compared)
            for m in _metrics(f"{outcome}_gap", within, at_most=0)
        ]
    lending = _metrics("minority_tract_share", gap("tract", "group_name"), at_least=0)
    measured = pa.concat_tables(
        tables + [judged(groups, m, task.audit, is_tracts) for m in lending]
    )
    if has_enough_peers:
        return measured
    notes.append("Most of its markets have one peer, which is too few to pass it against.")
    status = pc.replace_substring(measured["status"], "pass", "insufficient_data")
    return measured.set_column(measured.column_names.index("status"), "status", status)


def _metrics(name: str, gap: Gap, **limit: float) -> list[Metric]:
    excess, error = gap.lender - gap.peers, np.sqrt(gap.lender_variance + gap.peers_variance)
    tested = gap.n, gap.peers_n, two_sided(share(excess, error))
    return [
        Metric(name, Estimate.normal(gap.lender, np.sqrt(gap.lender_variance)), gap.n),
        Metric(
            f"peer_{name}", Estimate.normal(gap.peers, np.sqrt(gap.peers_variance)), gap.peers_n
        ),
        Metric(f"{name}_over_peers", Estimate.normal(excess, error), *tested, **limit),
    ]


def _weights(applications: Scan, lender: str, notes: list[str]) -> tuple[pd.DataFrame, bool]:
    """Weight the peers' rows so that each market counts for them as it does for the lender.

    The second result says whether most of its compared applications have several peers.
    """
    volumes = applications.aggregate(MARKET_AND_LENDER, count=Aggregate("count", "source_row"))
    volumes = volumes.drop_null().to_pandas()
    is_own = volumes["_lender"] == lender
    if not is_own.any():
        raise InputError(f'No application with a county or a metro area has the LEI "{lender}".')
    lenders_volume = volumes["_market"].map(volumes[is_own].set_index("_market")["count"])
    is_peer = ~is_own & volumes["count"].between(lenders_volume / 2, lenders_volume * 2)
    of_peers = (volumes["count"] * is_peer).groupby(volumes["_market"]).transform("sum")
    if not is_peer.any():
        raise InputError(f"No other lender has half to twice the volume of {lender} in any market.")
    chosen = volumes.assign(is_own=is_own, _weight=np.where(is_own, 1, lenders_volume / of_peers))
    chosen = chosen[is_peer | (is_own & (of_peers > 0))]
    covered, total = chosen["count"][chosen["is_own"]].sum(), volumes["count"][is_own].sum()
    notes.append(
        f"{chosen['_lender'].nunique() - 1:,} peers in {chosen['_market'].nunique():,} markets, "
        f"which hold {covered:,} of its {total:,} applications."
    )
    has_several = is_peer.groupby(volumes["_market"]).transform("sum") > 1
    has_enough = 2 * volumes["count"][is_own & has_several].sum() > covered
    return chosen.drop(columns="count"), has_enough


def _sums(applications: Scan, weights: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Sum each outcome's weights and weighted powers by group, for the lender and for its peers."""
    groups = {
        f"_group_{name}": f"coalesce(cast(`{task.group_column(name)}` AS string), '{UNKNOWN}')"
        for name in task.protected
    }
    values, moments = {}, {}
    for outcome, sql in OUTCOMES.items():
        values |= {
            f"_{outcome}": f"cast({sql} AS double)",
            f"_{outcome}_2": f"_{outcome} * _{outcome}",
        }
        moments[f"{outcome}_n"] = Aggregate("count", f"_{outcome}")
        moments[f"{outcome}_x"] = Aggregate("sum", f"_{outcome}")
        moments[f"{outcome}_xx"] = Aggregate("sum", f"_{outcome}_2")
    compared = weights["_market"] + "|" + weights["_lender"]
    rows = applications.where_in("_market || '|' || _lender", compared).with_columns(
        groups | values
    )
    cells = (
        rows.aggregate([*MARKET_AND_LENDER, *groups], **moments)
        .to_pandas()
        .merge(weights, on=MARKET_AND_LENDER)
    )
    terms, weight = {}, cells["_weight"]
    for outcome in OUTCOMES:
        n, x, xx = (cells[f"{outcome}_{name}"].fillna(0) for name in ("n", "x", "xx"))
        weighted = {
            "n": n,
            "w": weight * n,
            "ww": weight**2 * n,
            "wx": weight * x,
            "wxx": weight * xx,
        }
        terms |= {f"{outcome}_{name}": term for name, term in weighted.items()}
    memberships = {name: cells[f"_group_{name}"] for name in task.protected} | {
        TRACTS[0]: TRACTS[1]
    }
    stacked = pd.concat(
        pd.DataFrame(terms).assign(is_own=cells["is_own"], attribute=attribute, group_name=group)
        for attribute, group in memberships.items()
    )
    return stacked.groupby(["is_own", "attribute", "group_name"]).sum().reset_index()


def _gap(sums: pd.DataFrame, outcome: str, attribute: pd.Series, group: pd.Series) -> Gap:
    both = (
        sums.reindex(
            pd.MultiIndex.from_arrays([[is_own] * len(group), attribute, group]), fill_value=0
        )
        for is_own in (True, False)
    )
    columns = [f"{outcome}_{name}" for name in ("n", "w", "ww", "wx", "wxx")]
    n, w, ww, wx, wxx = np.array([rows[columns].to_numpy(float).T for rows in both]).swapaxes(0, 1)
    spread = np.maximum(share(wxx.sum(0), w.sum(0)) - share(wx.sum(0), w.sum(0)) ** 2, 0)
    return Gap(*share(wx, w), *(spread * share(ww, w**2)), *n)
