"""Turns Spark SQL into expressions that tasks evaluate with no JVM, where the answer is Spark's."""

from .compiler import UnknownColumn, compile_sql
from .types import Unsupported, cast_to

__all__ = ["UnknownColumn", "Unsupported", "cast_to", "compile_sql"]
