"""Renders a template, and puts the page where it belongs."""

import math
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...udfs.location import Location
from ..errors import InputError
from ..queue.wording import reason_text
from ..warehouse.store import Store


def figure(value: float | None) -> str:
    """Three digits that count, or all of a large number's."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if abs(value) >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.{min(6, 2 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{figure(100 * share)}%"


def ticked(label: str) -> str:
    """An axis needs no trailing zeros."""
    return re.sub(r"(\.\d*[1-9])0+(?=%?$)", r"\1", label)


def words(name: str) -> str:
    return {"roc_auc": "ROC AUC", "f1": "F1", "ks": "KS"}.get(name, name.replace("_", " "))


def rendered(template: str, **facts: Any) -> str:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {own.__name__: own for own in (figure, percent, ticked, words)} | {
        "reason": reason_text
    }
    return pages.get_template(template).render(facts)


def save(page: str, store: Store, name: str, output: str | Path | None = None) -> str:
    """Beside the warehouse's tasks, unless a file is named. Returns where it is."""
    usual = store.folder.parent / "_reports" / store.folder.name / f"{name}.html"
    location = Location.local(str(Path(output).absolute())) if output else usual
    try:
        location.parent.make_folder()
        with location.filesystem.open_output_stream(location.path, None) as stream:
            stream.write(page.encode())
    except OSError as error:
        raise InputError(f"{location} cannot be written: {error}") from None
    return str(location)
