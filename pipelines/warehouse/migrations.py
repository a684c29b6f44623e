"""How whatever an earlier release stored is brought to today's format.

A table is migrated when it is first written. Until then, columns that it lacks read as null.
A scorer is migrated in memory whenever it is read, so its stored bytes never change.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from deltalake import DeltaTable, Field

from ..errors import InputError
from .tables import FORMAT_PROPERTY, Table

type Manifest = dict[str, Any]  # the JSON of a scorer


def format_version(delta: DeltaTable) -> int:
    return int(delta.metadata().configuration.get(FORMAT_PROPERTY, 1))


def absent_columns(delta: DeltaTable, table: Table) -> list[dict[str, Any]]:
    """The stated columns that a stored table lacks. A large table's come with its files."""
    if table.partitioned_by:
        return []
    stored = {column.name for column in delta.schema().fields}
    return [column for column in table.fields if column["name"] not in stored]


def _narrower_columns(delta: DeltaTable, table: Table) -> list[dict[str, Any]]:
    """The stated lists whose members a stored table has fewer of, as reasons with no code."""
    stored = {column.name: column for column in delta.schema().fields}
    return [
        column | {"metadata": stored[name].metadata}  # delta-rs refuses another comment
        for column in table.fields
        if isinstance(column["type"], dict)
        and (name := column["name"]) in stored
        and stored[name].to_json().count('"name"') < json.dumps(column).count('"name"')
    ]


def migrate_table(delta: DeltaTable, table: Table) -> None:
    """Add the table's new columns, and then state its new version.

    The last commit is the one that counts. A kill before it leaves a whole table of the old
    version, at most with some empty columns, and the next write goes on from there.
    """
    if changed := [*absent_columns(delta, table), *_narrower_columns(delta, table)]:
        delta.alter.add_columns([Field.from_json(json.dumps(column)) for column in changed])
    if format_version(delta) < table.version:
        version = {FORMAT_PROPERTY: str(table.version)}
        delta.alter.set_table_properties(version, raise_if_not_exists=False)


def comparable(definition: Any) -> Any:
    """Return a column's definition in a form that is equal for two spellings of one expression."""
    if not isinstance(definition, dict):
        return definition

    def expression(sql: str) -> str:
        digest = hashlib.sha256(sql.encode()).hexdigest()[:16]
        return _RESPELLED.get(digest, digest)

    return {
        name: expression(value)
        if name in ("sql", "fallback") and isinstance(value, str)
        else comparable(value)
        for name, value in definition.items()
    }


# Shipped expressions that release 0.1 spelled with arrays: the hash of its text, and of today's.
_RESPELLED: dict[str, str] = {
    "0b72f203e13ddf0d": "4a81faaa7d621bd1",  # derived_ethnicity
    "3e42392df2357fa4": "a4bd439b8ec765a1",  # derived_race
    "42e9e8f06ab5381e": "00aff7d11b2c57d0",  # months_late
}


def migrate_scorer(manifest: Manifest) -> Manifest:
    stored, current = manifest.get("version", 1), max(_SCORER_STEPS) + 1
    if stored > current:
        raise InputError(f"The model has format version {stored}. Upgrade Nightscore to open it.")
    for version in range(stored, current):
        manifest = _SCORER_STEPS[version](manifest)
    return manifest


# Version 1 took its names from Python. These are version 2's for each part and its changed fields.
_RENAMED_IN_2: dict[str, tuple[str, dict[str, str]]] = {
    "Scorer": (
        "scorer",
        {
            "cutoff": "decision",
            "usual": "baseline_row",
            "sides": "by_group",
            "lottery": "random_draw",
        },
    ),
    "Feature": ("feature", {}),
    "Sides": ("by_group", {}),
    "Calibration": ("calibration", {}),
    "Cutoff": ("threshold", {"stake": "exposure"}),
    "Blend": ("random_thresholds", {}),
    "Stake": ("exposure", {"usual": "if_missing"}),
    "Lottery": ("random_draw", {}),
    "Forest": ("forest", {}),
    "Linear": ("linear", {}),
    "KernelMachine": ("kernel_svm", {}),
    "Network": ("network", {}),
    "Autoencoder": ("autoencoder", {}),
    "Committee": ("ensemble", {"cut": "vote_threshold"}),
    "Logarithm": ("log", {}),
    "Densify": ("impute_and_encode", {"estimates": "imputers"}),
    "Estimate": ("imputer", {}),
    "Rescale": ("scale", {}),
    "UnitLength": ("unit_length", {}),
    "Keep": ("select", {}),
    "Remap": ("quantile_map", {}),
    "Prototypes": ("prototypes", {}),
}


def _scorer_1_to_2(manifest: Manifest) -> Manifest:
    def renamed(value: Any) -> Any:
        if isinstance(value, list):
            return [renamed(member) for member in value]
        if not isinstance(value, dict) or "part" not in value:
            return value
        part, fields = _RENAMED_IN_2[value["part"]]
        members = {fields.get(name, name): renamed(member) for name, member in value.items()}
        added = {"cuts": [], "zero_is_missing": False} if part == "feature" else {}
        return members | added | {"part": part}

    return {"version": 2, "scorer": renamed(manifest)}


# By the version that each step starts from.
_SCORER_STEPS: dict[int, Callable[[Manifest], Manifest]] = {1: _scorer_1_to_2}
