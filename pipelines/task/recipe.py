"""The part of a task that says how its model is trained and how it decides."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from .section import Names, Section

Share = Annotated[float, Field(gt=0, lt=1)]
ShareOrAll = Annotated[float, Field(gt=0, le=1)]


class Features(Section):
    include: Names = ()
    exclude: Names = ()
    allow_protected: Names = ()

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


class BoostingParams(Section):
    """XGBoost's own names. Those that would change what its output means are not offered."""

    n_estimators: int = Field(2000, ge=1)
    early_stopping_rounds: int = Field(100, ge=0)
    learning_rate: ShareOrAll = 0.03
    max_depth: int = Field(4, ge=0)
    max_leaves: int = Field(0, ge=0)
    grow_policy: Literal["depthwise", "lossguide"] = "depthwise"
    min_child_weight: float = Field(1, ge=0)
    subsample: ShareOrAll = 0.8
    colsample_bytree: ShareOrAll = 1
    colsample_bylevel: ShareOrAll = 1
    colsample_bynode: ShareOrAll = 0.4
    gamma: float = Field(0, ge=0)
    reg_alpha: float = Field(0, ge=0)
    reg_lambda: float = Field(10, ge=0)
    max_delta_step: float = Field(0, ge=0)
    max_bin: int = Field(255, ge=2)
    max_cat_to_onehot: int = Field(8, ge=1)
    max_cat_threshold: int = Field(8, ge=1)


class ModelChoice(Section):
    name: Literal["xgboost"] = "xgboost"
    params: BoostingParams = BoostingParams.model_validate({})

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        return {"name": value}


class Decision(Section):
    threshold: Share | None = None
