"""Tries a version's rules on stored records, so that a bad one is refused before any night."""

from ...udfs.aggregation import Aggregate
from ...udfs.reasons import RULE
from ..records.batches import stored_batches
from ..records.rules import Rules, with_rules
from ..records.workspace import live_records
from ..runs.run import Run

ENOUGH_ROWS = 50_000_000


def try_rules(run: Run, rules: Rules) -> list[str]:
    """Apply them to the latest batches, and say how many records each one decides."""
    if not rules:
        return []
    definitions, batches, rows = rules.task.definitions(rules.task.rule_columns), [], 0
    for batch in reversed(stored_batches(run.store).values()):
        if rows < ENOUGH_ROWS and not batch.defined_otherwise(definitions):
            batches.append(batch)
            rows += batch.rows
    records = with_rules(live_records(run, batches), rules)
    if not rows:
        return ["No stored record has the rules' columns, so they could not be tried."]
    groups = records.aggregate([RULE], rows=Aggregate("count", "source_row")).to_pylist()
    decided = {group[RULE]: group["rows"] for group in groups}
    return [
        f"Rule {rule.name} {'flags' if rule.flag else 'clears'} {decided.get(number, 0):,} of "
        f"{rows:,} stored records."
        for number, rule in enumerate(rules)
    ]
