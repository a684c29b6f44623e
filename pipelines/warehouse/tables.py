"""The stored schema: every table's columns, what they mean, and its format version."""

from dataclasses import dataclass, field
from typing import Any

FORMAT_PROPERTY = "nightscore.formatVersion"
JSON = "json"  # a type of ours, which Delta stores as a string
RETENTION_DAYS = 30


@dataclass(frozen=True)
class Table:
    """`columns` gives each one's Delta type and comment. A task's columns come on top.

    A change to the columns or to what they hold takes the next `version`; see migrations.py.
    """

    name: str
    about: str
    columns: dict[str, tuple[Any, str]] = field(hash=False)
    partitioned_by: tuple[str, ...] = ()
    version: int = 1

    @property
    def json_columns(self) -> set[str]:
        return {name for name, (type, _) in self.columns.items() if type == JSON}

    @property
    def comments(self) -> dict[str, str]:
        return {
            name: f"{about} As JSON." if type == JSON else about
            for name, (type, about) in self.columns.items()
        }

    @property
    def fields(self) -> list[dict[str, Any]]:
        """The columns as a Delta log describes them."""
        return [
            {
                "name": name,
                "type": "string" if type == JSON else type,
                "nullable": True,
                "metadata": {"comment": self.comments[name]},
            }
            for name, (type, _) in self.columns.items()
        ]

    @property
    def properties(self) -> dict[str, str]:
        # A model names the version of `records` that it was trained on, which must stay in the log.
        logged_days = 36_500 if self.name == "records" else RETENTION_DAYS
        return {
            "delta.logRetentionDuration": f"interval {logged_days} days",
            "delta.deletedFileRetentionDuration": f"interval {RETENTION_DAYS} days",
            FORMAT_PROPERTY: str(self.version),
            # A short log is quick to read.
            "delta.checkpointInterval": "50",
            # For the small tables. A large table names its columns; see commits.py.
            "delta.dataSkippingNumIndexedCols": "2",
        }


def _list_of(element: Any) -> dict[str, Any]:
    return {"type": "array", "elementType": element, "containsNull": True}


def _struct(**members: Any) -> dict[str, Any]:
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in members.items()]
    return {"type": "struct", "fields": fields}


_REASONS = _list_of(
    _struct(
        feature="string", value="string", contribution="double", wording="string", code="string"
    )
)
_BATCH = {
    "batch_date": ("date", "The night, or the first day of the period, that the row belongs to."),
    "ingest_id": ("string", "The run that stored the records. See `ingests` and `runs`."),
}
_ORIGIN = {
    "source_file": ("string", "The input file's name."),
    "source_row": (
        "long",
        "The row in that file: 1 is its first data row, and blanks don't count.",
    ),
}
_RUN = {"run_id": ("string", "The run that wrote this row. See the table `runs`.")}
_MODEL = {"model_version": ("integer", "The model's version. See the table `models`.")}
_LABEL = {"label": ("integer", "1 for the adverse outcome, 0 for the other, null while unknown.")}

