"""Defines a whole task, and what follows from its settings: stored columns, features, lineage."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from ...udfs.names import snake_case, spelled_out
from .columns import Column, Label, Source, SpecialColumn, is_catalog_name, names_in
from .history import ABOUT, History, HistoryColumn, Measure, Queue, TimeUnit
from .limits import Audit, Gates, Monitor, Retention, Retrain
from .policy import Decision, PointScale, ReasonSettings
from .recipe import (
    Features,
    Imbalance,
    Mitigation,
    ModelChoice,
    Preparation,
    Training,
    Tuning,
)
from .section import Name, Names, OneOrMany, Section, ShareOrAll

TASK_NAME = r"^[^\W_]\w*$"
KEY = "the key"  # a pseudo-column, for which `definitions` gives the record key
ROW_KEY = ("source_file", "source_row")
# Spark's own catalog forgets its tables when the command ends.
METASTORE = {"spark.sql.catalogImplementation": "hive"}
FEATURE_TYPES = ("number", "integer", "code", "category", "boolean")


def _defaults(section: type[Section]) -> Any:
    return section.model_validate({})


class Task(Section):
    """A validated task file. The docstrings under its fields generate docs/task-file.md."""

    name: Annotated[str, Field(pattern=TASK_NAME)]
    """The task's folder in the warehouse. It is the file's name unless given."""
    kind: Literal["fraud", "default", "denial", "churn"] = "default"
    """`fraud`, `default`, `denial` or `churn`. With `denial` the label is a decision, so it is
    [judged](fairness.md) too."""
    source: Source = _defaults(Source)
    """See [below](#source)."""
    columns: dict[Name, Column] = Field(min_length=1)
    """See [below](#columns)."""
    label: Label = Label.model_validate("label")
    """The outcome's column, by default `label`, or the mapping [below](#label)."""
    key: Names = ()
    """The columns that identify a row within a batch. Without any, it is file and row."""
    entity: Names = ()
    """What owns many rows, such as a card. A random split keeps the first one named on one side."""
    time: Name | None = None
    """A date, timestamp or number. The model is then tested on the latest rows."""
    time_unit: TimeUnit = "seconds"
    """Where `time` is a number: `milliseconds`, `seconds`, `minutes`, `hours`, `days` or
    `months`."""
    amount: Name | None = None
    """What is at stake. `scores` then has `expected_loss`."""
    loss_given_default: Annotated[ShareOrAll | Name, Field(union_mode="left_to_right")] = 1.0
    """The share of the amount that is lost: a number, or a column of shares."""
    protected: dict[Name, str | None] = {}
    """The columns to audit by, each with its reference group. With none given, it is the batch's
    largest."""
    history: dict[Name, History] = {}
    """See [below](#history)."""
    features: Features = _defaults(Features)
    """See [below](#features)."""
    train: Training = _defaults(Training)
    """See [below](#train)."""
    prepare: Preparation = _defaults(Preparation)
    """See [below](#prepare)."""
    imbalance: Imbalance = _defaults(Imbalance)
    """See [below](#imbalance)."""
    model: ModelChoice = _defaults(ModelChoice)
    """See [below](#model)."""
    tune: Tuning = _defaults(Tuning)
    """See [below](#tune)."""
    decision: Decision = _defaults(Decision)
    """See [below](#decision)."""
    mitigation: Mitigation = _defaults(Mitigation)
    """See [below](#mitigation)."""
    reasons: ReasonSettings = _defaults(ReasonSettings)
    """See [below](#reasons)."""
    shadow: Annotated[tuple[Annotated[int, Field(ge=1)], ...], OneOrMany] = ()
    """Model versions that are also scored each night, [in the shadow](decisions.md#shadows)."""
    audit: Audit = _defaults(Audit)
    """See [below](#audit)."""
    queue: Queue = _defaults(Queue)
    """See [below](#queue)."""
    monitor: Monitor = _defaults(Monitor)
    """See [below](#monitor)."""
    retrain: Retrain = _defaults(Retrain)
    """See [below](#retrain)."""
    retention: Retention = _defaults(Retention)
    """See [below](#retention)."""
    gates: Gates = _defaults(Gates)
    """See [below](#gates)."""
    report: bool = True
    """Whether `nightly` writes [the report](report.md)."""
    study: str = "models"
    """The [study](studies.md) that `compare` runs unless given another."""
    spark: dict[str, str] = {}
    """Settings for a session that Nightscore starts, over [its
    defaults](../conf/spark-defaults.conf), such as `spark.driver.memory: 8g`."""

    @cached_property
    def stored_columns(self) -> dict[str, Column]:
        """Return the declared columns, their special codes and bands, and the history features."""
        stored: dict[str, Column] = {}
        for name, column in self.columns.items():
            stored[name] = column
            if column.special:
                about = f"The special code that {name} had in place of a number."
                codes = {"type": "category", "of": name, "about": about}
                stored[f"{name}_special"] = SpecialColumn.model_validate(codes)
            if column.bands:
                stored[f"{name}_band"] = column.band_column(name)
        return {**stored, **self.history_columns}

    @cached_property
    def history_columns(self) -> dict[str, HistoryColumn]:
        return {
            measure.column_name(entity): self._history_column(entity, measure)
            for entity, history in self.history.items()
            for measure in history.measures(self.amount)
        }

    def _history_column(self, entity: str, measure: Measure) -> HistoryColumn:
        settings: dict[str, Any] = {}
        if self.time_unit != "seconds":
            settings["time_unit"] = self.time_unit
        if measure.name == "adverse_rate":
            settings |= self.label.model_dump(include={"known_after_days", "adverse_only"})
            settings |= self.label.meaning()
        fields = {
            "measure": measure.name,
            "entity": entity,
            "of": measure.of,
            "window": measure.window,
        }
        about = ABOUT[measure.name].format(
            **fields, pair=f" with this {measure.of}" if measure.of else ""
        )
        return HistoryColumn.model_validate(
            {**fields, "time": self.time or "", "settings": settings, "about": about}
        )

    @property
    def session_settings(self) -> dict[str, str]:
        """Return `spark`, with the metastore turned on where the task names a table in it."""
        needs_catalog = any(
            section.query or is_catalog_name(section.table or "")
            for section in (self.source, self.label)
        )
        return (METASTORE if needs_catalog else {}) | self.spark

    @property
    def has_audit(self) -> bool:
        return bool(self.protected or self.audit.estimate_race)

    @property
    def has_adverse_rates(self) -> bool:
        return any(history.adverse_rate for history in self.history.values())

    @property
    def max_flag_ratio(self) -> float:
        return self.audit.max_flag_ratio or (1.25 if self.kind == "fraud" else 1.5)

    @property
    def tokens(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.token]

    @property
    def queued_entity(self) -> str | None:
        return self.queue.entity or next(iter(self.entity), None)

    @property
    def has_nightly_queue(self) -> bool:
        return "queue" in self.model_fields_set or (self.kind == "fraud" and bool(self.entity))

    @property
    def comments(self) -> dict[str, str]:
        return {name: column.comment(name) for name, column in self.stored_columns.items()}

    @property
    def record_key(self) -> tuple[str, ...]:
        """Return the columns that, with `batch_date`, identify a record."""
        return self.key or ROW_KEY

    @property
    def calendar_time(self) -> str | None:
        """Return the time column if it is a date or a timestamp, and None otherwise."""
        if self.time and self.stored_columns[self.time].type in ("date", "timestamp"):
            return self.time
        return None

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """Return `features.include`, or else every eligible column, less `features.exclude`."""
        left_out = {*self.key, *self.entity, self.time, *self.features.exclude}
        left_out |= {
            f"{name}_special"
            for name in left_out
            if name in self.columns and self.columns[name].special
        }
        left_out |= {f"{name}_band" for name, column in self.columns.items() if column.bands}
        eligible = [
            name
            for name, column in self.stored_columns.items()
            if column.type in FEATURE_TYPES and name not in left_out and not self.objection(name)
        ]
        return tuple(
            name for name in self.features.include or eligible if name not in self.features.exclude
        )

    @property
    def derived_label(self) -> str | None:
        """Return the column that the label names, if that is a derived one."""
        name = spelled_out(self.label.column)
        return name if name in self.columns and self.columns[name].sql else None

    @cached_property
    def label_sources(self) -> set[str]:
        """Return the input columns that a derived label is computed from."""
        lineage = self._lineage(self.derived_label) if self.derived_label else ()
        return {name for name in lineage if not self.stored_columns[name].sql}

    @cached_property
    def columns_with_roles(self) -> set[str]:
        named = (
            self.time,
            self.queue.entity,
            *self.key,
            *self.entity,
            *self.exposure[0],
            *self.protected,
        )
        return {name for name in named if name}

    @cached_property
    def identifying_columns(self) -> set[str]:
        return {*self.record_key, *self.entity, *self.history, *filter(None, [self.queue.entity])}

    @cached_property
    def protected_columns(self) -> set[str]:
        """The protected attributes, their sources, and all that is made from either."""
        return {name for name in self.stored_columns if self._origins(name) & self._protected}

    @cached_property
    def personal_columns(self) -> set[str]:
        return self.identifying_columns | self.protected_columns

    @cached_property
    def columns_in_use(self) -> set[str]:
        """Return the columns that have a role, or that another column is derived from."""
        return self.columns_with_roles.union(
            *(column.uses for column in self.stored_columns.values())
        )

    @property
    def exposure(self) -> tuple[tuple[str, ...], float]:
        """Return the columns and the constant share whose product an adverse outcome loses."""
        amount = (self.amount,) if self.amount else ()
        if isinstance(self.loss_given_default, str):
            return (*amount, self.loss_given_default), 1
        return amount, self.loss_given_default

    @cached_property
    def rule_columns(self) -> list[str]:
        used = set().union(*(rule.uses for rule in self.decision.rules))
        return [name for name in self.stored_columns if name in used]

    @cached_property
    def event_columns(self) -> list[str]:
        """List the columns from which a label by `label.event` is worked out."""
        used = {*names_in(self.label.event or ""), *self.entity[:1], self.time}
        return [name for name in self.stored_columns if name in used and self.label.event]

    @property
    def protected_features(self) -> list[str]:
        """List the protected columns that a decision rests on, through the model or a rule."""
        used = dict.fromkeys([*self.feature_names, *self.rule_columns])
        return [name for name in used if name in self.protected_columns]

    @property
    def mitigated_attribute(self) -> str | None:
        return self.mitigation.attribute or next(iter(self.protected), None)

    @property
    def scale(self) -> PointScale | None:
        """A scorecard always has points."""
        usual = _defaults(PointScale) if self.model.name == "scorecard" else None
        return self.decision.scale or usual

    @property
    def score_columns(self) -> list[str]:
        """Name the columns of `scores` that only some tasks fill, where this one does."""
        settings = {
            "rule": self.decision.rules,
            "points": self.scale,
            "grade": self.decision.grades,
        }
        return [name for name, setting in settings.items() if setting]

    def with_params(self, settings: dict[str, Any]) -> Task:
        params = self.model.params.model_copy(update=settings)
        return self.model_copy(update={"model": self.model.model_copy(update={"params": params})})

    @property
    def tuned_choices(self) -> dict[str, list[Any]]:
        """Return `tune.params`, with each value validated as a setting of the model."""
        settings = type(self.model.params)
        return {
            name: [getattr(settings.model_validate({name: value}), name) for value in values]
            for name, values in self.tune.params.items()
        }

    def is_made_from(self, name: str, attribute: str) -> bool:
        """Return whether a column is, or shares a source with, this protected attribute."""
        origins = self._origins(name) & self._protected if name in self.stored_columns else set()
        return bool(origins & self._origins(attribute))

    def group_column(self, attribute: str) -> str:
        return f"{attribute}_band" if self.stored_columns[attribute].bands else attribute

    def definitions(self, names: Iterable[str]) -> dict[str, Any]:
        """Return the settings that define each column, and each column that it is derived from."""

        def meaning(name: str) -> Any:
            if name == KEY:
                return list(self.record_key)
            if name == "label":
                derived = {"made": meaning(self.derived_label)} if self.derived_label else {}
                return self.label.meaning() | derived
            return {
                source: self.stored_columns[source].meaning(source)
                for source in sorted(self._lineage(name))
            }

        # A label from an event is worked out when it is asked for, from the event's columns.
        return {name: meaning(name) for name in names if name != "label" or not self.label.event}

    def _lineage(self, name: str) -> set[str]:
        """Return a column and every column that it is derived from, directly or not."""
        lineage, unvisited = set(), {name}
        while unvisited:
            lineage |= unvisited
            used = set().union(*(self.stored_columns[column].uses for column in unvisited))
            unvisited = {other for other in used - lineage if other in self.stored_columns}
        return lineage

    def _origins(self, name: str) -> set[str]:
        """Return a column's lineage, with the names that those columns have in the file."""
        lineage = self._lineage(name)
        spellings = (source for column in lineage for source in self.stored_columns[column].from_)
        return lineage | {snake_case(source) for source in spellings}

    @cached_property
    def _protected(self) -> set[str]:
        """Return the protected columns and their sources, except the time that dates an age."""
        names = {*self.protected, *self.audit.estimated_from}
        origins = set().union(*map(self._origins, names))
        return origins - (self._origins(self.time) if self.time else set()) | names

    def _headers(self, name: str) -> set[str]:
        """Return the headers of the input file that a column's values come from."""
        input_columns = (
            column for column in self._lineage(name) if not self.stored_columns[column].sql
        )
        return {
            spelled_out(header)
            for column in input_columns
            for header in self.stored_columns[column].from_ or (column,)
        }

    @cached_property
    def _label_headers(self) -> set[str]:
        """Return the headers that the label comes from, except the time that starts a delay."""
        sources = set().union(*map(self._headers, self.label_sources - {self.time}))
        return sources | {spelled_out(self.label.column)}

    def objection(self, name: str) -> str | None:
        """Return why a column cannot be a feature, or None if it can."""
        type = self.stored_columns[name].type
        unfit = f"it is {type}; make it a category, or derive a number"
        return self.objection_to_deciding(name) or (None if type in FEATURE_TYPES else unfit)

    def objection_to_deciding(self, name: str) -> str | None:
        """Return why no decision may rest on a column, or None if one may."""
        origins = self._origins(name)
        headers = {header.replace("_", "") for header in self._headers(name)}
        label_headers = {header.replace("_", "") for header in self._label_headers}
        if headers & label_headers or spelled_out(self.label.column) in self._lineage(name):
            return "it is made from the label, or the label from it"
        allowed = set().union(*(self._origins(name) for name in self.features.allow_protected))
        if origins & self._protected - allowed:
            return "it is protected, or made from a protected column (see features.allow_protected)"
        return None
