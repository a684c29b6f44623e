"""Card payments for tests, and their history features worked out the slow and obvious way."""

from datetime import date

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)
FIRST = date(2026, 1, 1)
CARDS = """
kind: fraud
label: {column: fraud, known_after_days: 1}
key: id
entity: [card, shop]
time: time
amount: amount
columns: {id: integer, time: timestamp, card: text, shop: text, amount: number}
history:
  card:
    count: [6h, 2d]
    sum: 1d
    mean: 2d
    distinct: {shop: 1d}
    since_last: 1d
    against_usual: 2d
  shop: {count: 1d, adverse_rate: [1d, 2d]}
model: {params: {n_estimators: 20, learning_rate: 0.3, max_depth: 3}}
"""


def payments(rows=300, days=6, seed=0):
    """In no order, on whole hours so that many tie, and with gaps in every column."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 10_000 * seed,
            "time": pd.Timestamp(FIRST) + pd.to_timedelta(random.integers(0, 24 * days, rows), "h"),
            "card": random.choice([*"abcdefgh", None], rows),
            "shop": random.choice([*"xxxxxyz", None], rows),
            "amount": random.lognormal(3, 2, rows).round(2)
            * random.choice([1, 1, 1, -1, np.nan], rows),
            "fraud": pd.array(random.choice([0, 0, 1, None], rows), "Int64"),
        }
    )
    return frame.assign(batch=frame.time.dt.date)


def expected_history(frame, task, late=()):
    """`late` lists (id, known_on, label), in the order in which they came."""
    delay, features = task.label.known_after_days * DAY, {}

    def label_at(row, now):
        known = [(on, at, label) for at, (id, on, label) in enumerate(late) if id == row.id]
        known = [
            own
            for own in known
            if max(pd.Timestamp(own[0]) + DAY, row.time + pd.Timedelta("1us")) <= now
        ]
        return max(known)[2] if known else row.fraud if row.time + delay <= now else None

    def value(row, column):
        length = pd.Timedelta(seconds=column.seconds)
        same = frame[column.entity] == getattr(row, column.entity)
        past = frame[same & (frame.time <= row.time) & (frame.batch <= row.batch)]
        if pd.isna(getattr(row, column.entity)):
            return np.nan
        if column.measure == "adverse_rate":
            within = past[past.time > row.time - length - delay]
            return pd.Series(
                [label_at(own, row.time) for own in within.itertuples()], dtype="Float64"
            ).mean()
        within = past[past.time > row.time - length]
        before = within[within.time < row.time]
        usual = before.amount.mean()
        return {
            "count": lambda: len(within),
            "sum": within.amount.sum,
            "mean": within.amount.mean,
            "distinct": lambda: within[column.of].nunique(),
            "since_last": lambda: (
                (row.time - before.time.max()).total_seconds() if len(before) else np.nan
            ),
            "against_usual": lambda: row.amount / usual if usual else np.nan,
        }[column.measure]()

    for name, column in task.history_columns.items():
        found = [value(row, column) for row in frame.sort_values("id").itertuples()]
        features[name] = [np.nan if pd.isna(own) else float(own) for own in found]
    return pd.DataFrame(features)
