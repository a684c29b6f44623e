"""Writes a scorecard as one SELECT, in SQL that DuckDB and Spark read alike."""

import math
import re
from collections.abc import Iterator

import numpy as np

from ...udfs.encoding import Feature, category_key
from ..records.points_table import Bin, PointsTable, Scored
from ..warehouse.store import Store
from ..warehouse.tables import RECORDS

EXACT_IN_A_FLOAT = 2**24


def scorecard_sql(table: PointsTable, store: Store, heading: str) -> str:
    scale, total = table.scale, "unbounded_points" if table.scale.range else "points"
    cases = "\n    + ".join("\n".join(_case(scored, store)) for scored in table.features)
    log_odds = f"({total} - {_double(scale.points)}) * {_double(math.log(2) / scale.double)}"
    results = [f"1 / (1 + {_double(scale.odds)} * exp({log_odds})) AS probability"]
    if scale.range:
        low, high = map(_double, scale.range)
        results.append(f"least(greatest({total}, {low}), {high}) AS points")
    return (
        f"-- {heading}\nSELECT scored.*,\n  {',\n  '.join(results)}\n"
        f"FROM (\n  SELECT records.*,\n    {cases} AS {total}\n  FROM records\n) AS scored\n"
    )


def _case(scored: Scored, store: Store) -> Iterator[str]:
    *bins, missing = scored.bins
    coded = scored.special or scored.feature
    spellings = _spellings(store, coded) if coded.categories else {}
    yield "CASE"
    for bin in bins:
        if bin.kind == "interval":
            condition = _in_interval(scored.feature, bin)
        else:
            names = {name for key in bin.categories for name in spellings.get(key, ())}
            texts = ", ".join(map(_text, sorted({*bin.categories, *names})))
            condition = f"lower(CAST({_column(coded)} AS STRING)) IN ({texts})"
        yield f"        WHEN {condition} THEN {_double(bin.points)}"
    yield f"        ELSE {_double(missing.points)} END"


def _spellings(store: Store, feature: Feature) -> dict[str, set[str]]:
    """List the stored spellings of each category, such as `05` for `5`, which SQL cannot tell."""
    spellings: dict[str, set[str]] = {}
    if feature.name in store.schema(RECORDS).names:
        distinct = f'DISTINCT CAST("{feature.name}" AS varchar) AS text'
        for row in store.rows(RECORDS, f'"{feature.name}" IS NOT NULL', [distinct]):
            spellings.setdefault(category_key(row["text"]), set()).add(row["text"].lower())
    return spellings


def _in_interval(feature: Feature, bin: Bin) -> str:
    """The intervals are tried in order, so each needs only its end."""
    column = (
        f"CAST({_column(feature)} AS INT)" if feature.stored_as == "boolean" else _column(feature)
    )
    if bin.high is None:
        return f"{column} IS NOT NULL"
    if feature.stored_as != "double" and abs(bin.high) < EXACT_IN_A_FLOAT:
        return f"{column} < {math.ceil(bin.high)}"
    return f"{column} < {_double(_least_double_at(bin.high))}"


def _least_double_at(edge: float) -> float:
    """A model reads values in single precision, so one just under an edge counts as on it."""
    single = np.float32(edge)
    halfway = (float(single) + float(np.nextafter(single, np.float32(-np.inf)))) / 2
    return halfway if np.float32(halfway) == single else math.nextafter(halfway, math.inf)


def _column(feature: Feature) -> str:
    """No quotes suit both dialects, but after a dot even a keyword is a name."""
    return f'records."{feature.name}"' if feature.name[0].isdigit() else f"records.{feature.name}"


def _double(number: float) -> str:
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"


def _text(text: str) -> str:
    """The dialects differ on quotes and backslashes, and Spark fills in `${names}`."""
    parts = [part for part in re.split(r"(['\\$\x00-\x1f])", text) if part] or [""]
    written = (f"chr({ord(p)})" if re.fullmatch(r"['\\$\x00-\x1f]", p) else f"'{p}'" for p in parts)
    return " || ".join(written)
