"""Looks up the token of a card or account number."""

from ...udfs.cleaning.tokens import token
from ..records.tokens import require_same_key, token_key
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store


def token_for(task: Task, number: str, warehouse: Warehouse = None) -> str:
    """Return the token under which a card or account number is stored."""
    require_same_key(task_store(task, warehouse))
    return token(number.strip(), token_key())
