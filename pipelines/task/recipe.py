"""The part of a task that says how its model is trained and how it decides."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..errors import nearest
from .model_params import MODEL_PARAMS
from .section import Names, OneOrMany, Section, Share, ShareOrAll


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

    log: Names = ()
    impute: Literal["mean", "median", "regression"] | None = None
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


class ModelChoice(NamedSection):
    name: str = "xgboost"
    params: Any = Field(None, validate_default=True)

    @field_validator("name")
    @classmethod
    def _is_a_method(cls, name: str) -> str:
        if name not in MODEL_PARAMS:
            raise ValueError(f'"{name}" is not a choice. {nearest(name, MODEL_PARAMS)}')
        return name

    @field_validator("params")
    @classmethod
    def _are_the_methods_own(cls, params: Any, info: ValidationInfo) -> Any:
        name = info.data.get("name")
        return name and MODEL_PARAMS[name].model_validate(params or {})


class Decision(Section):
    threshold: Share | None = None
    precision: Share | None = None
    flag_rate: Share | None = None
    by_cost: bool = False
    review_cost: float | None = Field(None, gt=0)
    miss_cost: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _is_one_rule(self) -> Self:
        rules = [
            name
            for name in ("threshold", "precision", "flag_rate", "by_cost")
            if getattr(self, name)
        ]
        if len(rules) > 1:
            raise ValueError(f"give only one of {' and '.join(rules)}")
        if (self.by_cost or self.miss_cost) and not self.review_cost:
            raise ValueError("by_cost and miss_cost need review_cost")
        return self
