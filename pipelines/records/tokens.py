"""The key that tokens are made with, which comes from the environment and is never stored."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ...udfs.cleaning.tokens import token
from ...udfs.masking import masked
from ..errors import InputError
from ..warehouse.store import Store
from ..warehouse.tables import INGESTS

VARIABLE = "NIGHTSCORE_TOKEN_KEY"
SHORTEST_KEY = 16


def token_key() -> bytes:
    if len(key := os.environ.get(VARIABLE, "").strip()) < SHORTEST_KEY:
        raise InputError(
            f"The task stores numbers as tokens, so {VARIABLE} must hold its secret key, of "
            f"{SHORTEST_KEY} characters or more. For a new task, make one with "
            "`openssl rand -hex 32` and keep it safe: every later night needs the same."
        )
    return os.fsencode(key)


def key_check() -> str:
    """Tells one key from another, and no more."""
    return token("check", token_key())


def require_same_key(store: Store) -> None:
    checks = store.rows(INGESTS, "token_check IS NOT NULL", ["DISTINCT token_check"])
    if any(row["token_check"] != key_check() for row in checks):
        raise InputError(
            f"{VARIABLE} is not the key that the stored tokens were made with, so no number would "
            "match its past. Restore that key, or start again under another task name."
        )


@contextmanager
def numbers_masked(is_needed: object = True) -> Iterator[None]:
    """A refusal may quote a file's cells, as when its first row is taken for a header."""
    try:
        yield
    except InputError as refusal:
        refusal.args = (masked(str(refusal)),) if is_needed else refusal.args
        raise
