"""Gives a task's reasons their codes, and its sentences to the values of which they are true."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...udfs.attribution import contributions
from ...udfs.encoding import Feature
from ...udfs.models.forest import Forest
from ...udfs.reasons import FixedReason, Reasons, Wording
from ...udfs.scorer import Scorer
from ..task import Task
from ..task.policy import Sentences
from ..warehouse.registry import FIRST_BATCH, model_detail
from ..warehouse.store import Store
from .phrases import phrase_for

CUES = {
    "high": r"high\w*|many|more|much|large\w*|big|long\w*|excessive|frequent\w*|above|heavy",
    "low": r"low\w*|few\w*|less|little|small\w*|short\w*|insufficient|limited|below",
    "missing": r"missing|unknown|not (on file|provided|given|known)|no \w+( \w+)? on file",
    "either": r"unusual\w*|atypical",
}
PROBES = 256  # made-up records, on which the model shows which of a feature's values are risky
LEAST_RISK_SHARE = 0.1  # on the side that a sentence names, for it to be about this feature's size


class Values(NamedTuple):
    """What a feature was like at training."""

    typical: np.ndarray
    centre: float


def task_reasons(task: Task, store: Store, version: int, scorer: Scorer) -> Reasons:
    codes = {name: code for code, reason in task.reasons.codes.items() for name in reason.features}
    phrases = {feature.name: phrase_for(task, feature) for feature in scorer.inputs}
    rules = [
        FixedReason(r.name, r.code or r.name, r.wording or r.name.replace("_", " ").capitalize())
        for r in task.decision.rules
    ]
    return Reasons(task.reasons.count, _words(task, store, version, scorer), codes, phrases, rules)


def _words(task: Task, store: Store, version: int, scorer: Scorer) -> dict[str, Wording]:
    stated: dict[str, Sentences | str] = dict(task.reasons.words)
    for reason in task.reasons.codes.values():
        if reason.high or reason.low or reason.missing:
            stated |= dict.fromkeys(reason.features, reason)
    if not (features := [feature for feature in scorer.inputs if feature.name in stated]):
        return {}
    baseline = model_detail(store, version, "baseline") or {}
    # A baseline that came later must not change what the model's reasons say.
    bins = {} if FIRST_BATCH in baseline else baseline.get("features", {})
    values = {f.name: _values(f, bins.get(f.name), scorer) for f in scorer.inputs}
    has_lone_sentences = any(isinstance(given, str) for given in stated.values())
    high_shares = _high_risk_shares(scorer, values) if has_lone_sentences else {}
    words = {}
    for feature in features:
        name, given = feature.name, stated[feature.name]
        centre = np.nan if feature.categories is not None else values[name].centre
        if isinstance(given, str):
            given = _placed(given, None if np.isnan(centre) else high_shares.get(name))
        low = given.low or (given.high if np.isnan(centre) else None)
        words[name] = Wording(given.high, low, given.missing, centre)
    return words


def _placed(sentence: str, high_share: float | None) -> Sentences:
    """Decide which values a lone sentence is for: by its words, or else by where the risk lies."""
    cues = {side for side, cue in CUES.items() if re.search(rf"\b({cue})\b", sentence, re.I)}
    if "missing" in cues:
        return Sentences(missing=sentence)
    if high_share is None or cues == {"either"}:
        return Sentences(high=sentence, low=sentence)
    shares, named = {"high": high_share, "low": 1 - high_share}, cues - {"either"}
    side = named.pop() if len(named) == 1 else max(shares, key=lambda side: shares[side])
    # "Balances are high" may be meant for low headroom, or be a mistake. Neither side is safe.
    return Sentences.model_validate({side: sentence} if shares[side] >= LEAST_RISK_SHARE else {})


def _values(feature: Feature, bins: dict | None, scorer: Scorer) -> Values:
    """Take them from the monitors' bins or, for an imported forest, from its thresholds."""
    if feature.categories is not None:
        return Values(np.array([*feature.categories, None], object), np.nan)
    edges, counts = np.array([]), np.array([])
    if bins and bins["edges"]:
        edges = np.array([*bins["edges"], bins["edges"][-1] + max(np.ptp(bins["edges"]) / 4, 1e-3)])
        counts = np.array(bins["counts"][: len(edges)], float)
    elif (
        isinstance(forest := scorer.model, Forest)
        and feature in scorer.features
        and not scorer.steps
    ):
        splits = (forest.feature == scorer.features.index(feature)) & (forest.left >= 0)
        order = np.argsort(forest.threshold[splits])
        above, cover = forest.threshold[splits][order], forest.cover[splits][order]
        edges = np.column_stack([np.nextafter(above, np.float32(-np.inf)), above]).ravel()
        counts = np.repeat(cover, 2)
    if not counts.sum():
        return Values(np.zeros(1), np.nan)
    ranks = (np.arange(PROBES) + 0.5) / PROBES * counts.sum()
    typical = edges.astype(float)[np.searchsorted(np.cumsum(counts), ranks)]
    median = typical[PROBES // 2 - 1]
    # The median itself counts as high only if most other values are lower, as in a flag of ones.
    is_high = (typical < median).sum() > 2 * (typical > median).sum()
    return Values(typical, float(np.nextafter(median, -np.inf) if is_high else median))


def _high_risk_shares(scorer: Scorer, values: dict[str, Values]) -> dict[str, float]:
    """Return the share of the risk that each feature adds which comes from its high values."""
    random = np.random.default_rng(0)
    probes = pd.DataFrame(
        {name: random.permutation(np.resize(v.typical, PROBES)) for name, v in values.items()}
    )
    shares = {}
    for feature, sizes in zip(scorer.features, contributions(scorer, probes), strict=True):
        if feature.categories is None:
            risk, is_high = np.maximum(sizes, 0), probes[feature.name] > values[feature.name].centre
            shares[feature.name] = float(risk[is_high].sum() / risk.sum()) if risk.any() else 0.5
    return shares
