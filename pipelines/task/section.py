"""Defines the base class and the field types that all sections of a task file share."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ...udfs.names import snake_case
from ..errors import nearest


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value or []


OneOrMany = BeforeValidator(_as_list)
Share = Annotated[float, Field(gt=0, lt=1)]
ShareOrAll = Annotated[float, Field(gt=0, le=1)]
Name = Annotated[str, AfterValidator(snake_case)]
Names = Annotated[tuple[Name, ...], OneOrMany]
Texts = Annotated[tuple[str, ...], OneOrMany]
Directions = dict[Name, Literal["rising", "falling"]]


class Section(BaseModel):
    """A mapping in a task file. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, allow_inf_nan=False)

    @classmethod
    def from_short_form(cls, value: Any) -> dict[str, Any]:
        """Expand a bare value, as in `model: svm`, into the mapping that it stands for."""
        raise ValueError(f"expected keys such as {next(iter(cls.model_fields))}, not {value!r}")

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if given is not None and not isinstance(given, dict):
            given = cls.from_short_form(given)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given or {}:
            if key not in known:
                raise ValueError(f'unknown key "{key}". {nearest(str(key), known)}')
        return given or {}
