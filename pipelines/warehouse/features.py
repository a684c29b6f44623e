"""The features of Delta that another program may turn on, and that our writes cannot honour."""

from deltalake import DeltaTable

from ...udfs.location import Location
from ..errors import InputError

HONOURED = {
    *("appendOnly", "invariants", "checkConstraints", "changeDataFeed", "generatedColumns"),
    *("deletionVectors", "timestampNtz", "columnMapping", "identityColumns", "v2Checkpoint"),
    *("domainMetadata", "vacuumProtocolCheck", "variantType", "variantType-preview"),
}


def refuse_unhonoured(delta: DeltaTable, folder: Location, commits_files: bool) -> None:
    """A commit of finished files checks nothing about their rows, unlike a write by delta-rs."""
    properties, columns = delta.metadata().configuration, delta.schema().fields
    features = [name for name in delta.protocol().writer_features or () if name not in HONOURED]
    if properties.get("delta.columnMapping.mode", "none") != "none":
        features.append("column mapping")
    if commits_files:
        features += [
            f"the CHECK constraint {key.removeprefix('delta.constraints.')}"
            for key in properties
            if key.startswith("delta.constraints.")
        ]
        features += [f"NOT NULL on {column.name}" for column in columns if not column.nullable]
        features += [
            f"the generated column {column.name}"
            for column in columns
            if any(
                key.startswith(("delta.generation", "delta.identity")) for key in column.metadata
            )
        ]
    if features:
        raise InputError(
            f"{folder} has {features[0]}, which Nightscore's writes cannot honour, so nothing was "
            "written to it. Remove that from the table, or keep it on a copy."
        )
