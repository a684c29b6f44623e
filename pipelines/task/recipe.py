"""The part of a task that says how its model is trained."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..errors import nearest
from .choices import MITIGATIONS, MODELS, Choice
from .section import Directions, Name, Names, OneOrMany, Section, Share, ShareOrAll, Texts

QualityMetric = Literal[
    "roc_auc", "average_precision", "ks", "f1", "accuracy", "brier", "total_cost"
]
LOWER_IS_BETTER = ("brier", "total_cost")
# The parts of a task that only training applies.
RECIPE = ("features", "prepare", "imbalance", "model", "tune", "mitigation")


class Features(Section):
    include: Names = ()
    """Only these."""
    exclude: Names = ()
    """Not these."""
    allow_protected: Names = ()
    """Protected columns that may be features after all. The model is then marked wherever it is
    listed."""
    allow_leak: Names = ()
    """Features that the [leak guard](models.md#the-leak-guard) should let through."""
    monotone: Directions = {}
    """Which way risk moves with a feature, as in `{income: falling, debt: rising}`. XGBoost and
    the scorecard are held to it."""

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"include": value}


class Training(Section):
    where: str | None = None
    """A Spark SQL condition on `records`. It narrows what is trained on, never what is stored or
    scored."""
    window: int | None = Field(None, ge=1)
    """Train on only so many batches: the latest that have labels."""
    max_rows: int = Field(500_000, ge=100)
    """The cap on the sample."""
    validation: Share = 0.16
    """The share of the labelled records to validate on."""
    test: Share = 0.2
    """The share to test on."""
    gap_days: float = Field(0, ge=0)
    """Days left unused before the test rows, in a split by time."""
    seed: int = Field(0, ge=0, lt=2**31)
    """For sampling, splitting and fitting, which each derive their own from it."""

    @model_validator(mode="after")
    def _leaves_rows_to_fit(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave no rows to fit on")
        return self


class Preparation(Section):
    """The preprocessing steps, listed in the order in which they apply."""

    pool_above: int | None = Field(None, ge=1)
    """A column with more categories than this becomes one flag: its commonest tenth of values
    against the rest."""
    log: Names = ()
    """Columns to replace by `log10(x + 0.00001)`. A negative value counts as 0."""
    impute: Literal["mean", "median", "regression", "neural", "auto"] | None = None
    """`median` unless given; `mean`; `regression` on the ten most correlated numbers; or `neural`,
    one network over all numbers. The last two apply where they reach an R² of 0.5, and leave the
    rest to the median. `auto` tries both, and then takes the mean where the skew is under 1."""
    scale: Annotated[tuple[Literal["standard", "min_max", "unit_length"], ...], OneOrMany] = ()
    """`standard`, `min_max` or `unit_length` (of each row), or several in turn. PCA, logistic
    regression, SVM and networks get `standard` unless given another."""
    max_correlation: ShareOrAll | None = None
    """Drops the later of two columns with at least this Pearson correlation."""
    select: Literal["filter", "wrapper", "lasso"] | None = None
    """Keeps some columns, by `filter` (correlation with the label), `wrapper` (recursive
    elimination) or `lasso`."""
    keep: int | None = Field(None, ge=1)
    """How many: 20 unless given."""
    components: int | None = Field(None, ge=1)
    """The number of principal components."""

    @model_validator(mode="after")
    def _keeps_by_some_method(self) -> Self:
        if self.keep and not self.select:
            raise ValueError("keep needs select: filter, wrapper or lasso")
        return self


class NamedSection(Section):
    """A section that picks a method, and may be given as the method's name alone."""

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"name": value}


class Imbalance(NamedSection):
    name: Literal[
        "none",
        "class_weight",
        "random_over",
        "random_under",
        "smote",
        "cluster_centroids",
        "near_miss",
    ] = "none"
    """`class_weight`, `random_over`, `random_under`, `smote`, `cluster_centroids` or
    `near_miss`."""
    ratio: ShareOrAll = 1
    """The rare class's size afterwards, as a share of the other's."""
    neighbours: int = Field(5, ge=1)
    """For SMOTE and NearMiss."""
    version: int = Field(1, ge=1, le=3)
    """NearMiss 1, 2 or 3."""


class MethodChoice(NamedSection):
    """A method's name, with `params` that are validated by that method's settings class."""

    choices: ClassVar[Mapping[str, Choice]]
    name: str
    """The method."""
    params: Any = Field(None, validate_default=True)
    """Its own settings."""

    @field_validator("name")
    @classmethod
    def _is_a_method(cls, name: str) -> str:
        if name not in cls.choices:
            raise ValueError(f'"{name}" is not a choice. {nearest(name, cls.choices)}')
        return name

    @field_validator("params")
    @classmethod
    def _validate_params(cls, params: Any, info: ValidationInfo) -> Any:
        name = info.data.get("name")
        if not name:  # the name failed its own validation
            return None
        return cls.choices[name].params.model_validate(params or {})

    @property
    def fit(self) -> Callable[..., Any]:
        return self.choices[self.name].fit


class ModelChoice(MethodChoice):
    choices = MODELS
    name: str = "xgboost"


class Mitigation(MethodChoice):
    choices = MITIGATIONS
    name: str = "none"
    attribute: Name | None = None
    """What it evens out, by default the first protected column. A model's own fairness metrics are
    of this too."""
    groups: Texts = ()
    """The groups that it protects, taken as one side; by default all but the reference."""
    group_at_decision: bool = False
    """Allows a method that reads each person's group to decide."""


class Tuning(Section):
    params: dict[str, Annotated[list[Any], OneOrMany, Field(min_length=1)]] = {}
    """The model's settings to try, each with a list, as in `{max_depth: [2, 4], reg_lambda: [1,
    30]}`."""
    search: Literal["grid", "random"] = "grid"
    """`grid` tries every combination, and `random` some."""
    trials: int = Field(20, ge=1)
    """How many `random` tries."""
    folds: int = Field(3, ge=2, le=20)
    """With a split by time, each fold ends where the last one's test began."""
    metric: QualityMetric = "roc_auc"
    """Or `average_precision`, `ks`, `f1`, `accuracy`, `brier`, `total_cost`."""
    minutes: float = Field(10, gt=0)
    """No setting is begun after this. The summary says if any was left, since the model then
    depends on the machine's speed."""
