"""Expands the paths that a user gives into input files and Delta tables."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyarrow import fs, parquet

from ...udfs.errors import UnreadableFile
from ...udfs.location import CODECS, Location
from ...udfs.reading.source import Format
from ...udfs.reading.tables import OnDate
from ..errors import InputError, NoSuchInput, listed, nearest
from ..warehouse.paths import local_path

Kind = Format | Literal["workbook", "delta", "frame", "zip"]
KINDS: dict[str, Kind] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json_lines"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    ".zip": "zip",
}
DATE = re.compile(r"\{date(?::([^{}]+))?\}")
_WILDCARD = re.compile(r"[*?\[]")
_NOT_DATA = ("_", ".", "~$")  # markers, hidden files and Excel's locks


@dataclass(frozen=True)
class Input:
    path: str  # as a user would write it
    location: Location
    kind: Kind
    constants: dict[str, str | None] = field(default_factory=dict)  # from `name=value` folders
    partition: dict[str, str | None] = field(default_factory=dict)  # of a Delta table, if only one
    file_info: fs.FileInfo | None = field(default=None, compare=False)  # size and time when listed
    filesystem: fs.FileSystem | None = field(default=None, compare=False)
    setting: str | None = None  # that names it in the task, such as `source.table`
    on_date: OnDate | None = None  # if only one date's rows of a table are meant
    frame: Any = field(default=None, compare=False)  # Spark's DataFrame

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def is_known_by_rows(self) -> bool:
        """Tell whether its hash is that of its rows, as it has no bytes of its own."""
        return bool(self.setting) or self.kind == "frame"

    @property
    def has_changed(self) -> bool:
        if not (self.file_info and self.filesystem):
            return False
        now = self.filesystem.get_file_info(self.file_info.path)
        return (now.size, now.mtime_ns) != (self.file_info.size, self.file_info.mtime_ns)

    @property
    def table_path(self) -> str:
        return self.path.rsplit("/", len(self.partition))[0]

    def with_rows(self, rows: pa.Table) -> Input:
        """Return this input with its content replaced by the rows, as Parquet in memory."""
        content = pa.BufferOutputStream()
        parquet.write_table(rows, content)
        return replace(
            self, location=Location.in_memory(content.getvalue().to_pybytes()), kind="parquet"
        )


@contextmanager
def reading(input: Input) -> Iterator[None]:
    """Turn an `UnreadableFile` into an `InputError` that names the file."""
    try:
        yield
    except UnreadableFile as problem:
        raise InputError(f"{input.name} {problem}") from None


def dated(path: str | Path, day: date) -> str:
    """Fill in `{date}`, or a form such as `{date:%Y%m}`, with the batch's date."""
    return DATE.sub(lambda match: day.strftime(match[1] or "%Y-%m-%d"), str(path))


def find_inputs(paths: Iterable[str | Path], notes: list[str]) -> list[Input]:
    """Return each input once, in the order given. Files that are skipped are added to `notes`."""
    by_path: dict[str, Input] = {}
    for path in map(str, paths):
        try:
            inputs = [file for input in _inputs_at(path, notes) for file in _unzipped(input, notes)]
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{path} cannot be opened: {error}") from None
        if not inputs:
            raise InputError(f"{path} holds no table. Files end in {listed(KINDS, 20)} or .gz.")
        by_path |= {input.path: input for input in inputs}
    return list(by_path.values())


def beside(input: Input, pattern: str) -> list[Input]:
    """Return the files in an input's folder whose names match a pattern."""
    folder = input.path.removesuffix(input.name)
    neighbours = _listing(input.location.filesystem, str(PurePosixPath(input.location.path).parent))
    return [
        _file_input(folder + file.base_name, Location(input.location.filesystem, file.path))
        for file in neighbours
        if fnmatchcase(file.base_name, pattern)
    ]


def _inputs_at(path: str, notes: list[str]) -> Iterator[Input]:
    path = local_path(path)
    path = path.rstrip("/") if "://" in path else str(Path(path).expanduser().absolute())
    filesystem, inner = _filesystem(path)
    prefix = path.removesuffix(inner)
    info = filesystem.get_file_info(inner)
    matches = [info] if info.type != fs.FileType.NotFound else _matching(filesystem, inner)
    if not matches:
        parent, _, name = inner.rpartition("/")
        advice = nearest(name, [file.base_name for file in _listing(filesystem, parent)])
        raise NoSuchInput(f"{path}: no such file or folder. {advice}")
    for match in matches:
        if table := _in_delta_table(prefix, filesystem, match):
            yield table
        elif match.is_file:
            yield _file_input(prefix + match.path, Location(filesystem, match.path))
        else:
            yield from _in_folder(prefix, Location(filesystem, match.path), notes)


