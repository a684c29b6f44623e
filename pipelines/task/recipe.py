"""The part of a task that says how its model is trained and how it decides."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..errors import nearest
from .mitigation_params import MITIGATION_PARAMS
from .model_params import MODEL_PARAMS
from .section import Name, Names, OneOrMany, Section, Share, ShareOrAll, Texts

QualityMetric = Literal[
    "roc_auc", "average_precision", "ks", "f1", "accuracy", "brier", "total_cost"
]
LOWER_IS_BETTER = ("brier", "total_cost")
# The parts of a task that only training applies.
RECIPE = ("features", "prepare", "imbalance", "model", "tune", "decision", "mitigation")


class Features(Section):
    include: Names = ()
    exclude: Names = ()
    allow_protected: Names = ()
    allow_leak: Names = ()

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"include": value}


class Training(Section):
    where: str | None = None
    window: int | None = Field(None, ge=1)
    max_rows: int = Field(500_000, ge=100)
    validation: Share = 0.16
    test: Share = 0.2
    gap_days: float = Field(0, ge=0)
    seed: int = Field(0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _leaves_rows_to_fit(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave no rows to fit on")
        return self


class Preparation(Section):
    """In the order that they apply."""

    pool_above: int | None = Field(None, ge=1)
    log: Names = ()
    impute: Literal["mean", "median", "regression", "neural", "auto"] | None = None
    scale: Annotated[tuple[Literal["standard", "min_max", "unit_length"], ...], OneOrMany] = ()
    max_correlation: ShareOrAll | None = None
    select: Literal["filter", "wrapper", "lasso"] | None = None
    keep: int | None = Field(None, ge=1)
    components: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _keeps_by_some_method(self) -> Self:
        if self.keep and not self.select:
            raise ValueError("keep needs select: filter, wrapper or lasso")
        return self


class NamedSection(Section):
    """A choice among methods, for which the name alone will do."""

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
    ratio: ShareOrAll = 1
    neighbours: int = Field(5, ge=1)
    version: int = Field(1, ge=1, le=3)


class MethodChoice(NamedSection):
    """A method, and `params` of that method's own class."""

    choices: ClassVar[Mapping[str, type[Section]]]
    name: str
    params: Any = Field(None, validate_default=True)

    @field_validator("name")
    @classmethod
    def _is_a_method(cls, name: str) -> str:
        if name not in cls.choices:
            raise ValueError(f'"{name}" is not a choice. {nearest(name, cls.choices)}')
        return name

    @field_validator("params")
    @classmethod
    def _are_the_methods_own(cls, params: Any, info: ValidationInfo) -> Any:
        name = info.data.get("name")
        return name and cls.choices[name].model_validate(params or {})


class ModelChoice(MethodChoice):
    choices = MODEL_PARAMS
    name: str = "xgboost"


class Mitigation(MethodChoice):
    choices = MITIGATION_PARAMS
    name: str = "none"
    attribute: Name | None = None
    groups: Texts = ()
    group_at_decision: bool = False


class Tuning(Section):
    params: dict[str, Annotated[list[Any], OneOrMany, Field(min_length=1)]] = {}
    search: Literal["grid", "random"] = "grid"
    trials: int = Field(20, ge=1)
    folds: int = Field(3, ge=2, le=20)
    metric: QualityMetric = "roc_auc"
    minutes: float = Field(10, gt=0)


class ReasonSettings(Section):
    count: int = Field(4, ge=0, le=4)
    words: dict[Name, str] = {}


class Decision(Section):
    threshold: Share | None = None
    precision: Share | None = None
    flag_rate: Share | None = None
    z_score: float | None = Field(None, gt=0)
    as_fitted: bool = False
    by_cost: bool = False
    review_cost: float | None = Field(None, gt=0)
    miss_cost: float | None = Field(None, gt=0)

    @property
    def rules(self) -> list[str]:
        names = "threshold", "precision", "flag_rate", "z_score", "as_fitted", "by_cost"
        return [name for name in names if getattr(self, name)]

    @model_validator(mode="after")
    def _is_one_rule(self) -> Self:
        if len(self.rules) > 1:
            raise ValueError(f"give only one of {' and '.join(self.rules)}")
        if (self.by_cost or self.miss_cost) and not self.review_cost:
            raise ValueError("by_cost and miss_cost need review_cost")
        return self
