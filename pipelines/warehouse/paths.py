"""Where a warehouse is, local or on S3, in the form that each library wants."""

import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from pyarrow import fs

from ...udfs.location import Location
from ..errors import InputError

Warehouse = str | Path | None


def warehouse_root(warehouse: Warehouse) -> Location:
    given = local_path(str(warehouse or os.environ.get("NIGHTSCORE_WAREHOUSE") or "warehouse"))
    if "://" in given:
        if not (address := re.fullmatch(r"s3a?://(([\w.-]+)(/[\w.=-]+)*)/?", given, re.ASCII)):
            raise InputError(
                "The warehouse must be a folder, or s3://bucket/prefix with only letters, digits "
                "and ._=- in its names. Give credentials in the environment."
            )
        return Location(_bucket(address[2], s3_endpoint()), address[1])
    root = Path(given).expanduser().resolve()
    if root.is_file():
        raise InputError(f"{root} is a file, but the warehouse must be a folder.")
    if set("[]|") & set(str(root)):  # delta-rs panics on these
        raise InputError(f"{root}: the warehouse's path cannot have [, ] or | in it.")
    return Location.local(root)


def reports_folder(task_folder: Location) -> Location:
    return task_folder.parent / "_reports" / task_folder.name


def local_path(path: str) -> str:
    """Return the path that a `file:` URI stands for. Anything else stays as it is."""
    if path.startswith("file:"):
        return unquote(re.sub(r"^file:(//(localhost)?)?", "", path))
    return path


def spark_path(location: Location) -> str:
    return re.sub(r"^s3:", "s3a:", str(location))


def storage_options(location: Location) -> dict[str, str]:
    """Return the options for delta-rs and obstore, which read the rest from the environment."""
    is_http = not location.is_local and s3_endpoint().startswith("http:")
    return {"allow_http": "true"} if is_http else {}


def s3_endpoint() -> str:
    return os.environ.get("AWS_ENDPOINT_URL", "")


@cache
def _bucket(name: str, endpoint: str) -> fs.FileSystem:
    """Finding a bucket's region takes a request, so it is done once for each endpoint."""
    return fs.FileSystem.from_uri(f"s3://{name}")[0]