def _in_delta_table(prefix: str, filesystem: fs.FileSystem, info: fs.FileInfo) -> Input | None:
    """Return the input for a partition folder of a Delta table, or None for any other path.

    A partition's folder also holds deleted rows, so it is read through its table's log.
    """
    if info.is_file and kind_of(info.base_name) != "parquet":
        return None
    if not info.is_file and "=" not in info.base_name:
        return None
    table = info.path.rpartition("/")[0] if info.is_file else info.path
    folders = []
    while "=" in table.rpartition("/")[2] and not _is_delta(filesystem, table):
        table, _, name = table.rpartition("/")
        folders.insert(0, name)
    if not _is_delta(filesystem, table):
        return None
    if info.is_file:
        raise InputError(
            f"{prefix}{info.path} is one file of a Delta table, and may hold deleted rows. "
            f"Give the table, {prefix}{table}, or the folder of one partition."
        )
    partition = dict(map(_name_and_value, folders))
    return Input(prefix + info.path, Location(filesystem, table), "delta", partition=partition)


def _is_delta(filesystem: fs.FileSystem, folder: str) -> bool:
    return filesystem.get_file_info(f"{folder}/_delta_log").type == fs.FileType.Directory


def _name_and_value(folder: str) -> tuple[str, str | None]:
    name, value = map(unquote, folder.split("=", 1))
    return name, None if value == "__HIVE_DEFAULT_PARTITION__" else value


def _filesystem(path: str) -> tuple[fs.FileSystem, str]:
    """Return the file system that a path or URI is on, and the path within it."""
    if "://" not in path:
        return fs.LocalFileSystem(), path
    # Only the store's part is parsed, so that `?` stays a wildcard and `%` a character.
    store = "/".join(path.split("/")[:3])
    if urlsplit(store).password:
        raise InputError("Give a store's credentials in the environment, not in a URI.")
    filesystem, root = fs.FileSystem.from_uri(re.sub(r"^s3a:", "s3:", store))
    return filesystem, root.rstrip("/") + path.removeprefix(store)


def _listing(filesystem: fs.FileSystem, folder: str) -> list[fs.FileInfo]:
    if filesystem.get_file_info(folder or "/").type != fs.FileType.Directory:
        return []
    files = filesystem.get_file_info(fs.FileSelector(folder or "/"))
    return sorted((f for f in files if not f.base_name.startswith(_NOT_DATA)), key=lambda f: f.path)


def _matching(filesystem: fs.FileSystem, pattern: str) -> list[fs.FileInfo]:
    if not _WILDCARD.search(pattern):
        return []
    parent, _, name = pattern.rpartition("/")
    folders = [folder.path for folder in _matching(filesystem, parent)] or [parent]
    files = (file for folder in folders for file in _listing(filesystem, folder))
    return [file for file in files if fnmatchcase(file.base_name, name)]


def _in_folder(prefix: str, folder: Location, notes: list[str]) -> Iterator[Input]:
    filesystem = folder.filesystem
    if _is_delta(filesystem, folder.path):
        yield Input(prefix + folder.path, folder, "delta")
        return
    skipped = []
    for file in _listing(filesystem, folder.path):
        location = Location(filesystem, file.path)
        if file.is_file and kind_of(file.base_name):
            yield _file_input(prefix + file.path, location)
        elif not file.is_file and "=" in file.base_name:
            constant = dict([_name_and_value(file.base_name)])
            for input in _in_folder(prefix, location, notes):
                yield replace(input, constants=constant | input.constants)
        else:
            skipped.append(file.base_name)
    if skipped:
        notes.append(f"Not taken as tables in {prefix}{folder.path}: {listed(skipped)}.")


def _unzipped(input: Input, notes: list[str]) -> list[Input]:
    if input.kind != "zip":
        return [input]
    with reading(input), input.location.open() as stream, zipfile.ZipFile(stream) as archive:
        members = [PurePosixPath(m.filename) for m in archive.infolist() if not m.is_dir()]
    members = sorted(m for m in members if not any(p.startswith(_NOT_DATA) for p in m.parts))
    tables = [m for m in members if kind_of(m.name) not in (None, "zip") or len(members) == 1]
    if others := [member for member in members if member not in tables]:
        notes.append(f"Not taken as tables in {input.name}: {listed(others)}.")
    locations = [replace(input.location, member=str(member)) for member in tables]
    return [_file_input(f"{input.path}/{location.member}", location) for location in locations]


def _file_input(path: str, location: Location) -> Input:
    info = location.filesystem.get_file_info(location.path)
    kind = kind_of(path) or "delimited"
    return Input(path, location, kind, file_info=info, filesystem=location.filesystem)


def kind_of(name: str) -> Kind | None:
    path = PurePosixPath(name.lower())
    if path.suffix in CODECS:
        return KINDS.get(path.with_suffix("").suffix, "delimited")
    return KINDS.get(path.suffix)