RECORDS = Table(
    "records",
    "One clean input row.",
    {**_BATCH, **_ORIGIN, **_LABEL},
    ("batch_date", "ingest_id"),
)
REJECTS = Table(
    "rejects",
    "One input row that could not be read.",
    {
        **_BATCH,
        **_ORIGIN,
        "reason": ("string", "The first fault found in the row."),
        "column_name": ("string", "The column at fault, if the fault is one cell's."),
        "value": ("string", "That cell, as written."),
        "raw": ("string", "The row as written or, if it has more than the task stores, as JSON."),
    },
    ("batch_date", "ingest_id"),
)
LABELS = Table(
    "labels",
    "One outcome that came after its record. The latest for a record wins.",
    {
        "batch_date": ("date", "The batch of the record that this outcome is for."),
        "ingest_id": ("string", "The ingest that stored this outcome. See the table `ingests`."),
        **_ORIGIN,
        **_LABEL,
        "known_on": ("date", "The day on which the outcome became known."),
        "source": ("string", "Where the outcome came from: as the file says, or else its name."),
        "sequence": ("long", "Orders a record's outcomes of one day: the highest is the latest."),
        "record_ingest_id": ("string", "The ingest that stored the record."),
        "review_entity": ("string", "For a reviewer's verdict, its record's entity in `queue`."),
        "review_notes": (JSON, "The reviewer's own columns in the sheet that had this verdict."),
    },
    ("ingest_id",),
    version=2,  # it has `review_entity` and `review_notes`
)
INGESTS = Table(
    "ingests",
    "One input file's share of one batch.",
    {
        **_BATCH,
        "content": (
            "string",
            "`records`, `labels` that came later, only `reviews`' verdicts, or `expired` records.",
        ),
        "source_file": _ORIGIN["source_file"],
        "path": ("string", "Where the file was read from."),
        "sha256": ("string", "The hash of a file's unpacked bytes, or of a source's rows."),
        "setting": ("string", "What named the input, such as `source.table`; null for a path."),
        "table_version": ("long", "The version that was read, of a Delta table."),
        "data_files": (JSON, "The live rows of each of its files that was read, by a hash."),
        "definitions": (JSON, "How each column was defined when it was cleaned."),
        "cleaning": ("string", "A hash of the task's settings for reading and cleaning."),
        "token_check": ("string", "Tells the key of its tokens from any other."),
        "first_time": (
            "long",
            "With a history: its first record's time or label's arrival, in µs.",
        ),
        "last_time": ("long", "The time of the last record that it holds or labels, in µs."),
        "months": (
            JSON,
            "With `label.event`: each month of the ingest's records, and their count.",
        ),
        "history": ("string", "A hash of the files that its history features were computed from."),
        "rebuilt_from": (JSON, "The ingests that held its rows before `rebuild`."),
        "ingested_at": ("timestamp", "When the ingest ended."),
    },
    version=2,  # it tells of tables, and its `content` may be `reviews` or `expired`
)
MODELS = Table(
    "models",
    "One model version.",
    {
        "model_version": ("integer", "1 for a task's first model, and rising."),
        "is_champion": ("boolean", "Whether new batches are scored with this version."),
        "promoted_at": ("timestamp", "When it last became the champion; null if it never has."),
        "trained_at": ("timestamp", "When training ended."),
        "night": ("date", "The latest batch when it was trained, from which retraining counts."),
        "is_scheduled": ("boolean", "Whether `retrain` in the task asked for it."),
        "model_name": ("string", "The method, such as `xgboost`."),
        "mitigation": ("string", "The method that evens out the groups, or `none`."),
        "group_at_decision": ("string", "The protected column that it reads to decide, if any."),
        "threshold": ("double", "A record is flagged from this value on."),
        "threshold_on": ("string", "`probability`, `expected_loss`, `anomaly_score` or `votes`."),
        "protected_features": (JSON, "The features made from protected columns."),
        "metrics": (JSON, "Quality on the test rows."),
        "challenge": (JSON, "It and the champion of its day, on rows new to both."),
        "baseline": (JSON, "The bins and counts that monitors compare a batch with."),
        "curves": (JSON, "Points of the ROC, precision-recall and calibration curves."),
        "importance": (JSON, "Each feature's mean absolute contribution."),
        "fitting": (JSON, "What fitting chose, such as rounds, and each epoch's loss."),
        "group_counts": (JSON, "Outcomes by protected group, for a promotion's gate."),
        "sample": (JSON, "Rows drawn and the sampling rate, for each label."),
        "split": (JSON, "The rule that gave each record its role."),
        "ingests": (JSON, "The ingests trained on, by batch."),
        "definitions": (JSON, "How each feature's column was defined."),
        "task": (JSON, "The task with every default filled in, whose policy the version applies."),
        "records_version": ("long", "The Delta version of `records` that was trained on."),
        "libraries": (JSON, "The version of each library used."),
        "scorer": ("binary", "What scores: a NumPy .npz archive of JSON and plain arrays."),
        "booster": ("binary", "For XGBoost, its own model as UBJSON, for checking the scorer."),
        "held_out": ("binary", "The margins that a cut-off is chosen on, as a .npz archive."),
        "revised_from": ("integer", "For a revision, the version that was fitted."),
        **_RUN,
    },
    version=2,  # its scorers may be of version 2, and its tasks have rules
)
RULE_LISTS = Table(
    "rule_lists",
    "One value in the list of one model version's rule.",
    {
        **_MODEL,
        "rule": ("string", "The rule's name."),
        "column_name": ("string", "The column that it looks up."),
        "value": ("string", "As `records` holds it. A null stands for a list that has expired."),
        "stored_on": ("date", "The day on which the list was read."),
    },
)
SCORES = Table(
    "scores",
    "The decision on one record.",
    {
        **_BATCH,
        **_ORIGIN,
        "probability": ("double", "The chance of the adverse outcome; null if trained unlabelled."),
        "flag": ("integer", "1 for the adverse decision, else 0."),
        "anomaly_score": ("double", "An autoencoder's mean squared error on the record."),
        "reasons": (
            _REASONS,
            "For a flag: (feature, value, contribution, wording, code), largest first.",
        ),
        "rule": ("string", "The rule that decided; null where the model did."),
        "points": ("double", "The probability on the model version's scale, if it has one."),
        "grade": ("string", "Its grade, if the version has grades."),
        "expected_loss": ("double", "The probability times the amount and the loss given default."),
        "seen_in_training": ("boolean", "Had a role in fitting or validation, sampled or not."),
        **_MODEL,
        **_RUN,
    },
    ("batch_date", "ingest_id", "model_version", "run_id"),
    version=2,  # it has `rule`, `points`, `grade` and reasons' codes
)
SHADOW_SCORES = Table(
    "shadow_scores",
    "What a shadow version would have decided on one record. It has no reasons.",
    SCORES.columns,
    SCORES.partitioned_by,
)
SCORE_HISTORY = Table(
    "score_history",
    "A decision that was replaced.",
    {**SCORES.columns, "replaced_by": ("string", "The run that replaced the decision.")},
    ("batch_date", "run_id"),
    version=SCORES.version,
)
AUDITS = Table(
    "audits",
    "One metric for one group. The favourable outcome is not being flagged, or label 0.",
    {
        "batch_date": ("date", "The batch that was audited, or the last of a range."),
        "first_date": ("date", "The first batch of a range, or else the same as `batch_date`."),
        "subject": ("string", "`model` for the flags, `observed` for the labels."),
        "segment": ("string", "The part that was audited: `all`, or such as `lei=...`."),
        "segmenting": ("string", "`all`, the columns of `--by`, or `peers of ...`."),
        "attribute": ("string", "The protected column, or several joined by ` & `."),
        "group_name": ("string", "Its value for this group, or `unknown`."),
        "reference_group": ("string", "The group that this one is compared with."),
        "metric": ("string", "What is measured, such as `disparate_impact`."),
        "value": ("double", "Null where a denominator is zero."),
        "ci_low": ("double", "The low end of the 95% interval."),
        "ci_high": ("double", "The high end of the 95% interval."),
        "n": ("long", "The group's rows that the metric counts."),
        "p_value": ("double", "The two-sided test against the reference; Fisher's for rates."),
        "q_value": (
            "double",
            "That, corrected for the number of the audit's tests of this metric.",
        ),
        "is_small": ("boolean", "Whether either side has under `audit.min_rows` rows."),
        "status": ("string", "pass, fail, inconclusive or insufficient_data; null with no limit."),
        "judged_by": ("double", "The limit that gave that status."),
        **_MODEL,
        "ingest_id": ("string", "The batch's latest ingest when it was audited."),
        **_RUN,
    },
    version=2,  # it has `judged_by`
)
MONITORS = Table(
    "monitors",
    "One reading of one batch.",
    {
        "batch_date": _BATCH["batch_date"],
        "metric": ("string", "What is measured, such as `psi`."),
        "kind": ("string", "`feature`, `score`, `batch` or `quality`."),
        "subject": ("string", "The feature's name, `queue`, or else the same as `kind`."),
        "value": ("double", "The reading."),
        "baseline": ("double", "The same at training, on recent nights, or in the whole batch."),
        "n": ("long", "The rows that it was read from."),
        "status": ("string", "pass, warn, fail (an alarm) or insufficient_data; or null."),
        "judged_by": (
            "double",
            "For a PSI or a rate of a feature: the limit that gave that status.",
        ),
        **_MODEL,
        "ingest_id": ("string", "The batch's latest ingest when it was read."),
        **_RUN,
    },
    version=2,  # it has `judged_by`
)
_RISKIEST = _struct(
    key=_list_of("string"),
    time="string",
    **dict.fromkeys(("amount", "probability", "anomaly_score", "expected_loss"), "double"),
    flag="integer",
    reasons=_REASONS,
)
QUEUE = Table(
    "queue",
    "One card, account or record to review.",
    {
        "batch_date": _BATCH["batch_date"],
        "rank": ("integer", "1 for the first to review. Updates start after the queue's size."),
        "is_update": ("boolean", "Whether it is news of an open or confirmed case."),
        "entity": ("string", "Its value of `entity_column`, or else `record` and the key."),
        "entity_column": ("string", "The column that records are grouped by, if any."),
        "expected_loss": ("double", "The total of its records in the batch."),
        "probability": ("double", "The highest of its records."),
        "anomaly_score": ("double", "The same, from an autoencoder."),
        "records": ("long", "How many it has in the batch."),
        "flagged": ("long", "How many of those are flagged."),
        "reasons": (_REASONS, "Those of its riskiest record, flagged or not."),
        "riskiest": (_list_of(_RISKIEST), "Its riskiest records, each with its key and reasons."),
        "rule": (JSON, "The task's `queue` settings when it was made."),
        **_MODEL,
        "ingest_id": ("string", "The batch's latest ingest when it was ranked."),
        **_RUN,
    },
    version=2,  # it has `is_update` and reasons' codes
)
CASES = Table(
    "cases",
    "One review of one entity, which the queue opened.",
    {
        "opened_on": ("date", "The night whose queue it was in."),
        "state": ("string", "`open`, `confirmed`, `cleared`, or `lapsed` with no verdict."),
        "entity": ("string", "As in `queue`."),
        "entity_column": ("string", "The same."),
        "closed_on": ("date", "The day of its verdict or its lapse; null while it is open."),
        "review_notes": (JSON, "The reviewer's own columns beside that verdict."),
    },
)
VALIDATIONS = Table(
    "validations",
    "One figure of a model version's validation.",
    {
        **_MODEL,
        "section": ("string", "Such as `discrimination` or `calibration`."),
        "segment": ("string", "The rows that it is of: `all`, or such as `grade=A`."),
        "metric": ("string", "What is measured, such as `roc_auc`."),
        "value": ("double", "Null where a denominator is zero."),
        "ci_low": ("double", "The low end of the 95% interval."),
        "ci_high": ("double", "The high end of the 95% interval."),
        "n": ("long", "The records that it counts."),
        "status": ("string", "pass, warn, fail or insufficient_data; null with no limit."),
        "first_date": ("date", "The first batch that was validated on."),
        "last_date": ("date", "The last."),
        **_RUN,
    },
)
_STATE = "`current`, `stale`, `missing`, or `changing` while a run is at it or after one died."
BATCHES = Table(
    "batches",
    "One date's state. A date that is not here has no finished ingest.",
    {
        "batch_date": _BATCH["batch_date"],
        "is_complete": ("boolean", "Whether its scores, and any audit and history, are current."),
        "scores": ("string", _STATE),
        "audit": ("string", "The same; null if the task has no protected column."),
        "monitors": ("string", "The same."),
        "history": ("string", "`current`, or `stale` until `rebuild`; null if the task has none."),
        "records": ("long", "How many it has."),
        "ingest_id": ("string", "Its latest ingest."),
        **_MODEL,
        **_RUN,
    },
)
TRIALS = Table(
    "trials",
    "One metric of one recipe on one fold of a study.",
    {
        "study": ("string", "The study file's name."),
        "recipe": ("string", "The recipe's name in it."),
        "fold": ("integer", "From 1; or 0 for the confirmation of a search, on untouched rows."),
        "metric": ("string", "Such as `roc_auc` or `seconds`; or `failed`."),
        "value": ("double", "On the fold's test rows."),
        "standard_error": ("double", "From a bootstrap of those rows."),
        "ci_low": ("double", "The low end of the 95% interval."),
        "ci_high": ("double", "The high end of the 95% interval."),
        "note": ("string", "Why it failed or, beside `seconds`, what fitting had to say."),
        "curves": (JSON, "Beside `roc_auc`: the fold's curves, as in `models`."),
        "fingerprint": ("string", "A hash of the recipe and the rows, by which a study resumes."),
        **_RUN,
    },
)
RUNS = Table(
    "runs",
    "One run of one job, written after all else that it wrote.",
    {
        "run_id": ("string", "The run's identifier."),
        "parent_run_id": ("string", "For a stage of `nightly`, that run."),
        "job": ("string", "The command, such as `ingest`."),
        "batch_date": ("date", "The batch worked on, or the last of several."),
        "status": ("string", "`succeeded`, `breached` (a gate), `failed` or `killed`."),
        "started_at": ("timestamp", "When the run began work."),
        "finished_at": ("timestamp", "When it ended."),
        "rows_read": ("long", "Rows that the job took in."),
        "rows_written": ("long", "Rows that it wrote to its main table."),
        "rows_rejected": ("long", "Input rows that could not be read."),
        "versions_read": (JSON, "The Delta version of each table read."),
        "versions_written": (JSON, "The Delta version of each table written."),
        "error": ("string", "Why the run failed, or the gates that it breached."),
        "engine": ("string", "What ran its tasks: `local` or `spark`."),
        "task": (JSON, "The settings that it was given; null for a stage of another run."),
    },
    version=2,  # it has `engine` and `task`
)
ERASURES = Table(
    "erasures",
    "One person who was erased, and whose rows are rejected from then on.",
    {
        "column_names": (JSON, "The columns that named the person."),
        "keyed_hash": ("string", "The HMAC-SHA256 of their values."),
        "bucket": ("long", "20 bits of a quicker hash, which rules out nearly all other rows."),
        "keyed_by": ("string", "`tokens` for the token key, or `warehouse` for its own secret."),
        "erased_at": ("timestamp", "When the erasure ended; null if it has to be run again."),
        **_RUN,
    },
)
# Those with rows about one person, each before those by which its rows are found.
OF_PEOPLE = QUEUE, CASES, RULE_LISTS, SHADOW_SCORES, SCORE_HISTORY, SCORES, LABELS, REJECTS, RECORDS
ALL_TABLES = (
    *(RECORDS, REJECTS, LABELS, SCORES, SCORE_HISTORY, SHADOW_SCORES),
    *(INGESTS, BATCHES, MODELS, AUDITS, MONITORS, QUEUE, TRIALS, RUNS, ERASURES),
    *(RULE_LISTS, CASES, VALIDATIONS),
)
