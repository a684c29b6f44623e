"""Renders a template, and puts the page where it belongs."""

import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...udfs.location import Location
from ..errors import InputError
from ..warehouse.paths import reports_folder
from ..warehouse.store import Store


def figure(value: float | None) -> str:
    """Format a number with three significant digits, or in full if it is large or whole."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if abs(value) >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.{min(6, 2 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{figure(100 * share)}%"


def money(amount: float | None) -> str:
    return "n/a" if amount is None else f"{amount:,.2f}"


def trim_zeros(label: str) -> str:
    """Drop the trailing zeros from an axis label."""
    return re.sub(r"(\.\d*[1-9])0+(?=%?$)", r"\1", label)


def tick(label: str) -> str:
    """Shorten an axis label such as 12,500,000 to 12.5M, so that it fits its margin."""
    if not re.fullmatch(r"-?\d{1,3}(,\d{3})+", label) or len(label) < len("100,000"):
        return trim_zeros(label)
    thousands = label.count(",")
    return f"{int(label.replace(',', '')) / 1000**thousands:g}{'kMBTQ'[thousands - 1]}"


def words(name: str) -> str:
    return {"roc_auc": "ROC AUC", "f1": "F1", "ks": "KS"}.get(name, name.replace("_", " "))


def render(template: str, links: Mapping[str, str] = {}, **context: Any) -> str:
    """`links` are the pages that its navigation leads to, by their titles."""
    return _environment().get_template(template).render(context, links=links)


@cache
def _environment() -> Environment:
    """It keeps the compiled templates, which a backfill would compile again each night."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "percent": percent,
        "money": money,
        "trim_zeros": trim_zeros,
        "tick": tick,
        "words": words,
    }
    return environment


def save(page: str, store: Store, name: str, output: str | Path | None = None) -> str:
    """Write the page to `output`, or else under the warehouse's `_reports`, and return its path."""
    default = reports_folder(store.folder) / f"{name}.html"
    return write(page, Location.local(str(Path(output).absolute())) if output else default)


def write(page: str, location: Location) -> str:
    try:
        location.parent.make_folder()
        with location.filesystem.open_output_stream(location.path, None) as stream:
            stream.write(page.encode())
    except OSError as error:
        raise InputError(f"{location} cannot be written: {error}") from None
    return str(location)
