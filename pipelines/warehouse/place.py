"""A folder or file of the warehouse, local or on S3, in the form that each library wants."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from pyarrow import fs

from ...udfs.reading.source import Location
from ..errors import InputError

S3 = "s3://"
Warehouse = str | Path | None


@dataclass(frozen=True)
class Place:
    address: str  # an absolute path, or s3://bucket/key

    def __truediv__(self, name: str) -> Place:
        return Place(f"{self.address.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.address

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def parent(self) -> Place:
        return Place(self.address.rpartition("/")[0])

    @property
    def is_local(self) -> bool:
        return not self.address.startswith(S3)

    @property
    def uri(self) -> str:
        return Path(self.address).as_uri() if self.is_local else self.address

    @property
    def for_spark(self) -> str:
        return re.sub(r"^s3:", "s3a:", self.address)

    @property
    def literal(self) -> str:
        """For Spark's file readers, which take some characters as wildcards."""
        return re.sub(r"[\\{}\[\]*?]", r"\\\g<0>", self.for_spark)

    @property
    def location(self) -> Location:
        path = self.address.removeprefix(S3)
        store = (
            fs.LocalFileSystem() if self.is_local else _bucket(path.split("/")[0], s3_endpoint())
        )
        return Location(store, path)

    @property
    def options(self) -> dict[str, str]:
        """For delta-rs, which reads the rest from the environment."""
        return (
            {"allow_http": "true"}
            if not self.is_local and s3_endpoint().startswith("http:")
            else {}
        )

    def listing(self, recursive: bool = False) -> list[fs.FileInfo]:
        own = self.location
        selector = fs.FileSelector(own.path, allow_not_found=True, recursive=recursive)
        return sorted(own.filesystem.get_file_info(selector), key=lambda file: file.path)

    def make_folder(self) -> None:
        if self.is_local:
            Path(self.address).mkdir(parents=True, exist_ok=True)

    def remove_folder(self) -> None:
        with suppress(FileNotFoundError):
            self.location.filesystem.delete_dir(self.location.path)

    def remove_file(self) -> None:
        with suppress(FileNotFoundError):
            self.location.filesystem.delete_file(self.location.path)


def s3_endpoint() -> str:
    return os.environ.get("AWS_ENDPOINT_URL", "")


@cache
def _bucket(name: str, endpoint: str) -> fs.FileSystem:
    """Finding a bucket's region takes a request, so it is done once for each endpoint."""
    return fs.FileSystem.from_uri(S3 + name)[0]


def local_path(path: str) -> str:
    """The path that a `file:` URI stands for. Anything else stays as it is."""
    return (
        unquote(re.sub(r"^file:(//(localhost)?)?", "", path)) if path.startswith("file:") else path
    )


def warehouse_root(warehouse: Warehouse) -> Place:
    given = local_path(str(warehouse or os.environ.get("NIGHTSCORE_WAREHOUSE") or "warehouse"))
    if "://" in given:
        if not (found := re.fullmatch(r"s3a?://([\w.-]+(/[\w.=-]+)*)/?", given, re.ASCII)):
            raise InputError(
                "The warehouse must be a folder, or s3://bucket/prefix with only letters, digits "
                "and ._=- in its names. Give credentials in the environment."
            )
        return Place(S3 + found[1])
    root = Path(given).expanduser().resolve()
    if root.is_file():
        raise InputError(f"{root} is a file, but the warehouse must be a folder.")
    if set("[]|") & set(str(root)):  # delta-rs panics on these
        raise InputError(f"{root}: the warehouse's path cannot have [, ] or | in it.")
    return Place(str(root))
