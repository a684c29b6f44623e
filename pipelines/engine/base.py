"""What every stage is written against."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from ...udfs.errors import DataError, ExpressionFault
from ...udfs.location import Location
from ...udfs.masking import masked
from ..errors import InputError


class Engine(ABC):
    """Runs tasks. `Scan` and the shuffle are built on `map`, so engines give the same rows."""

    name: str

    def __init__(self, scratch: Location) -> None:
        self.scratch = scratch  # a folder that the tasks can reach too

    @property
    @abstractmethod
    def cores(self) -> int: ...

    @abstractmethod
    def map[Item, Result](
        self,
        function: Callable[[Any, Item], Result],
        items: Sequence[Item],
        shared: Any = None,
        rows: int | None = None,
    ) -> list[Result]:
        """Return `function(shared, item)` for each item, in order. The function is one of `udfs`.

        Given the `rows` of all the items, small ones may share a task.
        """


def as_input_error(fault: DataError) -> InputError:
    """An expression's fault may quote a cell, which may be a card's number."""
    return InputError(masked(str(fault)) if isinstance(fault, ExpressionFault) else str(fault))
