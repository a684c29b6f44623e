"""Scores the task's shadow versions. What stands in a shadow's way is a note, never an error."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...udfs.errors import ExpressionFault
from ...udfs.file_scoring import Scored, Scoring
from ..engine.base import as_input_error
from ..engine.scan import Scan
from ..errors import InputError, NoJava, listed
from ..records.batches import Batch
from ..records.versions import ModelVersion
from ..runs.run import Run
from ..warehouse.commits import Partitions
from ..warehouse.tables import SHADOW_SCORES
from .writing import planned


@dataclass
class Shadows:
    """The shadows of one batch."""

    run: Run
    batch: Batch
    notes: list[str]
    scored: list[int] = field(default_factory=list)  # the versions whose scores are current
    pending: dict[int, Scoring] = field(default_factory=dict)

    def plan(self, records: Scan, live_version: int) -> Scan:
        """Note the versions that have yet to score the batch, and return the records for them."""
        for number in sorted(set(self.run.task.shadow) - {live_version}):
            if self._is_current(number):
                self.scored.append(number)
                continue
            try:
                version = ModelVersion.load(self.run.store, number, reasons=0)
                if changed := self.batch.defined_otherwise(version.card.definitions):
                    raise InputError(f"It learned from another definition of {listed(changed, 3)}.")
                self.pending[number], records = planned(
                    self.run, SHADOW_SCORES, self.batch, records, version, self.batch.ingest_ids
                )
            except (InputError, NoJava) as problem:
                self.notes.append(f"Shadow {number} was not scored. {problem}")
        return records

    def commit(self, written: Sequence[Scored]) -> None:
        """Store what `pending` gave, and drop any scores of records that have been replaced."""
        for (number, scoring), files in zip(self.pending.items(), written, strict=True):
            if isinstance(files, ExpressionFault):
                self.notes.append(f"Shadow {number} was not scored. {as_input_error(files)}")
                continue
            of_shadow = Partitions({"batch_date": {self.batch.date}, "model_version": {number}})
            self.run.commit(SHADOW_SCORES, scoring.scores.schema, files, of_shadow)
            self.scored.append(number)
        store = self.run.store
        stale = Partitions({"batch_date": {self.batch.date}}, {"ingest_id": self.batch.ingest_ids})
        if any(part in stale for part in store.partitions(SHADOW_SCORES)):
            self.run.commit(SHADOW_SCORES, store.schema(SHADOW_SCORES), [], stale)

    def _is_current(self, version: int) -> bool:
        of_shadow = Partitions({"batch_date": {self.batch.date}, "model_version": {version}})
        parts = [part for part in self.run.store.partitions(SHADOW_SCORES) if part in of_shadow]
        is_whole = sum(part["rows"] for part in parts) == self.batch.rows
        return is_whole and {part["ingest_id"] for part in parts} == set(self.batch.ingest_ids)
