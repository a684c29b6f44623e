"""What the user tells `init` about a table."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Roles:
    """The roles that the user gives columns. Each `protect` is `COLUMN` or `COLUMN=REFERENCE`."""

    label: str | None = None
    adverse: Sequence[str] = ()
    kind: str | None = None
    key: Sequence[str] = ()
    entity: Sequence[str] = ()
    time: str | None = None
    amount: str | None = None
    protect: Sequence[str] = ()

    @property
    def references(self) -> dict[str, str]:
        return {name: group for name, _, group in (text.partition("=") for text in self.protect)}

    @property
    def named(self) -> list[str]:
        names = self.label, *self.key, *self.entity, self.time, self.amount, *self.references
        return [name for name in names if name]
