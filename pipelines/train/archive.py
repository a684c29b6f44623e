"""A model version as one zip file, which carries it to another warehouse."""

import json
import zipfile
import zlib
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...udfs.scorer_format import scorer_from_bytes
from ..errors import InputError
from ..queries.export import written_whole
from ..records.erasures import erased_people
from ..records.rules import Rules
from ..records.tokens import VARIABLE, key_check, require_same_key
from ..records.versions import require_same_definitions
from ..runs.run import Run
from ..task import Task
from ..task.load import validated
from ..warehouse.migrations import migrate_scorer
from ..warehouse.registry import FIRST_BATCH, model_row, model_task
from ..warehouse.store import Row, Store
from ..warehouse.tables import MODELS

FORMAT_VERSION = 1
MOST_BYTES = 512 * 2**20
MANIFEST, LISTS = "model.json", "rule_lists.json"
BINARY_MEMBERS = {"scorer": "scorer.npz", "booster": "booster.ubj", "held_out": "held_out.npz"}
# These columns of `models` hold only in the warehouse that it is in.
OF_ITS_WAREHOUSE = {
    *("model_version", "is_champion", "promoted_at", "is_scheduled"),
    *("challenge", "records_version", "revised_from", "run_id"),
}
CARRIED = [name for name in MODELS.columns if name not in {*OF_ITS_WAREHOUSE, *BINARY_MEMBERS}]


def write_archive(store: Store, version: int, file: Path) -> None:
    """Write one version with its metrics, baseline, definitions and lists."""
    row = model_row(store, version)
    model = {name: row[name] for name in CARRIED}
    rules = Rules.stored(store, version, model_task(store, version))
    lists = {name: values.cast(pa.string()).to_pylist() for name, values in rules.lists.items()}
    if FIRST_BATCH in (model["baseline"] or {}):
        model["baseline"][FIRST_BATCH] = None  # no batch of the other warehouse
    manifest = {"format_version": FORMAT_VERSION, "model": model}
    manifest["token_check"] = _token_check(store, rules.task)
    with (
        written_whole(file) as path,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(MANIFEST, json.dumps(manifest, default=str, indent=1))
        archive.writestr(LISTS, json.dumps(lists))
        for column, member in BINARY_MEMBERS.items():
            if row[column]:
                archive.writestr(member, row[column])


def archived_model(run: Run, path: Path) -> tuple[Row, Rules]:
    """Read an archive as columns of `models`, if the task defines its features as it does."""
    try:
        model = _read(path)
        scorer_from_bytes(model["scorer"], migrate_scorer)
        texts = {name: pa.array(values, pa.string()) for name, values in model.pop(LISTS).items()}
        rules = Rules.of_texts(validated(Task, model["task"], path.name), texts)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except zipfile.BadZipFile, zlib.error, AttributeError, KeyError, TypeError, ValueError:
        raise InputError(f"{path.name} is not a whole archive from `export-model`.") from None
    try:
        require_same_definitions(run.task, model["definitions"], "The model")
    except InputError as refusal:
        raise InputError(f'{refusal} It is under "task" in the archive\'s {MANIFEST}.') from None
    if model.pop("token_check") != _token_check(run.store, rules.task):
        raise InputError(
            f"The rules of {path.name} hold tokens of another {VARIABLE}, which would match no "
            "record here. Export a version without those rules, and `revise` it here."
        )
    model["fitting"] = (model["fitting"] or {}) | {"imported_from": str(path.resolve())}
    return model, _without_erased(run.store, rules)


def _token_check(store: Store, task: Task) -> str | None:
    if not {*task.tokens} & {*task.rule_columns}:
        return None
    require_same_key(store)
    return key_check()


def _without_erased(store: Store, rules: Rules) -> Rules:
    lists = dict(rules.lists)
    for rule in (rule for rule in rules if rule.column):
        for people in erased_people(store, among=[rule.column or ""]):
            values = lists[rule.name]
            erased = people.positions({people.columns[0]: values})
            lists[rule.name] = values.take(np.delete(np.arange(len(values)), erased))
    return Rules(rules.task, lists)


def _read(path: Path) -> Row:
    """Return the columns of `models`, with `LISTS` and `token_check`."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(f"{path.name} unpacks to over {MOST_BYTES // 2**20} MiB, the limit.")
        manifest = json.loads(archive.read(MANIFEST))
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path.name} has format version {version}. Upgrade Nightscore.")
        model = {name: manifest["model"][name] for name in CARRIED}
        model |= {LISTS: json.loads(archive.read(LISTS)), "token_check": manifest["token_check"]}
        for column, member in BINARY_MEMBERS.items():
            model[column] = archive.read(member) if member in archive.namelist() else None
    model["trained_at"] = datetime.fromisoformat(model["trained_at"])
    model["night"] = date.fromisoformat(model["night"]) if model["night"] else None
    return model
