"""A model version as one zip file, which carries it to another warehouse."""

import json
import zipfile
import zlib
from datetime import date, datetime
from pathlib import Path

from ...udfs.scorer_format import scorer_from_bytes
from ..errors import InputError, listed
from ..queries.export import written_whole
from ..task import Task
from ..warehouse.migrations import comparable, migrate_scorer
from ..warehouse.paths import Warehouse
from ..warehouse.registry import FIRST_BATCH, ModelCard, find_model
from ..warehouse.store import Row, task_store
from ..warehouse.tables import MODELS

FORMAT_VERSION = 1
MOST_BYTES = 512 * 2**20
MANIFEST, BINARY_MEMBERS = "model.json", {"scorer": "scorer.npz", "booster": "booster.ubj"}
# These columns of `models` hold only in the warehouse that it is in.
OF_ITS_WAREHOUSE = {
    *("model_version", "is_champion", "promoted_at", "is_scheduled"),
    *("challenge", "records_version", "run_id"),
}
CARRIED = [name for name in MODELS.columns if name not in {*OF_ITS_WAREHOUSE, *BINARY_MEMBERS}]


def export_model(
    task: Task, file: str | Path, warehouse: Warehouse = None, version: int | None = None
) -> ModelCard:
    """Write one version, by default the champion, with its metrics, baseline and definitions."""
    if Path(file).suffix.lower() != ".zip":
        raise InputError(f"{Path(file).name}: the name must end in .zip.")
    store = task_store(task, warehouse)
    card = find_model(store, version)
    (row,) = store.rows(MODELS, f"model_version = {card.model_version}")
    model = {
        n: json.loads(row[n] or "null") if n in MODELS.json_columns else row[n] for n in CARRIED
    }
    if FIRST_BATCH in (model["baseline"] or {}):
        model["baseline"][FIRST_BATCH] = None  # no batch of the other warehouse
    manifest = {"format_version": FORMAT_VERSION, "model": model}
    with (
        written_whole(Path(file)) as path,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(MANIFEST, json.dumps(manifest, default=str, indent=1))
        for column, member in BINARY_MEMBERS.items():
            if row[column]:
                archive.writestr(member, row[column])
    return card


def archived_model(task: Task, path: Path) -> Row:
    """Read an archive as columns of `models`, if the task defines its features as it does."""
    try:
        model = _read(path)
        scorer_from_bytes(model["scorer"], migrate_scorer)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError:
        raise InputError(f"{path.name} is not a whole archive from `export-model`.") from None
    then = model["definitions"]
    now = task.definitions(name for name in then if name in task.stored_columns)
    if changed := [name for name in then if comparable(now.get(name)) != comparable(then[name])]:
        raise InputError(
            f"The model learned from another definition of {listed(changed, 3)} than this task "
            f'has. The task that it was trained with is under "task" in the archive\'s {MANIFEST}.'
        )
    model["fitting"] = (model["fitting"] or {}) | {"imported_from": str(path.resolve())}
    return model


def _read(path: Path) -> Row:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(f"{path.name} unpacks to over {MOST_BYTES // 2**20} MiB, the limit.")
        manifest = json.loads(archive.read(MANIFEST))
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path.name} has format version {version}. Upgrade Nightscore.")
        model = {name: manifest["model"][name] for name in CARRIED}
        for column, member in BINARY_MEMBERS.items():
            model[column] = archive.read(member) if member in archive.namelist() else None
    model["trained_at"] = datetime.fromisoformat(model["trained_at"])
    model["night"] = date.fromisoformat(model["night"]) if model["night"] else None
    return model
