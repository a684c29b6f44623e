"""Reads a study file: the recipes to try on a task, and the protocol that they share."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ...udfs.names import snake_case
from ..errors import InputError
from ..task import Task
from ..task.load import CONF, find_file, read_settings, validated, with_settings
from ..task.recipe import RECIPE, QualityMetric
from ..task.section import Section, Texts

MOST_RECIPES = 1000
Settings = Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})]
Axes = Annotated[
    list[Annotated[dict[str, Settings], Field(min_length=1)]],
    BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
]


class Study(Section):
    """docs/studies.md explains each setting."""

    name: str
    recipes: Axes = Field(min_length=1)
    set: Settings = {}
    folds: int = Field(5, ge=1, le=20)
    rank_by: QualityMetric | Literal["responsibility_score"] = "roc_auc"
    show: Texts = ("roc_auc", "average_precision", "f1")
    approve_everyone: bool = False
    alternatives: bool = False
    drop_proxies: int = Field(0, ge=0)


@dataclass(frozen=True)
class Recipe:
    name: str
    task: Task | None  # None for approving everyone


def load_study(name: str | Path) -> Study:
    """Load the study at a path, or a shipped one by name."""
    path = find_file(str(name), CONF / "studies", "study")
    settings = read_settings(path)
    if parent := settings.pop("extends", None):
        beside = path.with_name(Path(str(parent)).name).with_suffix(".yaml")
        inherited = find_file(
            str(beside if beside.is_file() else parent), CONF / "studies", "study"
        )
        settings = read_settings(inherited) | settings
    return validated(Study, {**settings, "name": snake_case(path.stem)}, path.name)


def recipes_of(study: Study, shared: Task) -> list[Recipe]:
    """Return a recipe for each combination of one choice per axis.

    All of them are validated here, before any is fitted.
    """
    recipes = []
    for choices in product(*(axis.items() for axis in study.recipes)):
        name = ", ".join(name for name, _ in choices)
        settings = [pair for _, choice in choices for pair in choice.items()]
        for key, _ in settings:
            if key.split(".")[0] not in (*RECIPE, "decision") or key.startswith("decision.rules"):
                raise InputError(
                    f'{study.name}, "{name}": {key} would change the rows that all recipes '
                    "share. Put it under the study's `set`."
                )
        recipes.append(Recipe(name, with_settings(shared, settings, f'{study.name}, "{name}"')))
        if len(recipes) > MOST_RECIPES:
            raise InputError(f"{study.name} has over {MOST_RECIPES:,} recipes. Split it.")
    needs_groups = study.alternatives or study.drop_proxies or "responsibility" in study.rank_by
    if needs_groups and not shared.protected:
        raise InputError(f"{study.name} compares groups, so the task needs a protected column.")
    if study.approve_everyone:
        recipes.append(Recipe("approve everyone", None))
    return recipes
