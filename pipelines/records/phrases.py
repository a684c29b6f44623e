"""Words each feature's value plainly, with its unit or, for a history feature, its window."""

from ...udfs.encoding import Feature
from ...udfs.phrases import Phrase
from ...udfs.reasons import plain_phrase
from ..task import Task
from ..task.history import HistoryColumn

WINDOW_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "mo": "month"}


def phrase_for(task: Task, feature: Feature) -> Phrase:
    column = task.stored_columns.get(feature.name)
    if isinstance(column, HistoryColumn):
        return _of_history(column, "payment" if task.kind == "fraud" else "record")
    return plain_phrase(feature, (column and column.unit) or "")


def _of_history(column: HistoryColumn, record: str) -> Phrase:
    entity, of = column.entity.replace("_", " "), (column.of or "").replace("_", " ")
    count, unit = column.length, WINDOW_UNITS[column.window_unit]
    lately = f"in the last {unit if count == 1 else f'{count} {unit}s'} for this {entity}"
    none_earlier, unknown = f"No earlier {record} {lately}", f"No history for this {entity}"
    match column.measure:
        case "count":
            return Phrase("", unknown, f" {record}s {lately}", after_one=f" {record} {lately}")
        case "sum":
            return Phrase(f"Total {of} of ", unknown, f" {lately}")
        case "mean":
            return Phrase(f"Mean {of} of ", unknown, f" {lately}")
        case "distinct":
            many = f"values of {of}" if of.endswith(("s", "y", "x", "h")) else f"{of}s"
            return Phrase("", unknown, f" different {many} {lately}", after_one=f" {of} {lately}")
        case "max" | "min":
            extreme = "Highest" if column.measure == "max" else "Lowest"
            return Phrase(f"{extreme} {of} of ", unknown, f" {lately}")
        case "lag":
            earlier = f"{count} {unit}{'' if count == 1 else 's'} earlier"
            return Phrase(f"{of.capitalize()} was ", f"No {of} on file {earlier}", f", {earlier}")
        case "since_last":
            return _time_since(column, f"this {entity}'s last {record}", none_earlier)
        case "first_seen":
            pair = f" with this {of}" if of else ""
            return _time_since(column, f"this {entity} was first seen{pair}", unknown)
        case "against_usual":
            return Phrase(f"The {of} is ", none_earlier, f" times the mean {lately}")
        case _:
            after = f"% of the outcomes known {lately} were adverse"
            return Phrase("", f"No outcome known {lately}", after, "percent")


def _time_since(column: HistoryColumn, event: str, missing: str) -> Phrase:
    if column.months:
        return Phrase("", missing, f" months since {event}", after_one=f" month since {event}")
    return Phrase("", missing, f" since {event}", "seconds")
