"""The table `erasures`: the people whose rows must not come back, known only by keyed hashes."""

import json
import secrets
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

import pyarrow as pa

from ...udfs.cleaning.erased import Erased
from ..errors import InputError
from ..task import Task
from ..warehouse.store import Row, Store, quoted
from ..warehouse.tables import ERASURES
from .tokens import require_same_key, token_key

SECRET_FILE = "_erasure.key"


def erased_people(store: Store, among: Collection[str]) -> tuple[Erased, ...]:
    """Return those who were named by columns that are among these."""
    alike: dict[tuple[str, str], list[Row]] = {}
    for row in store.rows(ERASURES):
        if set(json.loads(row["column_names"])) <= set(among):
            alike.setdefault((row["column_names"], row["keyed_by"]), []).append(row)
    return tuple(
        Erased(
            tuple(json.loads(columns)),
            _secret(store, keyed_by),
            frozenset(row["keyed_hash"] for row in rows),
            frozenset(row["bucket"] for row in rows),
        )
        for (columns, keyed_by), rows in alike.items()
    )


def erasure_of(store: Store, task: Task, person: Mapping[str, pa.Array]) -> Row:
    """Make the row for a person, who is given as one row of cleaned values."""
    keyed_by = "tokens" if task.tokens else "warehouse"
    if keyed_by == "warehouse" and not store.rows(ERASURES, "keyed_by = 'warehouse'"):
        with (store.folder / SECRET_FILE).create() as file:
            file.write(secrets.token_bytes(32))
    people = Erased(tuple(sorted(person)), _secret(store, keyed_by))
    names = people.names(person)
    return {
        "column_names": json.dumps(people.columns),
        "keyed_hash": people.keyed_hash(names[0].as_py()),
        "bucket": int(people.bucket(names)[0]),
        "keyed_by": keyed_by,
    }


def is_unfinished(store: Store, erasure: Row) -> bool:
    return bool(store.rows(ERASURES, f"{_is_same(erasure)} AND erased_at IS NULL"))


def note_erasure(store: Store, erasure: Row, run_id: str, is_finished: bool) -> None:
    row = erasure | {"run_id": run_id, "erased_at": datetime.now(UTC) if is_finished else None}
    store.write(ERASURES, [row], replacing=_is_same(erasure))


def _is_same(erasure: Row) -> str:
    return " AND ".join(f"{n} = {quoted(erasure[n])}" for n in ("column_names", "keyed_hash"))


def _secret(store: Store, keyed_by: str) -> bytes:
    if keyed_by == "tokens":
        require_same_key(store)
        return token_key()
    file = store.folder / SECRET_FILE
    if not file.size:
        raise InputError(
            f"{file} is missing, so the rows of erased people would be stored again. Restore it."
        )
    with file.open() as stream:
        return stream.read()
